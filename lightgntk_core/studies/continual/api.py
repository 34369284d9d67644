"""The Python interface, beside `Memory`. Options are the fields of `ContinualSpec`."""

from collections.abc import Sequence
from typing import Any

from lightgntk_core.execution import devices
from lightgntk_core.execution.running import Listener
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.studies.continual.result import KIND, ContinualResult
from lightgntk_core.studies.continual.running import execute
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.studies.continual.stream import Stream
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.runs import Run


@standard_torch()
def load_tasks(
    dataset: Any,
    classes_per_task: int | None = None,
    order: Sequence[object] | None = None,
    split: str | None = None,
    split_seed: int = 0,
    **mapping: Any,
) -> list[Task]:
    """A dataset as a list of tasks that share no class and no edge.

    Args:
        dataset: As for `load`, so it may be your own data.
        classes_per_task: By default 2.
        order: The names of the classes that come first.
        split: "seeded" or "official"; by default the official one if it is complete or imported.
        split_seed: Decides a seeded split.
        **mapping: The import options, as for `load`.
    """
    spec = ContinualSpec(
        dataset=resolve(dataset, **mapping),
        classes_per_task=classes_per_task,
        order=order,
        split=split,
        split_seed=split_seed,
    )
    return Stream.load(library.ready(spec), split_seed).tasks


@standard_torch()
def run_continual(spec: ContinualSpec, listener: Listener | None = None) -> ContinualResult:
    """Run every seed of the method and its references, and keep them in a run folder."""
    devices.resolve(spec.device)
    return execute(Run.create(library.ready(spec).model_dump(), kind=KIND), listener)
