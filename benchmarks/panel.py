"""Stock models, trained from scratch on an exported .npz and scored by ROC-AUC on another.

Nothing here comes from LightGNTK, so no model can share an accident with the selection.
"""

from collections import Counter
from functools import cached_property
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rdkit import Chem, rdBase
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import WeightedRandomSampler
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GAT, GCN, GIN, global_add_pool, global_mean_pool

PANEL = ("forest", "logistic", "gin", "gcn")
HELD_OUT = "gat"
COLUMNS = 2048
WIDTH, EPOCHS, FEWEST_STEPS, MOST_STEPS = 64, 40, 150, 1500
rdBase.DisableLog("rdApp.*")


class Graphs:
    """An exported set of graphs in two classes."""

    def __init__(self, path: Path) -> None:
        self.arrays = dict(np.load(path))
        self.y = self.arrays["y"]

    @cached_property
    def data(self) -> list[Data]:
        x, edges, ptr = (torch.from_numpy(self.arrays[n]) for n in ("x", "edge_index", "ptr"))
        cuts = torch.searchsorted(edges[0], ptr).tolist()
        return [
            Data(x[ptr[at] : ptr[at + 1]], edges[:, cuts[at] : cuts[at + 1]] - ptr[at], y=int(y))
            for at, y in enumerate(self.y)
        ]

    @cached_property
    def batches(self) -> list[Batch]:
        return list(DataLoader(self.data, 512))

    @cached_property
    def counts(self) -> csr_matrix:
        """log(1 + count) of Morgan's substructures for molecules, and otherwise of subtrees."""
        if "smiles" in self.arrays:
            morgan = GetMorganGenerator(radius=2, fpSize=COLUMNS)
            molecules = map(Chem.MolFromSmiles, self.arrays["smiles"].tolist())
            rows = [morgan.GetCountFingerprintAsNumPy(each).astype("uint8") for each in molecules]
            return csr_matrix(np.array(rows), dtype=np.float32).log1p()
        hasher = FeatureHasher(COLUMNS, alternate_sign=False, dtype=np.float32)
        return hasher.transform(map(subtrees, self.data)).log1p()


def subtrees(graph: Data) -> Counter[str]:
    """Weisfeiler-Leman colours of depths 0 to 2."""
    neighbours: list[list[int]] = [[] for _ in graph.x]
    for u, v in graph.edge_index.T.tolist():
        neighbours[u].append(v)
    colours = graph.x.argmax(1).tolist()
    counts = Counter(map(str, colours))
    for _ in range(2):
        colours = [
            hash((own, *sorted(colours[v] for v in around)))
            for own, around in zip(colours, neighbours, strict=True)
        ]
        counts.update(map(str, colours))
    return counts


class Network(nn.Module):
    """Three of PyG's layers, pooled. Integer features are OGB's atom codes, and are embedded."""

    def __init__(self, kind: str, x: Tensor) -> None:
        super().__init__()
        self.first: nn.Module = nn.Linear(x.shape[1], WIDTH)
        if not x.is_floating_point():
            self.first = nn.EmbeddingBag(128 * x.shape[1], WIDTH)
        stock = {"gin": GIN, "gcn": GCN, "gat": GAT}[kind]
        self.layers = stock(WIDTH, WIDTH, 3, norm="batch_norm")
        self.pool = global_add_pool if kind == "gin" else global_mean_pool
        self.last = nn.Linear(WIDTH, 2)

    def forward(self, batch: Batch) -> Tensor:
        x = batch.x
        if not x.is_floating_point():
            x = x.long() + 128 * torch.arange(x.shape[1])
        h = self.layers(self.first(x), batch.edge_index).relu()
        return self.last(self.pool(h, batch.batch))


def network_scores(kind: str, train: Graphs, test: Graphs, seed: int, most_steps: int) -> Any:
    """A fixed number of steps on balanced batches, so that no validation label is needed."""
    torch.manual_seed(seed)
    size = 32 if len(train.y) <= 500 else 64
    steps = min(max(EPOCHS * len(train.y) // size, FEWEST_STEPS), most_steps)
    if len(train.y) <= size:
        batches: Any = repeat(Batch.from_data_list(train.data))
    else:
        weights = (1 / np.bincount(train.y)[train.y]).tolist()
        sampler = WeightedRandomSampler(weights, size * steps)
        batches = DataLoader(train.data, size, sampler=sampler)
    model = Network(kind, train.data[0].x)
    optimiser = torch.optim.Adam(model.parameters(), 3e-3, weight_decay=1e-4, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for batch in islice(batches, steps):
        optimiser.zero_grad()
        F.cross_entropy(model(batch), batch.y).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return torch.cat([model.eval()(batch).diff() for batch in test.batches])[:, 0]


def score(
    model: str, train: Graphs, test: Graphs, seed: int, most_steps: int = MOST_STEPS
) -> float:
    if model == "forest":
        forest = RandomForestClassifier(200, class_weight="balanced", random_state=seed)
        scores = forest.fit(train.counts, train.y).predict_proba(test.counts)[:, 1]
    elif model == "logistic":
        logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
        scores = logistic.fit(train.counts, train.y).decision_function(test.counts)
    else:
        scores = network_scores(model, train, test, seed, most_steps)
    return 100 * roc_auc_score(test.y, scores)
