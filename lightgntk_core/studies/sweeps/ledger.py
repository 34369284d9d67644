"""Which stored run stands for each cell. A sweep keeps no state of its own, so it can resume."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from lightgntk_core.datasets import files
from lightgntk_core.disk import space
from lightgntk_core.errors import UserError
from lightgntk_core.home import home
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, basis, plug_in_versions
from lightgntk_core.workspace.runs import ACTIVE, Run


@dataclass(frozen=True)
class Standing:
    """A cell's state: a run's, or `missing`. `result` is set if it is done."""

    state: str = "missing"
    run: Run | None = None
    result: Result | None = None
    error: str = ""

    @property
    def wanted(self) -> bool:
        """Whether it is neither done nor under way."""
        return self.state not in ("done", *ACTIVE)

    @property
    def taken(self) -> bool:
        """Whether a process is seeing it through. One that waits for a Ray node is still queued."""
        return self.run is not None and self.state in ACTIVE and self.run.held


def standings(specs: Iterable[Spec]) -> dict[Spec, Standing]:
    """For each spec its finished run, unless the data or the code has changed; else its newest."""
    found = dict.fromkeys(specs, Standing())
    by_options = {_options(spec.model_dump()): spec for spec in found}
    entries = map(library.find, {spec.dataset for spec in found})
    bases = {entry.name: basis(entry) for entry in entries if files.available(entry)}
    for run in reversed(Run.all()):
        spec = by_options.get(_options(run.record["spec"]))
        if spec is None or found[spec].result:
            continue
        try:
            status = run.status()
            if status["state"] != "done":
                found[spec] = Standing(status["state"], run, error=status.get("error", ""))
            elif spec.dataset in bases:
                result = Result.of(run)
                if (
                    bases[spec.dataset] | plug_in_versions(spec)
                ).items() <= result.versions.items():
                    found[spec] = Standing("done", run, result)
        except UserError:  # A damaged run stands for nothing.
            continue
    return found


def claim(specs: Iterable[Spec], launch: str | None = None) -> list[Run]:
    """Queue a run for each cell that wants one, and return all that are queued."""
    (workspace := home() / "workspace").mkdir(parents=True, exist_ok=True)
    queued = []
    with FileLock(workspace / ".lightgntk-sweeps.lock"):
        try:
            for spec, standing in standings(specs).items():
                if standing.run is None:
                    queued.append(Run.create(spec.model_dump(), launch))
                elif standing.wanted or standing.state == "queued":
                    queued.append(standing.run.requeue(launch))
        except OSError as error:  # No one would take up those that are queued so far.
            for run in queued:
                run.report("failed", error=space.explain(error))
            raise
    return queued


def _options(spec: dict[str, Any]) -> frozenset[tuple[str, Any]]:
    """The options that are set. A later version's may be lists, which cannot be hashed."""
    return frozenset(
        (name, repr(value) if isinstance(value, list | dict) else value)
        for name, value in spec.items()
        if value is not None
    )
