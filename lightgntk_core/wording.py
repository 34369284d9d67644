"""Counts, lists and users' text, as messages and reports give them."""

import re
from collections.abc import Iterable
from typing import Any

SHOWN = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""What moves a cursor or turns the text round, and what is no character at all."""


def printable(text: str) -> str:
    """One line of text, with each control character spelt out as Python would."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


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


def class_name(name: str) -> str:
    """A bare number reads better with a word before it."""
    return f"class {name}" if name.lstrip("-").isdecimal() else name
