"""PyG's own layers, as a model of whole graphs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GCN, MLP, GINEConv, global_add_pool, global_mean_pool
from torch_geometric.nn.models.basic_gnn import BasicGNN

from lightgntk_core.evaluators.pyg_training import PygModel, structure
from lightgntk_core.graphs.attributes import FEATURE
from lightgntk_core.graphs.graph import Graph

WIDTH, LAYERS = 64, 3


class GINE(BasicGNN):
    supports_edge_weight = False
    supports_edge_attr = True

    def init_conv(self, in_channels: int, out_channels: int, **options: int) -> GINEConv:
        return GINEConv(MLP([in_channels, out_channels, out_channels]), **options)


BODIES = {"gcn": GCN, "gat": GAT, "gine": GINE}


def edge_sizes(graph: Graph) -> list[int]:
    """How many categories each edge feature has. A number has none."""
    attributes = graph.listing.of_edges if graph.listing else ()
    return [len(each.categories) for each in attributes if each.role == FEATURE]


class StockGnn(PygModel):
    """GINE sums over a graph's nodes, and the others average. Only GINE reads edge features."""

    def __init__(self, name: str, inputs: int, outputs: int, sizes: list[int]) -> None:
        super().__init__()
        self.name, self.sizes = name, sizes if name == "gine" else []
        self.register_buffer("edge_sizes", torch.tensor(self.sizes, dtype=torch.long))
        edge_width = 1 + sum(size + 1 for size in self.sizes)
        options = {"gat": {"heads": 4}, "gine": {"edge_dim": edge_width}}.get(name, {})
        self.embed = nn.Linear(inputs, WIDTH)
        self.body = BODIES[name](WIDTH, WIDTH, LAYERS, norm="batch_norm", **options)
        self.out = nn.Linear(WIDTH, outputs)

    def inputs(self, graph: Graph) -> Data:
        data, links = structure(graph)
        data.x = graph.x.to_dense()
        if self.name == "gine":
            columns = [torch.ones_like(data.edge_weight)[:, None]]
            values = graph.edge_features()[links].unbind(1) if self.sizes else ()
            for value, size in zip(values, self.sizes, strict=True):
                if size:
                    columns.append(F.one_hot(value.long() + 1, size + 1))  # -1 is a gap.
                else:
                    columns.append(value.nan_to_num().asinh()[:, None])  # Units may be any.
            data.edge_attr = torch.cat(columns, 1)
        return data

    def forward(self, data: Data, anchors: Tensor | None) -> Tensor:
        h = self.body(self.embed(data.x), data.edge_index, data.edge_weight, data.edge_attr)
        pool = global_add_pool if self.name == "gine" else global_mean_pool
        return self.out(pool(h.relu(), data.batch, len(data.ptr) - 1))
