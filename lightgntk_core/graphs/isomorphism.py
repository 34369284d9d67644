"""Tell which graphs are identical: the same features and edges, in any numbering of the nodes.

A Weisfeiler-Leman hash only names the candidates, since a ring of six shares one with two
triangles. Graphs count as identical once a numbering is found that makes them equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.node_hashes import node_keys
from lightgntk_core.graphs.sparse import Sparse

SPARE_WORK, WORK_PER_GRAPH, MOST_WORK = 100_000, 100, 10_000
"""Rounds of colour refinement: for the set, added by each graph, and the most that one may use."""
EDGES_PER_WORK = 2000
"""A round over a large graph counts once more for each this many edges."""
MOST_PROFILED = 300
"""Up to this many nodes, the distances between all of them are quick to find."""


class _OutOfWorkError(Exception):
    pass


@dataclass(frozen=True)
class _Shape:
    """One graph. Its edges are in row order, with a loop at each node."""

    x: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    def edges(self, order: np.ndarray) -> np.ndarray:
        """A sorted code for each edge, with the nodes numbered in this order."""
        rank = order.argsort()
        return np.sort(rank[self.rows] * len(rank) + rank[self.columns])

    def form(self, colours: np.ndarray) -> tuple[bytes, bytes]:
        """The features and edges with the nodes in order of colour. Equal forms prove identity."""
        order = colours.argsort(kind="stable")
        return self.x[order].tobytes(), self.edges(order).tobytes()

    def profiled(self, colours: np.ndarray) -> np.ndarray:
        """Colours that also tell each node's distances and shared neighbours with all others."""
        if len(colours) > MOST_PROFILED:
            return colours
        links = sp.csr_array((np.ones(len(self.rows)), (self.rows, self.columns)))
        distances = np.minimum(shortest_path(links, unweighted=True), len(colours))
        pairs = distances * (len(colours) + 1) + (links @ links).toarray()
        return colours + _mix(_mix(pairs.astype(np.uint64)) + colours).sum(1)


def identical(graph: Graph, hashes: Tensor) -> tuple[Tensor, int]:
    """A number for each graph that only identical graphs share, and how many are undecided.

    `hashes` are equal for identical graphs. An undecided graph took too long to compare with the
    others of its hash, and is taken to differ from them.
    """
    _, group, sizes = hashes.unique(return_inverse=True, return_counts=True)
    alike = (sizes[group] > 1).nonzero()[:, 0]
    if not len(alike):
        return hashes, 0
    alike = alike[group[alike].argsort(stable=True)]
    shapes, search = _shapes(graph.take(alike)), _Search()
    kinds = [
        kind
        for size in sizes[sizes > 1].tolist()
        for kind in search.kinds(next(shapes) for _ in range(size))
    ]
    return hashes.index_add(0, alike, hashes.new_tensor(kinds)), search.undecided


def _shapes(graph: Graph) -> Iterator[tuple[_Shape, np.ndarray]]:
    """Each graph, with the Weisfeiler-Leman colours of its nodes."""
    colours = node_keys(graph, rounds=6).numpy().view(np.uint64)
    x = graph.raw_features() if graph.schema.categories else graph.x
    links = graph.adjacency
    rows, columns, ptr = links.rows.numpy(), links.columns.numpy(), links.ptr.numpy()
    bounds = graph.ptr.tolist()
    for start, stop in zip(bounds, bounds[1:], strict=False):
        own, held = x[start:stop], slice(ptr[start], ptr[stop])
        dense = own.to_dense() if isinstance(own, Sparse) else own
        yield _Shape(dense.numpy(), rows[held] - start, columns[held] - start), colours[start:stop]


class _Search:
    """Looks for a numbering by fixing one node at a time, within a budget of work."""

    def __init__(self) -> None:
        self.spare, self.allowed, self.undecided = SPARE_WORK, 0, 0

    def kinds(self, graphs: Iterator[tuple[_Shape, np.ndarray]]) -> Iterator[int]:
        """For each graph, the position of the first that is identical to it."""
        by_form: dict[tuple[bytes, bytes], int] = {}
        by_colours: dict[bytes, list[tuple[int, _Shape, np.ndarray]]] = defaultdict(list)
        for at, (shape, colours) in enumerate(graphs):
            form = shape.form(colours)
            if not at:  # Most graphs prove to be plain copies of this one, with no search.
                first, by_form[form] = (shape, colours), 0
            elif form not in by_form:
                if not by_colours:
                    self._place(0, *first, by_colours)
                by_form[form] = self._place(at, shape, colours, by_colours)
            yield by_form[form]

    def _place(
        self,
        at: int,
        shape: _Shape,
        colours: np.ndarray,
        by_colours: dict[bytes, list[tuple[int, _Shape, np.ndarray]]],
    ) -> int:
        """The position of an identical graph in `by_colours`. Failing that, it is added there."""
        colours = shape.profiled(colours)
        rivals = by_colours[np.sort(colours).tobytes()]
        self.spare += WORK_PER_GRAPH
        self.allowed = min(self.spare, MOST_WORK)
        try:
            for kind, other, theirs in rivals:
                if self._matches(shape, colours, other, theirs):
                    return kind
        except _OutOfWorkError:
            self.undecided += 1
        rivals.append((at, shape, colours))
        return at

    def _matches(self, one: _Shape, ours: np.ndarray, other: _Shape, theirs: np.ndarray) -> bool:
        """Depth first: fix a node that is out of place, and try each that could be its partner."""
        trials: list[tuple[np.ndarray, np.ndarray, int | None]] = [(ours, theirs, None)]
        while trials:
            ours, theirs, partner = trials.pop()
            if partner is not None:
                theirs = self._refined(other, theirs, partner)
            self._spend(one)
            order, their_order = ours.argsort(kind="stable"), theirs.argsort(kind="stable")
            if not np.array_equal(ours[order], theirs[their_order]):
                continue
            wrong = np.setxor1d(one.edges(order), other.edges(their_order), assume_unique=True)
            if not len(wrong):
                return np.array_equal(one.x[order], other.x[their_order])
            _, cell, sizes = np.unique(ours, return_inverse=True, return_counts=True)
            suspects = order[wrong // len(order)]
            if len(movable := suspects[sizes[cell[suspects]] > 1]):
                fixed = self._refined(one, ours, movable[0])
                partners = np.flatnonzero(theirs == ours[movable[0]])
                trials += [(fixed, theirs, each) for each in partners.tolist()]
        return False

    def _refined(self, shape: _Shape, colours: np.ndarray, node: int) -> np.ndarray:
        """The colours once `node` has one of its own, and all that follows from it has spread."""
        colours = colours + (np.arange(len(colours)) == node)
        starts, count = np.searchsorted(shape.rows, np.arange(len(colours))), 0
        while count < (count := len(np.unique(colours))):
            self._spend(shape)
            colours = _mix(colours + np.add.reduceat(_mix(colours)[shape.columns], starts))
        return colours

    def _spend(self, shape: _Shape) -> None:
        work = 1 + len(shape.rows) // EDGES_PER_WORK
        if work > self.allowed:
            raise _OutOfWorkError
        self.allowed -= work
        self.spare -= work


def _mix(keys: np.ndarray) -> np.ndarray:
    """Scramble unsigned 64-bit integers. On arrays this small, NumPy is far quicker than torch."""
    keys = (keys ^ keys >> 30) * 0xBF58476D1CE4E5B9 + 1
    return (keys ^ keys >> 27) * 0x94D049BB133111EB
