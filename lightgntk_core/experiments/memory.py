"""Refuse work that cannot fit in memory before it starts, and name a setting that would fit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from lightgntk_core.data.catalogue import Entry
from lightgntk_core.data.task import Task
from lightgntk_core.errors import UserError
from lightgntk_core.experiments.footprint import STAGES, estimate, loading
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.methods.registry import evaluators_for

NOTHING_FITS = "No setting would fit: free some memory, or use a part of the dataset."
GB = 2**30
LIMIT = "LIGHTGNTK_MEMORY_GB"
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
            f"free. {NOTHING_FITS}"
        )


def check(task: Task, spec: Spec, device: torch.device, stages: tuple[str, ...] = STAGES) -> None:
    def needs(spec: Spec, device: torch.device) -> float:
        return estimate(task, spec, stages, moved=device != task.device)

    if (needed := needs(spec, device)) <= (room := free(device)):
        return
    for change, other in _alternatives(spec):
        there = torch.device(change.get("device", device))
        if (less := needs(other, there)) <= free(there):
            advice = " and ".join(f"{name} {value}" for name, value in change.items())
            remedy = f"With {advice} it would fit, in about {_size(less)}."
            break
    else:
        remedy = NOTHING_FITS
    raise UserError(
        f"{spec.method} with {spec.evaluator} on {task.name} needs about {_size(needed)} of "
        f"memory, and {_size(room)} is free on {device}. {remedy}"
    )


def _alternatives(spec: Spec) -> Iterator[tuple[dict[str, Any], Spec]]:
    """Changes to the spec, the mildest first."""
    budget = "size" if spec.size else "per_class"
    count = spec.size or spec.per_class or 1
    changes: list[dict[str, Any]] = [
        {"device": "cpu"}, {"mc_rounds": 0}, {"variant": "x"}, {"spectrum": "exact"},
        *({budget: count >> halvings} for halvings in range(1, count.bit_length())),
        *({"evaluator": name} for name in evaluators_for(spec.method, spec.level)),
        *(
            {"method": method, "evaluator": evaluator}
            for method in ("ridge", "herding", "random")
            for evaluator in evaluators_for(method, spec.level)
        ),
    ]  # fmt: skip
    for change in changes:
        kept = spec.values((*spec.protocol(), budget)) if "method" in change else dict(spec)
        with suppress(UserError):
            yield change, Spec.where_applicable(kept | change)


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
