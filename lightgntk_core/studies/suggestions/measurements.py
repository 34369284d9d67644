"""What is known of a library: its own labels, the sheets handed back, and what is ruled out."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing import labelling, labels, opening
from lightgntk_core.datasets.importing.mapping import NAMES, OURS, Mapping, setting
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.studies.suggestions.stock import Library
from lightgntk_core.wording import counted, listed, quoted
from lightgntk_core.workspace.export.spreadsheets import inert

ID, EXCLUDE = f"{OURS}id", f"{OURS}exclude"


@dataclass(frozen=True, eq=False)
class Measurements:
    """The labels so far.

    Attributes:
        columns: The columns that hold them.
        classes: The name of each class, if they are classes.
        y: Float64 [items, outputs], with NaN for none. An output is a column, or a class's share.
        batches: The sheet that first gave each item a label, from 1. The library itself is 0.
        closed: Whether each item is excluded, or has a result that gives no label.
    """

    columns: tuple[str, ...]
    classes: tuple[str, ...]
    y: Tensor
    batches: Tensor
    closed: Tensor
    notes: tuple[str, ...] = ()

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.classes or self.columns

    @property
    def labelled(self) -> Tensor:
        return ~self.y.isnan().all(1)

    @property
    def blocks(self) -> tuple[Tensor, ...]:
        """The part of `y` that each column gives. A row of one is whole, or all NaN."""
        return self.y.chunk(len(self.columns), 1)


def measure(
    library: Library, results: Sequence[Any] = (), exclude: Iterable[Any] = ()
) -> Measurements:
    """Each of the `results` is a sheet, whose filled cells replace those before it."""
    table, mapping = library.table, library.mapping
    notes: list[str] = []
    sheets = [read_sheet(each) for each in results]
    if sheets and not any(map(table.find, mapping.labels)):
        mapping = mapping.but(label=_added_column(sheets[0], library))
    cells = np.column_stack([_texts(table, column) for column in mapping.labels])
    batches, closed = np.zeros(len(library), np.int64), _marked(table)
    for number, sheet in enumerate(sheets, 1):
        if not any(map(sheet.find, mapping.labels)):
            sheet.named(mapping.labels[0])
        given = np.column_stack([_texts(sheet, column) for column in mapping.labels])
        marked = _marked(sheet)
        used = (given != "").any(1) | marked
        if not used.any():
            notes.append(f"{sheet.name} has no result in column {listed(mapping.labels)}.")
            continue
        at = _locate(sheet.take(used), library, notes)
        at, given, marked = (each[at >= 0] for each in (at, given[used], marked[used]))
        batches[at[(cells[at] == "").all(1)]] = number
        cells[at] = np.where(given == "", cells[at], given)
        closed[at[marked]] = True
    closed[_excluded(library, exclude)] = True

    name = f"{table.name} with its results" if sheets else table.name
    frame = table.frame.assign(**dict(zip(mapping.labels, cells.T, strict=True)))
    classes, y = _read(Table(name, frame), mapping, notes)
    # A bound that a threshold cannot place is no label, but it has been measured.
    for column in mapping.labels if mapping.threshold is not None else ():
        closed |= frame[column].astype("str").str.match("[<>≤≥]").to_numpy()
    return Measurements(
        mapping.labels,
        classes,
        torch.tensor(y),
        torch.tensor(batches),
        torch.tensor(closed),
        tuple(notes),
    )


def as_numbers(known: Measurements) -> Measurements:
    """Three or more classes that are all numbers, such as a few whole scores, as one number."""
    values = pd.to_numeric(pd.Series(known.classes), errors="coerce").to_numpy(np.float64)
    if len(values) < 3 or not np.isfinite(values).all():
        return known
    return replace(known, classes=(), y=known.y @ known.y.new_tensor(values)[:, None])


def read_sheet(sheet: Any) -> Table:
    """From a DataFrame, a path, or a file's name and bytes."""
    if isinstance(sheet, pd.DataFrame):
        return Table.of("The DataFrame of results", sheet)
    if isinstance(sheet, tuple):
        files = opening.from_uploads(dict([sheet]), Mapping(header=True))
    elif isinstance(sheet, str | os.PathLike):
        files = opening.from_path(sheet, Mapping(header=True))
    else:
        raise UserError(f"Give results as a DataFrame or a path, not a {type(sheet).__name__}.")
    for part in files.contents().parts:
        if isinstance(part.data, Table):
            return part.data
    raise UserError(f"{files.name} holds no table. Give CSV, TSV, Excel or Parquet.")


