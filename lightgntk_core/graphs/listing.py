"""What a dataset says of its edges and nodes, beyond the adjacency and the node features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.graphs.attributes import FEATURE, SPLIT, TIME, TYPE, WEIGHT, Attribute, pick
from lightgntk_core.graphs.sparse import Sparse, offsets, spans


@dataclass(frozen=True, eq=False)
class Listing:
    """A graph's edges as they were listed, with their repeats and loops, and what goes with them.

    Attributes:
        ends: Each edge's source and target, as int32 [m, 2]. They link what the adjacency links.
        ptr: Graph i has the edges from `ptr[i]` to `ptr[i + 1]`.
    """

    ends: Tensor
    ptr: Tensor
    directed: bool
    of_edges: tuple[Attribute, ...] = ()
    of_nodes: tuple[Attribute, ...] = ()

    @staticmethod
    def of(
        ends: Tensor,
        node_ptr: Tensor,
        directed: bool | None,
        *,
        weight: Any = None,
        features: Mapping[str, Any] | None = None,
        time: Any = None,
        edge_type: Any = None,
        edge_split: Any = None,
        node_time: Any = None,
        node_type: Any = None,
    ) -> Listing | None:
        """The listing of `ends` [m, 2], or None if the adjacency says as much.

        Args:
            node_ptr: The graph's `ptr`.
            directed: With None the edges are directed, unless each comes with its reverse and the
                same values. Each such pair is then one undirected edge.
            weight, features, time, edge_type: A value for each edge, as `Attribute.of` takes them.
            edge_split: Each edge's side in a link task: a category of train, valid and test.
            node_time, node_type: A value for each node.
        """
        roles = {WEIGHT: weight, TIME: time, TYPE: edge_type, SPLIT: edge_split}
        of_edges = _given(len(ends), roles, features or {})
        of_nodes = _given(int(node_ptr[-1]), {TIME: node_time, TYPE: node_type}, {})
        owners = torch.repeat_interleave(node_ptr.diff())[ends[:, 0]]
        ptr = offsets(owners.bincount(minlength=len(node_ptr) - 1))
        if (owners.diff() < 0).any():
            order = owners.argsort(stable=True)
            ends, of_edges = ends[order], pick(of_edges, order)
        listing = Listing(ends.int().contiguous(), ptr, directed is not False, of_edges, of_nodes)
        if directed is None and listing._is_mirrored():
            listing = replace(listing.filter(ends[:, 0] <= ends[:, 1]), directed=False)
        return listing if of_edges or of_nodes or not listing.is_simple() else None

    def is_simple(self) -> bool:
        """Whether it has no direction, repeats or loops."""
        if self.directed or (self.ends[:, 0] == self.ends[:, 1]).any():
            return False
        return len(self._keys(*self.ends.unbind(1)).unique()) == len(self.ends)

    def filter(self, keep: Tensor) -> Listing:
        """Only the edges where `keep` is true."""
        at = keep.nonzero()[:, 0]
        ptr = torch.searchsorted(at, self.ptr)
        return replace(self, ends=self.ends[at], ptr=ptr, of_edges=pick(self.of_edges, at))

    def take(self, graphs: Tensor | slice, nodes: Tensor | slice, shifts: Tensor) -> Listing:
        """Of these graphs, which have these nodes, and whose node numbers fall by `shifts`."""
        starts = self.ptr[:-1][graphs]
        counts = self.ptr[1:][graphs] - starts
        at = spans(starts, counts)
        ends = self.ends.index_select(0, at).sub_(shifts.int().repeat_interleave(counts)[:, None])
        of_edges, of_nodes = pick(self.of_edges, at), pick(self.of_nodes, nodes)
        return Listing(ends, offsets(counts), self.directed, of_edges, of_nodes)

    def among(self, nodes: Tensor, total: int) -> Listing:
        """Of the one graph that `nodes`, out of `total`, induce."""
        position = self.ends.new_full((total,), -1)
        position[nodes] = torch.arange(len(nodes), dtype=position.dtype, device=nodes.device)
        ends = position[self.ends]
        whole = self.ptr[[0, -1]]
        renumbered = replace(self, ends=ends, ptr=whole, of_nodes=pick(self.of_nodes, nodes))
        return renumbered.filter((ends >= 0).all(1))

    def within(self, adjacency: Sparse) -> Listing:
        """Only the edges whose ends a symmetric `adjacency` links."""
        linked = _pair_keys(adjacency.rows, adjacency.columns)
        return self.filter(torch.isin(_pair_keys(*self.ends.unbind(1)), linked))

    def along(self, rows: Tensor, columns: Tensor) -> tuple[tuple[Attribute, ...], Tensor]:
        """The attributes of each of these linked pairs, and whether it was listed that way round.

        A pair that was listed only the other way round has that edge's values. Repeats have the
        sum of their weights, and otherwise the values of the first.
        """
        keys, group = self._keys(*self.ends.unbind(1)).unique(return_inverse=True)
        order = torch.arange(len(group), device=group.device)
        first = torch.full_like(keys, len(group)).scatter_reduce_(0, group, order, "amin")
        wanted = self._keys(rows, columns)
        at = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
        forward = keys[at] == wanted
        at[~forward] = torch.searchsorted(keys, self._keys(columns[~forward], rows[~forward]))

        def merged(each: Attribute) -> Attribute:
            if each.role != WEIGHT:
                return each[first]
            totals = torch.zeros_like(keys, dtype=torch.float64)
            return replace(each, values=totals.index_add_(0, group, each.values.double()))

        return tuple(merged(each)[at] for each in self.of_edges), forward

    def _keys(self, u: Tensor, v: Tensor) -> Tensor:
        """A number that only an edge's repeats share."""
        return _pair_keys(u, v) if self.directed else _pair_keys(u.minimum(v), u.maximum(v))

    def _is_mirrored(self) -> bool:
        u, v = self.ends.unbind(1)
        values = [each.values.numpy() for each in self.of_edges]
        there, back = ([*values, _pair_keys(*pair).numpy()] for pair in ((u, v), (v, u)))
        one, other = np.lexsort(there), np.lexsort(back)
        return all(
            np.array_equal(a[one], b[other], equal_nan=True)
            for a, b in zip(there, back, strict=True)
        )


def _pair_keys(u: Tensor, v: Tensor) -> Tensor:
    return (u.long() << 32) + v


def _given(count: int, roles: dict[str, Any], features: Mapping[str, Any]) -> tuple[Attribute, ...]:
    found = [Attribute.of(role, role, given) for role, given in roles.items() if given is not None]
    found += [Attribute.of(FEATURE, name, given) for name, given in features.items()]
    for each in found:
        if len(each.values) != count:
            raise ValueError(f"{each.name} has {len(each.values):,} values, not {count:,}")
        if each.role in (WEIGHT, TIME) and each.categories:
            raise ValueError(f"each {each.role} must be a number")
    return tuple(found)
