"""The user's own datasets, under `workspace/datasets`. Looking them up needs no torch.

A dataset's folder holds its `Record`, its tensors, the user's rows in the order of its items, and
remarks on single rows. A name stands for one content for ever, since runs refer to it: a
deleted set leaves a folder that holds only its content's hash.
"""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from lightgntk_core.errors import UserError
from lightgntk_core.home import home

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
RECORD, TENSORS, ROWS, REMARKS = "dataset.json", "graph.safetensors", "rows.parquet", "remarks.json"
CONTENT = "content"
OURS = "lightgntk_"
"""Starts the name of each column that an export adds to the user's own."""


class Record(BaseModel):
    """What an import made, and its report.

    Attributes:
        source: The name of the file, folder or object that was read.
        classes: The number of items in each class, in the order of the class indices.
        split: How the items are split, in words.
        notes: All that was dropped, filled in or assumed.
        mapping: The role of each column, as `importing.mapping.Mapping` holds it.
        encoder: How to encode more data, as `importing.encoder.Encoder` holds it.
        columns: The name of each feature column, if the features came from a table.
        rows: How many items the source had, with those that were left out.
    """

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    source: str
    about: str
    levels: tuple[str, ...]
    metric: str
    statistics: dict[str, int]
    classes: dict[str, int]
    split: str
    notes: list[str]
    encoding: str
    mapping: dict[str, Any]
    encoder: dict[str, Any]
    columns: list[str]
    rows: int

    def report(self, name: str) -> str:
        """The import's report, as plain text."""
        facts = ", ".join(f"{what} {count:,}" for what, count in self.statistics.items())
        sizes = ", ".join(f"{label!r} {size:,}" for label, size in self.classes.items())
        lines = [
            f"Size: {facts}.",
            *[f"Classes: {sizes}."] * bool(sizes),
            f"Split: {self.split}. Metric: {self.metric}.",
            *self.notes,
        ]
        return "\n  ".join([f"Imported {self.source} as {name}.", *lines])

    @staticmethod
    def read(folder: Path) -> "Record":
        try:
            stored = json.loads((folder / RECORD).read_bytes())
            if stored["format"] <= FORMAT:
                return Record(**stored)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise damaged(folder) from error
        raise UserError(f"{folder.name} was imported by a newer LightGNTK; upgrade to open it.")


def root() -> Path:
    return home() / "workspace" / "datasets"


def names() -> list[str]:
    """The imported sets, newest first."""
    records = sorted(root().glob(f"[!.]*/{RECORD}"), key=lambda path: -path.stat().st_mtime)
    return [path.parent.name for path in records]


def record(name: str) -> Record:
    return Record.read(root() / name)


def rows(name: str) -> "pd.DataFrame":
    """The user's own columns, with a row for each graph or node."""
    import pandas as pd

    return pd.read_parquet(root() / name / ROWS)


def remarks(folder: Path) -> list[dict[str, Any]]:
    """The `row`, `id` and `reason` of each item that was left out or is a duplicate."""
    return json.loads((folder / REMARKS).read_bytes())


def find(name: str) -> str:
    """An imported set's name, from any letter case."""
    for each in names():
        if each.lower() == name.strip().lower():
            return each
    raise UserError(f"{name!r} is not an imported dataset. `lightgntk datasets` lists them.")


def delete(name: str) -> None:
    folder = root() / find(name)
    (folder / RECORD).unlink()
    for path in folder.iterdir():
        if path.name != CONTENT:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def damaged(folder: Path) -> UserError:
    return UserError(
        f"The imported dataset in {folder} is damaged. Delete it with "
        f"`lightgntk datasets --delete {folder.name}`, and import it again."
    )
