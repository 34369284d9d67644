"""Turn a budget into a number of items for each stratum, which for classes is each class."""

from heapq import heapreplace

from lightgntk_core.errors import UserError
from lightgntk_core.methods.base import Method
from lightgntk_core.tasks.task import Task

LARGEST_SYNTHETIC = 2000
RUNGS = (1, 2, 3, 5, 7, *(n * 10**power for power in range(5) for n in (10, 15, 20, 30, 50, 70)))
"""The items for each stratum, on average, that a search tries."""
FEWEST_IN_ALL = 10
"""Where a search starts if the labels have no classes."""
LARGEST_SHARE = 0.8
"""A set with more of the training samples than this would save too little to search for."""


def total_size(task: Task, size: int | str | None) -> int | None:
    """A size such as "2.6%" as the nearest number of items, and any other as it is."""
    if not isinstance(size, str):
        return size
    return max(round(float(size.removesuffix("%")) / 100 * task.level.population(task)), 1)


def ladder(task: Task, method: type[Method]) -> list[int]:
    """The sizes that a search for the smallest set may try, in order."""
    strata, most = sum(map(bool, task.stratum_sizes())), LARGEST_SHARE * len(task.train)
    if method.synthetic:
        most = min(most, LARGEST_SYNTHETIC)
    least = 1 if task.target.has_classes else FEWEST_IN_ALL
    sizes = [rung * strata for rung in RUNGS if least <= rung * strata <= most]
    return sizes or [max(min(least, int(most)), strata)]


def quota(
    task: Task, per_class: int | None, size: int | str | None, method: type[Method]
) -> tuple[list[int], tuple[str, ...]]:
    """Items per stratum, and a note if one had fewer samples than were asked for."""
    held, size = task.stratum_sizes(), total_size(task, size)
    strata = sum(map(bool, held))
    if size and size < strata and not method.soft_labels:
        raise UserError(
            f"A size of {size} cannot hold {task.name}'s {strata} classes. "
            "Raise it or, at node level, use sntk."
        )
    total = size or (per_class or 0) * strata
    if method.synthetic and total > LARGEST_SYNTHETIC:
        raise UserError(f"A synthetic set has at most {LARGEST_SYNTHETIC:,} items, not {total:,}.")
    limited = method.starts_from_picks(task.level)
    if size is None:
        wanted = [(per_class or count) if count else 0 for count in held]
    elif limited and size > sum(held):
        wanted = [size if count else 0 for count in held]
    else:
        wanted = apportion(size, held)
    short = [f"{task.target.names[at]} ({n})" for at, n in enumerate(held) if wanted[at] > n]
    if not (limited and short):
        return wanted, ()
    note = f"The budget exceeds the size of class {', '.join(short)}, so the whole class was taken."
    if not task.target.has_classes:
        note = f"The budget exceeds the {sum(held):,} training samples, so all were taken."
    return list(map(min, wanted, held)), (note,)


def apportion(size: int, held: list[int]) -> list[int]:
    """Adams's method: each gets one item while they last, and the rest go in proportion."""
    shares = [0] * len(held)
    claims = sorted((-count / 1e-9, stratum) for stratum, count in enumerate(held))
    for _ in range(size):
        _, stratum = claims[0]
        shares[stratum] += 1
        heapreplace(claims, (-held[stratum] / (shares[stratum] + 1e-9), stratum))
    return shares
