"""A table whose cells stay as the user wrote them until their column is given a role."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.mapping import OURS, key
from lightgntk_core.errors import Setting, UserError
from lightgntk_core.wording import listed, quoted

UNNAMED = "column {}"
MISSING = r"(?i)|na|n/a|nan|null|none|<na>|\?|-|\.|#[a-z/0]+[!?]?"
"""What stands for a missing number, with a spreadsheet's errors."""
_WHOLE = r"(-?\d+(\.0+)?)?"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d)?\d\d|(19|20)\d\d[-/][01]\d"
    rf"|(\d\d?[ -])?{_MONTH}[ -](\d\d?,? )?(\d\d)?\d\d"
)
_TIME = rf"(?i)({_DAY})([t, ]+{_CLOCK})?|{_CLOCK}"
_IN_THE_RED = r"^\((.+)\)$|^([\d.,]+)-$"
_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:[M ']\d{3})+|\d+)(?:P\d*)?|P\d+)(?:[eE][+-]?\d+)?"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame`'s index holds row numbers, as a spreadsheet shows them.

    `decimal_commas` says that the file has semicolons between cells and commas within numbers.
    `drawing` names the columns that only say how a program drew the graph.
    """

    name: str
    frame: pd.DataFrame
    decimal_commas: bool = False
    drawing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.frame.columns.is_unique:
            twice = quoted(self.frame.columns[self.frame.columns.duplicated()][0])
            raise UserError(f"{self.name} has two columns called {twice}. Rename or remove one.")

    @staticmethod
    def of(name: str, columns: Any) -> Table:
        """From whatever makes a DataFrame. A column of vectors becomes a column for each entry."""
        frame = pd.DataFrame(columns)
        counting = frame.index.names == [None] and (frame.empty or frame.index.dtype.kind == "i")
        copied = not frame.columns.intersection(frame.index.names).empty
        frame = frame.reset_index(drop=counting or copied)
        limits.check(name, frame.size, "table cells")
        frame = frame.rename(columns=lambda column: str(column).strip())
        if any(map(pd.api.types.is_object_dtype, frame.dtypes)):
            frame = pd.concat([_spread(cells) for _, cells in frame.items()], axis=1)
        return Table(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def is_headless(self) -> bool:
        return self.columns[-1:] == [UNNAMED.format(len(self.columns))]

    @property
    def is_numbered(self) -> bool:
        """Whether the first row is 0, 1 and so on, as pandas heads columns that have no names."""
        return self.frame.iloc[0].tolist() == list(map(str, range(len(self.columns))))

    def with_names_as_data(self) -> Table:
        names = pd.DataFrame([self.columns], [self.frame.index[0] - 1], self.columns)
        unnamed = [UNNAMED.format(at + 1) for at in range(len(self.columns))]
        return replace(self, frame=pd.concat([names, self.frame]).set_axis(unnamed, axis=1))

    def take(self, rows: Any) -> Table:
        """The rows at these positions, or where this mask is true."""
        return replace(self, frame=self.frame.iloc[np.asarray(rows)])

    def find(self, *names: str | None) -> str | None:
        """The column with the first of these names that any has, in any letter case."""
        found = (
            name if name in self.frame else self._by_key.get(key(name)) for name in names if name
        )
        return next(filter(None, found), None)

    def named(self, name: str) -> str:
        """The column that the user named."""
        if found := self.find(name):
            return found
        close = get_close_matches(name, self.columns, n=1)
        hint = f"Did you mean {quoted(close[0])}?" if close else f"It has {listed(self.columns)}."
        raise UserError(f"{self.name} has no column {quoted(name)}. {hint}")

    def text(self, column: str) -> pd.Series:
        """The cells as text, and "" where there is none. A stored float 1.0 reads as 1."""
        cells = self.frame[column]
        text = cells.astype("str").where(cells.notna(), "").str.strip()
        return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(cells) else text

    def ids(self, column: str) -> pd.Series:
        """The cells as text. If all are whole numbers, 1.0 is 1, as pandas writes it among gaps."""
        text = self.text(column)
        if self.decimal_commas and text.str.fullmatch(_WHOLE.replace(r"\.", ",")).all():
            text = text.str.replace(",", ".")
        if text.str.contains(".", regex=False).any() and text.str.fullmatch(_WHOLE).all():
            return text.str.replace(r"\.0+$", "", regex=True)
        return text

    def holds_times(self, column: str) -> bool:
        cells = Table(self.name, self.frame[[column]].iloc[:1000]).text(column)
        return bool(cells[cells != ""].str.fullmatch(_TIME).mean() > 0.9)

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The cells as numbers, with NaN for the others, and which of those are not just blanks."""
        cells = self.frame[column]
        values = None
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(np.float64, na_value=np.nan)
        elif not self.decimal_commas:
            with suppress(pa.ArrowException):
                values = pa.array(cells).cast(pa.string()).cast(pa.float64()).to_numpy(False)
        if values is not None:
            return np.where(np.isinf(values), np.nan, values), np.isinf(values)
        codes, spellings = self.text(column).factorize()
        spellings = pd.Series(spellings).str.normalize("NFKC").str.replace("−", "-")
        spellings = spellings.str.replace(_IN_THE_RED, r"-\1\2", regex=True)
        point, comma = _read(spellings, ".", ","), _read(spellings, ",", ".")
        lead = np.isfinite(comma).sum() - np.isfinite(point).sum()
        # 1,234 is read by the file's habit or not at all; 1.234 likewise among decimal commas.
        doubtful = spellings.str.contains("." if self.decimal_commas else ",", regex=False)
        if not lead:
            self.refuse(
                (doubtful.to_numpy() & (abs(point - comma) > 0))[codes],
                column,
                "could have a decimal mark or a thousands mark. Save it with a decimal point only.",
            )
        values = comma if lead > 0 or (not lead and self.decimal_commas) else point
        stray = ~np.isfinite(values) & ~spellings.str.fullmatch(MISSING).to_numpy()
        return np.where(stray, np.nan, values)[codes], stray[codes]

    def refuse(self, wrong: Any, column: str, *problem: str | Setting) -> None:
        """Stop at the first cell of `column` where `wrong` is true, if there is one."""
        rows = self.frame.index[np.asarray(wrong)]
        if len(rows):
            value = self.text(column)[rows.min()]
            more = f" {len(rows):,} rows are like it." if len(rows) > 1 else ""
            raise UserError(
                f"{self.name}, row {rows.min()}, column {quoted(column)}: "
                f"{quoted(value) if value else 'an empty cell'} ",
                *problem,
                more,
            )

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(column): column for column in reversed(self.columns) if key(column)}


