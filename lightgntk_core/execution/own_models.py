"""Store the backbone or embeddings that a run is given, so that its spec can hold their name."""

from typing import Any

from lightgntk_core.pipeline.options import OWN
from lightgntk_core.workspace import model_store


def with_stored_models(options: dict[str, Any]) -> dict[str, Any]:
    """`options`, which name their dataset, with a name in place of any file or object."""
    given = [kind for kind in OWN if options.get(kind) is not None]
    return options | {kind: store_model(kind, options["dataset"], options[kind]) for kind in given}


def store_model(kind: str, dataset: str, given: Any) -> str:
    if model_store.holds(kind, given):
        return given
    from lightgntk_core.execution.loading import load_task
    from lightgntk_core.workspace import user_models

    if kind == "backbone":
        return user_models.store_backbone(given)
    return user_models.store_embeddings(load_task(dataset, None, 0)[0], given)