def _read(table: Table, mapping: Mapping, notes: list[str]) -> tuple[tuple[str, ...], np.ndarray]:
    cells: pd.DataFrame
    kind, cells = labelling.read(table, mapping, notes)
    if kind != "classes":
        return (), cells.to_numpy(np.float64)
    names = cells.iloc[:, 0].fillna("")
    classes = tuple(labels.classes(table, mapping, names, fewest=0))
    if not classes:
        return (), np.full(cells.shape, np.nan)
    notes += labels.doubts(dict.fromkeys(classes, labels.SMALLEST_CLASS))  # Nothing is split here.
    shares = np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])
    return classes, shares[pd.Index(classes).get_indexer(names)]


def _texts(table: Table, column: str) -> np.ndarray:
    """A label's cells with decimal points, and "" where there is no result."""
    if not (found := table.find(column)):
        return np.full(len(table), "", object)
    cells = table.text(found)
    if table.decimal_commas:
        cells = cells.str.replace(
            r"^([<>≤≥= ]*[-+]?\d*),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True
        )
    return cells.to_numpy(object)


def _marked(table: Table) -> np.ndarray:
    if EXCLUDE not in table.columns:
        return np.zeros(len(table), bool)
    return ~table.text(EXCLUDE).str.lower().isin(["", "0", *labels.NEGATIVE]).to_numpy()


def _added_column(sheet: Table, library: Library) -> Sequence[str]:
    """The labels of a library that has no column for them yet, by what its first sheet has."""
    wanted = library.mapping.labels
    added = [c for c in own_columns(sheet) if not library.table.find(c) and c != sheet.find("id")]
    filled = [column for column in added if (sheet.text(column) != "").any()]
    return filled if len(filled) == 1 == len(wanted) and not sheet.find(*wanted) else wanted


def _locate(sheet: Table, library: Library, notes: list[str]) -> np.ndarray:
    """The item that each row is about, or -1. A row is known by its id, or else by its SMILES."""
    mapping = library.mapping
    smiles = sheet.find(mapping.smiles)
    theirs = library.table.text(mapping.smiles) if mapping.smiles else None
    if column := (ID if ID in sheet.columns else sheet.find(mapping.id)):
        at = _positions(library.id_texts, sheet.ids(column))
    elif smiles and theirs is not None:
        first = np.flatnonzero(~theirs.duplicated())
        at = np.append(first, -1)[_positions(pd.Index(theirs.iloc[first]), sheet.text(smiles))]
    elif column := sheet.find(*NAMES["id"]):
        at = _positions(library.id_texts, sheet.ids(column))
    else:
        raise UserError(
            f"{sheet.name} has no column {quoted(mapping.id or ID)}, which says what each row is "
            "about. Hand back the sheet with all its columns."
        )
    if column and smiles and theirs is not None:
        wrong = (at >= 0) & (sheet.text(smiles).to_numpy() != theirs.to_numpy()[at])
        problem = f"is not the SMILES that {library.name} has for this id. Check both files."
        sheet.refuse(wrong, smiles, problem)
    if (at < 0).any():
        unknown = listed(sheet.text(column or smiles or "")[at < 0])
        if (at < 0).all():
            raise UserError(
                f"No row of {sheet.name} is in {library.name}: {unknown}. Check both files."
            )
        rows = counted(int((at < 0).sum()), "row")
        notes.append(f"Left out {rows} of {sheet.name} that {library.name} lacks: {unknown}.")
    return at


def _positions(known: pd.Index, texts: pd.Series) -> np.ndarray:
    """A text may have the apostrophe that keeps a spreadsheet from running it."""
    at = known.get_indexer(texts)
    return at if (at >= 0).all() else np.where(at < 0, known.map(inert).get_indexer(texts), at)


def _excluded(library: Library, exclude: Iterable[Any]) -> np.ndarray:
    ids = pd.Series([str(each).strip() for each in exclude], dtype="str")
    at = _positions(library.id_texts, ids)
    if (at < 0).any():
        raise UserError(
            f"{library.name} has no id {listed(ids[at < 0])}. Correct ", setting("exclude"), "."
        )
    return at
