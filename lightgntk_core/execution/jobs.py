"""Execute a run folder of any kind, in a worker process or on a node of a cluster."""

import logging
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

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
PlugIns = tuple[dict[str, PlugIn], dict[str, PlugIn]]
"""Methods and evaluators, by name."""


def plug_ins_of(spec: dict[str, Any]) -> PlugIns:
    """Those that a stored spec names. Another process may not find them by itself."""
    methods = {name: each for name, each in METHODS.plug_ins.items() if name == spec.get("method")}
    evaluators = {
        name: each for name, each in EVALUATORS.plug_ins.items() if name == spec.get("evaluator")
    }
    return methods, evaluators


def registered(spec: dict[str, Any]) -> PlugIns:
    """The same without installed ones, which a process on this machine loads and hashes itself."""
    methods, evaluators = plug_ins_of(spec)
    return (
        methods if methods.keys() & METHODS.registered else {},
        evaluators if evaluators.keys() & EVALUATORS.registered else {},
    )


def work(folder: Path, plug_ins: PlugIns = ({}, {})) -> None:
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
