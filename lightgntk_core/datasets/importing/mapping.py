"""What the user says about their columns, and the names that say it for them."""

import re
import shlex
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lightgntk_core.errors import Setting, UserError

OURS = "lightgntk_"
"""Starts the name of each column that an export adds to the user's own."""
NAMES = {
    "id": ("id", "nodeid", "node", "molid", "moleculeid", "compoundid", "cid", "name", "index"),
    "label": ("label", "labels", "class", "y", "target"),
    "split": ("split", "subset", "partition", "set"),
    "graph": ("graph", "graphid"),
    "source": ("source", "src", "from", "sourceid", "srcid", "fromnodeid", "node1", "u"),
    "target": ("target", "dst", "to", "targetid", "dstid", "tonodeid", "node2", "v"),
    "smiles": ("smiles", "canonicalsmiles", "isomericsmiles", "smi"),
}
"""The usual names of each role's column, best first, as `key` spells them."""
SIDES = ("train", "valid", "test")
FILE_ROLES = ("molecules", "nodes", "edges", "graphs", "labels", "features", "split", *SIDES)
CONTROLS = {
    "smiles": "SMILES",
    "source": "Edge source",
    "target": "Edge target",
    "ignore": "Ignored columns",
    "keep": "Kept columns",
    "categorical": "Categorical columns",
    "unlabelled": "No label is written as",
    "header": "First row is a header",
    "bipartite": "Two kinds of node",
    "split_number": "Split number",
    "weight": "Edge weight",
    "time": "Edge time",
    "edge_type": "Edge type",
    "edge_split": "Edge split",
    "split_by": "Split by",
    "summaries": "Summarise edges",
    "node_time": "Node time",
    "node_type": "Node type",
}
"""What the app calls an option, if not by its name."""


def key(name: str) -> str:
    """A column's name, less its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return any(key(name) in names for names in NAMES.values())


def control(option: str, role: str = "") -> str:
    """The title of an option's control in the app. `role` is that of a file."""
    return f"File of {role}" if role else CONTROLS.get(option, option.capitalize())


def setting(option: str, value: Any = None, role: str = "") -> Setting:
    """An import option for a message, with a value to try. `role` is that of a file.

    >>> setting("files", "a b.csv", "edges").flag
    "--file edges='a b.csv'"
    """
    flag, title = f"--{option.replace('_', '-')} ", f"“{control(option, role)}”"
    if role:
        flag = f"--file {role}="
    elif option in NAMES and option != "label":
        flag = f"--column {option}="
    if value is None:
        return Setting(f"{option}=", flag.strip(), title)
    argument = f"{option}={ ({role: value} if role else value)!r}"
    if isinstance(value, bool):
        flag = f"--{option}" if value else f"--no-{option}"
        return Setting(argument, flag, f"{title} set to {'yes' if value else 'no'}")
    shown = "none" if value == "" else repr(value)
    return Setting(argument, flag + shlex.quote(str(value)), f"{title} set to {shown}")


def _column(description: str) -> Any:
    return Field(None, description=description)


class Mapping(BaseModel):
    """A role that is None is found by its usual names. One that is "" has no column."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    smiles: str | None = _column("The column of SMILES, in a table of molecules")
    id: str | None = _column("The column of node or molecule ids; with none, rows count from 0")
    label: str | tuple[str, ...] | None = _column(
        "The column to predict, or several; with none, a graph is a link task"
    )
    split: str | None = _column("The column of train, valid and test; with none, a seeded split")
    graph: str | None = _column("The column that says which graph a node is in")
    source: str | None = _column("The column of each edge's first end")
    target: str | None = _column("The column of each edge's second end")
    weight: str | None = _column("The column of edge weights")
    time: str | None = _column("The column of each edge's date or time")
    edge_type: str | None = _column("The column of edge types")
    edge_split: str | None = _column("The column of train, valid and test, for a link task")
    node_time: str | None = _column("The column of each node's date or time")
    node_type: str | None = _column("The column of node types")
    directed: bool | None = _column("Whether edges have a direction")
    summaries: bool = Field(True, description="Let models read summaries of each node's edges")
    split_by: Literal["time", "random"] | None = _column(
        "By default links with times are split by time, and all else at random"
    )
    inductive: bool | None = _column("Keep validation and test nodes out of training's graph")
    threshold: float | None = _column("Cut a numeric label: values from this one up are class 1")
    files: dict[str, str] = Field({}, description="The file, sheet or array that has a role")
    header: bool | None = _column("Whether the first row of a table names its columns")
    bipartite: bool | None = _column("Whether an edge's two ends are two kinds of node")
    split_number: int | None = Field(None, ge=0, description="Which of several splits, from 0")
    unlabelled: tuple[str, ...] = Field((), description="Labels that mean no label, as a gap does")
    ignore: tuple[str, ...] = Field((), description="Columns of nodes or edges to leave out")
    keep: tuple[str, ...] = Field(
        (), description="Node columns that are features though they restate the label"
    )
    categorical: tuple[str, ...] = Field((), description="Columns whose numbers are names")
    scale: bool = Field(True, description="Bring numeric features to one scale for training")
    metric: (
        Literal["accuracy", "balanced-accuracy", "roc-auc", "pr-auc", "rmse", "mae", "r2"] | None
    ) = _column(
        "By default accuracy or, if the classes are imbalanced, ROC-AUC or balanced accuracy; "
        "for a number RMSE, and for several R²"
    )

    def __init__(self, **given: Any) -> None:
        for name in ("ignore", "keep", "categorical", "unlabelled"):
            if isinstance(given.get(name), str | int | float):
                given[name] = (given[name],)
        if isinstance(given.get("label"), list | tuple):
            named = tuple(dict.fromkeys(str(column) for column in given["label"] if column != ""))
            given["label"] = named if len(named) > 1 else "".join(named)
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
        if unknown := [role for role in self.files if role not in FILE_ROLES]:
            raise UserError(f"Unknown role {unknown[0]!r}. Choose from {', '.join(FILE_ROLES)}.")

    @property
    def labels(self) -> tuple[str, ...]:
        """The label columns, however many there are."""
        return (
            (self.label,) if self.label and isinstance(self.label, str) else tuple(self.label or ())
        )

    def but(self, **changes: Any) -> "Mapping":
        return Mapping(**(self.model_dump() | changes))
