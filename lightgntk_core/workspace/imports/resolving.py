"""From a name, a path or an object to the name of a dataset in the catalogue."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.errors import UserError
from lightgntk_core.progress import Progress, silent
from lightgntk_core.version import VERSION
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.name_or_path import is_path
from lightgntk_core.workspace.imports.receipts import content_receipt, digest, place_receipt

if TYPE_CHECKING:
    from lightgntk_core.datasets.importing.building import Draft
    from lightgntk_core.datasets.importing.opening import Files
    from lightgntk_core.tasks.dataset import Dataset


def resolve(data: Any, name: str | None = None, progress: Progress = silent, **options: Any) -> str:
    """The catalogue's name for `data`, which is imported first unless it is a name already.

    `options` are the fields of `Mapping`, and `name` is the name to import it under. A word that
    is both a dataset and a path is refused: `./Cora` is the path, and `name:Cora` the dataset.
    """
    mapping = Mapping(**options)
    plain = mapping == Mapping() and not name
    if isinstance(data, str) and not is_path(data, Path(), has_options=not plain):
        entry = library.choose(data)
        if not plain:
            option = min(mapping.model_dump(exclude_defaults=True), default="name")
            raise UserError(
                f"{option} applies when a file is imported, and {entry.name} is a dataset already. "
                "Leave it out, or give the file's path."
            )
        return entry.name

    from lightgntk_core.datasets.importing import building, objects, opening
    from lightgntk_core.workspace.imports import saving

    if not isinstance(data, str | os.PathLike):
        return saving.save(
            building.build(objects.source_of(data, mapping), mapping, progress), name
        )
    files = opening.from_path(data, mapping)
    for known in saving.recall(_request(files, name)):
        return known
    return _keep(data, files, name, progress)[0]


def import_path(
    path: Path, name: str | None = None, progress: Progress = silent, **options: Any
) -> tuple[str, "Draft"]:
    """Read a path afresh and keep it. Returns the dataset's name, and what this reading made."""
    from lightgntk_core.datasets.importing import opening

    return _keep(path, opening.from_path(path, Mapping(**options)), name, progress)


def _keep(path: Any, files: "Files", name: str | None, progress: Progress) -> tuple[str, "Draft"]:
    from lightgntk_core.datasets.importing import building
    from lightgntk_core.workspace.imports import saving

    draft = building.build(files.source(), files.mapping, progress)
    made = saving.save(draft, name)
    saving.remember(made, _request(files, name))
    saving.remember(made, place_receipt(path))
    return made, draft


def _request(files: "Files", name: str | None) -> str:
    return f"{content_receipt(files)}-{digest((files.mapping, list(files.spare), name, VERSION))}"


def read_in_memory(data: Any, name: str | None = None, **options: Any) -> tuple[Entry, "Dataset"]:
    """What `resolve` would name, and its content, with nothing kept in the workspace."""
    from lightgntk_core.datasets.importing import building, objects, opening

    mapping = Mapping(**options)
    if isinstance(data, str) and not is_path(data, Path(), has_options=mapping != Mapping()):
        entry = library.find(resolve(data, name, **options))
        return entry, library.read(entry)
    is_file = isinstance(data, str | os.PathLike)
    source = (
        opening.from_path(data, mapping).source() if is_file else objects.source_of(data, mapping)
    )
    draft = building.build(source, mapping)
    title = f"{name or source.name} (in memory)"  # No stored dataset can have this name.
    logging.getLogger(__name__).warning(draft.record.report(title))
    return Entry(title, draft.record.levels, draft.record.about, ""), draft.dataset
