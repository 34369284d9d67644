"""Check uploaded files in the background. The result waits in the run's folder to be saved.

The spec holds the mapping and the uploads' names, never a path.
"""

import secrets
from functools import partial
from pathlib import Path
from typing import Any

from lightgntk_core.datasets.importing import building, opening
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.disk import ownership
from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.home import home
from lightgntk_core.workspace.imports import saving
from lightgntk_core.workspace.runs import STAGED, Run


def prepare(uploads: dict[str, bytes], mapping: Mapping) -> dict[str, Any]:
    """Put the uploads where the worker finds them, and return the spec to queue."""
    spec = {"upload": secrets.token_hex(8), "files": list(uploads), "mapping": mapping.model_dump()}
    _uploads(spec).mkdir(parents=True)
    try:
        for index, data in enumerate(uploads.values()):
            (_uploads(spec) / str(index)).write_bytes(data)
    except OSError:
        _remove_uploads(spec)
        raise
    return spec


def execute(run: Run) -> None:
    def report(stage: str, done: float, /, **point: float) -> None:
        if run.cancelled:
            raise Cancelled
        run.report("running", stage=stage, done=done)

    spec = run.record["spec"]
    try:
        with run.executing():
            report("reading the files", 0)
            uploads = {
                name: (_uploads(spec) / str(index)).read_bytes()
                for index, name in enumerate(spec["files"])
            }
            try:
                mapping = Mapping(**spec["mapping"])
                source = opening.from_uploads(uploads, mapping).source()
                report("building the graphs", 0)
                draft = building.build(source, mapping, partial(report, "building the graphs"))
            except UserError as error:  # The app shows it.
                raise UserError(error.worded("control")) from error
            report("writing", 1)
            saving.stage(draft, staged(run))
    finally:
        _remove_uploads(spec)


def staged(run: Run) -> Path:
    """Where a finished check keeps its dataset, for `saving.publish`."""
    return run.folder / STAGED


def discard(run: Run) -> None:
    _remove_uploads(run.record["spec"])
    run.delete()


def _remove_uploads(spec: dict[str, Any]) -> None:
    indices = map(str, range(len(spec["files"])))
    ownership.remove(_uploads(spec), "|".join(indices))


def _uploads(spec: dict[str, Any]) -> Path:
    return home() / "workspace" / "uploads" / spec["upload"]
