"""One run against its baselines, with the command that reproduces it."""

import pandas as pd
import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, comparison, panels, pickers, result_panel
from lightgntk_app.shared.exports import download_buttons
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
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    run = pickers.run(comparison.by_launch(runs))
spec, rivals = spec_of(run), comparison.statuses(comparison.comparable(run, runs))
done = rivals[run]["state"] == "done"
panels.follow(rivals)
panels.outcomes({run: rivals[run]})

if done:
    with toolbar:
        seed = pickers.seed(run)
    result = comparison.result_of(run)
    shown = comparison.results(result, rivals)
    result_panel.show(shown, run, seed)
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
    result_panel.links(result)
    st.markdown("**Export**")
    download_buttons(run, seed)

st.markdown("**Reproduce**")
st.code(spec.command(), "shell", wrap_lines=True)
if done:
    with st.expander("Details"):
        result_panel.notes(shown)
        if result.source:
            st.caption(f"Data: {plain(result.source)}")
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
        if selected := result.seeds[seed - spec.seed].selected:
            st.caption(f"The ids of the {len(selected):,} picks, in order:")
            st.code(", ".join(map(str, selected)), None, wrap_lines=True, height=120)

footer()
services.workers()
