"""Refuse a file that is past a limit before it is loaded.

Each check reads a header, or counts as the file streams by, so it takes almost no memory.
"""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lightgntk_core.datasets.importing import limits, roles
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.proposal import SAMPLE, place
from lightgntk_core.datasets.importing.readers import delimited
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError

HEAD_BYTES, BYTES_AT_ONCE = 2**21, 2**16
MOST_COMPRESSION = 1032
"""No gzip file unpacks to more than this many times its size."""
_OF_EDGES = ("table", "edges", "A", "edge", "cites", "edge-feat", "edge_labels", "edge_attributes")
ROWS = dict.fromkeys(_OF_EDGES, "edges") | {"molecules": "molecules"}
"""The limit on the rows of each part of a dataset. Any other part has that of nodes."""
_XML = {"nodes": rb"<node[\s>]", "edges": rb"<edge[\s>]"}
MARKS = {
    ".graphml": _XML,
    ".gexf": _XML,
    ".gml": {"nodes": rb"\bnode\s{0,9}\[", "edges": rb"\bedge\s{0,9}\["},
    ".sdf": {"molecules": rb"\n\${4}"},
    ".json": {"nodes": rb":\s?\["},
}
"""What marks each thing that is counted in a file of these formats."""
LONGEST_MARK = 16


def check(name: str, suffix: str, stream: IO[bytes], part: str, mapping: Mapping) -> None:
    """`stream` holds the file `name`, which is to be read as this `part` of a dataset."""
    counted = suffix in (*delimited.TEXT, *MARKS)
    if name.lower().endswith(".gz") and not counted:
        for _ in _chunks(name, stream):  # Only its end tells how large it is.
            pass
        stream.seek(0)
    if suffix in delimited.PARQUET:
        with suppress(pa.ArrowException, OSError):  # The reader explains a damaged file.
            _check_parquet(name, stream, part, mapping)
    elif suffix in delimited.SUFFIXES:
        _check_text(name, stream, part, mapping)
    elif suffix == ".npz":
        _check_npz(name, stream, part)
    elif suffix == ".npy":
        _check_array(name, _shape(stream), part)
    elif suffix == ".mtx":
        _check_market(name, stream, part)
    elif suffix == ".xlsx":
        _check_workbook(name, stream)
    elif suffix in MARKS:
        _count_marks(name, stream, MARKS[suffix])


def archive(name: str, stream: IO[bytes]) -> zipfile.ZipFile:
    """A zip of a permitted size. No member reads as more than the size that it declares."""
    # Listing the members is slow if they are very many, so their number is read from the end.
    stream.seek(max(stream.seek(0, 2) - 22, 0))
    if (end := stream.read()).startswith(b"PK\5\6"):
        members = int.from_bytes(end[10:12], "little")
        limits.check(name, members, "files", "Keep the dataset in a zip of its own.")
    opened = zipfile.ZipFile(stream)
    limits.check(name, sum(each.file_size for each in opened.infolist()), "bytes once unpacked")
    return opened


def gzip_size(stream: IO[bytes]) -> int:
    """The unpacked size that a gzip file states. It is too low from 4 GiB on."""
    size = stream.seek(0, 2)
    stream.seek(max(size - 4, 0))
    stated = int.from_bytes(stream.read(), "little")
    return stated if stated <= MOST_COMPRESSION * size else 0


