"""Whether what was made from one imported dataset can read the features of another."""

from itertools import zip_longest
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import quoted
from lightgntk_core.workspace import imported


def of(dataset: str) -> dict[str, Any]:
    """What a model keeps of its import's record, to read more data. Other datasets have none."""
    if dataset not in imported.names():
        return {}
    return imported.record(dataset).model_dump(include={"columns", "encoder", "mapping"})


def columns(layout: dict[str, Any]) -> list[str]:
    """The name of each input of a model. There are none if the features came as plain numbers."""
    if not layout or layout["encoder"]["kind"] != "codes":
        return layout.get("columns", [])
    sizes = enumerate(layout["encoder"]["categories"])
    return [f"x{at}={code}" for at, size in sizes for code in range(size)]


def require_columns(expected: list[str], task: Task, reader: str) -> None:
    """Refuse other columns, or another order. With no names on one side, nothing is known."""
    given = task.graph.schema.inputs()
    if not (expected and given):
        return
    for number, pair in enumerate(zip_longest(expected, given), 1):
        if pair[0] != pair[1]:
            theirs, ours = ("nothing" if name is None else quoted(name) for name in pair)
            raise UserError(
                f"{reader} reads {theirs} as feature {number:,}, where {task.name} has {ours}. "
                "Import it with the same columns and categories, in the same order."
            )
