"""`suggest` beside other ways to choose without labels, scored by stock models.

    python -m benchmarks.label_free molecules | nodes | screening | speed | scale [THOUSANDS]

`molecules` and `speed` need `pip install scikit-activeml`. Seconds are CPU seconds.
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from rdkit.SimDivFilters import MaxMinPicker
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.svm import SVR
from torch.nn import functional as F
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import k_hop_subgraph

import lightgntk_core as lg
from benchmarks.common import print_row
from benchmarks.driving import COMMAND
from benchmarks.formats import ENAMINE
from lightgntk_core.workspace import library

SEEDS, PICKS, RANDOM_DRAWS = range(5), 50, 4
TARGETS = ("1862_Ki", "2147_Ki", "231_Ki", "237_EC50", "262_Ki", "2971_Ki")
SETS = {
    "ESOL": (
        "MoleculeNet/esol/raw/delaney-processed.csv",
        "measured log solubility in mols per litre",
    ),
    "Lipophilicity": ("MoleculeNet/lipo/raw/Lipophilicity.csv", "exp"),
    **{
        f"CHEMBL{name.partition('_')[0]}": (f"MoleculeACE/CHEMBL{name}.csv", "y")
        for name in TARGETS
    },
}
rdBase.DisableLog("rdApp.*")


def read(path: str, label: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The SMILES alone, their labels, and log(1 + count) of Morgan's substructures."""
    table = pd.read_csv(Path(os.environ["LIGHTGNTK_DATA"], path))
    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    counts = [morgan.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in table["smiles"]]
    return table[["smiles"]], table[label].to_numpy(), np.log1p(counts, dtype=np.float32)


def medoids(x: np.ndarray, size: int, seed: int) -> np.ndarray:
    return KMeans(size, random_state=seed).fit_transform(x).argmin(0)


def max_min(x: np.ndarray, size: int, seed: int) -> np.ndarray:
    bits = [DataStructs.CreateFromBinaryText(row.tobytes()) for row in np.packbits(x > 0, 1)]
    return np.array(MaxMinPicker().LazyBitVectorPick(bits, len(bits), size, seed=seed))


def active(strategy: str, x: np.ndarray, size: int, seed: int) -> np.ndarray:
    from skactiveml import pool

    options = {"cluster_algo_dict": {"random_state": seed}} if strategy == "TypiClust" else {}
    chooser = getattr(pool, strategy)(random_state=seed, **options)
    return chooser.query(x, np.full(len(x), np.nan), batch_size=size)


PEERS: dict[str, Callable[[np.ndarray, int, int], np.ndarray]] = {
    "k-means medoids": medoids,
    "MaxMin": max_min,
    "TypiClust": partial(active, "TypiClust"),
    "MaxHerding": partial(active, "MaxHerding"),
}


