"""NetworkX graphs, and the GraphML files that hold them."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError

DAMAGE = (ParseError, nx.NetworkXError)


def graphml(name: str, data: bytes) -> Source:
    graphs = list(nx.GraphMLReader()(string=data))
    if not graphs:
        raise UserError(f"{name} holds no graph in GraphML's namespace. Export it again.")
    return networkx(name, graphs)


def networkx(name: str, graphs: Sequence[nx.Graph]) -> Source:
    """Attributes become columns: those of the nodes and, if there are many, of the graphs."""
    limits.check(name, sum(map(len, graphs)), "nodes")
    limits.check(name, sum(graph.number_of_edges() for graph in graphs), "edges")
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []
    for index, graph in enumerate(graphs):
        own = {"graph": index} if len(graphs) > 1 else {}
        defaults = graph.graph.get("node_default", {})
        for node, given in graph.nodes(data=True):
            kept = {
                "id attribute" if a == "id" else a: v for a, v in (given | defaults | given).items()
            }
            nodes.append({"id": _id(node)} | kept | own)
        edges += ({"source": _id(u), "target": _id(v)} | own for u, v in graph.edges())
    described = pd.DataFrame(
        {a: v for a, v in graph.graph.items() if not isinstance(v, dict)} | {"graph": index}
        for index, graph in enumerate(graphs)
    )
    weighted = any(given for graph in graphs for *_, given in graph.edges(data=True))
    return Source(
        name,
        graphs=Table.of(name, described) if len(graphs) > 1 else None,
        nodes=Table.of(name, nodes),
        edges=Table.of(name, edges) if edges else None,
        notes=("Edges are unweighted here, so their attributes were not read.",) * weighted,
    )


def _id(node: Any) -> int | str:
    return int(node) if isinstance(node, Integral) else str(node)
