"""Link prediction: picks against all the candidates, and stock models on the exported picks.

    python -m benchmarks.links ogbl-ddi Cora CiteSeer
    python -m benchmarks.links ogbl-ddi --spectra --seeds 1

The stock models read only the exported file: the picks' `overlap` and `y`, and `test_overlap`.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lightgntk_core as lg
from benchmarks.common import print_row
from lightgntk_core.workspace.result import score_text


def stock_scores(result: lg.Result, seed: int) -> dict[str, float]:
    task = lg.load(result.spec.dataset, "edge", seed)
    with TemporaryDirectory() as folder:
        [path] = lg.export(result, Path(folder) / "pairs.npz", seed=seed, splits=True)
        with np.load(path) as arrays:
            x, y, test = arrays["overlap"], arrays["y"], arrays["test_overlap"]
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "forest": RandomForestClassifier(max_samples=min(len(y), 8192), random_state=seed),
    }
    chances = {name: model.fit(x, y).predict_proba(test) for name, model in models.items()}
    return {name: task.target.metric(torch.tensor(p), task.test.y) for name, p in chances.items()}


def scores(dataset: str, seeds: int) -> None:
    for method in ("ridge", "random", "whole"):
        result = lg.run(lg.Spec(dataset=dataset, level="edge", method=method, seeds=seeds))
        stock = defaultdict(list)
        for seed in range(seeds):
            for name, score in stock_scores(result, seed).items():
                stock[name].append(score)
        beside = "; ".join(f"{name} {score_text(s)}" for name, s in result.references.items())
        print_row([dataset, method, *map(score_text, (result.scores, *stock.values())), beside])


def spectra(dataset: str, seeds: int) -> None:
    """Ridge on a backbone that is already pretrained, with CPU seconds for the rest."""
    for spectrum in ("exact", "top", "bernoulli"):
        found, seconds = [], []
        for seed in range(seeds):
            task = lg.load(dataset, "edge", seed)
            backbone = lg.pretrain(task, seed=seed)
            start = time.process_time()
            small = lg.distill(
                task, "ridge", spectrum=spectrum, backbone=backbone, seed=seed, cache=False
            )
            seconds.append(time.process_time() - start)
            found.append(lg.evaluate(task, small, cache=False).score)
        print_row([dataset, spectrum, score_text(found), score_text(seconds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--spectra", action="store_true", help="compare the spectra instead")
    given = parser.parse_args()
    if given.spectra:
        print_row(["Dataset", "Spectrum", "finetune", "Seconds to distil"], header=True)
    else:
        print_row(["Dataset", "Method", "finetune", "logistic", "forest", "Beside it"], header=True)
    for dataset in given.datasets:
        (spectra if given.spectra else scores)(dataset, given.seeds)


if __name__ == "__main__":
    main()
