"""What every format and every Python object is read into."""

from dataclasses import dataclass, field
from typing import Any

from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.parts import Part
from lightgntk_core.datasets.importing.table import Table


@dataclass(frozen=True, eq=False)
class Source:
    """The user's data as tables.

    Attributes:
        table: A table that came alone. The mapping decides whether it holds molecules or edges.
        x: Features that came as an array or a SciPy matrix, with a row for each row of `nodes`.
        atoms: Whether `x` holds OGB's atom features.
        categorical: Node columns that the format itself declares to be categories.
        directed: Whether the file says that its edges have a direction. None if it does not say.
        roles: The name of the file, sheet or array that has each role.
        spare: The parts that have none.
        unused: Other files, attributes and columns that were left out.
    """

    name: str
    table: Table | None = None
    molecules: Table | None = None
    graphs: Table | None = None
    nodes: Table | None = None
    edges: Table | None = None
    x: Any = None
    atoms: bool = False
    categorical: tuple[str, ...] = ()
    directed: bool | None = None
    roles: dict[str, str] = field(default_factory=dict)
    spare: tuple[Part, ...] = ()
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for part in ("molecules", "nodes", "edges"):
            limits.check(self.name, len(getattr(self, part) or ()), part)

    @property
    def x_columns(self) -> list[str]:
        """The names by which the user refers to the columns of `x`."""
        return [] if self.x is None else [f"x{at}" for at in range(self.x.shape[1])]

    @property
    def tables(self) -> dict[str, Table]:
        parts = ("table", "molecules", "graphs", "nodes", "edges")
        return {part: table for part in parts if (table := getattr(self, part)) is not None}

    @property
    def items(self) -> Table:
        """The table with a row for each thing that can have a label."""
        return next(iter(self.tables.values()))