def _chunks(name: str, stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(BYTES_AT_ONCE):
        limits.check(name, stream.tell(), "bytes once unpacked")
        yield chunk


def _check_parquet(name: str, stream: IO[bytes], part: str, mapping: Mapping) -> None:
    file = pq.ParquetFile(stream)
    facts = file.metadata
    limits.check(name, facts.num_columns, "columns")
    limits.check(name, facts.num_rows, ROWS.get(part, "nodes"))
    groups = [facts.row_group(at) for at in range(facts.num_row_groups)]
    limits.check(name, sum(group.total_byte_size for group in groups), "bytes once unpacked")
    cells = (group.column(at).num_values for group in groups for at in range(facts.num_columns))
    limits.check(name, sum(cells), "table cells")
    if part == "table" and facts.num_rows > limits.LIMITS["molecules"]:
        top = Table.of(name, next(file.iter_batches(SAMPLE)).to_pandas())
        if _holds_molecules(top, mapping):
            limits.check(name, facts.num_rows, "molecules")


def _check_text(name: str, stream: IO[bytes], part: str, mapping: Mapping) -> None:
    head, what = stream.read(HEAD_BYTES), ROWS.get(part, "nodes")
    width = delimited.layout(head.decode("utf-8-sig", "replace"))[2]
    limits.check(name, width, "columns")
    header, top = 1, None
    for lines in _count_rows(chain([head], _chunks(name, stream))):
        if top is None and lines > limits.LIMITS["molecules"]:  # The lowest limit on rows.
            top = _top(name, head)
            header = int(not top.is_headless)
            if part == "table" and _holds_molecules(top, mapping):
                what = "molecules"
        limits.check(name, lines - header, what)
        limits.check(name, (lines - header) * width, "table cells")


def _count_rows(chunks: Iterable[bytes]) -> Iterator[int]:
    """A running count of the lines that start with a cell, outside any quotes.

    Blank rows and comments are no rows of data. Nor does a row count if its first cell is empty,
    so the count errs low, and what it misses is refused once the table is read.
    """
    count, last, in_quotes = 0, b"\n", False
    for chunk in chunks:
        codes = np.frombuffer(last + chunk, np.uint8)
        before, first = codes[:-1], codes[1:]
        starts = (before == ord("\n")) | (before == ord("\r"))
        quotes = first == ord('"')
        # White space, the comma and the marks of a comment all come before the hyphen.
        starts &= quotes | ((first >= ord("-")) & (first != ord(";")) & (first != ord("|")))
        if quotes.any() or (in_quotes and chunk):
            open_after = np.logical_xor.accumulate(quotes) ^ in_quotes
            starts &= open_after == quotes
            in_quotes = bool(open_after[-1])
        count, last = count + int(np.count_nonzero(starts)), chunk[-1:]
        yield count


def _top(name: str, head: bytes) -> Table:
    """The first rows, or none if they cannot be read apart from the rest."""
    try:
        return delimited.read_table(
            name.removesuffix(".gz"), b"\n".join(head.splitlines()[:-1][:SAMPLE])
        )
    except UserError:
        return Table.of(name, {})


def _holds_molecules(top: Table, mapping: Mapping) -> bool:
    try:
        return place(Source(top.name, top), mapping)[0].molecules is not None
    except UserError:
        return False


def _count_marks(name: str, stream: IO[bytes], marks: dict[str, bytes]) -> None:
    counts, tail = dict.fromkeys(marks, 0), b""
    for chunk in _chunks(name, stream):
        for what, mark in marks.items():  # A mark may straddle two chunks.
            counts[what] += len(re.findall(mark, tail + chunk)) - len(re.findall(mark, tail))
            limits.check(name, counts[what], what)
        tail = (tail + chunk)[-LONGEST_MARK:]


def _check_market(name: str, stream: IO[bytes], part: str) -> None:
    found = re.search(rb"(?m)^\s*(\d+)[ \t]+(\d+)[ \t]*(\d*)", stream.read(HEAD_BYTES))
    if found:
        rows, columns = int(found[1]), int(found[2])
        limits.check(name, max(rows, columns), "nodes")
        what = "edges" if found[3] and part != "features" else "feature values"
        limits.check(name, int(found[3] or rows * columns), what)


def _check_workbook(name: str, stream: IO[bytes]) -> None:
    opened = archive(name, stream)
    for member in opened.namelist():
        if "worksheets/" in member:
            with opened.open(member) as sheet:
                _count_marks(name, sheet, {"table cells": rb"<c[\s>]"})


def _check_npz(name: str, stream: IO[bytes], part: str) -> None:
    opened = archive(name, stream)
    for member in opened.namelist():
        array = member.removesuffix(".npy").replace("_matrix.", "_")
        with opened.open(member) as file:
            shape = _shape(file)
            role = part if part == "embeddings" else roles.usual(array)[0]
            if role in ("embeddings", "features", "labels", "edges") or array == "ids":
                _check_array(name, shape, role)
            elif array in ("adj_data", "src", "source", "senders"):
                limits.check(name, max(shape, default=0), "edges")
            elif array in ("num_nodes", "adj_shape", "shape") and math.prod(shape) <= 2:
                file.seek(0)
                limits.check(name, int(np.lib.format.read_array(file).max()), "nodes")


def _check_array(name: str, shape: tuple[int, ...], role: str) -> None:
    """A list of edges, or an array with a row for each node."""
    if role in ("edges", "table") and 2 in shape:
        limits.check(name, max(shape), "edges")
    elif shape:
        limits.check(name, shape[0], "nodes")
        limits.check(name, math.prod(shape[1:]), "columns")
        limits.check(name, math.prod(shape), "feature values")


def _shape(file: IO[bytes]) -> tuple[int, ...]:
    """The shape of an .npy file's array, or () if it is damaged, which its reader explains."""
    try:
        if np.lib.format.read_magic(file) == (1, 0):
            return np.lib.format.read_array_header_1_0(file)[0]
        return np.lib.format.read_array_header_2_0(file)[0]
    except ValueError:
        return ()
