"""Sum up each node's incoming and outgoing edges, and its type, in columns that any model reads.

Numbers pass through asinh, a logarithm that takes zero and negative values too, so that amounts in
any unit will do. A node with nothing to average gets the column's mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import scipy
import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import SPLIT, TIME, TYPE, Attribute
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.schema import Summary
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.wording import quoted

MOST_CATEGORIES = 16
"""Only the commonest categories of an attribute get a column."""
MOST_IN_DETAIL = 8
"""If edges have more numbers than this, only their means are taken."""
COUNT = "count"


def summarised(graph: Graph, fitted_on: Tensor, counted_by: Tensor | None = None) -> Graph:
    """The graph with a standardised column for each summary that varies among some nodes.

    Args:
        fitted_on: Whether each node is one that training sees.
        counted_by: For each end of each listed edge [edges, 2], whether it counts that edge.
    """
    if graph.listing is None:
        return graph
    made, columns = [], []
    for side in _sides(graph.listing, graph.nodes, counted_by):
        for attribute, statistic in side.offers(fitted_on, graph.schema.names):
            column = side.measure(attribute, statistic)
            seen = column[fitted_on & column.isfinite()]
            if len(seen) > 1 and seen.std() > 1e-6 * seen.abs().max():
                # Short numbers are the same on every machine, as a content hash must be.
                shift, scale = (float(f"{value:.7g}") for value in (seen.mean(), seen.std()))
                made.append(Summary(side.name, attribute, statistic, shift, scale))
                columns.append(made[-1].standardised(column))
    return _extended(graph, made, columns)


def with_summaries(graph: Graph, wanted: Sequence[Summary]) -> Graph:
    """New data, with the summaries that a model learnt from."""
    if not wanted:
        return graph
    directed = any(each.is_directed for each in wanted)
    plain = Listing(graph.edges, graph.ptr.new_tensor([0, len(graph.edges)]), directed)
    listing = replace(graph.listing or plain, directed=directed)
    sides = {side.name: side for side in _sides(listing, graph.nodes)}
    columns = [
        each.standardised(sides[each.side].measure(each.attribute, each.statistic))
        for each in wanted
    ]
    return _extended(graph, wanted, columns)


class _Side:
    """The edges that come in to each node, that leave it or that touch it; or the nodes alone.

    Row `rows[i]` of each attribute belongs to node `owners[i]`.
    """

    def __init__(
        self, name: str, nodes: int, owners: Tensor, rows: Tensor, attributes: Sequence[Attribute]
    ) -> None:
        self.name, self.nodes, self.owners, self.rows = name, nodes, owners, rows
        self.attributes = {each.name: each for each in attributes if each.role != SPLIT}

    def offers(self, fitted_on: Tensor, features: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each attribute and statistic. A node type that is among the `features` needs none."""
        if self.name in ("in", "out") or (self.name == "edge" and self.attributes):
            yield "", COUNT
        numbers = [each for each in self.attributes.values() if not each.categories]
        for each in numbers:
            statistics = ("mean",) if each.role == TIME or each.dates else ("total", "mean")
            in_detail = len(numbers) <= MOST_IN_DETAIL
            for statistic in (*statistics, "min", "max") if in_detail else ("mean",):
                yield each.name, statistic
        given = {name.partition("=")[2] for name in features} if self.name == "node" else set()
        for each in self.attributes.values():
            if not given.issuperset(each.categories):
                codes = each.values[self.rows[fitted_on[self.owners]]].long()
                order = codes[codes >= 0].bincount().argsort(descending=True, stable=True)
                for code in sorted(order[:MOST_CATEGORIES].tolist()):
                    yield each.name, f"={each.categories[code]}"

    def measure(self, attribute: str, statistic: str) -> Tensor:
        """A float64 value for each node, or NaN. A category's is its share of the node's edges."""
        if statistic == COUNT:
            return self.owners.bincount(minlength=self.nodes).double().asinh()
        each, is_share = self.attributes.get(attribute), statistic.startswith("=")
        if each is None or bool(each.categories) != is_share:
            owner, kind = "node" if self.name == "node" else "edge", ("number", "category")
            raise UserError(
                f"This run's model reads each {owner}'s {quoted(attribute)}, a {kind[is_share]}. "
                "Give data that has it."
            )
        values = each.values[self.rows].double()
        if is_share:
            codes = [at for at, name in enumerate(each.categories) if name == statistic[1:]]
            return self._reduced(torch.isin(values, values.new_tensor(codes)).double(), "mean")
        if statistic == "total":
            return self._reduced(values, "sum").nan_to_num().asinh()
        return self._reduced(values.asinh(), {"min": "amin", "max": "amax"}.get(statistic, "mean"))

    def _reduced(self, values: Tensor, how: str) -> Tensor:
        known, empty = values.isfinite(), values.new_full((self.nodes,), torch.nan)
        return empty.scatter_reduce_(0, self.owners[known], values[known], how, include_self=False)


def _sides(listing: Listing, nodes: int, counted_by: Tensor | None = None) -> Iterator[_Side]:
    ends = listing.ends.long()
    counted = torch.ones_like(ends, dtype=torch.bool) if counted_by is None else counted_by
    for name, own in ({"in": [1], "out": [0]} if listing.directed else {"edge": [0, 1]}).items():
        rows, end = counted[:, own].nonzero().unbind(1)
        yield _Side(name, nodes, ends[:, own][rows, end], rows, listing.of_edges)
    types = [each for each in listing.of_nodes if each.role == TYPE]
    yield _Side("node", nodes, torch.arange(nodes), torch.arange(nodes), types)


def _extended(graph: Graph, summaries: Sequence[Summary], columns: list[Tensor]) -> Graph:
    if not summaries:
        return graph
    x, added = graph.x, torch.stack(columns, 1)
    if isinstance(x, Sparse):
        parts = [x.to_scipy(), scipy.sparse.csr_array(added.numpy())]
        x = Sparse.from_scipy(scipy.sparse.hstack(parts, "csr"))
    else:
        x = torch.cat([x, added], 1)
    return replace(graph, x=x, schema=replace(graph.schema, summaries=tuple(summaries)))
