"""The user's own datasets, under `workspace/datasets`. Looking them up needs no torch.

A dataset's folder holds its `Record`, its tensors, the user's rows in the order of its items, and
remarks on single rows. A name stands for one content for ever, since runs refer to it: a
deleted set leaves a folder that holds only its content's hash. Any other folder there is someone
else's, and is neither listed nor touched.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from lightgntk_core.data import ownership
from lightgntk_core.errors import UserError
from lightgntk_core.home import home
from lightgntk_core.wording import printable

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
RECORD, TENSORS, ROWS, REMARKS = "dataset.json", "graph.safetensors", "rows.parquet", "remarks.json"
CONTENT = "content"
FILES = (CONTENT, TENSORS, ROWS, REMARKS, RECORD)
"""A dataset's files. It is listed once the last is there."""
RECEIPTS = "receipts"
"""A folder of empty files, each named for a request that is known to give this dataset."""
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
        return "\n  ".join(map(printable, [f"Imported {self.source} as {name}.", *lines]))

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
    records = [path for path in root().glob(f"[!.]*/{RECORD}") if _is_ours(path.parent)]
    return [path.parent.name for path in sorted(records, key=lambda path: -path.stat().st_mtime)]


def content_hash(folder: Path) -> str | None:
    """The hash that an import left in a folder, if one did."""
    with suppress(OSError), (folder / CONTENT).open("rb") as file:
        text = file.read(100).decode("latin-1")
        if re.fullmatch(ownership.DIGEST, text):
            return text
    return None


def _is_ours(folder: Path) -> bool:
    """Either proof will do, so that a damaged set can still be deleted."""
    if content_hash(folder) and (folder / TENSORS).is_file():
        return True
    try:
        Record.read(folder)
    except UserError:
        return False
    return True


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
    """Delete a set's own files. Its content's hash stays, as does anything that the user added."""
    folder = root() / find(name)
    for file in (RECORD, TENSORS, ROWS, REMARKS):
        (folder / file).unlink(missing_ok=True)
    ownership.remove(folder / RECEIPTS, r"([0-9a-f]{32}|at)-[0-9a-f]{32}")


def damaged(folder: Path) -> UserError:
    return UserError(
        f"The imported dataset in {folder} is damaged. Delete it with "
        f"`lightgntk datasets --delete {folder.name}`, and import it again."
    )
