"""Choose an experiment, launch it beside its baselines, and watch it run."""

import streamlit as st

from lightgntk_app.launch import launch_form, outside_set
from lightgntk_app.server import services
from lightgntk_app.shared import (
    actions,
    address,
    comparison,
    controls,
    learning_curve,
    other_models,
    panels,
    pickers,
)
from lightgntk_app.shared import run_figures as figures
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run

heading(
    "Launch",
    "Shrink a graph dataset to a few samples per class, and see how well a GNN trains on them.",
)
form, view = st.columns([2, 3], gap="large")
facts, entry = view.container(), None

with form:
    try:
        entry = launch_form.dataset()
        choices = launch_form.experiment(entry)
        action = st.container()
        with st.expander("Advanced options"):
            choices = launch_form.advanced(choices)
            launch_form.own_model(entry.name, choices["method"])
        with action:
            spec = Spec(**choices)
            rivals = spec.baselines() if spec.method != "whole" else []
            compared = bool(rivals) and controls.switch(
                f"Compare with {', '.join(rival.method for rival in rivals)}",
                "compare",
                True,
                help="Also runs these, with the same data, budget and evaluator. Unless the data "
                "is large, other models then score the set too.",
            )
            pressed = st.button(
                "Launch",
                type="primary",
                width="stretch",
                disabled=services.read_only(),
                help="Queues the run. It carries on if you leave this page.",
            )
            if pressed and (name := actions.launch([spec, *rivals] if compared else [spec])):
                pickers.launched(name)
                if compared:
                    other_models.queue_if_quick(spec, name)
        outside_set.offer(spec, compared)
    except UserError as error:
        (action if entry else form).error(plain(error))
    if services.read_only():
        st.caption("This app is read-only: it shows stored results and starts nothing.")

with view:
    launched = (run for run in reversed(Run.all()) if run.record["launch"])
    runs = [run for run in launched if not run.record["launch"].startswith(actions.UNLISTED)]
    own = address.get_all("launch")
    runs = [run for run in runs if run.record["launch"] in own] or runs  # Others may launch too.
    latest = [run for run in runs if run.record["launch"] == runs[-1].record["launch"]]
    earlier = [run for run in runs if run not in latest and run.status()["state"] in ACTIVE]
    behind = [run for run in latest if spec_of(run).evaluator != spec_of(latest[0]).evaluator]
    shown = comparison.statuses([run for run in latest if run not in behind])
    behind = [run for run in behind if comparison.state(run) in ACTIVE]
    if latest and shown[latest[0]]["state"] not in ("done", *ACTIVE):  # No table will show them.
        earlier += behind
    finished = comparison.finished(shown)
    if latest:
        st.subheader(plain(panels.title(spec_of(latest[0]))), anchor=False)
    else:
        st.info("Press **Launch**. The defaults use built-in data and take a few seconds.")
    panels.follow(comparison.statuses(earlier) | shown, behind)
    with st.container():
        panels.outcomes(shown)
    if finished:
        panels.compare(finished)
        if finished[0].run == latest[0].id:
            other_models.show(finished[0], latest[0])
        learning_curve.show(finished[0])
        if curve := finished[0].seeds[0].curve:
            chart(figures.curves(curve), "curve")
        panels.links(finished[0], "results")

footer()
services.workers()
if entry:
    with facts.container(border=True):
        panels.dataset_facts(entry, choices["level"])
