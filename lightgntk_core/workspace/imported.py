"""The user's own datasets, under `workspace/datasets`. Looking them up needs no torch.

A dataset's folder holds its `ImportRecord`, its tensors, the user's rows in the order of its
items, and remarks on single rows. A name stands for one content for ever, as runs refer to it: a
deleted set leaves a folder that holds only its content's hash. Any other folder there is someone
else's, and is neither listed nor touched.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightgntk_core.datasets.importing.record import FORMAT, ImportRecord
from lightgntk_core.disk import ownership
from lightgntk_core.errors import Setting, UserError
from lightgntk_core.home import home

if TYPE_CHECKING:
    import pandas as pd

RECORD, TENSORS, ROWS, REMARKS = "dataset.json", "graph.safetensors", "rows.parquet", "remarks.json"
CONTENT = "content"
FILES = (CONTENT, TENSORS, ROWS, REMARKS, RECORD)
"""A dataset's files. It is listed once the last is there."""
RECEIPTS = "receipts"
"""A folder of empty files, each named for a request that is known to give this dataset."""


def read_record(folder: Path) -> ImportRecord:
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format"] <= FORMAT:
            return ImportRecord(**stored)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(folder) from error
    raise UserError(f"{folder.name} was imported by a newer LightGNTK; upgrade to open it.")


def root() -> Path:
    return home() / "workspace" / "datasets"


def names() -> list[str]:
    """The imported sets, newest first."""
    records = [path for path in root().glob(f"[!.]*/{RECORD}") if _is_ours(path.parent)]
    return [path.parent.name for path in sorted(records, key=lambda path: -path.stat().st_mtime)]


def deleted() -> list[str]:
    """The names that sets had before they were deleted. Their runs still use those."""
    folders = (path.parent for path in root().glob(f"[!.]*/{CONTENT}"))
    return [each.name for each in folders if content_hash(each) and not (each / RECORD).exists()]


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
        read_record(folder)
    except UserError:
        return False
    return True


def record(name: str) -> ImportRecord:
    return read_record(root() / name)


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
    command = f"`lightgntk datasets --delete {folder.name}`"
    return UserError(
        f"The imported dataset in {folder} is damaged. Delete it with ",
        Setting(command, command, "“Delete this dataset”"),
        ", and import it again.",
    )
