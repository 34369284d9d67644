"""Read data that is already in memory."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import pandas as pd

from lightgntk_core.datasets.importing import networks, pyg
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError


def source_of(data: Any) -> Source:
    if isinstance(data, pd.DataFrame):
        return Source("table", Table.of("The DataFrame", data))
    if isinstance(data, dict) and data and data.keys() <= {"nodes", "edges", "graphs"}:
        tables = {part: Table.of(f"The table of {part}", each) for part, each in data.items()}
        return Source("tables", **tables)  # type: ignore[arg-type]
    graphs = list(data) if isinstance(data, Sequence) or _is_pyg(data, "Dataset") else [data]
    if graphs and all(isinstance(graph, nx.Graph) for graph in graphs):
        return networks.networkx(str(getattr(data, "name", "") or "networkx"), graphs)
    if graphs and all(_is_pyg(graph, "BaseData") for graph in graphs):
        return pyg.read(str(data.name) if _has_name(data) else "pyg", graphs)
    raise UserError(
        f"Cannot load this {type(data).__name__}. Give a name, a path, PyG Data or a dataset or "
        "list of them, a NetworkX graph or a list of them, a DataFrame, or a dict of DataFrames "
        "called nodes, edges and graphs."
    )


def _is_pyg(data: Any, kind: str) -> bool:
    """Asked by name, as PyG is slow to import."""
    return any(base.__name__ == kind for base in type(data).__mro__)


def _has_name(data: Any) -> bool:
    return isinstance(getattr(data, "name", None), str)
