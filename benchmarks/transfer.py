"""How well picks train other people's models: the panel, on exported files.

Each score is a small file under `--out`, so a run resumes, and several can share the work.
"""

import os
import time
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
import typer

import lightgntk_core as lg
from benchmarks import panel
from benchmarks.common import print_row
from lightgntk_core.workspace.export.tables import picked_rows

TUNED = ("NCI1", "PROTEINS", "chembl", "bace", "BBBP", "HIV", "Lipophilicity")
HELD_OUT = ("NCI109", "DD", "CHEMBL1862_Ki", "CHEMBL2147_Ki", "CHEMBL231_Ki")
BUDGETS, MOST_SEEDS = (10, 50, 200), 100
FILES = {
    "bace": ("MoleculeNet/bace/raw/bace.csv", "Class"),
    "BBBP": ("MoleculeNet/bbbp/raw/BBBP.csv", "BBBP"),
    "HIV": ("MoleculeNet/hiv/raw/HIV.csv", "HIV_active"),
    "Lipophilicity": ("MoleculeNet/lipo/raw/Lipophilicity.csv", "exp"),
    **{name: (f"MoleculeACE/{name}.csv", "y") for name in HELD_OUT[2:]},
}
MOST_CANDIDATES = 5000
"""Facility location holds a square matrix, so a larger class offers it a random part."""


def load(name: str, seed: int) -> lg.Task:
    """A table is cut down to its SMILES and its label. A numeric label is cut at its median."""
    if name not in FILES:
        return lg.load(name, split_seed=seed)
    path, label = FILES[name]
    table = pd.read_csv(Path(os.environ["LIGHTGNTK_DATA"], path)).rename(columns={"mol": "smiles"})
    y = table[label] if table[label].nunique() == 2 else table[label] > table[label].median()
    return lg.load(table[["smiles"]].assign(label=y.astype(int)), split_seed=seed, name=f"t-{name}")


def export(task: lg.Task, picks: Any, path: Path) -> panel.Graphs:
    picks = torch.as_tensor(picks)
    origin = lg.distill(task, "random", size=2).origin
    made = lg.Selection(y=task.train.y[picks], picks=picks, origin=origin).attach(task)
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in made.tensors().items()}
    if "smiles" in (rows := picked_rows(made)):
        arrays["smiles"] = rows["smiles"].to_numpy(str)
    np.savez(path, **arrays)
    return panel.Graphs(path)


def export_split(task: lg.Task, part: str, path: Path) -> panel.Graphs:
    samples = getattr(task, part)
    return export(replace(task, train=samples), range(len(samples)), path)


def max_min(counts: Any, count: int, seed: int) -> list[int]:
    """RDKit's MaxMin, on the bits of the panel's own fingerprints."""
    from rdkit.DataStructs import ExplicitBitVect
    from rdkit.SimDivFilters import MaxMinPicker

    bits = [ExplicitBitVect(panel.COLUMNS) for _ in range(counts.shape[0])]
    for vector, row in zip(bits, counts, strict=True):
        vector.SetBitsFromList(row.indices.tolist())
    return list(MaxMinPicker().LazyBitVectorPick(bits, len(bits), count, seed=seed))


def facility_location(counts: Any, count: int, seed: int) -> list[int]:
    """apricot's, on the cosines of the same fingerprints. It needs `pip install apricot-select`."""
    from apricot import FacilityLocationSelection
    from sklearn.metrics.pairwise import cosine_similarity

    offered = np.random.default_rng(seed).permutation(counts.shape[0])[:MOST_CANDIDATES]
    similarity = cosine_similarity(counts[offered]).astype(float)
    chosen = FacilityLocationSelection(count, "precomputed", optimizer="naive").fit(similarity)
    return offered[chosen.ranking].tolist()


PEERS = {"maxmin": max_min, "apricot": facility_location}
OURS: dict[str, dict[str, Any]] = {
    "random": {"method": "random"},
    "herding": {"method": "herding", "pretrain_steps": 200},
    "default": {},
    **{f"for-{name}": {"learner": name} for name in ("finetune", *panel.PANEL)},
}


