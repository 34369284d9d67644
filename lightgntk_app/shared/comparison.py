"""Finished runs that can stand in one table, as rows."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import streamlit as st

from lightgntk_core.errors import UserError
from lightgntk_core.inspection.headline import row_name
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.tasks.scores import spread
from lightgntk_core.workspace.result import Result, spec_of
from lightgntk_core.workspace.runs import Run

Statuses = dict[Run, dict[str, Any]]


@dataclass(frozen=True)
class Row:
    """A run, or a reference score that came with one and has no size or time of its own."""

    label: str
    scores: list[float]
    method: str = ""
    size: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    also: dict[str, list[float]] = field(default_factory=dict)
    run: str = ""

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def std(self) -> float:
        return spread(self.scores)


@st.cache_resource(
    max_entries=256, show_spinner=False, hash_funcs={Run: lambda run: str(run.folder)}
)
def result_of(run: Run) -> Result:
    return Result.of(run)


def statuses(runs: list[Run]) -> Statuses:
    """Each run's status, read once, so that a page is drawn from one moment."""
    found = {}
    for run in runs:
        try:
            found[run] = run.status()
            if found[run]["state"] == "done":
                result_of(run)
        except UserError as error:
            found[run] = {"state": "failed", "error": str(error)}
    return found


def state(run: Run) -> str:
    try:
        return run.status()["state"]
    except UserError:
        return "failed"


def done(run: Run) -> bool:
    return state(run) == "done"


def shares(run: Run, spec: Spec, seed: int, data: str) -> bool:
    """Whether a finished run has this seed, on the very same task."""
    if any(run.record["spec"][name] != getattr(spec, name) for name in ("dataset", "level")):
        return False
    return any((s.seed, s.data) == (seed, data) for r in finished(statuses([run])) for s in r.seeds)


def finished(runs: Statuses) -> list[Result]:
    return [result_of(run) for run, status in runs.items() if status["state"] == "done"]


def by_launch(runs: list[Run]) -> list[Run]:
    """The newest launch first, each with its chosen method ahead of its baselines."""
    launches: dict[str, list[Run]] = {}
    for run in runs:
        launches.setdefault(run.record["launch"] or run.id, []).insert(0, run)
    return [run for launch in launches.values() for run in launch]


def comparable(run: Run, runs: list[Run]) -> list[Run]:
    """The runs with the protocol and budget of `run`, oldest first. `whole` fits any budget."""
    spec, found = spec_of(run), []
    for other in reversed(runs):
        rival = spec_of(other)
        if rival.protocol() == spec.protocol() and rival.budget in (spec.budget, "all"):
            found.append(other)
    return found


def results(lead: Result, runs: Statuses) -> list[Result]:
    """`lead`, then the latest finished result of each other method from the same data and code."""

    def footing(result: Result) -> tuple[Any, ...]:
        return result.versions.get("stages"), *(seed.data for seed in result.seeds)

    latest = {r.spec.label: r for r in finished(runs) if footing(r) == footing(lead)}
    latest.pop(lead.spec.label, None)
    return [lead, *sorted(latest.values(), key=lambda result: result.spec.method == "whole")]


def rows(shown: list[Result], lead: Result | None = None) -> list[Row]:
    """Each result, with a variant of its own right below it and shared references at the end."""
    own, shared = [], {}
    for result in shown:
        own.append(
            Row(
                row_name(result, lead),
                result.scores,
                result.spec.method,
                result.size_text,
                result.seconds,
                result.also,
                result.run,
            )
        )
        for label, scores in result.references.items():
            if label.startswith(result.spec.label):
                own.append(Row(label, scores, result.spec.method))
            else:
                shared[label] = Row(label, scores)
    return [*own, *shared.values()]
