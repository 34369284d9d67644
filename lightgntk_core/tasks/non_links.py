"""Draw the non-links of a link task from the pairs that could have been links.

If links only ever join a user to an item, a pair of users is no test of a predictor: telling users
from items would pass for predicting links. The same goes for a pair from two separate graphs.
"""

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import TYPE, of_role
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import offsets


def like_links(graph: Graph, count: int, generator: torch.Generator) -> Tensor:
    """`count` distinct non-links [count, 2], which join blocks and node types as links do."""
    from lightgntk_core.graphs.blocks import blocks_of

    block = blocks_of(graph) if count else None
    if count and graph.listing and (types := of_role(graph.listing.of_nodes, TYPE)):
        apart = 0 if block is None else block * (len(types.categories) + 1)
        block = (apart + types.values.long()).unique(return_inverse=True)[1]
    if block is None:
        return uniform(graph.edges, graph.nodes, count, generator)
    return _between_blocks(graph.edges, block, count, generator)


def uniform(taken: Tensor, nodes: int, count: int, generator: torch.Generator) -> Tensor:
    """`count` distinct random pairs of nodes that are not in `taken` [m, 2]."""
    forbidden = keys(taken, nodes).sort().values.unique_consecutive()
    _require(count, free=nodes * (nodes - 1) // 2 - len(forbidden))
    found = forbidden[:0]
    while len(found) < count:
        pairs = torch.randint(nodes, (2 * count, 2), generator=generator)
        drawn = keys(pairs[pairs[:, 0] != pairs[:, 1]], nodes)
        found = torch.cat([found, drawn[~_among(drawn, forbidden)]]).unique()
    return _pairs(found[torch.randperm(len(found), generator=generator)[:count]], nodes)


def _between_blocks(links: Tensor, block: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """A cell is a pair of blocks that some link joins. Each gets its quota, uniformly within it."""
    nodes, sizes = len(block), block.bincount()
    members, starts = block.argsort(stable=True), offsets(sizes)
    numbers, linked = keys(block[links], len(sizes)).unique(return_counts=True)
    cells = _pairs(numbers, len(sizes))
    first, second = sizes[cells].unbind(1)
    capacity = torch.where(cells[:, 0] == cells[:, 1], first * (first - 1) // 2, first * second)
    free = capacity - linked
    _require(count, int(free.sum()))

    missing = _quotas(linked, free, count, generator)
    forbidden, found = keys(links, nodes).sort().values, []
    while missing.any():
        # The fuller a cell, the more draws it gets, so that its last free pair soon turns up.
        tries = 2 * missing * (capacity // free.clamp(min=1))
        cell = torch.repeat_interleave(tries)
        ends = cells[cell]
        pairs = members[starts[ends] + _below(sizes[ends], generator)]
        drawn = keys(pairs, nodes)
        usable = (pairs[:, 0] != pairs[:, 1]) & ~_among(drawn, forbidden) & _is_first(drawn)
        cell, drawn = cell[usable], drawn[usable]
        offered = cell.bincount(minlength=len(cells))
        place_in_cell = torch.arange(len(cell)) - offsets(offered)[cell]
        found.append(drawn[place_in_cell < missing[cell]])
        forbidden = torch.cat([forbidden, found[-1]]).sort().values
        kept = offered.minimum(missing)
        missing, free = missing - kept, free - kept
    return _pairs(torch.cat(found)[torch.randperm(count, generator=generator)], nodes)


def _quotas(weights: Tensor, room: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Deal `count` among cells in proportion to `weights`. A full cell's share goes to the rest."""
    quotas = torch.zeros_like(room)
    while left := count - int(quotas.sum()):
        bounds = torch.where(quotas < room, weights, 0).cumsum(0)
        tickets = torch.randint(int(bounds[-1]), (left,), generator=generator)
        dealt = torch.searchsorted(bounds, tickets, right=True).bincount(minlength=len(room))
        quotas = (quotas + dealt).minimum(room)
    return quotas


def _require(count: int, free: int) -> None:
    if not count:
        raise UserError("This graph has too few edges for the edge level. Use a larger one.")
    if count > free:
        raise UserError(
            f"The edge level needs {count:,} non-links, and this graph has only {free:,} unlinked "
            "pairs that could be links: within one component, and across its sides if it is "
            "bipartite. Use a graph with more such pairs, or another level."
        )


def _below(limits: Tensor, generator: torch.Generator) -> Tensor:
    """A random integer from 0 up to each limit."""
    return torch.randint(2**62, limits.shape, generator=generator) % limits


def keys(pairs: Tensor, base: int) -> Tensor:
    """One integer for each unordered pair of integers below `base`."""
    return pairs.amin(1) * base + pairs.amax(1)


def _pairs(numbers: Tensor, base: int) -> Tensor:
    return torch.stack([numbers // base, numbers % base], 1)


def _among(numbers: Tensor, ordered: Tensor) -> Tensor:
    return ordered[torch.searchsorted(ordered, numbers).clamp(max=len(ordered) - 1)] == numbers


def _is_first(numbers: Tensor) -> Tensor:
    """Whether each key has not come before."""
    ordered, order = numbers.sort(stable=True)
    first = torch.ones_like(numbers, dtype=torch.bool)
    first[order[1:]] = ordered.diff() != 0
    return first
