"""Seconds that a user waits: for a condenser, for a change on a warm cache, and against `whole`."""

import os
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import typer

import lightgntk_core as lg
from benchmarks.common import print_row, timed


def report(device: str) -> None:
    def run(dataset: str, **options: object) -> lg.Result:
        return lg.run(lg.Spec(dataset=dataset, device=device, **{"method": "ridge"} | options))

    print_row(["Work", "Seconds"], header=True)
    for method in ("sntk-guided", "sntk", "gcond", "doscond"):
        result = run("Cora", method=method, size=70, seeds=5, evaluator="sgc")
        seconds = median(seed.seconds["distill"] for seed in result.seeds)
        print_row([f"`{method}` on Cora-70, median of 5", f"{seconds:.2f}"])

    changes = {"per_class": 50}, {"method": "lightgntk"}, {"method": "lightgntk", "p": 0.5}
    for dataset in ("NCI1", "Cora", "ogbg-molhiv", "ogbl-ddi"):
        run(dataset)
        waits = [timed(partial(run, dataset, **change), repeats=1)[1] for change in changes]
        what = f"{dataset}, warm cache: new budget / method / p"
        print_row([what, " / ".join(f"{wait:.1f}" for wait in waits)])

    for method in ("ridge", "whole"):
        stages = run("ogbg-molhiv", method=method, per_class=50, seeds=5).seconds
        seconds = sum(stages[stage] for stage in ("kernel", "distill", "evaluate"))
        print_row([f"ogbg-molhiv, backbone given: `{method}`, `finetune`", f"{seconds:.1f}"])


def main(device: str = "cpu") -> None:
    with TemporaryDirectory() as empty:
        os.environ["LIGHTGNTK_HOME"] = empty
        report(device)


if __name__ == "__main__":
    typer.run(main)
