"""One run against its baselines, with the command that reproduces it."""

from functools import partial

import pandas as pd
import streamlit as st

from lightgntk_app import comparison, figures, panels, services
from lightgntk_app.text import footer, heading, plain
from lightgntk_core.errors import UserError
from lightgntk_core.experiments.result import spec_of
from lightgntk_core.storage.runs import ACTIVE, Run

heading("Results", "A run beside the others that share its data, budget, seeds and evaluator.")
runs = Run.all()
if not runs:
    st.info("There are no runs yet. Start one on the Launch page, or with `lightgntk run`.")
    st.stop()

by_id = {run.id: run for run in comparison.by_launch(runs)}
if st.query_params.get("run") in by_id and "run" not in st.session_state:
    st.session_state["run"] = st.query_params["run"]
name = st.selectbox("Run", by_id, format_func=lambda id: panels.summary(by_id[id]), key="run")
st.query_params["run"] = name
run = by_id[name]
spec, rivals = spec_of(run), comparison.statuses(comparison.comparable(run, runs))
state = rivals[run]["state"]
main, side = st.columns([3, 2], gap="large")

with main:
    panels.follow(rivals)
    panels.outcomes({run: rivals[run]})
    if state == "done":
        result = comparison.result_of(run)
        panels.compare(comparison.results(result, rivals))
        if curve := result.seeds[0].curve:
            panels.chart(figures.curves(curve), "curve")
        present = {
            spec_of(rival).method for rival in rivals if rivals[rival]["state"] in (*ACTIVE, "done")
        }
        try:
            missing = [
                s for s in spec.baselines() if s.method not in present and spec.method != "whole"
            ]
        except UserError:  # The dataset is no longer on this machine.
            missing = []
        label = f"Run the missing baselines: {', '.join(each.method for each in missing)}"
        if missing and st.button(label, disabled=services.read_only()):
            services.launch(missing, run.record["launch"])
            st.rerun()

with side:
    st.markdown("**Reproduce**")
    st.code(spec.command(), "shell", wrap_lines=True)
    if state == "done":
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
        seed = st.selectbox("Distilled set of seed", [each.seed for each in result.seeds])
        if selected := result.seeds[seed - spec.seed].selected:
            with st.expander(f"{len(selected):,} selected ids, in the order picked"):
                st.code(", ".join(map(str, selected)), None, wrap_lines=True)
        file = f"{spec.dataset}-{spec.method}-seed{seed}.npz"
        st.download_button(
            "Download as .npz",
            partial(services.exported, run, seed),
            file,
            icon=":material/download:",
            on_click="ignore",
        )
    if state not in ACTIVE and not services.read_only():
        with st.popover("Delete this run", icon=":material/delete:"):
            st.button(
                "Delete it for good", type="primary", on_click=run.delete, key=f"delete-{run.id}"
            )

footer()
services.workers()
