"""Read data that is already in memory."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from lightgntk_core.datasets.importing.arranging import arrange
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers import networks, pyg
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError


def source_of(data: Any, mapping: Mapping | None = None) -> Source:
    return arrange(contents_of(data), mapping or Mapping())


def contents_of(data: Any) -> Contents:
    if isinstance(data, pd.DataFrame):
        return Contents("table", [Part("table", Table.of("The DataFrame", data), "table")])
    if isinstance(data, dict) and data:
        return Contents("tables", [_part(str(name), each) for name, each in data.items()])
    graphs = list(data) if isinstance(data, Sequence) or _is_pyg(data, "Dataset") else [data]
    if graphs and all(isinstance(graph, nx.Graph) for graph in graphs):
        return networks.networkx(str(getattr(data, "name", "") or "networkx"), graphs)
    if graphs and all(_is_pyg(graph, "BaseData") for graph in graphs):
        return pyg.read(str(data.name) if _has_name(data) else "pyg", graphs)
    raise UserError(
        f"Cannot load this {type(data).__name__}. Give a name, a path, PyG Data or a dataset or "
        "list of them, a NetworkX graph or a list of them, a DataFrame, or a dict of DataFrames "
        "and arrays with names such as nodes and edges."
    )


def _part(name: str, data: Any) -> Part:
    is_array = isinstance(data, np.ndarray) or sp.issparse(data)
    if is_array:
        return Part(name, data)
    if not isinstance(data, pd.DataFrame | pd.Series | dict | list):
        raise UserError(f"{name} is a {type(data).__name__}. Give a DataFrame or a NumPy array.")
    return Part(name, Table.of(f"The table of {name}", data))


def _is_pyg(data: Any, kind: str) -> bool:
    """Asked by name, as PyG is slow to import."""
    return any(base.__name__ == kind for base in type(data).__mro__)


def _has_name(data: Any) -> bool:
    return isinstance(getattr(data, "name", None), str)
