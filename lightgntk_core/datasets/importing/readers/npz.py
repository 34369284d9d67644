"""Read .npz files, with nothing unpickled."""

import io
import json
import zipfile
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lightgntk_core.datasets import features, readers
from lightgntk_core.datasets.importing.arrays import STATED
from lightgntk_core.datasets.importing.parts import EDGE_VALUES, Contents, Part
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.methods.extent import Extent

_CSR = ("data", "indices", "indptr", "shape")
_ENDS = (("src", "dst"), ("source", "target"), ("senders", "receivers"), ("row", "col"))
_OF_AN_EXPORT = (
    "dataset",
    "method",
    "columns",
    "overlap",
    "overlap_columns",
    "valid_overlap",
    "test_overlap",
    "node_summaries",
    "summary_columns",
    "row_scaling",
    "encoding",
    "spec",
    "version",
    "data",
    "labels_read",
    "fitted",
    "fitted_ridge",
    "worth",
    "stands_for",
    "stands_for_ptr",
    "valid_ids",
    "test_ids",
    *Extent.model_fields,
)


def load(data: bytes) -> tuple[dict[str, np.ndarray], list[str]]:
    """The plain arrays, and the names of the pickled ones, which are never opened."""
    opened, arrays = zipfile.ZipFile(io.BytesIO(data)), {}
    names = [member.removesuffix(".npy") for member in opened.namelist()]
    for array, member in zip(names, opened.namelist(), strict=True):
        with suppress(ValueError), opened.open(member) as file:
            arrays[array] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays, [array for array in names if array not in arrays]


def read(name: str, data: bytes) -> Contents:
    """A sparse matrix, which is saved as several arrays, is one part."""
    plain, closed = load(data)
    if {"format", "shape", "data"} <= plain.keys():
        matrix = sp.load_npz(io.BytesIO(data))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        return Contents(name, [Part(name, sp.coo_array(matrix))])
    arrays: dict[str, Any] = dict.fromkeys(closed) | plain
    arrays = {array.replace("_matrix.", "_"): values for array, values in arrays.items()}
    for stem in [array.removesuffix("_indptr") for array in arrays if array.endswith("_indptr")]:
        pieces = {piece: arrays.pop(f"{stem}_{piece}") for piece in _CSR}
        is_closed = any(values is None for values in pieces.values())
        arrays[stem] = None if is_closed else readers.csr(pieces, "")
    for source, target in _ENDS:
        if source in plain and target in plain and "edge_index" not in arrays:
            arrays["edge_index"] = np.stack([arrays.pop(source), arrays.pop(target)])
    atoms = str(arrays.get("encoding")) == features.ATOMS
    directed = bool(arrays.pop("directed")) if "directed" in plain else None
    parts, exported = [], "spec" in arrays
    if exported:
        parts = _take_listing(name, arrays)
        if "node_ids" in arrays:
            parts.append(Part("node_ids", arrays.pop("node_ids"), "node_ids"))
        arrays = {array: values for array, values in arrays.items() if array not in _OF_AN_EXPORT}
    parts += [Part(array, values, STATED.get(array, "")) for array, values in arrays.items()]
    return Contents(name, parts, directed, atoms, exported=exported)


def _take_listing(name: str, arrays: dict[str, Any]) -> list[Part]:
    """Leave an export's edges as they were listed, and take out their values, with their names."""
    arrays.pop("edge_forward", None)
    for array in [array for array in arrays if array.startswith("listed_")]:
        arrays[array.removeprefix("listed_")] = arrays.pop(array)
    if "node_types" in arrays:
        arrays["node_type"] = np.append(arrays.pop("node_types"), "")[arrays["node_type"]]
    columns = {}
    if "edge_types" in arrays:
        columns["edge_type"] = _named(arrays.pop("edge_type"), arrays.pop("edge_types"))
    if "edge_columns" in arrays:
        kinds = json.loads(str(arrays.pop("edge_categories")))
        for each, values in zip(arrays.pop("edge_columns"), arrays.pop("edge_attr").T, strict=True):
            columns[str(each)] = _named(values, kinds[each]) if kinds[each] else values
    return [Part("edge_attr", Table.of(name, columns), EDGE_VALUES)] if columns else []


def _named(codes: np.ndarray, names: Any) -> pd.Categorical:
    return pd.Categorical.from_codes(codes.astype(np.int64), list(map(str, names)))
