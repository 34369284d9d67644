"""Join the tables of nodes, edges and graphs into one adjacency."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing.labels import SMALLEST_CLASS, natural_order
from lightgntk_core.datasets.importing.mapping import NAMES, Mapping, setting
from lightgntk_core.datasets.importing.proposal import graph_column
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.graphs.sparse import Sparse, offsets
from lightgntk_core.wording import counted

FEWEST = 2 * SMALLEST_CLASS
"""Fewer graphs cannot be split, so they are the parts of one graph."""
NOT_LINKS = {"0", "non-link", "false"}


@dataclass(frozen=True)
class Assembly:
    """The nodes in their final order, with any features that came as a matrix.

    `ends` lists the edges. `node_rows` and `edge_rows` hold each one's position in its own table.
    """

    nodes: Table
    x: Any
    adjacency: Sparse
    ptr: Tensor
    ends: Tensor
    node_rows: np.ndarray
    edge_rows: np.ndarray


def complete(source: Source, mapping: Mapping, many: bool | None = None) -> tuple[Source, Mapping]:
    """Add the tables that others imply: nodes from edges, and graphs from nodes.

    Nodes with a graph column make `many` graphs, by default if each graph has one label.
    """
    nodes, edges, graph = source.nodes, source.edges, mapping.graph
    if source.molecules is not None:
        return source, mapping
    if nodes is None:
        assert edges is not None
        own = {graph: edges.text(graph)} if graph else {}
        ends = [{"id": _keys(edges, end)} | own for end in (mapping.source, mapping.target)]
        frame = pd.concat(map(pd.DataFrame, ends))
        frame = frame.astype({"id": "str"}) if frame["id"].dtype == object else frame
        frame = frame.drop_duplicates()
        nodes, mapping = Table.of(edges.name, frame[frame["id"] != ""]), mapping.but(id="id")
    if many and not graph:
        graph = "graph"
        nodes = replace(nodes, frame=nodes.frame.assign(graph=0))
    graphs = source.graphs
    if graph and graphs is None and many is not False:
        facts = nodes.frame[
            [column for column in (graph, *mapping.labels, mapping.split) if column]
        ]
        facts = facts.drop_duplicates()
        if many or (mapping.label and facts[graph].is_unique and FEWEST <= len(facts) < len(nodes)):
            graphs = replace(nodes, frame=facts.drop_duplicates(graph))
    return replace(source, nodes=nodes, graphs=graphs), mapping.but(graph=graph)


def item_ids(source: Source, mapping: Mapping) -> pd.Series:
    """The id of each graph, molecule or node. With no column of them, its position from 0."""
    items = source.items
    column = graph_column(items, mapping) if items is source.graphs else mapping.id
    ids = _keys(items, column)
    if not column:
        return ids
    items.refuse(ids == "", column, "is no id. Give each row one.")
    if items is source.nodes and _local(source, mapping):
        ids = items.text(mapping.graph or "") + "/" + items.text(column)
    remedy: list[Any] = ["Make the ids unique"]
    if items is source.molecules:
        remedy += [", or number the rows instead, with ", setting("id", "")]
    items.refuse(ids.duplicated(), column, "is the id of an earlier row too. ", *remedy, ".")
    return ids


def sizes_of(source: Source, mapping: Mapping) -> np.ndarray:
    """The number of nodes in each row of the table of graphs."""
    return np.bincount(_owners(source, mapping), minlength=len(source.items))


def assemble(source: Source, mapping: Mapping, order: np.ndarray, notes: list[str]) -> Assembly:
    """The graphs, or the nodes of the one graph, at the positions `order` of their table."""
    nodes = source.nodes
    assert nodes is not None
    edges, sizes = _edges(source, mapping, notes), np.array([len(order)])
    linked = _linked(source, mapping, notes)
    if source.graphs is not None:
        owner = _owners(source, mapping)
        if source.edges is not None and mapping.target:
            crossing = owner[edges[:, 0]] != owner[edges[:, 1]]
            problem = "is in another graph than the edge's other end. Remove that edge."
            source.edges.refuse(crossing, mapping.target, problem)
        rank = _inverse(order, len(source.graphs))[owner]
        within = natural_order(_keys(nodes, mapping.id))
        within = within[rank[within] >= 0]
        order, sizes = within[rank[within].argsort(kind="stable")], np.bincount(rank[within])
    edges = _inverse(order, len(nodes))[edges]
    rows = np.flatnonzero((edges >= 0).all(1) & linked)
    # In the order of their ends, so that the order of the rows has no effect.
    rows = rows[torch.from_numpy(edges[rows] @ [len(order), 1]).argsort(stable=True).numpy()]
    kept = torch.from_numpy(edges[rows])
    adjacency = adjacency_of(kept, len(order))
    notes += _tidied(kept, adjacency)
    x = None if source.x is None else source.x[order]
    if x is not None and mapping.ignore:
        x = x[:, np.flatnonzero(~np.isin(source.x_columns, mapping.ignore))]
    ptr = offsets(torch.from_numpy(sizes))
    return Assembly(nodes.take(order), x, adjacency, ptr, kept, order, rows)


def _inverse(order: np.ndarray, count: int) -> np.ndarray:
    rank = np.full(count, -1)
    rank[order] = np.arange(len(order))
    return rank


def _keys(table: Table, column: str | None) -> pd.Series:
    """A column of ids. Those that are stored as integers stay integers; the rest are text."""
    if not column:
        return pd.Series(np.arange(len(table)), table.frame.index)
    cells = table.frame[column]
    return (
        cells.astype(np.int64)
        if cells.dtype.kind == "i" and not cells.hasnans
        else table.ids(column)
    )


def _positions(known: list[pd.Series], wanted: list[pd.Series]) -> np.ndarray:
    """Where each row of `wanted` is in `known`, or -1."""

    def joined(parts: list[pd.Series]) -> pd.Series:
        if len(parts) > 1:
            return parts[0].astype("str") + "\n" + parts[1].astype("str")
        return parts[0] if known[0].dtype == wanted[0].dtype else parts[0].astype("str")

    codes, distinct = joined(wanted).factorize()
    return pd.Index(joined(known)).get_indexer(distinct)[codes]


def _owners(source: Source, mapping: Mapping) -> np.ndarray:
    """The position of each node's graph in the table of graphs."""
    graphs, nodes = source.graphs, source.nodes
    assert graphs is not None and nodes is not None and mapping.graph
    known = _keys(graphs, graph_column(graphs, mapping))
    owner = _positions([known], [_keys(nodes, mapping.graph)])
    nodes.refuse(owner < 0, mapping.graph, f"is not a graph in {graphs.name}. Add it there.")
    return owner


