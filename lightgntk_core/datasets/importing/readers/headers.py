"""Tell the column names of a sheet of cells from its data, as each program writes them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lightgntk_core.datasets.importing.mapping import OURS, is_usual, key
from lightgntk_core.datasets.importing.table import UNNAMED, Table
from lightgntk_core.errors import UserError

TITLE_ROWS = 10
NEO4J = {"ID": "id", "LABEL": "label", "START_ID": "source", "END_ID": "target", "TYPE": "type"}
DRAWING = {
    "timeset": ("x", "y", "z", "size", "color"),
    "suid": ("suid", "selected", "sharedname"),
}
"""By a column that only Gephi or Cytoscape writes, the columns that it draws with."""


def headed(
    name: str,
    cells: pa.Table,
    numbers: np.ndarray,
    header: bool | None = None,
    decimal_commas: bool = False,
) -> Table:
    """`cells` holds text, and `numbers` the number of each of its rows."""
    filled = np.array([pc.not_equal(column, "").to_numpy() for column in cells.columns])
    rows = filled.any(0)
    if not rows.any():
        raise UserError(f"{name} is empty. Export it again.")
    cells, numbers = cells if rows.all() else cells.filter(rows), numbers[rows]
    names, first = [column[0].as_py() for column in cells.columns], numbers[0]
    left = cells.select(range(min(len(names), 20))).to_pandas().set_axis(numbers)
    _refuse_titles(name, left.iloc[: TITLE_ROWS + 1])
    if header is None or sum(len(cell) > 1 and is_usual(cell) for cell in names) > 1:
        header = _has_header(name, pd.Series(names), left)
    if header:
        names, cells, numbers = _plain(names), cells.slice(1), numbers[1:]
    else:
        names = [""] * len(names)
    used = np.flatnonzero(filled.any(1)).tolist()
    frame = cells.select(used).to_pandas().set_axis(numbers)
    if any(column.startswith(OURS) for column in names):  # An export: undo its formula guard.
        names = [column.removeprefix("'") for column in names]
        frame = frame.apply(lambda cells: cells.str.removeprefix("'"))
    if names[0] == "PUBCHEM_RESULT_TAG":  # Rows of types and units come before the data.
        frame = frame[~frame.iloc[:, 0].str.startswith("RESULT_")]
    if any(names) and sum(not names[at] for at in used) > 1:
        raise UserError(
            f"{name}, row {first}: some columns have no name. "
            "The first row must name the columns, so remove any title above it."
        )
    names = [names[at] or UNNAMED.format(at + 1) for at in used]
    frame.columns = names
    _refuse_totals(name, frame)
    return Table(name, frame, decimal_commas, drawing(names))


def drawing(columns: list[str]) -> tuple[str, ...]:
    keys = list(map(key, columns))
    drawn = {each for sign, names in DRAWING.items() if sign in keys for each in names}
    return tuple(column for column, each in zip(columns, keys, strict=True) if each in drawn)


def _plain(names: list[str]) -> list[str]:
    """The names, less the mark of a comment and Neo4j's types."""
    if is_usual(names[0]):
        names = [names[0].lstrip("#% "), *names[1:]]
    if len(names) == 2 and names[0] == names[1] and is_usual(names[0]):
        return ["source", "target"]
    if not any(re.search(r":(START_)?ID(\(.*\))?$", name) for name in names):
        return names
    fields = [re.sub(r"\(.*\)$", "", name).partition(":") for name in names]
    taken = [NEO4J[kind] for _, _, kind in fields if kind in NEO4J]
    return [
        NEO4J.get(kind) or (f"{field} property" if field in taken else field or kind)
        for field, _, kind in fields
    ]


def _has_header(name: str, row: pd.Series, frame: pd.DataFrame) -> bool:
    """Edge lists, SMILES files and matrices often start straight with their data."""
    if not row.iloc[0] or any(map(is_usual, row)):
        return True
    numbers = pd.to_numeric(row.str.replace(",", "."), errors="coerce")
    if len(row) > 3 and (numbers.diff()[2:] == 1).all() and np.isnan(numbers.iloc[0]):
        return True  # Numbered features, after the name of the id.
    if name.lower().endswith(".smi") or numbers[:2].notna().any():
        return False
    shapes = frame.iloc[:2, :2].replace(r"\d+", "0", regex=True)
    if len(shapes) == 2 and shapes.iloc[0].tolist() == shapes.iloc[1].tolist():
        return False  # Such as user1 above user7.
    return not frame.iloc[1:, :2].isin(set(row[:2])).any(axis=None)


def _refuse_titles(name: str, top: pd.DataFrame) -> None:
    usual = top.map(lambda cell: len(cell) > 1 and is_usual(cell)).sum(axis=1)
    if not usual.iloc[0] and (usual > 1).any():
        row = (usual > 1).idxmax()
        raise UserError(f"{name}: the column names are in row {row}. Remove all above it.")


def _refuse_totals(name: str, frame: pd.DataFrame) -> None:
    is_total = len(frame) and re.fullmatch(r"(?i)(grand )?totals?:?", frame.iat[-1, 0])
    if is_total and (frame.iloc[-1] == "").any():
        raise UserError(f"{name}, row {frame.index[-1]} holds totals, not data. Remove it.")
