"""The baseline for kernel scoring: a stock PyG forward pass and autograd, one graph at a time."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINConv
from torch_geometric.utils import to_dense_adj

from lightgntk_core.encoders.gin import Gin, signed_log


def scores(backbone: Gin, graphs: list[Any], train: int, p: float | None = None) -> Tensor:
    """Each of the first `train` graphs' lowest kernel value against the remaining ones."""
    convs: Any = [GINConv(nn.Identity()).to(backbone.mean.device) for _ in backbone.layers]
    layers: Any = deepcopy(backbone.layers).requires_grad_(False)
    for conv, layer in zip(convs, layers, strict=True):  # Set now, or GINConv would reset them.
        conv.nn = nn.Sequential(layer.first, nn.ReLU(), layer.second, nn.ReLU())
    head, rows = nn.Linear(len(backbone.mean), 1).to(backbone.mean.device), []
    for graph in graphs:
        h, sums = graph.x, []
        sampled = None if p is None else _sampled_operator(graph, p)
        for conv in convs:
            h = conv(h, graph.edge_index) if sampled is None else conv.nn(sampled(h))
            sums.append(h.sum(0))
        pooled = signed_log(torch.cat([*sums, graph.x.sum(0) @ backbone.counted]))
        output = head((pooled - backbone.mean) / backbone.scale)
        gradients = torch.autograd.grad(output, list(head.parameters()))
        rows.append(torch.cat([gradient.flatten() for gradient in gradients]))
    stacked = torch.stack(rows)
    return torch.cat([(some @ stacked[train:].T).amin(1) for some in stacked[:train].split(1024)])


def _sampled_operator(graph: Any, p: float) -> Callable[[Tensor], Tensor]:
    adjacency = to_dense_adj(graph.edge_index, max_num_nodes=len(graph.x))[0].double()
    root = adjacency.fill_diagonal_(1).sum(1, keepdim=True).sqrt()
    values, vectors = torch.linalg.eigh(adjacency / root / root.T)
    kept = torch.rand_like(values) < p
    values, vectors = values[kept, None].float(), (root * vectors[:, kept]).float()
    return lambda h: vectors @ (values * (vectors.T @ h))
