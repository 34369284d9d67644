"""Turn a budget into a number of items for each class."""

from heapq import heapreplace

from lightgntk_core.data.task import Task
from lightgntk_core.errors import UserError
from lightgntk_core.methods.registry import Method

LARGEST_SYNTHETIC = 2000


def quota(
    task: Task, per_class: int | None, size: int | None, method: Method
) -> tuple[list[int], tuple[str, ...]]:
    """Items per class, and a note if a class had fewer samples than were asked for.

    A total `size` gives each class one item while they last, and shares the rest in proportion.
    """
    # Synthetic graphs and pairs start as real ones, so a class has only so many.
    sizes, unlimited = task.class_sizes(), method.synthetic and task.level == "node"
    classes = sum(map(bool, sizes))
    if size and size < classes and not method.soft_labels:
        raise UserError(
            f"A size of {size} cannot hold {task.name}'s {classes} classes. "
            "Raise it or, at node level, use sntk."
        )
    total = size or (per_class or 0) * classes
    if method.synthetic and total > LARGEST_SYNTHETIC:
        raise UserError(f"A synthetic set has at most {LARGEST_SYNTHETIC:,} items, not {total:,}.")
    if size is None:
        wanted = [(per_class or held) if held else 0 for held in sizes]
    elif size > sum(sizes) and not unlimited:
        wanted = [size * bool(held) for held in sizes]
    else:
        wanted, claims = [0] * len(sizes), sorted((-n / 1e-9, c) for c, n in enumerate(sizes))
        for _ in range(size):  # Adams's apportionment
            wanted[c := claims[0][1]] += 1
            heapreplace(claims, (-sizes[c] / (wanted[c] + 1e-9), c))
    short = [f"{task.classes[c]} ({held})" for c, held in enumerate(sizes) if wanted[c] > held]
    if unlimited or not short:
        return wanted, ()
    note = f"The budget exceeds the size of class {', '.join(short)}, so the whole class was taken."
    return list(map(min, wanted, sizes)), (note,)
