"""Every stored run, and what can be done with it."""

from functools import partial
from typing import Any

import streamlit as st

from lightgntk_app.launch import launch_form
from lightgntk_app.server import services
from lightgntk_app.shared import (
    actions,
    address,
    comparison,
    confirmation,
    controls,
    panels,
    pickers,
)
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_core.wording import counted
from lightgntk_core.workspace.result import metric_name, score_text, spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run

PER_PAGE = 8
FILTERS = ("dataset", "method", "evaluator", "status")
STOPPED = ("interrupted", "cancelled", "failed")
STATES = ("done", *ACTIVE, *STOPPED)
COLOURS = {"done": "green", "running": "blue", "queued": "gray", "failed": "red"}


def confirm(doomed: list[Run]) -> None:
    items = [panels.summary(run) for run in doomed[:PER_PAGE]]
    if len(doomed) > PER_PAGE:
        items.append(f"and {len(doomed) - PER_PAGE:,} more")
    confirmation.ask(
        f"Delete {counted(len(doomed), 'run')}",
        items,
        "Their results, distilled sets and weights go.",
        partial(actions.delete, doomed),
    )


def describe(run: Run, status: dict[str, Any]) -> None:
    spec, state = spec_of(run), status["state"]
    outcome = plain(status.get("error", ""))
    if state in ACTIVE:
        outcome = plain(panels.activity(run, status))
    elif state == "done":
        result = comparison.result_of(run)
        outcome = f"**{score_text(result.scores)}** {metric_name(result.metric)}"
    headline = f":{COLOURS.get(state, 'orange')}-badge[{state}] **{plain(spec.label)}**"
    st.markdown(
        f"{' · '.join(filter(None, (headline, outcome)))}  \n"
        f":small[:gray[{plain(panels.title(spec))} · {spec.evaluator} · {run.id}]]"
    )
    if state == "running":
        st.progress(panels.share_done(status))


@st.fragment(run_every=2 * panels.POLL_SECONDS)
def follow(run: Run) -> None:
    describe(run, comparison.statuses([run])[run])


def buttons(chosen: list[Run], key: str, suffix: str = "") -> None:
    """The buttons that apply to any of these runs."""
    active, stopped, ended = (
        [run for run in chosen if states[run] in wanted]
        for wanted in (ACTIVE, STOPPED, ("done", *STOPPED))
    )
    offered = (
        ("Cancel", active, actions.cancel, "Stops it. Finished stages stay in the cache."),
        ("Resume", stopped, actions.resume, "Queues it again, and reuses its finished stages."),
        ("Delete", ended, confirm, "Asks first."),
    )
    for label, runs, act, about in offered:
        text = label + suffix.format(len(runs))
        locked = services.read_only()
        if (
            runs
            and st.button(text, key=f"{label}-{key}", help=about, disabled=locked)
            and act(runs)
        ):
            st.rerun()


heading("Runs", "Every distillation, from here or from the command line, newest first.")
for fault in Run.faults():
    st.warning(plain(fault))
everything = Run.all()
if not everything:
    pickers.offer_example("There are no runs yet.")
states = {run: comparison.state(run) for run in everything}
facts = {run: run.record["spec"] | {"status": state} for run, state in states.items()}
runs = everything
for column, name in zip(st.columns(4), FILTERS, strict=True):
    known = {*STATES} if name == "status" else {each[name] for each in facts.values()}
    # A value that no run has any more must still filter, or its link would offer to delete all.
    options = sorted((known | {*address.get_all(f"{name}_is")}) - {"", None})
    about = f"Show only the runs with any of these. Empty shows every {name}."
    if wanted := controls.several(
        name.capitalize(),
        f"{name}_is",
        options,
        placeholder="Any",
        help=about,
        place=column,
        resets=("page",),
    ):
        runs = [run for run in runs if facts[run][name] in wanted]

if not runs:
    st.info("No run passes these filters.")
    st.button(
        "Clear the filters",
        on_click=address.put,
        kwargs={f"{name}_is": None for name in FILTERS},
        help="Shows every run.",
    )
    st.stop()
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(f"**{len(runs):,}** of {len(everything):,} runs", width="stretch")
    page = controls.page_number(-(-len(runs) // PER_PAGE), max_visible_pages=5, width=280)
    if len(runs) > 1:
        buttons(runs, "all", " these {:,}")

shown = comparison.statuses(runs[(page - 1) * PER_PAGE :][:PER_PAGE])
for run, status in shown.items():
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xsmall"):
            if states[run] in ACTIVE:
                follow(run)
            else:
                describe(run, status)
        st.page_link(
            services.page("results"),
            label="Open",
            query_params={"run": run.id},
            help="Its results.",
        )
        st.page_link(
            services.page("launch"),
            label="Rerun with changes",
            query_params=launch_form.form_of(spec_of(run)),
            help="Opens the Launch page with this run's options.",
        )
        buttons([run], run.id)

panels.redraw_on_change([run for run in everything if states[run] in ACTIVE])
footer()
services.workers()
