"""What a method returns: a selection of real samples, or synthetic ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import as_tensors
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.methods.base import TRAINING
from lightgntk_core.methods.extent import Extent
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task

MOST_VALUES = 500_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Distilled(ABC):
    """A distilled set, which is a `Selection` or a `Synthetic` one. `len` counts its items.

    Attributes:
        y: A class index, or a row of soft labels, for each item.
        graph: The items' graphs. Selected nodes and pairs come with their context.
        anchors: Where the items are in `graph`, at node and edge level.
        overlap: The features of pairs, which a synthetic set has learnt.
        ids: The user's id of each item. Synthetic ones have none.
        trace: How the method got here: scores, objective, or loss and validation curves.
        labels_read: Which labels the method read.
        fitted: Validation positions that the method fitted, which evaluators then leave out.
        notes: What the user should know about this set.
        origin: The dataset, the spec and the seed that made it.
        own_encoder: The user's model that it was made with, in the process that made it.
        extras: What the dataset adds to an export: for each pick its `smiles`, its `worth` and the
            ids that it `stands_for`; the `valid_ids` and `test_ids`; or why any is `left_out`.
    """

    y: Tensor
    graph: Graph | None = None
    anchors: Tensor | None = None
    overlap: Tensor | None = None
    ids: list[Any] | None = None
    trace: dict[str, Tensor] = field(default_factory=dict)
    labels_read: str = TRAINING
    fitted: Tensor | None = None
    notes: tuple[str, ...] = ()
    origin: dict[str, Any] = field(default_factory=dict)
    own_encoder: Encoder | None = None
    extras: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} items)"

    @property
    def learning_curve(self) -> LearningCurve | None:
        """How the size was chosen, if it was "auto"."""
        measured = self.origin.get("learning_curve")
        return LearningCurve(**measured) if measured else None

    @property
    def extent(self) -> Extent:
        """The nodes and edges that the set holds, and their shares of the dataset's."""
        graph, whole = self.graph, self.origin.get("extent")
        assert graph is not None, "the pipeline attaches every set to its task"
        nodes, edges = graph.nodes, int((graph.adjacency.rows < graph.adjacency.columns).sum())
        return Extent(
            node_count=nodes,
            edge_count=edges,
            node_share=whole and nodes / whole["nodes"],
            edge_share=whole and edges / max(whole["edges"], 1),
        )

    @abstractmethod
    def attach(self, task: Task, context: str = "full") -> Distilled:
        """This set with all that it takes from its task, once it is known to fit that task."""

    @abstractmethod
    def samples(self, task: Task) -> tuple[Graph, Split]:
        """The graph in which an encoder reads the items, and the items in their order."""

    def for_training(self, task: Task) -> tuple[Graph, Split]:
        """`samples` as an evaluator may read them."""
        return self.samples(task)

    def tensors(self) -> dict[str, Tensor]:
        """The set in PyG's conventions, on the CPU: edges run both ways, with no self-loops."""
        graph = self.graph
        assert graph is not None, "the pipeline attaches every set to its task"
        if graph.nodes * graph.columns > MOST_VALUES:
            raise UserError(
                f"This set has {graph.nodes:,} nodes of {graph.columns:,} features, too many to "
                "write out. Export the picks as .csv."
            )
        links = graph.adjacency.filter(graph.adjacency.rows != graph.adjacency.columns)
        tensors = {
            "x": graph.raw_features(),
            "edge_index": torch.stack([links.rows, links.columns]),
            "y": self.y,
            **self._learnt(links),
            **({} if self.overlap is None else {"overlap": self.overlap}),
            **({"node_summaries": graph.raw_summaries()} if graph.schema.summaries else {}),
            **(_listed(graph.listing, links) if graph.listing else {}),
            **({"ptr": graph.ptr} if self.anchors is None else {"anchor": self.anchors}),
        }
        return {name: tensor.cpu() for name, tensor in tensors.items()}

    def _learnt(self, links: Sparse) -> dict[str, Tensor]:
        return {}

    def to_pyg(self) -> Any:
        """A list of `Data` at graph level; else one `Data`, whose `anchor` locates the items."""
        from torch_geometric.data import Data

        tensors = self.tensors()
        if "ptr" not in tensors or len(tensors["ptr"]) != len(self) + 1:
            tensors.pop("ptr", None)  # Synthetic nodes that are all items need no anchors.
            return Data(**tensors, num_nodes=len(tensors["x"]))
        assert self.graph is not None
        ptr, y, listing = tensors.pop("ptr"), tensors.pop("y"), self.graph.listing
        graphs = [
            Data(y=label[None], num_nodes=size)
            for label, size in zip(y, ptr.diff().tolist(), strict=True)
        ]
        bounds = {"x": ptr, "node": ptr, "edge": torch.searchsorted(tensors["edge_index"][0], ptr)}
        if listing:
            bounds["listed"] = listing.ptr.cpu()
        for name, tensor in tensors.items():
            counts = bounds[name.partition("_")[0]].diff()
            if name.endswith("_index"):
                parts = (tensor - ptr[:-1].repeat_interleave(counts)).split(counts.tolist(), 1)
                parts = tuple(part.contiguous() for part in parts)
            else:
                parts = tensor.split(counts.tolist())
            for data, part in zip(graphs, parts, strict=True):
                data[name] = part
        for data, smiles in zip(graphs, self.extras.get("smiles", ()), strict=False):
            data.smiles = smiles
        return graphs


