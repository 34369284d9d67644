"""Score continual learning on the benchmarks, beside a GCN trained on all the tasks at once."""

import time
from statistics import fmean
from typing import Annotated

import torch
import typer
from torch import Tensor

import lightgntk_core as lg
from benchmarks.common import print_row
from lightgntk_core.evaluators.graph_gnns import Gcn
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.execution import devices
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.studies.continual.result import HEADER
from lightgntk_core.studies.continual.stream import Stream
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.workspace.result import score_text

DATASETS, BUDGETS = ("CS", "Photo", "Cora"), (2, 10)


def joint_gcn(spec: lg.ContinualSpec, seed: int) -> float:
    """AP of the `gcn` evaluator, given every training node and the epoch best on validation AP."""
    device, stream = devices.resolve(spec.device), Stream.load(spec, seed)
    task, arrival = stream.whole.to(device), stream.arrival.to(device)

    def ap(logits: Tensor, y: Tensor) -> float:
        tasks = (arrival[y] == index for index in arrival.unique())
        return fmean(metric_named("accuracy")(logits[rows], y[rows]) for rows in tasks)

    class ByTask(Trial):
        def validate(self, outputs: Tensor) -> float:
            return ap(outputs, task.valid.y)

        def conclude(self, outputs: Tensor, validation: float, **_: float) -> Evaluation:
            return Evaluation("gcn", "ap", ap(outputs, task.test.y), validation)

    everything = Synthetic(y=task.train.y, graph=task.graph, anchors=task.train.anchors)
    trial = ByTask("gcn", task, everything, torch.Generator().manual_seed(seed))
    return Gcn().evaluate(trial).score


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
            start, result = time.perf_counter(), lg.run_continual(spec)
            spec, rows = result.spec, result.rows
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
