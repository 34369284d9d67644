"""What every reader gives: named tables and arrays."""

from dataclasses import dataclass
from typing import Any

EDGE_VALUES = "edge values"
"""The role of a table that has a row for each edge, in order."""


@dataclass(frozen=True, eq=False)
class Part:
    """A file, a sheet or an array.

    Attributes:
        data: A `Table`, a NumPy array or a SciPy matrix. None if it was not opened.
        role: The role that the format gives it, if the format does.
        ids: The id of each row of a matrix, if it names them.
    """

    name: str
    data: Any
    role: str = ""
    ids: Any = None


@dataclass(frozen=True, eq=False)
class Contents:
    """The parts of a dataset, and what its format says about them all.

    Attributes:
        directed: Whether edges have a direction. None if the format does not say.
        atoms: Whether the features are OGB's atom codes.
        categorical: Node columns that the format declares to be categories.
        unused: Files and attributes that can have no role.
        exported: Whether it is one of our exports, whose node types and times are no features.
    """

    name: str
    parts: list[Part]
    directed: bool | None = None
    atoms: bool = False
    categorical: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    exported: bool = False
