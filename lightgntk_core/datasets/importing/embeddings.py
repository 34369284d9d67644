"""Read precomputed embeddings, and line them up with a dataset's graphs or nodes."""

import io
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing import opening
from lightgntk_core.datasets.importing.mapping import NAMES
from lightgntk_core.datasets.importing.readers import delimited, npz
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.tasks.dataset import FileOrder
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import listed


def read_embeddings(task: Task, data: Any) -> Tensor:
    """A float32 row for each of the task's graphs or nodes, by its index in `Task.graph`.

    `data` is a path, a file's name and bytes, a DataFrame, an array or a tensor. Rows are matched
    by id if there are ids. Otherwise they are in the order of the file that was imported, with or
    without the rows that the import left out.
    """
    count = task.level.item_count(task.graph)
    ids = pd.Index(map(str, task.ids or range(count)))
    file_order = task.file_order or FileOrder(torch.arange(count), count)
    return line_up(data, ids, file_order, task.name, task.level.item_noun)


def line_up(data: Any, ids: pd.Index, file_order: FileOrder, dataset: str, noun: str) -> Tensor:
    """The same for any items, whose `ids` are text."""
    positions, rows = file_order.positions.cpu().numpy(), file_order.rows
    name, values, given = _open(data, ids, positions)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise UserError(
            f"{name} must be a matrix of numbers, one row for each graph or node, "
            f"not {values.dtype} of shape {values.shape}."
        )
    what = f"{noun}s"
    if given is not None:
        if not given.is_unique:
            raise UserError(f"{name} repeats the id {listed(given[given.duplicated()])}. Keep one.")
        order = given.get_indexer(ids)
        if (order < 0).any():
            raise UserError(
                f"{name} has no row for the id {listed(ids[order < 0])} of {dataset}. "
                f"Give one for each of its {len(ids):,} {what}."
            )
    elif len(values) in (rows, len(ids)):
        order = positions if len(values) == rows else positions.argsort().argsort()
    else:
        raise UserError(
            f"{name} has {len(values):,} rows, but {dataset} has {len(ids):,} {what}. "
            "Give one row for each, or add an id column."
        )
    with np.errstate(over="ignore"):
        matrix = np.ascontiguousarray(values[order], np.float32)
    if not (finite := np.isfinite(matrix).all(1)).all():
        raise UserError(f"{name}: the row of id {listed(ids[~finite])} is not finite. Correct it.")
    return torch.from_numpy(matrix)


def _open(
    data: Any, known: pd.Index, positions: np.ndarray
) -> tuple[str, np.ndarray, pd.Index | None]:
    """A name for messages, the matrix, and the ids of its rows if it has any."""
    if isinstance(data, pd.DataFrame):
        return _from_table(Table.of("The DataFrame", data), known, positions)
    if not (file := opening.file_of(data)):
        given = data.detach().cpu().float() if isinstance(data, Tensor) else data
        return "The matrix of embeddings", np.asarray(given), None
    name, content = file
    if opening.suffix(name) in delimited.SUFFIXES:
        return _from_table(delimited.read_table(name, content), known, positions)
    with opening.reading(name):
        if opening.suffix(name) == ".npy":
            return name, np.lib.format.read_array(io.BytesIO(content), allow_pickle=False), None
        if opening.suffix(name) != ".npz":
            raise UserError(f"Cannot read {name}. Give embeddings as .npy, .npz, CSV or Parquet.")
        held, pickled = npz.load(content)
    matrices = [array for array in held.values() if array.ndim == 2]
    ids = held.get("ids", held.get("id"))
    if len(matrices) != 1 or pickled or (ids is not None and ids.shape != matrices[0].shape[:1]):
        raise UserError(
            f"{name} holds {listed([*held, *pickled])}. Save one matrix and, if you like, "
            "its rows' ids as an array called ids, with nothing pickled."
        )
    return name, matrices[0], None if ids is None else pd.Index(ids.astype(str))


def _from_table(
    table: Table, known: pd.Index, positions: np.ndarray
) -> tuple[str, np.ndarray, pd.Index | None]:
    if not len(table):
        raise UserError(f"{table.name} has no rows of data. Export it again.")
    column = table.find(*NAMES["id"], *NAMES["graph"]) or _first_as_id(table, known, positions)
    if not column and table.is_numbered:
        table = table.take(range(1, len(table)))  # The header that pandas gives a bare matrix.
    columns = []
    for each in own_columns(table):
        if each != column:
            columns.append(table.numbers(each)[0])
            table.refuse(np.isnan(columns[-1]), each, "is not a number. Correct or remove it.")
    ids = pd.Index(table.text(column)) if column else None
    return table.name, np.array(columns).T, ids


def _first_as_id(table: Table, known: pd.Index, positions: np.ndarray) -> str | None:
    """The first column if it holds ids, and not a feature or the row numbers that pandas writes."""
    first = table.columns[0]
    cells, (numbers, words) = pd.Index(table.text(first)), table.numbers(first)
    covers = cells.is_unique and known.isin(cells).all()
    if first in own_columns(table):
        return first if covers or words.all() else None
    if not (np.diff(numbers) == 1).all():
        return first
    if covers and (cells.get_indexer(known) != positions).any():
        raise UserError(
            f"{table.name}: its first column could hold ids or row numbers. "
            "Call it id, or remove it."
        )
    return None
