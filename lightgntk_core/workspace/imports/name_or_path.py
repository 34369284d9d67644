"""Whether a word means a dataset in the catalogue, or a file or folder to import."""

import os
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from lightgntk_core.datasets import catalogue, files
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.errors import UserError
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.receipts import content_receipt, place_receipt

if TYPE_CHECKING:
    from lightgntk_core.datasets.importing.opening import Files


def is_path(word: str, folder: Path, has_options: bool) -> bool:
    """Whether `word` means a path from `folder`. A word that could mean either is refused.

    A folder that gave a dataset its name means that dataset until it changes, or until import
    options ask for it to be read in another way.
    """
    path = folder / word
    if not word.strip() or word.startswith(library.BY_NAME):
        return False
    if not library.is_name(word):
        return catalogue.looks_like_path(word) or os.path.exists(path)
    if not os.path.exists(path):
        return False

    from lightgntk_core.workspace.imports import saving

    entry, found = library.find(word), _opened(path)
    if found and entry.name in saving.recall(f"{content_receipt(found)}-*"):
        return has_options
    if entry.name in saving.recall(place_receipt(path)):
        return True
    if not found or _is_benchmark(found, entry) or not _holds_a_dataset(found):
        return False
    raise UserError(
        f"{word} is both a dataset ({library.origin(entry)}) and the path {path.resolve()}. "
        f"Write ./{word} for the path, or {library.BY_NAME}{word} for the dataset."
    )


def _opened(path: Path) -> "Files | None":
    from lightgntk_core.datasets.importing import opening

    try:
        return opening.from_path(path)
    except (UserError, OSError):
        return None


def _holds_a_dataset(found: "Files") -> bool:
    """Whether its tables are molecules or a graph, and not notes or results."""
    from lightgntk_core.datasets.importing.proposal import propose

    try:
        propose(found.source(), Mapping())
    except UserError:
        return False
    return True


def _is_benchmark(found: "Files", entry: catalogue.Entry) -> bool:
    """Whether these are the benchmark's raw files, by name, and by content if it is on disk."""
    if not entry.urls:
        return False
    source = files.locate(entry)
    for path, content in found.parts.values():
        name = PurePosixPath(path).name
        in_tu_layout = "graph_indicator" in found.parts and name.startswith(f"{entry.name}_")
        if not (in_tu_layout or f"raw/{name}" in entry.urls):
            return False
        if source:
            ours = files.opened(source) / name, files.opened(source) / "raw" / name
            if not any(file.is_file() and file.read_bytes() == content for file in ours):
                return False
    return True
