"""From a name, a path or an object to the name of a dataset in the catalogue."""

import os
from hashlib import sha256
from typing import Any

from lightgntk_core.data import catalogue, imported
from lightgntk_core.errors import UserError
from lightgntk_core.importing.mapping import Mapping
from lightgntk_core.progress import Progress, silent
from lightgntk_core.version import VERSION


def resolve(data: Any, name: str | None = None, progress: Progress = silent, **options: Any) -> str:
    """The catalogue's name for `data`, which is imported first unless it is a name already.

    `options` are the fields of `Mapping`, and `name` is the name to import it under. A word that
    is both a benchmark and a file means the benchmark; `./Cora` means the file.
    """
    mapping = Mapping(**options)
    plain = mapping == Mapping() and not name
    if isinstance(data, str) and not _is_path(data):
        entry = catalogue.find(data)
        if not plain:
            option = min(mapping.model_dump(exclude_defaults=True), default="name")
            raise UserError(
                f"{option} applies when a file is imported, and {entry.name} is a dataset already. "
                "Leave it out, or give the file's path."
            )
        return entry.name

    from lightgntk_core.importing import building, objects, opening, saving

    if not isinstance(data, str | os.PathLike):
        return saving.save(building.build(objects.source_of(data), mapping, progress), name)
    files = opening.from_path(data, mapping)
    content = _digest([(part, sha256(held).digest()) for part, (_, held) in files.parts.items()])
    if plain and data in saving.recall(f"{content}-*"):
        return str(data)  # A folder that has not changed since it gave the dataset its name.
    request = f"{content}-{_digest((mapping, name, VERSION))}"
    for known in saving.recall(request):
        return known
    made = saving.save(building.build(files.source(), mapping, progress), name)
    saving.remember(made, request)
    return made


def _is_path(text: str) -> bool:
    if catalogue.reserved(text) or not text.strip():
        return False
    if text in imported.names():  # A folder that gave the dataset its name may have changed since.
        return imported.record(text).source == text and os.path.exists(text)
    return catalogue.looks_like_path(text) or os.path.exists(text)


def _digest(value: Any) -> str:
    return sha256(repr(value).encode()).hexdigest()[:32]