def rankings(peer: str, whole: panel.Graphs, seed: int) -> list[np.ndarray]:
    """Each class's picks in order. Both peers are greedy, so the first ones are a smaller set."""
    classes = [np.flatnonzero(whole.y == label) for label in (0, 1)]
    return [c[PEERS[peer](whole.counts[c], min(BUDGETS[-1], len(c)), seed)] for c in classes]


def measure(name: str, seed: int, pickers: list[str], models: list[str], out: Path) -> None:
    folder, task = out / name / str(seed), cache(partial(load, name, seed))
    folder.mkdir(parents=True, exist_ok=True)

    @cache
    def split(part: str) -> panel.Graphs:
        return export_split(task(), part, folder / f"{part}-{os.getpid()}.npz")

    @cache
    def ranked(peer: str) -> list[np.ndarray]:
        return rankings(peer, split("train"), seed)

    @cache
    def picked(picker: str, budget: int) -> panel.Graphs:
        if picker == "whole":
            return split("train")
        if picker in PEERS:
            picks: Any = np.concatenate([each[:budget] for each in ranked(picker)])
        else:
            made = lg.distill(task(), per_class=budget, seed=seed, **OURS[picker])
            assert isinstance(made, lg.Selection)
            picks = made.picks
        return export(task(), picks, folder / f"{picker} {budget}.npz")

    for picker, budget, model in product(pickers, BUDGETS, models):
        budget = 0 if picker == "whole" else budget
        path, learner = folder / f"{picker} {budget} {model}.txt", picker.removeprefix("for-")
        if not path.exists() and (learner not in panel.PANEL or learner == model):
            path.write_text(str(panel.score(model, picked(picker, budget), split("test"), seed)))
    for path in folder.glob(f"*-{os.getpid()}.npz"):
        path.unlink()


def report(out: Path, names: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Each picker's mean and the gap that it closes, over the seeds that it has finished."""

    def paths(picker: str, budget: int, seeds: list[int], among: list[str]) -> list[Path]:
        budget = 0 if picker == "whole" else budget
        cells = product(names, seeds, among)
        return [out / n / str(s) / f"{picker} {budget} {m}.txt" for n, s, m in cells]

    print_row(["Picker", "Seeds", *(f"{budget} per class" for budget in BUDGETS)], header=True)
    for picker in (*OURS, *PEERS, "whole"):
        learner, compared = picker.removeprefix("for-"), (picker, "random", "whole")
        among = [model for model in models if learner not in panel.PANEL or learner == model]
        seeds = [
            seed
            for seed in range(MOST_SEEDS)
            if all(p.exists() for each in compared for p in paths(each, BUDGETS[-1], [seed], among))
        ]
        if not (seeds and among):
            continue
        cells = []
        for budget in BUDGETS:
            ours, low, high = (
                fmean(float(path.read_text()) for path in paths(each, budget, seeds, among))
                for each in compared
            )
            cells.append(f"{ours:.1f} ({(ours - low) / (high - low):.0%})")
        print_row([picker, len(seeds), *cells])


def main(
    out: Annotated[Path, typer.Option(help="Where scores are kept")] = Path("cache/transfer"),
    dataset: Annotated[list[str] | None, typer.Option(help="Only these datasets")] = None,
    picker: Annotated[list[str] | None, typer.Option(help="Only these pickers")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Only these models")] = None,
    seeds: int = 5,
) -> None:
    pickers = picker or [*OURS, *PEERS, "whole"]
    for seed, name in product(range(seeds), dataset or (*TUNED, *HELD_OUT)):
        start = time.process_time()
        measure(name, seed, pickers, model or [*panel.PANEL, panel.HELD_OUT], out)
        typer.echo(f"{name}, seed {seed}: {time.process_time() - start:.0f} s", err=True)
    for names, models in product((TUNED, HELD_OUT), (panel.PANEL, *zip(panel.PANEL), ("gat",))):
        print(f"\n{', '.join(models)} on {', '.join(names)}\n")
        report(out, names, models)


if __name__ == "__main__":
    typer.run(main)
