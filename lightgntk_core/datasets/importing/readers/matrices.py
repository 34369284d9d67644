"""Read a file of one matrix: Matrix Market, .npy, or JSON with a list for each id."""

import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers.delimited import decoded
from lightgntk_core.errors import UserError


def market(name: str, data: bytes) -> Contents:
    matrix = scipy.io.mmread(io.BytesIO(data.rstrip() + b"\n"))
    matrix = sp.coo_array(matrix) if sp.issparse(matrix) else matrix
    return Contents(name, [Part(name, matrix)])


def npy(name: str, data: bytes) -> Contents:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    return Contents(name, [Part(name, array)])


def lists(name: str, data: bytes) -> Contents:
    given = json.loads(decoded(name, data))
    if not (given and isinstance(given, dict) and all(type(v) is list for v in given.values())):
        raise UserError(f"{name} must give a list of numbers for each id, as features.json does.")
    return Contents(name, [Part(name, from_lists(name, list(given.values())), ids=list(given))])


def from_lists(name: str, rows: Sequence[Sequence[Any]]) -> Any:
    """Lists of one length are vectors. Others name the features that each row has, by number."""
    sizes = np.array(list(map(len, rows)))
    values = np.array([value for row in rows for value in row], np.float64)
    if (sizes == sizes[0]).all():
        return values.reshape(len(rows), -1)
    if (values % 1 != 0).any() or (values < 0).any():
        raise UserError(f"{name}: the vectors differ in length. Give each row the same number.")
    limits.check(name, values.max() + 1, "columns")
    places = np.repeat(np.arange(len(rows)), sizes), values.astype(np.int64)
    shape = len(rows), int(values.max()) + 1
    return sp.csr_array((np.ones(len(values), np.float32), places), shape).sign()
