"""NetworkX graphs, and the GraphML, GML and GEXF files that hold them."""

import io
import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any
from xml.etree import ElementTree

import networkx as nx
import pandas as pd

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.mapping import is_usual
from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers import headers
from lightgntk_core.datasets.importing.readers.delimited import decoded
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError

DAMAGE = (ElementTree.ParseError, nx.NetworkXError)
GEPHI = ("x", "y", "size", "r", "g", "b")
_NS = f"{{{nx.GraphMLReader.NS_GRAPHML}}}"


def graphml(name: str, data: bytes) -> Contents:
    root = ElementTree.fromstring(data)
    for element in root.iter():
        element.tag = _NS + element.tag.rpartition("}")[2]
    drawn = _settle_keys(root)
    for graph in root.findall(f"{_NS}graph"):
        _flatten(graph)
    reader = nx.GraphMLReader()
    keys, defaults = reader.find_graphml_keys(root)
    graphs = [reader.make_graph(each, keys, defaults) for each in root.findall(f"{_NS}graph")]
    if not graphs:
        raise UserError(f"{name} holds no graph. Export it again.")
    contents = networkx(name, graphs, GEPHI)
    return replace(contents, unused=contents.unused + drawn)


def gml(name: str, data: bytes) -> Contents:
    # Published files often repeat an edge, which NetworkX allows only in a multigraph.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", decoded(name, data))
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), None)
    names = nx.get_node_attributes(graph, "label")
    if len(set(names.values())) == len(graph):  # GML's label is a node's name.
        graph = nx.relabel_nodes(graph, names)
    return networkx(name, [_without_captions(graph)])


def gexf(name: str, data: bytes) -> Contents:
    graph = nx.read_gexf(io.BytesIO(data))
    for *_, attributes in graph.edges(data=True):
        attributes.pop("id", None)
    return networkx(name, [_without_captions(graph)])


def networkx(name: str, graphs: Sequence[nx.Graph], drawing: tuple[str, ...] = ()) -> Contents:
    """Attributes become columns. Those in `drawing` are for drawing, if the nodes have them all."""
    limits.check(name, sum(map(len, graphs)), "nodes")
    limits.check(name, sum(graph.number_of_edges() for graph in graphs), "edges")
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []
    nested: dict[str, None] = {}
    for index, graph in enumerate(graphs):
        own = {"graph": index} if len(graphs) > 1 else {}
        defaults = graph.graph.get("node_default", {})
        for node, given in graph.nodes(data=True):
            row = {"id": _id(node)}
            for attribute, value in (given | defaults | given).items():
                if isinstance(value, dict):  # Such as GML's graphics and GEXF's viz.
                    nested[str(attribute)] = None
                else:
                    row["id attribute" if attribute == "id" else attribute] = value
            nodes.append(row | own)
        defaults = graph.graph.get("edge_default", {})
        for u, v, given in graph.edges(data=True):
            row = {"source": _id(u), "target": _id(v)}
            for attribute, value in (defaults | given).items():
                if isinstance(value, dict):
                    nested[str(attribute)] = None
                else:
                    row[_edge_column(attribute)] = value
            edges.append(row | own)
    table = Table.of(name, nodes)
    drawn = drawing if set(drawing) <= set(table.columns) else ()
    table = replace(table, drawing=drawn + headers.drawing(table.columns))
    parts = [Part("nodes", table, "nodes")]
    if edges:
        table = Table.of(name, edges)
        parts.append(Part("edges", replace(table, drawing=headers.drawing(table.columns)), "edges"))
    if len(graphs) > 1:
        described = pd.DataFrame(
            {a: v for a, v in graph.graph.items() if not isinstance(v, dict)} | {"graph": index}
            for index, graph in enumerate(graphs)
        )
        parts.append(Part("graphs", Table.of(name, described), "graphs"))
    directed = any(graph.is_directed() for graph in graphs)
    exported = {"spec", "row_scaling"} <= graphs[0].graph.keys()
    if exported and "pairs" in graphs[0].graph:
        parts.append(Part("pairs", Table.of(name, json.loads(graphs[0].graph["pairs"]))))
    return Contents(name, parts, directed=directed, unused=tuple(nested), exported=exported)


def _settle_keys(root: ElementTree.Element) -> tuple[str, ...]:
    """Declare each key as NetworkX needs it, and remove yEd's drawings, whose names it returns."""
    drawn = {}
    for key in root.findall(f"{_NS}key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        key.attrib.setdefault("attr.type", "string")
        if "yfiles.type" in key.attrib:
            drawn[key.get("id")] = key.attrib["yfiles.type"]
        elif key.get("for", "all") == "all":
            key.set("for", "node")
            for_edges = deepcopy(key)
            for_edges.attrib |= {"for": "edge", "id": f"{key.get('id')} of edges"}
            root.append(for_edges)
    for element in list(root.iter()) if drawn else ():
        element[:] = [child for child in element if child.get("key") not in drawn]
    return tuple(drawn.values())


def _flatten(graph: ElementTree.Element) -> None:
    """Lift what is in nested graphs. A group stays a node only if an edge ends at it."""
    nodes, edges = list(graph.iter(f"{_NS}node")), list(graph.iter(f"{_NS}edge"))
    ends = {edge.get(end) for edge in edges for end in ("source", "target")}
    kept = []
    for node in nodes:
        if node.find(f"{_NS}graph") is None or node.get("id") in ends:
            node.attrib.pop("yfiles.foldertype", None)
            kept.append(node)
    others = [child for child in graph if child.tag not in (f"{_NS}node", f"{_NS}edge")]
    graph[:] = [*others, *kept, *edges]


def _without_captions(graph: nx.Graph) -> nx.Graph:
    """Remove a `label` that only repeats each node's id."""
    if all(str(label) == str(node) for node, label in graph.nodes(data="label")):
        for _, attributes in graph.nodes(data=True):
            attributes.pop("label", None)
    return graph


@lru_cache
def _edge_column(attribute: Any) -> str:
    """An edge's own `label` or `source` is not the column that a table has by that name."""
    return f"{attribute} attribute" if is_usual(str(attribute)) else str(attribute)


def _id(node: Any) -> int | str:
    return int(node) if isinstance(node, Integral) else str(node)