def own_columns(table: Table) -> list[str]:
    """The columns, less an export's additions, drawings, and the row numbers of pandas and R."""
    numbered = table.columns[:1] == [UNNAMED.format(1)] and UNNAMED.format(2) not in table.columns
    columns = table.columns[1:] if numbered and len(table.columns) > 1 else table.columns
    return [c for c in columns if not c.startswith(OURS) and c not in table.drawing]


def _read(spellings: pd.Series, point: str, mark: str) -> np.ndarray:
    """The numbers among `spellings`, given the decimal point and the thousands mark."""
    valid = spellings.str.fullmatch(_NUMBER.replace("M", mark).replace("P", re.escape(point)))
    bare = spellings.where(valid, "nan").str.replace(f"[{mark} ']", "", regex=True)
    return pa.array(bare.str.replace(point, ".")).cast(pa.float64()).to_numpy(False)


def _spread(cells: pd.Series) -> pd.DataFrame:
    given = cells.dropna()
    if cells.dtype != object or not len(given) or not np.ndim(given.iloc[0]):
        return cells.infer_objects().to_frame()
    try:
        values = np.stack([np.asarray(vector, np.float64).ravel() for vector in given])
    except (ValueError, TypeError):
        return cells.map(str, na_action="ignore").to_frame()
    return pd.DataFrame(values, given.index).reindex(cells.index).add_prefix(str(cells.name))