def _local(source: Source, mapping: Mapping) -> str | None:
    """The edges' graph column, if node ids are unique only within each graph."""
    if not (mapping.graph and mapping.id and source.nodes and source.edges is not None):
        return None
    repeated = not source.nodes.frame[mapping.id].is_unique
    return source.edges.find(mapping.graph, *NAMES["graph"]) if repeated else None


def _edges(source: Source, mapping: Mapping, notes: list[str]) -> np.ndarray:
    """Each edge's ends [edges, 2], as positions in the table of nodes."""
    nodes, edges = source.nodes, source.edges
    assert nodes is not None
    if edges is None:
        notes.append("There is no table of edges, so every node is isolated.")
        return np.empty((0, 2), np.int64)
    local, known = _local(source, mapping), [_keys(nodes, mapping.id)]
    known += [_keys(nodes, mapping.graph)] if local else []
    if mapping.id:
        remedy = "Make the ids unique" + ", or give the edges a graph column" * bool(mapping.graph)
        repeated = pd.concat(known, axis=1).duplicated()
        nodes.refuse(repeated, mapping.id, f"is the id of an earlier row too. {remedy}.")
    ends = []
    for column in (mapping.source or "", mapping.target or ""):
        wanted = [_keys(edges, column), *([_keys(edges, local)] if local else [])]
        ends.append(_positions(known, wanted))
        problem = f"is not a node in {nodes.name}. Add that node, or remove the edge."
        edges.refuse(ends[-1] < 0, column, problem)
    return np.stack(ends, 1)


def _linked(source: Source, mapping: Mapping, notes: list[str]) -> np.ndarray:
    """Whether each row of the table of edges is an edge."""
    flag = link_flag(source, mapping)
    if source.edges is None or not flag:
        return np.ones(len(source.edges or ()), bool)
    absent = source.edges.text(flag).str.lower().isin(NOT_LINKS).to_numpy()
    notes.append(f"Left out {counted(absent.sum(), 'pair')} labelled as not linked.")
    return ~absent


def link_flag(source: Source, mapping: Mapping) -> str | None:
    """The column that says which of a link task's pairs are linked, if it has one."""
    edges = source.edges
    if edges is None or mapping.label or source.graphs is not None:
        return None
    if not (flag := edges.find(*NAMES["label"][:-1])):
        return None
    words = edges.text(flag).str.lower()
    return flag if words.nunique() == 2 and words.isin(NOT_LINKS).any() else None


def _tidied(edges: Tensor, adjacency: Sparse) -> list[str]:
    """What making the graph simple and undirected did to it."""
    proper = edges[edges[:, 0] != edges[:, 1]]
    directed = len((proper[:, 0] * len(adjacency) + proper[:, 1]).unique())
    undirected = (len(adjacency.columns) - len(adjacency)) // 2
    counts = {
        ("Messages leave out {}.", "self-loop"): len(edges) - len(proper),
        ("Messages leave out {}.", "repeated edge"): len(proper) - directed,
        ("Messages pass both ways along {} listed one way only.", "edge"): 2 * undirected
        - directed,
        ("Kept {}.", "isolated node"): int((adjacency.counts == 1).sum()),
    }
    return [note.format(counted(count, noun)) for (note, noun), count in counts.items() if count]
