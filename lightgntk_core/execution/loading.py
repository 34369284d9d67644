"""The load stage: from a dataset's name to its task."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch

from lightgntk_core.datasets import catalogue
from lightgntk_core.execution import memory_limits
from lightgntk_core.pipeline.cache import StageCache
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.levels import LEVELS
from lightgntk_core.tasks.splits import is_settled, make_task
from lightgntk_core.tasks.task import Task
from lightgntk_core.version import STAGE_VERSIONS, VERSION
from lightgntk_core.workspace import library

_kept: dict[tuple[Any, ...], tuple[Task, float]] = {}


def make_room(entry: catalogue.Entry) -> None:
    """Let go of the kept task, and refuse a dataset that is too large to open."""
    _kept.clear()
    memory_limits.check_loading(entry)


def load_task(
    dataset: str,
    level: str | None,
    split_seed: int,
    progress: Progress = silent,
    keep: bool = False,
    as_released: bool = False,
) -> tuple[Task, float]:
    """The task on the CPU, and the seconds that loading it first took.

    With `keep`, the latest task stays in memory with its hashes and operators, for the next such
    call. So that one must never reach a user's code, which might change it. `as_released`
    is that of `make_task`.
    """
    progress(0)
    entry, cache = library.find(dataset), StageCache(torch.device("cpu"))
    level = entry.level(level)
    key = "load", STAGE_VERSIONS["load"], VERSION, library.checksum(entry, progress)
    posed = *key, level, as_released
    if keep and (hit := _kept.get((posed, None)) or _kept.get((posed, split_seed))):
        return hit
    make_room(entry)
    read, settled = partial(cache.get, key, partial(library.read, entry), progress), False
    if entry.imported:  # Its own file opens about as fast as a cached copy would.
        read = partial(cache.time, partial(library.read, entry))
    if LEVELS[level].costly_to_split:
        found = cache.get(
            (*posed, split_seed),
            lambda: make_task(read()[0], entry.name, level, split_seed, as_released=as_released),
            progress,
        )
    else:
        raw, seconds = read()
        found, settled = (make_task(raw, entry.name, level, split_seed), seconds), is_settled(raw)
    found = replace(found[0], split_seed=split_seed), found[1]
    if keep:
        _kept[posed, None if settled else split_seed] = found
    return found
