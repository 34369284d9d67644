"""Picked nodes: neighbours that differ, many classes, and what a small context costs.

Each seed of a dataset is a small file under `--out`, so a run resumes.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

import lightgntk_core as lg
from benchmarks import inputs, stock_on_picks
from benchmarks.common import print_row
from lightgntk_core.workspace.export.formats import to_npz

Scores = dict[str, float]
HETEROPHILOUS = ("texas", "chameleon_filtered", "actor", "minesweeper")
CITATIONS = ("Cora", "CiteSeer", "PubMed")


def load(name: str, seed: int, level: str = "node") -> lg.Task:
    """A heterophilous graph comes with ten splits, and the seed chooses one."""
    if name in HETEROPHILOUS:
        path = Path(os.environ["LIGHTGNTK_DATA"], "Heterophilous", f"{name}.npz")
        return lg.load(path, level, split_number=seed % 10, in_memory=True)
    inputs.provide(name)
    return lg.load(name, level, seed)


def whole_of(task: lg.Task) -> stock_on_picks.Whole:
    data, metric = lg.distill(task, "whole", evaluator="logistic").to_pyg(), task.target.metric
    return stock_on_picks.Whole(
        data.x,
        data.edge_index,
        task.valid.anchors,
        task.test.anchors,
        partial(metric, y=task.valid.y),
        partial(metric, y=task.test.y),
    )


def differing(name: str, seed: int, file: Path) -> Scores:
    """The default run and `whole`, each beside a logistic regression on the same nodes."""
    task, scores = load(name, seed), {}
    whole, balanced = whole_of(task), task.target.metric.balances
    for method in ("ridge", "whole"):
        made = lg.distill(task, method, seed=seed)
        file.write_bytes(to_npz(made))
        scores[method] = lg.evaluate(task, made).score
        scores[f"{method}: logistic"] = stock_on_picks.logistic(file, whole, balanced)
    return scores


def default(name: str, seed: int, file: Path) -> Scores:
    task = load(name, seed)
    evaluation = lg.evaluate(task, lg.distill(task, seed=seed))
    return {"ridge": evaluation.score, "features only": evaluation.features_only or 0}


def budgets(name: str, seed: int, file: Path) -> Scores:
    """The cells of the LightGNTK paper's Table 2, with the default context and with its own."""
    task, scores = load(name, seed), {}
    for context in ("small", "full"):
        for count in (1, 10, 50):
            made = lg.distill(task, per_class=count, context=context, seed=seed)
            scores[f"{context}, {count} per class"] = lg.evaluate(task, made).score
    return scores


def contexts(level: str, per_class: int, name: str, seed: int, file: Path) -> Scores:
    """Stock GNNs on the default method's picks, exported with each context."""
    task = load(name, seed, level)
    scores: Scores = {}
    whole = whole_of(task)
    for context in ("small", "full"):
        made = lg.distill(task, per_class=per_class, context=context, seed=seed)
        file.write_bytes(to_npz(made))
        scores[f"{context}: nodes"] = made.extent.node_count
        for model in stock_on_picks.GNNS:
            scores[f"{context}: {model}"] = stock_on_picks.gnn(model, file, whole, seed)
    return scores


STUDIES: dict[str, tuple[Callable[[str, int, Path], Scores], tuple[str, ...]]] = {
    "differing": (differing, HETEROPHILOUS),
    "budgets": (budgets, CITATIONS),
    "context": (
        partial(contexts, "node", 10),
        (*CITATIONS, "blocks-6600", "minesweeper", "chameleon_filtered", "Photo"),
    ),
    "pairs": (partial(contexts, "edge", 50), ("Cora", "blocks-6600")),
    "classes": (default, ("classes-500",)),
}


def main(
    studies: Annotated[list[str] | None, typer.Argument()] = None,
    dataset: list[str] | None = None,
    seeds: int = 5,
    out: Path = Path("cache/picked-nodes"),
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for study in studies or STUDIES:
        measure, names = STUDIES[study]
        means: list[Scores] = []
        for name in dataset or names:
            runs = []
            for seed in range(seeds):
                path = out / f"{study}-{name}-{seed}.json"
                if not path.exists():
                    path.write_text(json.dumps(measure(name, seed, path.with_suffix(".npz"))))
                    path.with_suffix(".npz").unlink(missing_ok=True)
                runs.append(json.loads(path.read_text()))
            if not means:
                print_row([study, *runs[0]], header=True)
            means.append(_mean(runs))
            print_row([name, *map("{:.1f}".format, means[-1].values())])
        print_row(["Mean", *map("{:.1f}".format, _mean(means).values())])
        print()


def _mean(rows: list[Scores]) -> Scores:
    return {column: fmean(row[column] for row in rows) for column in rows[0]}


if __name__ == "__main__":
    typer.run(main)
