"""Stock PyG node classifiers, trained on an exported .npz or on all of a graph.

Nothing here comes from LightGNTK, so no model can share an accident with the condenser.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric import nn as pyg
from torch_geometric.utils import to_torch_csr_tensor

WIDTH, EPOCHS, CHECK_EVERY, PATIENCE = 64, 200, 5, 50
MODELS = [
    *("mlp-1", "mlp-2", "sgc-1", "sgc-2", "sgc-4", "appnp-2", "appnp-10"),
    *(f"{kind}-{layers}" for kind in ("gcn", "gat") for layers in (2, 3)),
    *(f"{kind}-{layers}" for kind in ("sage", "gin") for layers in (1, 2, 3)),
]


@dataclass(frozen=True)
class Nodes:
    """A graph, and the labels of some of its nodes. Edge weights are not read."""

    x: Tensor
    edges: Tensor
    anchors: Tensor
    y: Tensor

    @staticmethod
    def read(path: Path) -> "Nodes":
        arrays = np.load(path)
        return Nodes(*(torch.from_numpy(arrays[n]) for n in ("x", "edge_index", "anchor", "y")))


class Network(nn.Module):
    """A name such as `sage-2` gives the kind, and its layers or steps of propagation."""

    def __init__(self, name: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kind, depth = name.split("-")
        layers = {"sgc": 1, "appnp": 2}.get(self.kind, int(depth))
        stock = {
            "gcn": pyg.GCN,
            "sage": pyg.GraphSAGE,
            "gin": pyg.GIN,
            "gat": pyg.GAT,
        }.get(self.kind, partial(pyg.MLP, norm=None))
        self.body = stock(
            in_channels=inputs,
            hidden_channels=WIDTH,
            out_channels=outputs,
            num_layers=layers,
            dropout=0.5,
        )
        self.spread = pyg.APPNP(int(depth), 0.1 if self.kind == "appnp" else 0)

    def inputs(self, nodes: Nodes) -> tuple[Tensor, Tensor]:
        """Whichever is propagated first is sparse, which PyG computes far faster."""
        if self.kind in ("sage", "gin"):
            return nodes.x, to_torch_csr_tensor(nodes.edges, size=(len(nodes.x),) * 2)
        mostly_zero = (nodes.x == 0).float().mean() > 0.9
        return nodes.x.to_sparse_csr() if mostly_zero else nodes.x, nodes.edges

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        if self.kind in ("sgc", "appnp"):
            return self.spread(self.body(x), edges)
        return self.body(x) if self.kind == "mlp" else self.body(x, edges)


def score(name: str, train: Nodes, valid: Nodes, test: Nodes, seed: int) -> float:
    """Test accuracy, or ROC-AUC for two classes, at the epoch that is best on validation."""

    def measured(logits: Tensor, nodes: Nodes) -> float:
        logits = logits[nodes.anchors]
        if classes == 2:
            return 100 * roc_auc_score(nodes.y, logits.diff()[:, 0])
        return 100 * float((logits.argmax(1) == nodes.y).double().mean())

    torch.manual_seed(seed)
    classes = 1 + max(int(nodes.y.max()) for nodes in (train, valid, test))
    model = Network(name, train.x.shape[1], classes)
    small, real = model.inputs(train), model.inputs(valid)
    optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, fused=True)
    best, best_epoch, kept = -1.0, 0, torch.empty(0)
    for epoch in range(1, EPOCHS + 1):
        optimiser.zero_grad()
        F.cross_entropy(model.train()(*small)[train.anchors], train.y).backward()
        optimiser.step()
        if epoch % CHECK_EVERY == 0:
            with torch.no_grad():
                logits = model.eval()(*real)
            if (validation := measured(logits, valid)) > best:
                best, best_epoch, kept = validation, epoch, logits
            elif epoch - best_epoch >= PATIENCE:
                break
    return measured(kept, test)
