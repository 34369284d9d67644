"""Parts of a page: a dataset's facts, a run's progress, and a comparison."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from lightgntk_app.server import queue_position, services
from lightgntk_app.shared import actions, comparison
from lightgntk_app.shared import run_figures as figures
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets import files
from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.continual import result as continual
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, metric_name, score_text, spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run

POLL_SECONDS = 0.5


def dataset_facts(entry: Entry, level: str) -> None:
    st.markdown(f"**{plain(entry.name)}** · {plain(entry.about)}")
    if not files.available(entry):
        st.caption("Not on this machine yet. It is downloaded when you launch.")
        return
    try:
        facts, metric, noun = describe(entry.name, level, library.checksum(entry))
    except UserError as error:
        st.error(plain(error))
        return
    for column, name in zip(st.columns(5), facts, strict=False):
        column.markdown(f":gray[:small[{name.capitalize()}]]  \n**{facts[name]:,}**")
    split = "{train:,} training, {validation:,} validation and {test:,} test".format(**facts)
    st.caption(f"{split} {noun}s, scored by {metric_name(metric)}.")


@st.cache_data(show_spinner="Reading the dataset", max_entries=64)
def describe(dataset: str, level: str, checksum: str) -> tuple[dict[str, int], str, str]:
    """A task's statistics, its metric, and what its samples are called."""
    from lightgntk_core.execution.loading import load_task

    task, _ = load_task(dataset, level, 0)
    return task.statistics(), task.metric, task.level.noun


def follow(shown: comparison.Statuses, behind: Sequence[Run] = ()) -> None:
    """Live progress of the unfinished runs. The page redraws when one of them ends.

    The runs `behind` them are not shown, but are cancelled with them all.
    """
    runs = [run for run, status in shown.items() if status["state"] in ACTIVE]

    @st.fragment(run_every=POLL_SECONDS)
    def live() -> None:
        now = comparison.statuses(runs)
        if any(status["state"] not in ACTIVE for status in now.values()):
            st.rerun()
        for run, status in now.items():
            progress(run, status, spec_of(run))
        if len(runs) > 1 and st.button(
            "Cancel all", disabled=services.read_only(), help="Stops these runs."
        ):
            actions.cancel([*runs, *behind])

    with st.container():
        if runs:
            live()


def redraw_on_change(runs: Sequence[Run]) -> None:
    """Draw the page again when one of these runs changes its state."""
    before = [*map(comparison.state, runs)]

    @st.fragment(run_every=2 * POLL_SECONDS)
    def watch() -> None:
        if [*map(comparison.state, runs)] != before:
            st.rerun()

    if any(state in ACTIVE for state in before):
        watch()


def activity(run: Run, status: dict[str, Any]) -> str:
    """What an unfinished run is doing."""
    if status["state"] == "queued":
        return queue_position.place(run)
    return "cancelling" if run.cancelled else status.get("stage", "starting")


def progress(run: Run, status: dict[str, Any], spec: Spec) -> None:
    doing = activity(run, status)
    if "seed" in status and spec.seeds > 1:
        doing += f", seed {status['seed'] + 1} of {spec.seeds}"
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(
        min(max(float(status.get("done", 0)), 0.0), 1.0),  # A plug-in may report any number.
        f"**{plain(spec.label)}** on {plain(spec.dataset)} · {plain(doing)}",
    )
    if button.button(
        "Cancel",
        key=f"cancel-{run.id}",
        disabled=services.read_only(),
        width="stretch",
        help="Stops this run. Its finished stages stay in the cache.",
    ):
        actions.cancel([run])
    if status.get("curve"):
        chart(figures.curves(pd.DataFrame(status["curve"]).to_dict("list")), f"live-{run.id}")


def outcomes(runs: comparison.Statuses) -> None:
    """Why runs ended with no result. Those that share a cause share a message."""
    causes: dict[tuple[str, str], list[str]] = {}
    for run, status in runs.items():
        causes.setdefault((status["state"], status.get("error", "")), []).append(spec_of(run).label)
    for (state, error), labels in causes.items():
        names = f"**{plain(', '.join(labels))}**"
        if state == "failed":
            st.error(f"{names} failed. {plain(error)}")
        elif state == "interrupted":
            st.warning(f"{names}: the worker or the app stopped. Resume it on the Runs page.")
        elif state == "cancelled":
            st.caption(f"{names}: cancelled.")


def title(spec: Spec) -> str:
    """All that the spec's label and its evaluator's name leave out."""
    shared = spec.protocol() if spec.evaluator else spec.values(("seed", "device"))
    unnamed = shared.keys() - {"dataset", "level", "evaluator", "seeds"}
    options = [f"{name} {value}" for name, value in spec.chosen().items() if name in unnamed]
    seeds = counted(spec.seeds, "seed")
    return " · ".join([spec.dataset, f"{spec.level} level", spec.budget, seeds, *options])


@lru_cache(maxsize=4096)
def summary(run: Run) -> str:
    spec = continual.spec_of(run) if run.kind == continual.KIND else spec_of(run)
    return " · ".join(filter(None, (spec.label, title(spec), spec.evaluator, run.id)))


def compare(results: list[Result]) -> None:
    """The table and chart of results that share an evaluator, and what to know about them."""
    rows, lead = comparison.rows(results), results[0]
    score = f"Test {metric_name(lead.metric)} ({lead.spec.evaluator})"
    columns: dict[str, Callable[[comparison.Row], str]] = {
        "Method": lambda row: row.label,
        score: lambda row: score_text(row.scores),
        **{f"Test {metric_name(other)}": partial(_also, other) for other in lead.also},
        "Items": lambda row: row.size,
        "Distil (s)": lambda row: _seconds(row, "kernel", "distill"),
        "Evaluate (s)": lambda row: _seconds(row, "evaluate"),
    }
    table = {name: [plain(cell(row)) for row in rows] for name, cell in columns.items()}
    st.table(pd.DataFrame(table), border="horizontal", hide_index=True)
    chart(figures.score_and_time(rows, score), "comparison")
    for result in results:
        read = result.seeds[0].labels_read
        notes = [*([f"It read {read}."] if "validation" in read else []), *result.notes]
        if notes := [*filter(None, [result.extent_text, *notes])]:
            st.caption(f"**{plain(result.spec.label)}**: {plain(' '.join(notes))}")


def links(result: Result, *pages: str) -> None:
    """To these pages, and to those that explore the run's set."""
    labels = {
        "results": "Details, command and export",
        "coreset": "See the set",
        "kernel": "See the kernel",
    }
    with st.container(horizontal=True):
        for page in (*pages, *("coreset", "kernel") * (result.spec.method != "whole")):
            st.page_link(
                services.page(page),
                label=labels[page],
                icon=":material/arrow_forward:",
                query_params={"run": result.run},
                help=f"Opens this run on the {page.capitalize()} page.",
            )


def _seconds(row: comparison.Row, *stages: str) -> str:
    return f"{sum(row.seconds[stage] for stage in stages):.2f}" if row.seconds else ""


def _also(metric: str, row: comparison.Row) -> str:
    return score_text(row.also[metric]) if metric in row.also else ""
