"""Read a CSV, TSV or Parquet file into a `Table`."""

import csv
import io
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.mapping import OURS, is_usual
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import counted

PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".smi", ".edges", ".edgelist", *PARQUET)
UNNAMED = "column {}"
SEPARATORS = "\t;,| "
TITLE_ROWS = 10
CELLS_AT_ONCE, ROWS_AT_ONCE = 500_000, 4096
_END = "\uffff"
Row = tuple[int, list[str]]


def read_table(name: str, data: bytes) -> Table:
    table = (_parquet if name.lower().endswith(PARQUET) else _text)(name, data)
    limits.check(name, len(table.columns), "columns")
    return table


def first_width(name: str, head: bytes) -> int:
    """The number of cells in the first row of a text file that starts with `head`."""
    try:
        return len(next(_split(name, head.decode("utf-8-sig", "replace"))[1], (1, []))[1])
    except UserError:
        return 0


def _parquet(name: str, data: bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        # A text that recurs is stored once, so no header tells the size of all its copies.
        texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
        for size in accumulate(
            batch.nbytes for batch in file.iter_batches(ROWS_AT_ONCE, columns=texts)
        ):
            limits.check(name, size, "bytes once unpacked")
        return Table.of(name, file.read().to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is cut short, or is not Parquet. Save it again.") from error


def _text(name: str, data: bytes) -> Table:
    try:
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise UserError(
            f"{name}, row {row}: the text is not UTF-8. Save it as CSV UTF-8."
        ) from None
    separator, rows = _split(name, text)
    first, header = next(rows, (1, []))
    if not header:
        raise UserError(f"{name} is empty. Export it again.")
    limits.check(name, len(header), "columns")
    top = list(islice(rows, TITLE_ROWS))
    _refuse_titles(name, header, top)
    frame = _frame(name, chain([(first, header)], top, rows), first, len(header))
    if _has_header(name, frame):
        header, frame = frame.iloc[0].str.lstrip("#% ").tolist(), frame.iloc[1:]
    else:
        header = [""] * len(header)
    if any(column.startswith(OURS) for column in header):  # An export: undo its formula guard.
        header = [column.removeprefix("'") for column in header]
        frame = frame.apply(lambda cells: cells.str.removeprefix("'"))
    used = [at for at, column in enumerate(header) if column or (frame[at] != "").any()]
    if any(header) and sum(not header[at] for at in used) > 1:
        raise UserError(
            f"{name}, row {first}: some columns have no name. "
            "The first row must name the columns, so remove any title above it."
        )
    frame = frame[used].set_axis([header[at] or UNNAMED.format(at + 1) for at in used], axis=1)
    _refuse_totals(name, frame)
    return Table(name, frame, separator == ";" and bool(re.search(r"\d,\d", text)))


def _split(name: str, text: str) -> tuple[str, Iterator[Row]]:
    """The separator, and the rows after any preamble."""
    lines = io.StringIO(text, newline=None)
    preamble = sum(1 for _ in takewhile(_is_preamble, lines))
    lines.seek(0)
    separator = _separator(list(islice(filter(str.strip, islice(lines, preamble, None)), 30)))
    lines.seek(0)
    return separator, _rows(name, islice(lines, preamble, None), separator, preamble)


def _is_preamble(line: str) -> bool:
    """A blank, a comment or Excel's `sep=;`. A header may start with # too, as NumPy writes it."""
    comment = line.startswith(("#", "%", "sep=")) and not any(
        map(is_usual, re.split("[,;\t]", line))
    )
    return comment or not line.strip(SEPARATORS + "\n")


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        bare = (re.sub(r'"[^"]*"', "x", line) for line in lines)
        widths = [len(line.split(separator.strip(" ") or None)) for line in bare]
        width, count = Counter(widths).most_common(1)[0]
        if separator == " " and width != widths[0]:
            return 0
        return count if width > 1 else int(separator != " " and widths[0] > 1)

    best = max(SEPARATORS, key=agreement) if lines else None
    return best if best and agreement(best) else ","


def _rows(name: str, lines: Iterator[str], separator: str, skipped: int) -> Iterator[Row]:
    """The rows that hold anything, with their numbers."""
    lines = map(str.strip, lines) if separator == " " else lines
    # An unclosed quote would take in the rest of the file, so a last row shows that none did.
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = skipped
    try:
        for number, row in enumerate(reader, skipped + 1):
            if row and row[-1].endswith(_END):
                if row == [_END]:
                    return
                break
            if row and (row[0].strip() or any(map(str.strip, row))):
                yield number, row
    except csv.Error:
        number += 1
    raise UserError(
        f"{name}, row {number}: a quote is never closed, or a cell is too long. Correct it."
    )


def _frame(name: str, rows: Iterator[Row], first: int, width: int) -> pd.DataFrame:
    """Rows become Arrow strings a batch at a time, which bounds the memory that they take."""
    numbers, batches = array("q"), []
    while True:
        texts: list[str] = []  # A flat list: one of rows would keep the garbage collector busy.
        for number, row in islice(rows, max(CELLS_AT_ONCE // width, 1)):
            if len(row) != width:
                raise _ragged(name, number, len(row), first, width)
            numbers.append(number)
            texts += row
        if not texts:
            break
        limits.check(name, len(numbers) * width, "table cells")
        batches.append(pc.utf8_trim(pa.array(texts, pa.large_string()), " \t\n\0\u00a0\ufeff"))
    index, cells = np.array(numbers), pa.concat_arrays(batches)
    starts = np.arange(len(index)) * width
    columns = pa.table({str(at): cells.take(starts + at) for at in range(width)})
    return columns.to_pandas().set_axis(index).set_axis(range(width), axis=1)


def _ragged(name: str, number: int, cells: int, first: int, width: int) -> UserError:
    cause = (
        "The file may be cut short; export it again."
        if cells < width
        else "Remove any title above the column names, and quote cells that hold the separator."
    )
    return UserError(
        f"{name}, row {number} has {counted(cells, 'cell')}, but row {first} has {width}. {cause}"
    )


def _has_header(name: str, frame: pd.DataFrame) -> bool:
    """Edge lists, SMILES files and matrices often start straight with their data."""
    row = frame.iloc[0]
    if not row[0] or any(map(is_usual, row)):
        return True
    numbers = pd.to_numeric(row.str.replace(",", "."), errors="coerce")
    if len(row) > 3 and (numbers.diff()[2:] == 1).all() and np.isnan(numbers[0]):
        return True  # Numbered features, after the name of the id.
    recurs = frame.iloc[1:, :2].isin(set(row[:2])).any(axis=None)
    return not (name.lower().endswith(".smi") or numbers[:2].notna().any() or recurs)


def _refuse_titles(name: str, first: list[str], top: list[Row]) -> None:
    def usual(row: list[str]) -> int:
        return sum(len(cell) > 1 and is_usual(cell) for cell in row[:20])

    for number, row in top if not usual(first) else ():
        if usual(row) > 1:
            raise UserError(f"{name}: the column names are in row {number}. Remove all above it.")


def _refuse_totals(name: str, frame: pd.DataFrame) -> None:
    last = frame.iloc[-1] if len(frame) else pd.Series([""])
    if re.fullmatch(r"(?i)(grand )?totals?:?", last.iloc[0]) and (last == "").any():
        raise UserError(f"{name}, row {last.name} holds totals, not data. Remove it.")
