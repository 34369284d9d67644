"""What a GCN or a GIN makes of graphs before any training, which foretells what it learns first."""

import torch
from torch import Tensor

from lightgntk_core.encoders.base import statistics
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.sparse import Matrix, batch_size_for
from lightgntk_core.tasks.levels import BATCH_NODES

WIDTH, LAYERS = 128, 3


@torch.no_grad()
def untrained_gnn(graph: Graph, sums: bool, generator: torch.Generator) -> Tensor:
    """Every layer's pooled output [graphs, LAYERS · WIDTH], standardised.

    With `sums` it adds over neighbours and nodes, as a GIN does, and otherwise it averages, as a
    GCN does. Each layer is normalised by the statistics of the first batch.
    """
    device = graph.ptr.device
    inputs = graph.x.shape[1], *[WIDTH] * (LAYERS - 1)
    weights = [torch.randn(each, WIDTH, generator=generator).to(device) for each in inputs]
    norms: list[tuple[Tensor, Tensor]] = []
    rows, everything = [], torch.arange(len(graph.sizes), device=device)
    for part in graph.unions(everything, batch_size_for(device, BATCH_NODES)):
        operator, pool = part.adjacency if sums else part.normalised, pooling(part.ptr, part.nodes)
        h: Matrix = part.x
        pooled = []
        for layer, weight in enumerate(weights):
            z = operator @ (h @ weight)
            if layer == len(norms):
                norms.append((z.mean(0), 1 / (z.std(0, correction=0) + 1e-3)))
            h = z.sub_(norms[layer][0]).mul_(norms[layer][1]).relu_()
            pooled.append(pool @ h)
        totals = torch.cat(pooled, 1)
        rows.append(totals.log1p() if sums else totals / part.sizes[:, None])
    raw = torch.cat(rows)
    mean, scale = statistics(raw)
    return (raw - mean) / scale
