"""Keep a draft in the workspace, under a name that never stands for anything else."""

import hashlib
import json
import logging
import re
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from lightgntk_core.datasets import catalogue
from lightgntk_core.datasets.importing.building import Draft
from lightgntk_core.datasets.importing.record import ImportRecord
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.packing import pack

LONGEST_NAME = 40


def save(draft: Draft, name: str | None = None) -> str:
    """Keep the draft, log its report, and return its name."""
    imported.root().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=imported.root()) as scratch:
        name = publish(stage(draft, Path(scratch, "dataset")), name)
    logging.getLogger(__name__).warning(draft.record.report(name))
    return name


def stage(draft: Draft, folder: Path) -> Path:
    """Write the dataset's files to a new folder, on the workspace's file system."""
    record = draft.record
    content = {
        imported.TENSORS: pack(draft.dataset),
        imported.ROWS: draft.rows.to_parquet(),
    }
    digest = hashlib.sha256(record.model_dump_json(include={"metric", "encoder", "rows"}).encode())
    for data in content.values():
        digest.update(data)
    content |= {
        imported.CONTENT: digest.hexdigest().encode(),
        imported.REMARKS: json.dumps(draft.remarks).encode(),
        imported.RECORD: record.model_dump_json().encode(),
    }
    folder.mkdir()
    for file, data in content.items():
        (folder / file).write_bytes(data)
    return folder


def publish(staged: Path, name: str | None = None) -> str:
    """Move a staged folder into place, unless its content is there already. Returns its name.

    That is `name`, or else the source's, with a number if it is taken.
    """
    root, content = imported.root(), (staged / imported.CONTENT).read_text(encoding="ascii")
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lightgntk.lock"):
        same = [path for path in root.glob("[!.]*") if imported.content_hash(path) == content]
        live = [each for each in imported.names() if root / each in same]
        deleted = [path.name for path in same if _is_vacant(path)]
        if live and not name:
            return live[0]
        stem = _safe(name) if name else name_for(imported.read_record(staged))
        taken = {path.name.lower(): path.name for path in root.iterdir()}
        free = stem
        for number in count(2):
            held = taken.get(free.lower())
            if held in (*live, *deleted) or not (held or catalogue.reserved(free)):
                break
            free = f"{stem}-{number}"
        if held in live:
            return held
        if not held:
            return staged.rename(root / free).name
        for file in imported.FILES:  # The folder may hold files of the user's, so it stays.
            (staged / file).replace(root / held / file)
        staged.rmdir()
        return held


def _is_vacant(folder: Path) -> bool:
    """Whether a deleted set's files can return to its folder without replacing any."""
    return [file for file in imported.FILES if (folder / file).exists()] == [imported.CONTENT]


def name_for(record: ImportRecord) -> str:
    """The source's name, less its suffixes."""
    return _safe(re.sub(r"(?i)\.[a-z]+(\.gz)?$", "", record.source))


def _safe(wanted: str) -> str:
    """A name that is safe in a path, a URL and a shell, and is no benchmark's."""
    name = re.sub(r"\W+", "-", wanted)[:LONGEST_NAME].strip("-_") or "dataset"
    return f"my-{name}" if catalogue.reserved(name) else name


def remember(name: str, request: str) -> None:
    (folder := imported.root() / name / imported.RECEIPTS).mkdir(exist_ok=True)
    (folder / request).touch()


def recall(request: str) -> list[str]:
    """The datasets that a request gave. It may be a glob pattern."""
    receipts = imported.root().glob(f"*/{imported.RECEIPTS}/{request}")
    live = imported.names()
    return [path.parents[1].name for path in receipts if path.parents[1].name in live]
