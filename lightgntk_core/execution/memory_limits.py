"""Refuse work that cannot fit in memory before it starts, and name a setting that would fit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.execution.footprint import WHOLE_RUN, estimate, loading
from lightgntk_core.methods.budget import total_size
from lightgntk_core.pipeline.options import AUTO, BUDGET
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.tasks.task import Task

NOTHING_FITS = "No setting would fit: free some memory, or use a part of the dataset."
GB = 2**30
LIMIT = "LIGHTGNTK_MEMORY_GB"
OVERRULE = f"To try anyway, set {LIMIT} higher."
CGROUP = Path("/sys/fs/cgroup/memory.max")
"""A container's limit, of which psutil knows nothing."""


def free(device: torch.device) -> float:
    """The bytes that this process may yet take on the device."""
    if given := os.environ.get(LIMIT):
        try:
            return float(given) * GB
        except ValueError:
            raise UserError(f"{LIMIT} must be a number, not {given!r}.") from None
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    room = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        room = min(room, int(CGROUP.read_text()) - psutil.Process().memory_info().rss)
    return room


def check_loading(entry: Entry) -> None:
    if entry.imported and (needed := loading(entry)) > (room := free(torch.device("cpu"))):
        raise UserError(
            f"Opening {entry.name} needs about {_size(needed)} of memory, and {_size(room)} is "
            f"free. {NOTHING_FITS} {OVERRULE}"
        )


def check(
    task: Task, spec: Spec, device: torch.device, stages: tuple[str, ...] = WHOLE_RUN
) -> None:
    if (needed := estimate(task, spec, stages, device)) <= (room := free(device)):
        return
    remedy = NOTHING_FITS
    for change in _changes(task, spec, "distill" in stages):
        with suppress(UserError):  # The change makes no valid spec, or no valid budget.
            other, advice = _changed(spec, change)
            there = torch.device(change.get("device", device))
            if (less := estimate(task, other, stages, there)) <= free(there):
                remedy = f"With {advice} it would fit, in about {_size(less)}."
                break
    raise UserError(
        f"{spec.method} with {spec.evaluator} on {task.name} needs about {_size(needed)} of "
        f"memory, and {_size(room)} is free on {device}. {remedy} {OVERRULE}"
    )


def _changes(task: Task, spec: Spec, distils: bool) -> Iterator[dict[str, Any]]:
    """The mildest first."""
    yield {"device": "cpu"}
    if distils:
        yield from ({"mc_rounds": 0}, {"variant": "x"}, {"spectrum": "exact"})
        budget = "size" if spec.size else "per_class"
        size = len(task.train) if spec.size == AUTO else spec.size
        count = total_size(task, size) or spec.per_class or 1
        yield from ({budget: count >> halvings} for halvings in range(1, count.bit_length()))
    yield from ({"evaluator": name} for name in evaluators_for(spec.method, spec.level))
    for method in ("ridge", "herding", "random") if distils else ():
        yield from ({"method": method, "evaluator": e} for e in evaluators_for(method, spec.level))


def _changed(spec: Spec, change: dict[str, Any]) -> tuple[Spec, str]:
    """The spec after the change, and the change in words, with the options that must then go."""
    kept = spec.chosen()
    if "method" in change:
        kept = spec.values((*spec.protocol(), *BUDGET))
    other = Spec.where_applicable(kept | change)
    gone = [name for name in spec.chosen() if name not in {*change, *other.chosen()}]
    words = [*(f"{name} {value}" for name, value in change.items()), *(f"no {n}" for n in gone)]
    return other, " and ".join(words)


@contextmanager
def explained() -> Iterator[None]:
    """Put it plainly when memory runs out after all."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        ran_out = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (ran_out or "can't allocate memory" in str(error)):
            raise
        raise UserError(
            "Memory ran out. Close other programs, lower the budget, or use a lighter method "
            "such as ridge."
        ) from error


def _size(count: float) -> str:
    return f"{count / GB:.1f} GB" if count >= GB else f"{max(count, 0) / 2**20:.0f} MB"
