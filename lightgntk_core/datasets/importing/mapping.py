"""What the user says about their columns, and the names that say it for them."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lightgntk_core.errors import UserError

OURS = "lightgntk_"
"""Starts the name of each column that an export adds to the user's own."""
NAMES = {
    "id": ("id", "nodeid", "node", "molid", "moleculeid", "compoundid", "cid", "name", "index"),
    "label": ("label", "labels", "class", "y", "target"),
    "split": ("split", "subset", "partition", "set"),
    "graph": ("graph", "graphid"),
    "source": ("source", "src", "from", "sourceid", "fromnodeid", "node1", "u"),
    "target": ("target", "dst", "to", "targetid", "tonodeid", "node2", "v"),
    "smiles": ("smiles", "canonicalsmiles", "isomericsmiles", "smi"),
}
"""The usual names of each role's column, best first, as `key` spells them."""


def key(name: str) -> str:
    """A column's name, less its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return any(key(name) in names for names in NAMES.values())


def _column(description: str) -> Any:
    return Field(None, description=description)


class Mapping(BaseModel):
    """A role that is None is found by its usual names. One that is "" has no column."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    smiles: str | None = _column("The column of SMILES, in a table of molecules")
    id: str | None = _column("The column of node or molecule ids; with none, rows count from 0")
    label: str | None = _column("The column to predict; with none, a graph is a link task")
    split: str | None = _column("The column of train, valid and test; with none, a seeded split")
    graph: str | None = _column("The column that says which graph a node is in")
    source: str | None = _column("The column of each edge's first end")
    target: str | None = _column("The column of each edge's second end")
    threshold: float | None = _column("Cut a numeric label: values from this one up are class 1")
    unlabelled: str | None = _column("A label that means no label, as an empty cell does")
    ignore: tuple[str, ...] = Field((), description="Node columns that are not features")
    keep: tuple[str, ...] = Field(
        (), description="Node columns that are features though they restate the label"
    )
    categorical: tuple[str, ...] = Field((), description="Node columns whose numbers are names")
    scale: bool = Field(True, description="Bring numeric features to one scale for training")
    metric: Literal["accuracy", "balanced-accuracy", "roc-auc", "pr-auc"] | None = _column(
        "By default accuracy or, if the classes are imbalanced, ROC-AUC or balanced accuracy"
    )

    def __init__(self, **given: Any) -> None:
        for name in ("ignore", "keep", "categorical"):
            if isinstance(given.get(name), str):
                given[name] = (given[name],)
        try:
            super().__init__(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if name not in Mapping.model_fields:
                options = ", ".join(Mapping.model_fields)
                raise UserError(f"Unknown import option {name!r}. Choose from {options}.") from None
            rule = first["msg"].replace("Input should", "must")
            raise UserError(f"{name} {rule}, not {first['input']!r}.") from None

    def but(self, **changes: Any) -> "Mapping":
        return Mapping(**(self.model_dump() | changes))
