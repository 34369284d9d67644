"""A distilled set's tables as one GraphML graph."""

import io
import json
import re
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

_NOT_XML = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")


def write(tables: dict[str, pd.DataFrame], facts: dict[str, Any]) -> bytes:
    """A node carries its graph's id and label, and a zero feature is left to default."""
    nodes, graph = tables["nodes"], nx.Graph()
    if "graphs" in tables:
        nodes = nodes.merge(tables["graphs"], on="graph")
    if "pairs" in tables:
        facts = facts | {"pairs": tables["pairs"].to_dict("records")}
    graph.graph |= {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in facts.items()
        if value is not None
    }
    columns, x = facts["columns"], nodes[facts["columns"]].to_numpy()
    graph.graph["node_default"] = dict.fromkeys(columns, x.dtype.type().item())
    for index, row in enumerate(nodes.drop(columns=columns).to_dict("records")):
        # The first node names every column, which fixes their order.
        used = np.flatnonzero(x[index]) if index else range(len(columns))
        given = {name: value for name, value in row.items() if pd.notna(value)}
        values = {columns[at]: x[index, at].item() for at in used}
        graph.add_nodes_from([(given.pop("id"), given | values)])
    edges = tables["edges"].to_dict("records")
    graph.add_edges_from((edge.pop("source"), edge.pop("target"), edge) for edge in edges)
    file = io.BytesIO()
    nx.write_graphml(graph, file)
    return _NOT_XML.sub(b"", file.getvalue())
