"""Seconds that a user waits: from a file or a command to the picks, and for a change."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import pandas as pd
import typer
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

import lightgntk_core as lg
from benchmarks import panel, transfer
from benchmarks.common import introduce, print_row, timed
from benchmarks.driving import COMMAND
from benchmarks.interfaces import starting
from lightgntk_core.home import cache_root, home

HIV = "MoleculeNet/hiv/raw/HIV.csv"


def cold(work: Callable[[], object], repeats: int = 3) -> float:
    """The median seconds, each time with nothing cached or imported."""
    times = []
    for _ in range(repeats):
        for folder in (cache_root(), home() / "workspace"):
            shutil.rmtree(folder, ignore_errors=True)
        times.append(timed(work, repeats=1)[1])
    return median(times)


def start(device: str) -> None:
    def command(*words: str) -> float:
        line = [*COMMAND, "run", "--device", device, "--dataset", *words]
        return cold(partial(subprocess.run, line, capture_output=True, check=True))

    def fingerprints() -> None:
        morgan = GetMorganGenerator(radius=2, fpSize=2048)
        for molecule in filter(None, map(Chem.MolFromSmiles, pd.read_csv(path)["smiles"])):
            morgan.GetFingerprint(molecule)

    for what, seconds in starting().items():
        print_row([what, f"{seconds:.1f}"])
    print_row(["`run` on NCI1, the whole process, median of 3", f"{command('NCI1'):.2f}"])
    path = Path(os.environ["LIGHTGNTK_DATA"], HIV)
    ours, theirs = command(str(path), "--label", "HIV_active"), cold(fingerprints)
    print_row(["RDKit reads and fingerprints HIV.csv on one core, median of 3", f"{theirs:.1f}"])
    print_row(["`run` on HIV.csv, median of 3", f"{ours:.1f}, {ours / theirs:.2f}× as long"])
    seconds = cold(partial(lg.distill, lg.load("NCI1"), learner="forest", device=device))
    print_row(["Picks for a forest, with NCI1 loaded, median of 3", f"{seconds:.2f}"])


def condensers(device: str) -> None:
    for method in ("sntk-guided", "sntk", "gcond", "doscond"):
        options = {"method": method, "size": 70, "seeds": 5, "evaluator": "sgc", "device": device}
        seeds = lg.run(lg.Spec(dataset="Cora", **options)).seeds
        seconds = median(seed.seconds["distill"] for seed in seeds)
        print_row([f"`{method}` makes 70 nodes of Cora, median of 5", f"{seconds:.2f}"])


def changes(device: str) -> None:
    paper: dict[str, Any] = {"method": "lightgntk"}
    tried: list[dict[str, Any]] = [{}, {"per_class": 50}, paper, paper | {"p": 0.5}]
    for dataset in ("NCI1", "Cora", "ogbg-molhiv", "ogbl-ddi"):
        specs = (lg.Spec(dataset=dataset, device=device, **change) for change in tried)
        _, *waits = [timed(partial(lg.run, spec), repeats=1)[1] for spec in specs]
        what = f"{dataset} after a default run: 50 per class / `lightgntk` / another p"
        print_row([what, " / ".join(f"{wait:.1f}" for wait in waits)])


def budgets(device: str) -> None:
    task = lg.load("ogbg-molhiv")
    for method in ("committee", "ridge"):
        distil = partial(lg.distill, task, method, device=device)
        waits = [cold(partial(distil, per_class=count), 1) for count in (50, 500, 5000)]
        what = f"`{method}` picks 50 / 500 / 5,000 per class of ogbg-molhiv"
        print_row([what, " / ".join(f"{wait:.1f}" for wait in waits)])


def payback(device: str) -> None:
    """The panel's GIN takes the same number of epochs on both. Each side loads and exports."""

    def trained(per_class: int | None) -> float:
        task = lg.load("ogbg-molhiv")
        picks: Any = range(len(task.train))
        if per_class:
            made = lg.distill(task, per_class=per_class, device=device)
            assert isinstance(made, lg.Selection)
            picks = made.picks.cpu()
        train = transfer.export(task, picks, home() / "train.npz")
        return panel.score("gin", train, test, 0, most_steps=10**6)

    test = transfer.export_split(lg.load("ogbg-molhiv"), "test", home() / "test.npz")
    for what, per_class in (("Distil 200 per class of", 200), ("Use all of", None)):
        shutil.rmtree(cache_root(), ignore_errors=True)
        score, seconds = timed(partial(trained, per_class), repeats=1)
        what += f" ogbg-molhiv, and train a stock GIN for {panel.EPOCHS} epochs"
        print_row([what, f"{seconds:.1f}, for a ROC-AUC of {score:.1f}"])


PARTS = {part.__name__: part for part in (start, condensers, changes, budgets, payback)}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None,
    device: str = "cpu",
) -> None:
    introduce("Waiting times", "The cache is empty and the seed is 0, unless a row says otherwise.")
    print_row(["Work", "Seconds"], header=True)
    with TemporaryDirectory() as os.environ["LIGHTGNTK_HOME"]:
        for part in parts or PARTS:
            PARTS[part](device)


if __name__ == "__main__":
    typer.run(main)
