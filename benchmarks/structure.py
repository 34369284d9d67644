"""What condensed nodes teach stock models: GraphSAGE where neighbours differ, and rankings on Cora.

Each score is a small file under `--out`, so a run resumes, and several can share the work.
"""

import os
import warnings
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import torch
import typer
from scipy.stats import spearmanr

import lightgntk_core as lg
from benchmarks.common import print_row
from benchmarks.stock_nodes import MODELS, Nodes, score
from lightgntk_core.workspace.export.formats import to_npz

DIFFERING = {"texas": 30, "chameleon_filtered": 60, "actor": 150, "minesweeper": 150}
SIZES = DIFFERING | {"Cora": 70}
SAGE = "sage-2"
SETS = ("auto", "lone", "whole")
"""Two shapes of `sntk-guided`, and all the data."""


def load(name: str, seed: int) -> lg.Task:
    """Each seed has another of the published splits. Cora has only one."""
    if name not in DIFFERING:
        return lg.load(name)
    path = Path(os.environ["LIGHTGNTK_DATA"], "Heterophilous", f"{name}.npz")
    return lg.load(path, split_number=seed, in_memory=True)


def measure(name: str, seed: int, sets: list[str], out: Path) -> None:
    folder = out / name / str(seed)
    folder.mkdir(parents=True, exist_ok=True)
    task = cache(lambda: load(name, seed))

    @cache
    def splits() -> list[Nodes]:
        graph, parts = task().graph, (task().train, task().valid, task().test)
        x, edges = graph.raw_features(), torch.cat([graph.edges, graph.edges.flip(1)]).T
        return [Nodes(x, edges.contiguous(), part.anchors, part.y) for part in parts]

    @cache
    def exported(shape: str) -> Nodes:
        if shape == "whole":
            return splits()[0]
        made = lg.distill(task(), "sntk-guided", size=SIZES[name], shape=shape, seed=seed)
        (path := folder / f"{shape}.npz").write_bytes(to_npz(made))
        return Nodes.read(path)

    for shape, model in product(sets, [SAGE] if name in DIFFERING else MODELS):
        if not (path := folder / f"{shape} {model}.txt").exists():
            _, valid, test = splits()
            path.write_text(str(score(model, exported(shape), valid, test, seed)))


def report(out: Path, seeds: int) -> None:
    """The sets that have all their scores."""

    def scores(name: str, shape: str, model: str) -> list[float]:
        paths = (out / name / str(seed) / f"{shape} {model}.txt" for seed in range(seeds))
        return [float(path.read_text()) for path in paths]

    print_row(["GraphSAGE on", *DIFFERING, "Mean loss"], header=True)
    for shape in SETS:
        with suppress(FileNotFoundError):
            ours, whole = ([fmean(scores(n, s, SAGE)) for n in DIFFERING] for s in (shape, "whole"))
            print_row([shape, *(f"{v:.1f}" for v in (*ours, fmean(whole) - fmean(ours)))])
    print()
    print_row(["Cora", "Spearman of the means", "Mean of each seed's", *MODELS], header=True)
    for shape in SETS:
        with suppress(FileNotFoundError):
            table, full = (
                np.array([scores("Cora", s, m) for m in MODELS]) for s in (shape, "whole")
            )
            means = table.mean(1)
            # Each seed is set against the next, so that all the data is compared with itself too.
            singly = [
                spearmanr(a, b)[0] for a, b in zip(table.T, np.roll(full.T, 1, 0), strict=True)
            ]
            found = spearmanr(means, full.mean(1))[0], fmean(singly)
            print_row([shape, *(f"{v:.2f}" for v in found), *(f"{v:.1f}" for v in means)])


def main(
    out: Annotated[Path, typer.Option(help="Where scores are kept")] = Path("cache/structure"),
    dataset: Annotated[list[str] | None, typer.Option(help="Only these datasets")] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"Only these of {SETS}")] = None,
    seeds: int = 5,
) -> None:
    warnings.filterwarnings("ignore", "Sparse")
    for seed, name in product(range(seeds), dataset or SIZES):
        measure(name, seed, only or [*SETS], out)
    report(out, seeds)


if __name__ == "__main__":
    typer.run(main)
