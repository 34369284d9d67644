"""What a method is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.task import Split, Task, by_class
from lightgntk_core.errors import UserError
from lightgntk_core.kernels.embedding import Embedded
from lightgntk_core.methods.registry import TRAINING
from lightgntk_core.models.backbone import DEPTH, Backbone, Encoder
from lightgntk_core.progress import Progress, silent

MOST_VALUES = 500_000_000


@dataclass(frozen=True)
class Problem:
    """A task without its test split, and how many items to give each class."""

    task: Task
    quota: list[int]
    embedded: Embedded | None = None
    progress: Progress = silent
    backbone: Encoder | None = None
    generator: torch.Generator = field(default_factory=torch.Generator)

    @property
    def embeddings(self) -> Embedded:
        assert self.embedded is not None, "the registry gives this method no spectrum"
        return self.embedded

    @property
    def pretrained(self) -> Backbone:
        assert isinstance(self.backbone, Backbone), "the spec gives this method no GIN"
        return self.backbone

    def classes(self) -> list[tuple[Tensor, int]]:
        """Each class's positions in the training split, and its quota."""
        return list(zip(by_class(self.task.train.y, len(self.quota)), self.quota, strict=True))

    def selected(self, picks: Tensor, **facts: Any) -> Distilled:
        return Distilled(self.task.train.y[picks], picks=picks, **facts)


@dataclass(frozen=True, eq=False)
class Distilled:
    """A distilled set: selected samples or synthetic ones.

    Attributes:
        y: A class index, or a row of soft labels, for each item.
        graph: The items' graphs. Selected nodes and edges come with their 2-hop neighbourhoods.
        anchors: Where the items are in `graph`, at node and edge level.
        picks: Positions in the training split, in the order picked. None if synthetic.
        ids: The user's ids of the picks.
        trace: How the method got here: scores, objective, or loss and validation curves.
        labels_read: Which labels the method read.
        fitted: Validation positions that the method fitted, which evaluators then leave out.
        origin: The dataset, the spec and the seed that made it.
        overlap: The learnt neighbourhood-overlap features of synthetic pairs.
    """

    y: Tensor
    graph: Graph | None = None
    anchors: Tensor | None = None
    picks: Tensor | None = None
    ids: list[Any] | None = None
    trace: dict[str, Tensor] = field(default_factory=dict)
    labels_read: str = TRAINING
    fitted: Tensor | None = None
    notes: tuple[str, ...] = ()
    origin: dict[str, Any] = field(default_factory=dict)
    overlap: Tensor | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        kind = "synthetic samples" if self.picks is None else "selected samples"
        return f"Distilled({len(self)} {kind})"

    @property
    def split(self) -> Split:
        """The items as samples of the set's own graph."""
        graphs = torch.arange(len(self), device=self.y.device)
        return Split(graphs if self.anchors is None else self.anchors, self.y, self.overlap)

    def with_samples(self, task: Task) -> Distilled:
        """Attach the picks' own graphs and ids, or the schema of synthetic features."""
        if self.picks is None:
            assert self.graph is not None
            graph = replace(self.graph, schema=task.graph.schema.without_codes())
            return replace(self, graph=graph)
        ids = task.names(chosen := task.train.anchors[self.picks])
        if task.level == "graph":
            return replace(self, graph=task.graph.take(chosen), ids=ids)
        graph, anchors = task.training_graph
        anchors = anchors[self.picks]
        if len(self) < len(task.train):
            nodes = graph.within(anchors.flatten(), DEPTH[task.level])
            graph, anchors = graph.subgraph(nodes), torch.searchsorted(nodes, anchors)
        return replace(self, graph=graph, anchors=anchors, ids=ids)

    def tensors(self) -> dict[str, Tensor]:
        """The set in PyG's conventions, on the CPU: edges run both ways, with no self-loops."""
        assert self.graph is not None
        if self.graph.nodes * self.graph.columns > MOST_VALUES:
            raise UserError(
                f"This set has {self.graph.nodes:,} nodes of {self.graph.columns:,} features, too "
                "many to write out. Export the picks as .csv."
            )
        links = self.graph.adjacency
        links = links.filter(links.rows != links.columns)
        tensors = {
            "x": self.graph.raw_features(),
            "edge_index": torch.stack([links.rows, links.columns]),
            "y": self.y,
        }
        if self.picks is None:
            tensors["edge_weight"] = links.values
        if self.overlap is not None:
            tensors["overlap"] = self.overlap
        tensors |= {"ptr": self.graph.ptr} if self.anchors is None else {"anchor": self.anchors}
        return {name: tensor.cpu() for name, tensor in tensors.items()}

    def to_pyg(self) -> Any:
        """A list of `Data` at graph level; else one `Data`, whose `anchor` locates the items."""
        from torch_geometric.data import Data

        tensors = self.tensors()
        if "ptr" not in tensors:
            return Data(**tensors, num_nodes=len(tensors["x"]))
        ptr, edges = tensors["ptr"], tensors["edge_index"]
        counts = torch.searchsorted(edges[0], ptr).diff().tolist()
        parts = tensors["x"].split(ptr.diff().tolist()), edges.split(counts, 1), tensors["y"], ptr
        graphs = [
            Data(x=x, edge_index=links - first, y=y[None], num_nodes=len(x))
            for x, links, y, first in zip(*parts, strict=False)
        ]
        if "edge_weight" in tensors:
            for data, weights in zip(graphs, tensors["edge_weight"].split(counts), strict=True):
                data.edge_weight = weights
        return graphs
