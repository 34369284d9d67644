"""`lightgntk import`."""

import inspect
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lightgntk_core.cli import own_data, terminal
from lightgntk_core.cli.options import Json
from lightgntk_core.datasets.importing.record import UNSPLIT
from lightgntk_core.workspace.imports.resolving import import_path

if TYPE_CHECKING:
    from lightgntk_core.datasets.importing.building import Draft


def import_(
    path: Annotated[Path, typer.Argument(help="A file, a folder or a zip")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Import your own data and report on it, without a run."""
    from lightgntk_core.workspace.imports import saving

    log = logging.getLogger(saving.__name__)
    log.disabled = not as_json  # The report is this command's output, so it is not logged too.
    try:
        with own_data.shown_progress() as progress:
            name, draft = import_path(path, progress=progress, **own_data.take_mapping(options))
    finally:
        log.disabled = False
    if as_json:
        print(json.dumps(_summary(name, draft)))
    else:
        terminal.out.print(draft.record.report(name), soft_wrap=True)


*_own, _ = inspect.signature(import_).parameters.values()
import_.__signature__ = inspect.Signature([*_own, *own_data.parameters()])  # type: ignore[attr-defined]
import_.__annotations__, import_.__name__ = {}, "import"


def _summary(name: str, draft: "Draft") -> dict[str, Any]:
    """The split is that of seed 0. That of a link task counts links."""
    from lightgntk_core.tasks.splits import make_task

    record = draft.record
    train = valid = test = 0
    if record.split != UNSPLIT:
        task = make_task(draft.dataset, name, record.levels[0], 0)
        train, valid, test = len(task.train), len(task.valid), len(task.test)
        if task.level.of_pairs:
            valid, test = int(task.valid.y.sum()), int(task.test.y.sum())
            train = record.statistics["edges"] - valid - test
    return {
        "name": name,
        "level": record.levels[0],
        **record.statistics,
        "classes": list(record.classes),
        **({} if record.kind == "classes" else {"target": record.kind, "labels": record.labels}),
        "split": {"train": train, "valid": valid, "test": test},
        "unused": record.unused,
    }
