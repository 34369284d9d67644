"""Keep each cell of a CSV file whole, and its text from running as a formula."""

import io
import re
from typing import Any

_FORMULA = re.compile(r"^(?![+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?$)(?=[=+\-@\t\r'])")
"""The start of a cell that a spreadsheet would run, or that the guard for those would alter."""


class UnixRows(io.StringIO):
    """Takes a CSV writer's rows that end in CR LF, and keeps them with LF alone.

    The writer quotes a line break only if its own rows end in that character.
    """

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def inert(cell: Any) -> Any:
    """Such text gets an apostrophe before it."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
