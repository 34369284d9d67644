"""Stock models, trained on an exported .npz of nodes or pairs and applied to the whole graph.

Nothing here comes from LightGNTK, so no model can share an accident with the selection.
"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.nn import GCN, GraphSAGE
from torch_geometric.utils import to_torch_csr_tensor

GNNS = {"GCN": GCN, "GraphSAGE": GraphSAGE}
WIDTH, EPOCHS, EPOCHS_A_CHECK = 64, 100, 10
CS = (0.01, 0.1, 1.0, 10.0, 100.0)
warnings.filterwarnings("ignore", "Sparse")


class Whole(NamedTuple):
    """The whole graph, its validation and test anchors, and the score of outputs for each."""

    x: Tensor
    edge_index: Tensor
    valid: Tensor
    test: Tensor
    validate: Callable[[Tensor], float]
    score: Callable[[Tensor], float]


def logistic(path: Path, whole: Whole, balanced: bool) -> float:
    """The test score of a logistic regression on the picks' own features, with C by validation."""
    arrays = np.load(path)
    x, weights = csr_matrix(arrays["x"][arrays["anchor"]]), "balanced" if balanced else None
    models = [
        LogisticRegression(C=c, class_weight=weights, max_iter=300).fit(x, arrays["y"]) for c in CS
    ]

    def outputs(model: LogisticRegression, nodes: Tensor) -> Tensor:
        chances = np.zeros((len(nodes), len(arrays["classes"])))
        chances[:, model.classes_] = model.predict_proba(whole.x[nodes].numpy())
        return torch.from_numpy(chances)

    best = max(models, key=lambda model: whole.validate(outputs(model, whole.valid)))
    return whole.score(outputs(best, whole.test))


def gnn(name: str, path: Path, whole: Whole, seed: int) -> float:
    """The test score at the best epoch on validation. A pair's logit is its ends' product."""
    arrays = np.load(path)
    x, edges, anchors, y = (torch.from_numpy(arrays[n]) for n in ("x", "edge_index", "anchor", "y"))
    own, every = (
        to_torch_csr_tensor(index, size=len(rows))
        for index, rows in ((edges, x), (whole.edge_index, whole.x))
    )
    pairs = anchors.dim() == 2
    torch.manual_seed(seed)
    outputs = WIDTH if pairs else len(arrays["classes"])
    model = GNNS[name](x.shape[1], WIDTH, 2, outputs, dropout=0.5)
    optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)

    def logits(h: Tensor, at: Tensor) -> Tensor:
        return F.pad(h[at].prod(1).sum(1, keepdim=True), (1, 0)) if pairs else h[at]

    scores = []
    for _ in range(EPOCHS // EPOCHS_A_CHECK):
        model.train()
        for _ in range(EPOCHS_A_CHECK):
            optimiser.zero_grad()
            F.cross_entropy(logits(model(x, own), anchors), y).backward()
            optimiser.step()
        with torch.no_grad():
            h = model.eval()(whole.x, every)
        scores.append((whole.validate(logits(h, whole.valid)), logits(h, whole.test)))
    return whole.score(max(scores, key=lambda each: each[0])[1])
