"""One run against its baselines, with the command that reproduces it."""

import pandas as pd
import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, comparison, learning_curve, other_models, panels, pickers
from lightgntk_app.shared import run_figures as figures
from lightgntk_app.shared.downloads import download_buttons
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_core.errors import UserError
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.version import stages
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run

heading("Results", "A run beside the others that share its data, budget, seeds and evaluator.")
runs = Run.all()
if not runs:
    pickers.offer_example("There are no runs yet.")
run = pickers.run(comparison.by_launch(runs))
spec, rivals = spec_of(run), comparison.statuses(comparison.comparable(run, runs))
state = rivals[run]["state"]
main, side = st.columns([3, 2], gap="large")

with main:
    panels.follow(rivals)
    panels.outcomes({run: rivals[run]})
    if state == "done":
        result = comparison.result_of(run)
        panels.compare(shown := comparison.results(result, rivals))
        other_models.show(result, run)
        learning_curve.show(result)
        if curve := result.seeds[0].curve:
            chart(figures.curves(curve), "curve")
        present = {each.spec.method for each in shown}
        present |= {spec_of(rival).method for rival in rivals if rivals[rival]["state"] in ACTIVE}
        if result.versions.get("stages") != stages():
            st.caption("An earlier version made this run. Rerun it to compare it with new ones.")
            present = {*METHODS}
        try:
            missing = [
                s for s in spec.baselines() if s.method not in present and spec.method != "whole"
            ]
        except UserError:  # The dataset is no longer on this machine.
            missing = []
        label = f"Run the missing baselines: {', '.join(each.method for each in missing)}"
        if missing:
            st.button(
                label,
                on_click=actions.launch,
                args=(missing, run.record["launch"]),
                disabled=services.read_only(),
                help="Queues them with this run's data, budget and evaluator.",
            )

with side:
    st.markdown("**Reproduce**")
    st.code(spec.command(), "shell", wrap_lines=True)
    if state == "done":
        if result.source:
            st.caption(f"Data: {plain(result.source)}")
        st.markdown("**Each seed**")
        table = [
            {"seed": s.seed, "test": s.score, "validation": s.validation, **s.details}
            for s in result.seeds
        ]
        st.dataframe(pd.DataFrame(table).round(3), hide_index=True)
        versions = ", ".join(f"{package} {version}" for package, version in result.versions.items())
        st.caption(
            f"The method read {result.seeds[0].labels_read}. Ran on {plain(result.device)} with "
            f"{plain(versions)}; peak memory {result.peak_memory / 2**30:.2f} GB."
        )
        seed = pickers.seed(run)
        if selected := result.seeds[seed - spec.seed].selected:
            with st.expander(f"{len(selected):,} selected ids, in the order picked"):
                st.code(", ".join(map(str, selected)), None, wrap_lines=True)
        download_buttons(run, seed)
        panels.links(result)

footer()
services.workers()
