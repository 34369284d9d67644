"""From a name, a path or an object to the name of a dataset in the catalogue."""

import os
from pathlib import Path
from typing import Any

from lightgntk_core.data import catalogue
from lightgntk_core.errors import UserError
from lightgntk_core.importing.mapping import Mapping
from lightgntk_core.importing.name_or_path import is_path
from lightgntk_core.importing.receipts import content_receipt, digest, place_receipt
from lightgntk_core.progress import Progress, silent
from lightgntk_core.version import VERSION


def resolve(data: Any, name: str | None = None, progress: Progress = silent, **options: Any) -> str:
    """The catalogue's name for `data`, which is imported first unless it is a name already.

    `options` are the fields of `Mapping`, and `name` is the name to import it under. A word that
    is both a dataset and a path is refused: `./Cora` is the path, and `name:Cora` the dataset.
    """
    mapping = Mapping(**options)
    plain = mapping == Mapping() and not name
    if isinstance(data, str) and not is_path(data, Path(), has_options=not plain):
        entry = catalogue.choose(data)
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
    request = f"{content_receipt(files)}-{digest((mapping, name, VERSION))}"
    for known in saving.recall(request):
        return known
    made = saving.save(building.build(files.source(), mapping, progress), name)
    saving.remember(made, request)
    saving.remember(made, place_receipt(data))
    return made
