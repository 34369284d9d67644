"""The Python interface, beside `Memory`. Options are the fields of `ContinualSpec`."""

from collections.abc import Sequence
from typing import Any

from lightgntk_core.data.task import Task
from lightgntk_core.experiments import devices
from lightgntk_core.experiments.continual.result import KIND, ContinualResult
from lightgntk_core.experiments.continual.running import execute
from lightgntk_core.experiments.continual.spec import ContinualSpec
from lightgntk_core.experiments.continual.stream import Stream
from lightgntk_core.experiments.running import Listener
from lightgntk_core.importing.resolving import resolve
from lightgntk_core.storage.runs import Run


@devices.standard_torch()
def load_tasks(
    dataset: Any,
    classes_per_task: int | None = None,
    order: Sequence[object] | None = None,
    split: str | None = None,
    split_seed: int = 0,
    **mapping: Any,
) -> list[Task]:
    """A dataset as tasks that share no class and no edge. Classes named in `order` come first.

    `dataset` and `mapping` are as for `load`, so they may give your own data.
    """
    spec = ContinualSpec(
        dataset=resolve(dataset, **mapping), classes_per_task=classes_per_task, order=order,
        split=split, split_seed=split_seed,
    )  # fmt: skip
    return Stream.load(spec, split_seed).tasks


@devices.standard_torch()
def run_continual(spec: ContinualSpec, listener: Listener | None = None) -> ContinualResult:
    """Run every seed of the method and its references, and keep them in a run folder."""
    devices.resolve(spec.device)
    return execute(Run.create(spec.model_dump(), kind=KIND), listener)
