"""Keep each cell of a CSV file whole and legible, and its text from running as a formula."""

import codecs
import io
import re
import zipfile
from typing import Any

_FORMULA = re.compile(r"^(?![+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?$)(?=[=+\-@\t\r'])")
"""The start of a cell that a spreadsheet would run, or that the guard for those would alter."""
_CELL = re.compile(rb'"(?:[^"]++|"")*+"|[^,\r\n]+')


class UnixRows(io.StringIO):
    """Takes a CSV writer's rows that end in CR LF, and keeps them with LF alone.

    The writer quotes a line break only if its own rows end in that character.
    """

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def inert(cell: Any) -> Any:
    """Such text gets an apostrophe before it."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def encoded(text: str) -> bytes:
    """UTF-8, with a byte order mark only if Excel would misread the file without one.

    Excel reads an unmarked file in a local code page, and one that starts with ID as SYLK.
    """
    return text.encode("utf-8" if text.isascii() and not text.startswith("ID") else "utf-8-sig")


def guarded_cells(name: str, data: bytes) -> int:
    """How many cells `inert` has altered in an exported file, or in the tables of a zip."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return sum(guarded_cells(each, archive.read(each)) for each in archive.namelist())
    if not name.endswith(".csv") or b"'" not in data:
        return 0
    cells = _CELL.finditer(data.removeprefix(codecs.BOM_UTF8))
    return sum(cell[0].startswith((b"'", b"\"'")) for cell in cells)