def _listed(listing: Listing, links: Sparse) -> dict[str, Tensor]:
    """Attributes in line with `links`, and the list itself if those cannot hold all of it."""
    attributes, forward = listing.along(links.rows, links.columns)
    tensors = as_tensors("edge_", attributes) | as_tensors("node_", listing.of_nodes)
    if listing.directed:
        tensors["edge_forward"] = forward
    if not listing.is_simple():
        tensors["listed_edge_index"] = listing.ends.T.long().contiguous()
        tensors |= as_tensors("listed_edge_", listing.of_edges)
    return tensors


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Selection(Distilled):
    """Real samples.

    Attributes:
        picks: Their positions in the training split, in the order picked.
        nodes: At node and edge level, where each node of `graph` is in the task's graph.
        node_ids: At node and edge level, the user's id of each node of the set, context included.
            A set that was stored in format 1 has none.
    """

    picks: Tensor
    nodes: Tensor | None = None
    node_ids: list[Any] | None = None

    def attach(self, task: Task, context: str = "full") -> Selection:
        picks = self.picks
        inside = (picks >= 0) & (picks < len(task.train))
        if picks.dim() != 1 or not len(picks) or len(picks[inside].unique()) < len(picks):
            raise UserError("A selection must hold some training samples, each of them once.")
        graph, anchors, nodes = task.level.cut_out(task, picks, context)
        ids = task.names(task.train.anchors[picks])
        node_ids = None if nodes is None else task.names(nodes)
        return replace(self, graph=graph, anchors=anchors, ids=ids, nodes=nodes, node_ids=node_ids)

    def samples(self, task: Task) -> tuple[Graph, Split]:
        return task.graph, replace(task.train[self.picks], y=self.y)

    def for_training(self, task: Task) -> tuple[Graph, Split]:
        """Nodes have only the context that an export holds. Pairs are read in the task's graph."""
        graph, split = self.samples(task)
        if self.nodes is None or not task.level.of_nodes or len(self.nodes) == graph.nodes:
            return graph, split
        assert self.anchors is not None
        return graph.subgraph(self.nodes), replace(split, anchors=self.anchors)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Synthetic(Distilled):
    """New samples, whose features are in the units of `task.graph.x`.

    Attributes:
        ridge: The λ of the kernel ridge regression that the set was fitted for, if it was.
    """

    graph: Graph = field()
    ridge: float | None = None

    @staticmethod
    def of_nodes(x: Tensor, y: Tensor, adjacency: Tensor | None = None, **facts: Any) -> Synthetic:
        """A copy of labelled nodes. A dense, symmetric `adjacency` includes its self-loops."""
        anchors = torch.arange(len(x), device=x.device)
        links = Sparse.one_hot(anchors[:, None], len(x))
        if adjacency is not None:
            rows, columns = adjacency.nonzero().unbind(1)
            links = Sparse.from_sorted(
                rows, columns, adjacency.detach()[rows, columns], links.shape
            )
        graph = Graph.single(x.detach().clone(), replace(links, symmetric=True))
        return Synthetic(y=y.detach().clone(), graph=graph, anchors=anchors, **facts)

    @property
    def split(self) -> Split:
        """The items as samples of the set's own graph."""
        graphs = torch.arange(len(self), device=self.y.device)
        return Split(graphs if self.anchors is None else self.anchors, self.y, self.overlap)

    def attach(self, task: Task, context: str = "full") -> Synthetic:
        ours, theirs = self.graph.x.shape[1], task.graph.x.shape[1]
        if ours != theirs:
            raise UserError(f"The set has {ours:,} features, but {task.name} has {theirs:,}.")
        graph = replace(self.graph.bare, schema=task.graph.schema.without_codes())
        return replace(self, graph=graph)

    def samples(self, task: Task) -> tuple[Graph, Split]:
        return self.graph, self.split

    def _learnt(self, links: Sparse) -> dict[str, Tensor]:
        return {"edge_weight": links.values}
