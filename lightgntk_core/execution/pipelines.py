"""Set up a spec's pipeline: on its device, and with any model of the user's that it names."""

from typing import Any

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.execution import devices
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.progress import Watcher, unwatched
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace.user_models import own_encoder


def pipeline_for(
    task: Task,
    spec: Spec,
    seed: int,
    watcher: Watcher = unwatched,
    model: Any = None,
    cached: bool = True,
) -> Pipeline:
    """`model` is the backbone or the embeddings themselves, if they are not stored ones."""
    encoder: Encoder | None = None
    notes: tuple[str, ...] = ()
    if isinstance(model, Encoder):
        encoder = model
    elif spec.backbone or spec.embeddings:
        kind = "backbone" if spec.backbone else "embeddings"
        encoder, notes = own_encoder(task, kind, spec.get(kind) if model is None else model)
    task = task.to(devices.resolve(spec.device))
    return Pipeline(task, spec, seed, watcher, encoder, cached, notes + devices.notes(spec.device))
