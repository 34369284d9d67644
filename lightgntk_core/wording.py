"""Counts and lists, as messages and reports give them."""

from collections.abc import Iterable
from typing import Any

SHOWN = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: Any) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def listed(values: Iterable[Any], quote: bool = True) -> str:
    """The first few values, and how many more there are."""
    every = list(values)
    shown = ", ".join(map(quoted if quote else str, every[:SHOWN])) or "none"
    return shown if len(every) <= SHOWN else f"{shown} and {len(every) - SHOWN:,} more"


def at_rows(rows: list[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {listed(rows, quote=False)}"
