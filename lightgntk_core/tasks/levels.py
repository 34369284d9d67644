"""What a sample is: a whole graph, a node, or a pair of nodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.context import with_context
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.samples import Anchored, Neighbourhoods
from lightgntk_core.graphs.sparse import as_slice, batch_size_for
from lightgntk_core.tasks.dataset import Split

if TYPE_CHECKING:
    from lightgntk_core.tasks.task import Task

BATCH_NODES = 8192
"""Graphs are embedded this many nodes at a time, which keeps a layer in the CPU's cache."""
TILE = 4096
"""Nodes or pairs that are read out at a time, for the same reason."""
GRAPHS_A_STEP = 128


class CutOut(NamedTuple):
    """A graph of some samples and, if they share one, their anchors and its nodes' origins."""

    graph: Graph
    anchors: Tensor | None = None
    nodes: Tensor | None = None


class Level(str, ABC):
    """All that depends on what a sample is. A level is equal to its name, as a `StrEnum` is.

    Attributes:
        noun: What one sample is called.
        item_noun: What the things that have ids and rows in the user's file are called.
        size_name: What `sizes` measures.
        shares_graph: Whether samples lie in one graph, at anchors, or each is a graph of its own.
        costly_to_split: Whether a task takes so long to make that it is worth caching.
        of_pairs: Whether a sample is a pair of nodes.
    """

    noun: ClassVar[str]
    item_noun: ClassVar[str]
    size_name: ClassVar[str]
    shares_graph: ClassVar[bool]
    costly_to_split: ClassVar[bool] = False
    of_pairs: ClassVar[bool] = False

    @property
    def of_nodes(self) -> bool:
        """Whether a sample is one node, which has features of its own."""
        return self.shares_graph and not self.of_pairs

    @abstractmethod
    def item_count(self, graph: Graph) -> int:
        """How many things in the graph can have an id."""

    @abstractmethod
    def take(self, graph: Graph, items: Tensor) -> Graph:
        """A graph of only these of them."""

    @abstractmethod
    def isolate(self, task: Task, anchors: Tensor) -> Graph | None:
        """A graph of these samples alone, in their order. None if all samples share one graph."""

    @abstractmethod
    def cut_out(self, task: Task, picks: Tensor, context: str) -> CutOut:
        """What picks from the training split bring."""

    @abstractmethod
    def parts(self, graph: Graph, split: Split) -> list[tuple[Graph, Tensor]]:
        """What a model reads at once: a graph, with its boundaries or with the split's anchors."""

    @abstractmethod
    def read_out(
        self, vectors: Tensor, anchors: Tensor, overlap: Tensor | None
    ) -> Iterable[Tensor]:
        """The samples' embeddings, a tile at a time, from a vector for each item of a part."""

    @abstractmethod
    def spectral_samples(self, graph: Graph, split: Split, how: Neighbourhoods) -> Anchored:
        """The graphs whose spectra stand for the split's samples."""

    @abstractmethod
    def with_vectors(self, graph: Graph, vectors: Tensor) -> Graph:
        """A graph of the same items, whose features are one of `vectors` each."""

    @abstractmethod
    def sizes(self, graph: Graph, split: Split) -> Tensor:
        """How large each sample is."""

    def steps_a_pass(self, samples: int) -> int:
        """The gradient steps in one pass over this many samples."""
        return 1

    def population(self, task: Task) -> int:
        """What a budget in percent is a share of."""
        return len(task.train)

    def untrained_scores(self, split: Split) -> dict[str, Tensor]:
        """The outputs of any rules that need no training, by name, to show beside a score."""
        return {}


