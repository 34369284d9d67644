"""How well picks train stock models of numbers, and of several labels with gaps.

The models read the Morgan counts of an exported file's SMILES, and share no code with selection.
Each score is a small file under `--out`, so a run resumes.
"""

import os
import time
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.svm import SVR

import lightgntk_core as lg
from benchmarks import panel
from benchmarks.common import print_row
from benchmarks.transfer import export, max_min

ACE = ("1862_Ki", "2147_Ki", "231_Ki", "237_EC50", "262_Ki", "2971_Ki")
NUMBERS = {
    "ESOL": ("MoleculeNet/esol/raw/delaney-processed.csv", "measured log .*"),
    "Lipophilicity": ("MoleculeNet/lipo/raw/Lipophilicity.csv", "exp"),
    **{f"CHEMBL{name}": (f"MoleculeACE/CHEMBL{name}.csv", "y") for name in ACE},
}
LABELS = {"tox21": ("MoleculeNet/tox21/raw/tox21.csv", "(NR|SR)-.*")}
PICKERS = ("random", "maxmin", "herding", "k-center", "ridge", "committee", "whole")


def load(name: str, seed: int) -> lg.Task:
    """A table is cut down to its SMILES and its labels."""
    path, pattern = (NUMBERS | LABELS)[name]
    table = pd.read_csv(Path(os.environ["LIGHTGNTK_DATA"], path))
    labels = list(table.filter(regex=f"^{pattern}$"))
    return lg.load(table[["smiles", *labels]], label=labels, split_seed=seed, name=f"r-{name}")


def r2(model: str, train: panel.Graphs, test: panel.Graphs, seed: int, trees: int) -> float:
    used = np.unique(train.counts.indices) if model == "forest" else slice(None)
    stock = RandomForestRegressor(trees, random_state=seed) if model == "forest" else SVR()
    stock.fit(train.counts[:, used], train.y)
    return 100 * r2_score(test.y, stock.predict(test.counts[:, used]))


def roc_auc(model: str, train: panel.Graphs, test: panel.Graphs, seed: int, trees: int) -> float:
    """The mean over the labels, each with a forest of the molecules that have it."""
    scores = []
    for taught, asked in zip(train.y.T, test.y.T, strict=True):
        known, scored = ~np.isnan(taught), ~np.isnan(asked)
        forest = RandomForestClassifier(trees, random_state=seed).fit(
            train.counts[known], taught[known]
        )
        chances = forest.predict_proba(test.counts[scored]) @ forest.classes_
        scores.append(roc_auc_score(asked[scored], chances))
    return 100 * fmean(scores)


STUDIES = (
    ("R² × 100 at 50 picks", NUMBERS, 50, ("forest", "svr"), r2),
    ("ROC-AUC at 400 picks", LABELS, 400, ("forest",), roc_auc),
)


def measure(name: str, seed: int, pickers: list[str], trees: int, out: Path) -> None:
    [(size, models, score)] = [study[2:] for study in STUDIES if name in study[1]]
    folder, task = out / name / str(seed), cache(partial(load, name, seed))
    folder.mkdir(parents=True, exist_ok=True)

    @cache
    def split(part: str) -> panel.Graphs:
        samples = getattr(task(), part)
        return export(replace(task(), train=samples), range(len(samples)), folder / f"{part}.npz")

    @cache
    def picked(picker: str) -> panel.Graphs:
        if picker == "whole":
            return split("train")
        if picker == "maxmin":
            picks = max_min(split("train").counts, size, seed)
        else:
            made = lg.distill(task(), picker, size=size, seed=seed)
            assert isinstance(made, lg.Selection)
            picks = made.picks.tolist()
        return export(task(), picks, folder / f"{picker}.npz")

    for picker, model in product(pickers, models):
        if not (path := folder / f"{picker} {model}.txt").exists():
            path.write_text(str(score(model, picked(picker), split("test"), seed, trees)))


def report(out: Path, seeds: int) -> None:
    """Each picker that has all its scores: its means, and the gap that they close."""
    for title, names, _, models, _ in STUDIES:
        columns = {"Mean": (names, models)}
        if len(models) > 1:
            columns |= {model: (names, (model,)) for model in models}
            columns |= {name: ([name], models) for name in names}
        means = {}
        for picker, (column, (sets, among)) in product(PICKERS, columns.items()):
            cells = product(sets, range(seeds), among)
            paths = [out / name / str(seed) / f"{picker} {m}.txt" for name, seed, m in cells]
            if all(path.exists() for path in paths):
                means[column, picker] = fmean(float(path.read_text()) for path in paths)
        done = [picker for picker in PICKERS if ("Mean", picker) in means]
        if not {"random", "whole"} <= {*done}:
            continue
        print(f"\n{title}, over {seeds} seeds, and the gap closed\n")
        print_row(["", *done], header=True)
        for column in columns:
            low, high = means[column, "random"], means[column, "whole"]
            scores = [means[column, picker] for picker in done]
            print_row([column, *(f"{s:.1f} ({(s - low) / (high - low):.0%})" for s in scores)])


def main(
    out: Annotated[Path, typer.Option(help="Where scores are kept")] = Path("cache/regression"),
    dataset: Annotated[list[str] | None, typer.Option(help="Only these datasets")] = None,
    picker: Annotated[list[str] | None, typer.Option(help="Only these pickers")] = None,
    seeds: int = 5,
    trees: Annotated[int, typer.Option(help="In each forest")] = 100,
) -> None:
    out /= f"{trees} trees"
    for seed, name in product(range(seeds), dataset or [*NUMBERS, *LABELS]):
        start = time.process_time()
        measure(name, seed, picker or [*PICKERS], trees, out)
        typer.echo(f"{name}, seed {seed}: {time.process_time() - start:.0f} s", err=True)
    report(out, seeds)


if __name__ == "__main__":
    typer.run(main)
