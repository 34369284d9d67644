"""Keep text from running as a formula when a CSV file is opened."""

import re
from typing import Any

_FORMULA = re.compile(r"^(?![+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?$)(?=[=+\-@\t\r'])")
"""The start of a cell that a spreadsheet would run, or that the guard for those would alter."""


def inert(cell: Any) -> Any:
    """Such text gets an apostrophe before it."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
