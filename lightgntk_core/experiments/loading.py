"""The load stage: from a dataset's name to its task."""

from functools import partial
from typing import Any

import torch

from lightgntk_core.data import catalogue, files
from lightgntk_core.data.splits import is_settled, pose
from lightgntk_core.data.task import Task
from lightgntk_core.experiments import memory
from lightgntk_core.progress import Progress, silent
from lightgntk_core.storage.cache import StageCache
from lightgntk_core.version import STAGE_VERSIONS, VERSION

_kept: dict[tuple[Any, ...], tuple[Task, float]] = {}


def make_room(entry: catalogue.Entry) -> None:
    """Let go of the kept task, and refuse a dataset that is too large to open."""
    _kept.clear()
    memory.check_loading(entry)


def load_task(
    dataset: str, level: str | None, split_seed: int, progress: Progress = silent,
    keep: bool = False, any_pair: bool = False,
) -> tuple[Task, float]:  # fmt: skip
    """The task on the CPU, and the seconds that loading it first took.

    With `keep`, the latest task stays in memory with its hashes and operators, for the next such
    call. So that one must never reach a user's code, which might change it. `any_pair` is
    that of `pose`.
    """
    progress(0)
    entry, cache = catalogue.find(dataset), StageCache(torch.device("cpu"))
    level = entry.level(level)
    key = "load", STAGE_VERSIONS["load"], VERSION, files.checksum(entry, progress)
    posed = *key, level, any_pair
    if keep and (hit := _kept.get((posed, None)) or _kept.get((posed, split_seed))):
        return hit
    make_room(entry)
    read, settled = partial(cache.get, key, partial(files.read, entry), progress), False
    if level == "edge":  # Overlap features make this split costly, so it is cached as well.
        found = cache.get(
            (*posed, split_seed),
            lambda: pose(read()[0], entry, level, split_seed, any_pair=any_pair),
            progress,
        )
    else:
        raw, seconds = read()
        found, settled = (pose(raw, entry, level, split_seed), seconds), is_settled(raw)
    if keep:
        _kept[posed, None if settled else split_seed] = found
    return found
