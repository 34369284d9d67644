"""From a user's backbone or embeddings, in any form, to the name that a spec holds."""

from pathlib import Path
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.experiments.spec import OWN
from lightgntk_core.storage import shelf


def named(options: dict[str, Any]) -> dict[str, Any]:
    """`options`, which name their dataset, with any backbone or embeddings put on the shelf."""
    given = (kind for kind in OWN if options.get(kind) is not None)
    return options | {kind: shelve(kind, options["dataset"], options[kind]) for kind in given}


def shelve(kind: str, dataset: str, given: Any) -> str:
    """`given` is a name already, a path, an upload's name and bytes, or the thing itself."""
    if isinstance(given, str) and given in shelf.names(kind):
        return given
    from lightgntk_core.importing import opening
    from lightgntk_core.importing.embeddings import read_embeddings
    from lightgntk_core.storage.weights import Weights, shelve_embeddings

    file = opening.file_of(given)
    stem = Path(file[0]).stem if file else dataset
    if kind == "embeddings":
        return shelve_embeddings(read_embeddings(dataset, file or given), dataset, stem)
    if not isinstance(saved := Weights.parse(file[1], file[0]) if file else given, Weights):
        raise UserError(
            "backbone must be a torch.nn.Module, the result of pretrain, or a saved backbone's "
            f"path. This is of type {type(given).__name__}."
        )
    return saved.shelve(stem if file else saved.facts["spec"]["dataset"])
