"""Execute a run folder of any kind, in a worker process or on a node of a cluster."""

import logging
from pathlib import Path
from pkgutil import resolve_name

from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.registry import PlugIn
from lightgntk_core.workspace.runs import Run

KINDS = {
    "runs": "execution.running:execute",
    "continual": "studies.continual.running:execute",
    "imports": "workspace.imports.job:execute",
}
"""The function that executes each kind of run folder."""
Registered = tuple[dict[str, PlugIn], dict[str, PlugIn]]


def registered() -> Registered:
    """The plug-ins that calls have added to this process, which another cannot find by itself."""
    return METHODS.registered, EVALUATORS.registered


def work(folder: Path, plug_ins: Registered = ({}, {})) -> None:
    """The outcome is in the run's folder, so nothing is returned."""
    run = Run(folder)
    METHODS.registered.update(plug_ins[0])
    EVALUATORS.registered.update(plug_ins[1])
    try:
        resolve_name(f"lightgntk_core.{KINDS[run.kind]}")(run)
    except (Cancelled, UserError, KeyboardInterrupt):
        pass
    except Exception:
        logging.getLogger(__name__).exception("Run %s failed", folder.name)
    finally:
        from lightgntk_core.execution.devices import release

        release()