class _Graphs(Level):
    noun = item_noun = "graph"
    size_name = "Nodes"
    shares_graph = False

    def item_count(self, graph: Graph) -> int:
        return len(graph.sizes)

    def take(self, graph: Graph, items: Tensor) -> Graph:
        return graph.take(items)

    def isolate(self, task: Task, anchors: Tensor) -> Graph:
        return task.graph.take(as_slice(anchors))

    def cut_out(self, task: Task, picks: Tensor, context: str) -> CutOut:
        return CutOut(task.graph.take(task.train.anchors[picks]))

    def parts(self, graph: Graph, split: Split) -> list[tuple[Graph, Tensor]]:
        unions = graph.unions(split.anchors, batch_size_for(split.anchors.device, BATCH_NODES))
        return [(union, union.ptr) for union in unions]

    def read_out(self, vectors: Tensor, anchors: Tensor, overlap: Tensor | None) -> list[Tensor]:
        return [vectors]

    def spectral_samples(self, graph: Graph, split: Split, how: Neighbourhoods) -> Anchored:
        return Anchored.of_graphs(graph, split.anchors)

    def with_vectors(self, graph: Graph, vectors: Tensor) -> Graph:
        lone_nodes = adjacency_of(graph.ptr.new_zeros(0, 2), len(vectors))
        return Graph(vectors, lone_nodes, torch.arange(len(vectors) + 1, device=vectors.device))

    def sizes(self, graph: Graph, split: Split) -> Tensor:
        return graph.sizes[split.anchors]

    def steps_a_pass(self, samples: int) -> int:
        return -(-samples // GRAPHS_A_STEP)


class _Nodes(Level):
    noun = item_noun = "node"
    size_name = "Degree"
    shares_graph = True

    def item_count(self, graph: Graph) -> int:
        return graph.nodes

    def take(self, graph: Graph, items: Tensor) -> Graph:
        return graph.subgraph(items)

    def isolate(self, task: Task, anchors: Tensor) -> Graph | None:
        return task.graph.subgraph(anchors) if task.inductive else None

    def cut_out(self, task: Task, picks: Tensor, context: str) -> CutOut:
        """All the samples, with full context, bring the whole graph that training may use."""
        graph, anchors = task.training_graph
        anchors, isolated = anchors[picks], graph is not task.graph
        if context == "full" and len(picks) == len(task.train):
            nodes = torch.arange(graph.nodes, device=picks.device)
        else:
            nodes = with_context(graph, anchors, context)
            graph, anchors = graph.subgraph(nodes), torch.searchsorted(nodes, anchors)
        return CutOut(graph, anchors, task.train.anchors[nodes] if isolated else nodes)

    def parts(self, graph: Graph, split: Split) -> list[tuple[Graph, Tensor]]:
        return [(graph, split.anchors)]

    def read_out(
        self, vectors: Tensor, anchors: Tensor, overlap: Tensor | None
    ) -> Iterable[Tensor]:
        return (F.embedding(anchors[rows], vectors) for rows in _tiles(vectors, anchors))

    def spectral_samples(self, graph: Graph, split: Split, how: Neighbourhoods) -> Anchored:
        return Anchored.around(graph, split.anchors, how)

    def with_vectors(self, graph: Graph, vectors: Tensor) -> Graph:
        return Graph.single(vectors, graph.adjacency)

    def sizes(self, graph: Graph, split: Split) -> Tensor:
        return graph.adjacency.counts[split.anchors] - 1

    def population(self, task: Task) -> int:
        """Papers on condensation count every node that training sees, labelled or not."""
        return task.training_graph[0].nodes


class _Pairs(_Nodes):
    """A pair's embedding is the product of its ends' vectors, beside its pair features."""

    noun = "pair"
    size_name = "Common neighbours"
    costly_to_split = True
    of_pairs = True

    def read_out(
        self, vectors: Tensor, anchors: Tensor, overlap: Tensor | None
    ) -> Iterable[Tensor]:
        assert overlap is not None
        for rows in _tiles(vectors, anchors):
            u, v = (F.embedding(end, vectors) for end in anchors[rows].unbind(1))
            yield torch.cat([u * v, overlap[rows]], 1)

    def sizes(self, graph: Graph, split: Split) -> Tensor:
        assert split.overlap is not None
        return split.overlap[:, 0].expm1().round().long()

    def population(self, task: Task) -> int:
        return len(task.train)

    def untrained_scores(self, split: Split) -> dict[str, Tensor]:
        assert split.overlap is not None
        return {"Adamic–Adar": F.pad(split.overlap[:, 1:2], (1, 0))}


def _tiles(vectors: Tensor, anchors: Tensor) -> Iterator[slice]:
    size = len(anchors) if vectors.requires_grad else batch_size_for(anchors.device, TILE)
    return (slice(start, start + size) for start in range(0, len(anchors), size))


LEVELS: dict[str, Level] = {
    level: level for level in (_Graphs("graph"), _Nodes("node"), _Pairs("edge"))
}