def clocked(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def r_squared(
    x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> float:
    """The mean of a forest's and an SVR's, times 100."""
    varied = x[train].std(0) > 0  # A tree never splits on the others.
    forest = RandomForestRegressor(100, random_state=seed).fit(x[train][:, varied], y[train])
    centre, unit = y[train].mean(), y[train].std()
    svr = SVR().fit(x[train], (y[train] - centre) / unit)
    predictions = forest.predict(x[test][:, varied]), centre + unit * svr.predict(x[test])
    return 100 * float(np.mean([r2_score(y[test], each) for each in predictions]))


def molecules() -> None:
    """Four fifths of a set are the library. Our seconds include reading its SMILES."""
    scores: dict[str, list[Any]] = defaultdict(list)
    seconds = defaultdict(list)
    active("TypiClust", np.eye(9), 2, 0)  # Its import is not timed.
    for path, label in SETS.values():
        smiles, y, x = read(path, label)
        for seed in SEEDS:
            generator = np.random.default_rng(seed)
            test, pool = np.split(generator.permutation(len(y)), [len(y) // 5])
            draws = [generator.permutation(pool)[:PICKS] for _ in range(RANDOM_DRAWS)]
            scores["random"].append(np.mean([r_squared(x, y, each, test, seed) for each in draws]))
            found = {name: clocked(peer, x[pool], PICKS, seed) for name, peer in PEERS.items()}
            made, took = clocked(lg.suggest, smiles.iloc[pool], PICKS, seed=seed)
            for name, (picks, spent) in (found | {"`suggest`": (made.ids, took)}).items():
                scores[name].append(r_squared(x, y, pool[picks], test, seed))
                seconds[name].append(spent)
    print_row([f"R² × 100, {PICKS} picks", *SETS, "Mean", "Above random", "Seconds"], header=True)
    for name, values in scores.items():
        table, gain = np.reshape(values, (len(SETS), -1)), np.subtract(values, scores["random"])
        error = gain.reshape(table.shape).mean(0).std(ddof=1) / len(SEEDS) ** 0.5
        means = (f"{each:.1f}" for each in (*table.mean(1), table.mean()))
        took = float(np.mean(seconds.get(name, 0)))
        print_row([name, *means, f"{gain.mean():+.1f} ± {error:.1f}", f"{took:.2f}"])


def gcn_accuracy(dataset: Any, train: torch.Tensor, seed: int) -> float:
    """Kipf and Welling's GCN, 64 wide, at its best on the public validation nodes."""
    torch.manual_seed(seed)
    x, y = F.normalize(dataset.graph.raw_features(), p=1), dataset.y
    edges, weights = gcn_norm(torch.cat([dataset.graph.edges, dataset.graph.edges.flip(1)]).T)
    shapes = (x.shape[1], 64), (64, len(dataset.classes))
    first, second = layers = torch.nn.ModuleList(GCNConv(*s, normalize=False) for s in shapes)
    optimiser = torch.optim.Adam(layers.parameters(), 0.01, weight_decay=5e-4, fused=True)
    # Training needs only the two hops around its nodes, and dropout only the features that are set.
    near, local, anchors, kept = k_hop_subgraph(train, 2, edges, relabel_nodes=True)
    dropped, filled = x[near], x[near].nonzero(as_tuple=True)
    values, history = dropped[filled], []
    for epoch in range(1, 201):
        dropped[filled] = F.dropout(values)
        hidden = F.dropout(first(dropped, local, weights[kept]).relu())
        optimiser.zero_grad()
        F.cross_entropy(second(hidden, local, weights[kept])[anchors], y[train]).backward()
        optimiser.step()
        if epoch % 20 == 0:
            with torch.no_grad():
                right = second(first(x, edges, weights).relu(), edges, weights).argmax(1) == y
            history.append([right[split.anchors].float().mean() for split in dataset.official[1:]])
    return 100 * float(max(history, key=lambda scores: scores[0])[1])


def nodes() -> None:
    """Any node may be chosen but the public validation and test nodes."""
    print_row(["GCN accuracy", "Labels", "random", "`suggest`"], header=True)
    for name, each in (("Cora", 2), ("Cora", 5), ("Cora", 20), ("CiteSeer", 20), ("PubMed", 20)):
        dataset = library.read(library.find(name))
        size, rows = each * len(dataset.classes), []
        held = torch.cat([split.anchors for split in dataset.official[1:]]).numpy()
        pool = np.delete(np.arange(dataset.graph.nodes), held)
        for seed in SEEDS:
            ours = lg.suggest(name, size, label="", exclude=held, seed=seed).ids
            random = np.random.default_rng(seed).permutation(pool)[:size]
            rows.append([gcn_accuracy(dataset, torch.tensor(p), seed) for p in (random, ours)])
        print_row([name, size, *map(_spread, np.transpose(rows))])


def screening() -> None:
    """Six rounds of 1%. The file is sorted by score, so each seed shuffles it."""
    smiles, y, x = read(ENAMINE, "score")
    size, best, found = len(y) // 100, np.sort(y)[:100], defaultdict(list)
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(y))
        picks = {"random": order[: 6 * size], "greedy forest": order[:size], "`suggest`": order[:0]}
        for _ in range(5):
            known = picks["greedy forest"]
            forest = RandomForestRegressor(100, max_features=0.3, random_state=seed)
            forecast = forest.fit(x[known], y[known]).predict(x)
            forecast[known] = np.inf
            picks["greedy forest"] = np.append(known, forecast.argsort()[:size])
        for _ in range(6):
            shown = np.where(np.isin(order, picks["`suggest`"]), y[order], np.nan)
            sheet = smiles.iloc[order].assign(score=shown)
            made = lg.suggest(sheet, size, label="score", goal="low", seed=seed)
            picks["`suggest`"] = np.append(picks["`suggest`"], order[made.ids])
        for name, chosen in picks.items():
            shared = pd.Series(y[chosen]).value_counts().clip(upper=pd.Series(best).value_counts())
            found[name].append(shared[shared.index.isin(best)].sum())
    print_row(["Enamine10k", "Found, of the best 100 scores"], header=True)
    for name, counts in found.items():
        print_row([name, _spread(counts)])


def speed() -> None:
    """Each is given the same fingerprints. Nothing is cached yet."""
    smiles, _, x = read(ENAMINE, "score")
    active("TypiClust", np.eye(9), 2, 0)
    print_row([f"100 of {len(x):,} molecules", "Seconds"], header=True)
    for name, peer in PEERS.items():
        print_row([name, f"{clocked(peer, x, 100, 0)[1]:.2f}"])
    lg.suggest(smiles[:50], 2)
    for name, options in {"features given": {"embeddings": x}, "from SMILES alone": {}}.items():
        print_row([f"`suggest`, {name}", f"{clocked(lg.suggest, smiles, 100, **options)[1]:.2f}"])


def scale(thousands: str = "500") -> None:
    """Each step is a whole process. The library joins pairs of small real molecules."""
    cores, branches = _shortest("Lipophilicity", 1000), _shortest("ESOL", int(thousands))
    joined = [f"C({branch}){core[1:]}" for core, branch in product(cores, branches)]
    print_row([f"500 of {len(joined):,} molecules", "Seconds", "Peak GB"], header=True)
    with TemporaryDirectory() as folder:
        pd.DataFrame({"smiles": joined}).to_csv(f"{folder}/big.csv", index=False)
        _step("Import", folder, "import big.csv")
        _step("First batch", folder, "suggest --dataset big --size 500 --out one.csv")
        sheet = pd.read_csv(f"{folder}/one.csv")
        sheet.assign(label=sheet["smiles"].str.len() / 7).to_csv(f"{folder}/one.csv", index=False)
        again = "suggest --dataset big --size 500 --results one.csv --out two.csv --force"
        _step("Second batch, `learn`", folder, again)
        _step("Second batch, `high`", folder, f"{again} --goal high")


def _shortest(name: str, count: int) -> list[str]:
    """Of a set's SMILES that start with a carbon that can take another bond."""
    smiles = pd.read_csv(Path(os.environ["LIGHTGNTK_DATA"], SETS[name][0]))["smiles"].str.strip()
    return sorted(smiles[smiles.str.match("C[CNOc]")].unique(), key=len)[:count]


def _step(name: str, folder: str, line: str) -> None:
    # One process does all the work, so that its own time and memory are the whole.
    environment = os.environ | {"LIGHTGNTK_HOME": folder, "LOKY_MAX_CPU_COUNT": "1"}
    words = [*COMMAND, *line.split()]
    process = subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert not status
    print_row([name, f"{used.ru_utime + used.ru_stime:.0f}", f"{used.ru_maxrss * 1024 / 1e9:.1f}"])


def _spread(values: Any) -> str:
    return f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}"


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["LIGHTGNTK_HOME"] = home
        studies = molecules, nodes, screening, speed, scale
        {study.__name__: study for study in studies}[sys.argv[1]](*sys.argv[2:])
