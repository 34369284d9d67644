"""Score continual learning on the benchmarks, beside a GCN trained on all the tasks at once."""

import time
from statistics import fmean
from typing import Annotated

import torch
import typer
from torch import Tensor

import lightgntk_core as lg
from benchmarks.common import print_row
from lightgntk_core.data.metrics import measure
from lightgntk_core.evaluation.gnn import gcn
from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.experiments import devices
from lightgntk_core.experiments.continual.result import HEADER
from lightgntk_core.experiments.continual.stream import Stream
from lightgntk_core.experiments.result import score_text
from lightgntk_core.methods.distilled import Distilled

DATASETS, BUDGETS = ("CS", "Photo", "Cora"), (2, 10)


def joint_gcn(spec: lg.ContinualSpec, seed: int) -> float:
    """AP of the `gcn` evaluator, given every training node and the epoch best on validation AP."""
    device, stream = devices.resolve(spec.device), Stream.load(spec, seed)
    task, arrival = stream.whole.to(device), stream.arrival.to(device)

    def ap(logits: Tensor, y: Tensor) -> float:
        tasks = (arrival[y] == index for index in arrival.unique())
        return fmean(measure("accuracy", logits[rows], y[rows]) for rows in tasks)

    class ByTask(Trial):
        def validate(self, logits: Tensor) -> float:
            return ap(logits, task.valid.y)

        def conclude(self, name: str, logits: Tensor, validation: float, **_: float) -> Evaluation:
            return Evaluation(name, "ap", ap(logits, task.test.y), validation)

    everything = Distilled(task.train.y, task.graph, task.train.anchors)
    return gcn(ByTask(task, everything, generator=torch.Generator().manual_seed(seed))).score


def main(
    dataset: Annotated[list[str] | None, typer.Option(help="Only these datasets")] = None,
    per_class: Annotated[list[int] | None, typer.Option(help="Only these budgets")] = None,
    method: str = "ridge",
    seeds: int = 5,
    device: str = "auto",
    with_gcn: Annotated[bool, typer.Option("--gcn/--no-gcn", help="Train the joint GCN")] = True,
) -> None:
    print_row(["Dataset", "Per class", *HEADER], header=True)
    for name in dataset or DATASETS:
        for budget in per_class or BUDGETS:
            spec = lg.ContinualSpec(
                dataset=name, method=method, per_class=budget, seeds=seeds, device=device
            )
            start, rows = time.perf_counter(), lg.run_continual(spec).rows
            seconds = (time.perf_counter() - start) / seeds
            for label, row in rows.items():
                print_row([name, budget, label, *row.cells()])
            print_row([name, budget, "the whole run, a seed", *[""] * 4, f"{seconds:.2f}"])
        if with_gcn and spec.level == "node":
            start, scores = time.perf_counter(), [joint_gcn(spec, seed) for seed in range(seeds)]
            seconds = (time.perf_counter() - start) / seeds
            print_row([name, "", "joint GCN", score_text(scores), *[""] * 3, f"{seconds:.2f}"])


if __name__ == "__main__":
    typer.run(main)
