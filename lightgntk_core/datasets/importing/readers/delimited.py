"""Read a CSV, TSV or Parquet file into a `Table`."""

import csv
import io
import re
import unicodedata
from collections import Counter
from itertools import accumulate, islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.mapping import is_usual
from lightgntk_core.datasets.importing.readers.headers import headed
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import counted

PARQUET = (".parquet", ".pq")
TEXT = (".csv", ".tsv", ".tab", ".txt", ".smi", ".edges", ".edgelist", ".content", ".cites")
SUFFIXES = (*TEXT, *PARQUET)
SEPARATORS = "\t;,| "
PADDING = " \t\n\0\u00a0\ufeff"
HEAD_CHARACTERS, BLOCK_BYTES, ROWS_AT_ONCE = 2**21, 2**24, 4096
_END = "\uffff"


def read_table(name: str, data: bytes, header: bool | None = None) -> Table:
    """`header` says whether the first row names the columns, where that is not plain."""
    is_parquet = name.lower().endswith(PARQUET)
    table = _parquet(name, data) if is_parquet else _text(name, decoded(name, data), header)
    limits.check(name, len(table.columns), "columns")
    return table


def decoded(name: str, data: bytes) -> str:
    try:
        return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}, row {row}: the text is not UTF-8. Save it as UTF-8.") from None


def layout(text: str) -> tuple[str, list[str], int]:
    """The separator, the lines before the first row, and the number of cells in that row."""
    lines = io.StringIO(text[:HEAD_CHARACTERS], newline="").readlines()
    preamble = list(takewhile(_is_preamble, lines))
    rows = lines[len(preamble) :]
    if not rows:
        return ",", preamble, 0
    separator = _separator(list(islice(filter(str.strip, rows), 30)))
    if separator == " ":
        rows = [" ".join(rows[0].split())]
    try:
        first = next(csv.reader(rows, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        first = rows[0].split(separator)
    if preamble and _names_columns(preamble[-1], separator, first):
        preamble.pop()
    return separator, preamble, len(first)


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


def _text(name: str, text: str, header: bool | None) -> Table:
    separator, preamble, width = layout(text)
    if not width:
        raise UserError(f"{name} is empty. Export it again.")
    limits.check(name, width, "columns")
    text = _unpadded(text[sum(map(len, preamble)) :], separator)
    if header is None and text.startswith(("#", "%")):
        header = True
    cells, numbers = _cells(name, text, separator, width, len(preamble))
    decimal_commas = separator == ";" and bool(re.search(r"\d,\d", text))
    return headed(name, cells, numbers, header, decimal_commas)


def _is_preamble(line: str) -> bool:
    """A blank, a comment or Excel's `sep=;`. A header may start with # too, as NumPy writes it."""
    has_names = any(map(is_usual, re.split("[,;\t]", line)))
    is_comment = line.startswith(("#", "%", "sep=")) and not has_names
    return is_comment or not line.strip(SEPARATORS + '"\r\n')


def _names_columns(comment: str, separator: str, below: list[str]) -> bool:
    """Whether what starts like a comment is a header, such as `#,Structure,Activity`."""
    cells = comment.split(separator)
    if separator == " " or cells[0][:1] not in ("#", "%") or any(map(is_usual, below)):
        return False
    is_prose = ":" in comment or f"{separator} " in comment
    return len(cells) == len(below) > 1 and (len(cells[0]) == 1 or not is_prose)


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    has_counts = lines[0].replace(" ", "").strip().isdigit()

    def agreement(separator: str) -> int:
        bare = (re.sub(r'"[^"]*"', "x", line) for line in lines)
        widths = [len(line.split(separator.strip(" ") or None)) for line in bare]
        width, count = Counter(widths).most_common(1)[0]
        if separator == " " and width != widths[0] and not has_counts:
            return 0
        return count if width > 1 else int(separator != " " and widths[0] > 1)

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _unpadded(text: str, separator: str) -> str:
    """Arrow takes each space for a separator, or for the start of an unquoted cell."""
    if separator != " ":
        if f'{separator} "' not in text:
            return text
        return re.sub(rf'(?<![^\r\n{separator}]) *("(?:[^"]|"")*")', r"\1", text)
    if "#" in text or "%" in text:
        text = re.sub(r"(?m)^[#%]( [^\r\n]*)?(?=\r?$)", "", text)
    if any(padding in text for padding in ("  ", "\t", " \n", " \r", "\n ")):
        text = re.sub(r'("[^"]*")|(?<![^\r\n])[ \t]+|[ \t]+(?=[ \t\r\n])', r"\1", text)
    return text.replace("\t", " ").strip(" ")


def _cells(
    name: str, text: str, separator: str, width: int, above: int
) -> tuple[pa.Table, np.ndarray]:
    """The cells as text, and the number of each row."""
    passed: list[int] = []
    faults: list[UserError] = []

    def unclosed(number: int) -> UserError:
        return UserError(f"{name}, row {number}: a quote is never closed. Correct it.")

    def uneven(row: arrow_csv.InvalidRow) -> str:
        if row.text.startswith(("#", "%")) or not row.text.strip(PADDING + separator + '"'):
            passed.append(row.number - 1)
            return "skip"
        ragged = _ragged(name, above + row.number, row.actual_columns, above + 1, width)
        faults.append(unclosed(above + row.number) if _END in row.text else ragged)
        return "error"

    names = list(map(str, range(width)))
    # An unclosed quote would take in the rest of the file, so a last row shows that none did.
    data = f"{text}\n{_END}{separator * (width - 1)}".encode()
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=uneven,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        too_long = UserError(f"{name}: a quote is never closed, or a row is too long. Correct it.")
        raise (faults[0] if faults else too_long) from None
    numbers = above + 1 + np.delete(np.arange(len(cells) + len(passed)), passed)
    if not len(cells) or cells[0][-1].as_py() != _END:
        raise unclosed(above + len(cells) + len(passed))
    limits.check(name, (len(cells) - 3) * width, "table cells")
    trimmed = [pc.utf8_trim(column[:-1], PADDING) for column in cells.columns]
    return pa.table(trimmed, names), numbers[:-1]


def _ragged(name: str, number: int, cells: int, first: int, width: int) -> UserError:
    cause = (
        "The file may be cut short; export it again."
        if cells < width and number > first + 1
        else "Remove any title above the column names, and quote cells that hold the separator."
    )
    return UserError(
        f"{name}, row {number} has {counted(cells, 'cell')}, but row {first} has {width}. {cause}"
    )
