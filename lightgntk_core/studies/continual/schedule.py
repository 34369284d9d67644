"""Which classes each task brings, and how many items each may leave in the memory."""

from collections.abc import Sequence

from lightgntk_core.errors import UserError
from lightgntk_core.studies.continual.spec import ContinualSpec

FEWEST_CLASSES = 4
LISTED = 20
"""The most class names that a message lists."""


def schedule(spec: ContinualSpec, classes: Sequence[str]) -> list[list[str]]:
    """Each task's classes. A single class that is left over joins the last task."""
    if len(classes) < FEWEST_CLASSES:
        raise UserError(
            f"Continual learning needs at least {FEWEST_CLASSES} classes, and {spec.dataset} has "
            f"{len(classes)}. Choose a dataset with more, such as digits."
        )
    first = spec.first_classes
    for index, name in enumerate(first):
        if name not in classes:
            known = ", ".join(classes[:LISTED]) + ", …" * (len(classes) > LISTED)
            raise UserError(f"{spec.dataset} has no class {name!r}. Order some of: {known}.")
        if name in first[:index]:
            raise UserError(f"The order names class {name!r} twice. Name each class once.")
    ordered, step = list(dict.fromkeys([*first, *classes])), spec.classes_per_task
    tasks = [ordered[start : start + step] for start in range(0, len(ordered), step)]
    if step > 1 and len(tasks[-1]) == 1:
        tasks[-2:] = [tasks[-2] + tasks[-1]]
    if len(tasks) < 2:
        raise UserError(
            f"With {step} classes a task, {spec.dataset}'s {len(classes)} classes make only one "
            f"task. Use at most {len(classes) - 2} classes a task."
        )
    return tasks


def per_class(spec: ContinualSpec, size: int | None, classes: int) -> int:
    """The items that each class keeps. A total `size` is shared equally, and never exceeded."""
    if size and size < classes:
        raise UserError(
            f"A memory of {size} in all would leave out {classes - size} of "
            f"{spec.dataset}'s {classes} classes. Raise the size to at least {classes}."
        )
    return spec.per_class or (size or 0) // classes
