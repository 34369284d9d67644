"""Learn task after task from a distilled memory, and see what is forgotten."""

import streamlit as st

from lightgntk_app.continual import continual_form, continual_view
from lightgntk_app.server import services
from lightgntk_app.shared import address, pickers
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_core.errors import UserError
from lightgntk_core.studies.continual.result import KIND
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.workspace.runs import Run

heading(
    "Continual",
    "Classes arrive a few at a time. Each task is distilled into a small memory, its data is "
    "dropped, and the classifier is retrained on the memory alone.",
)
form, view = st.columns([1, 2], gap="medium")
locked, action = services.read_only(), form

with form:
    try:
        choices = continual_form.choices()
        action = st.container()
        with st.expander("Advanced options"):
            choices = continual_form.advanced(choices)
        with action:
            spec = ContinualSpec(**choices)
            continual_form.preview(spec)
            if st.button(
                "Start",
                type="primary",
                width="stretch",
                disabled=locked,
                help="Run the method, then no memory, random, herding and joint training",
            ):
                continual_view.start(spec)
    except UserError as error:
        action.error(plain(error))
        if address.get("dataset") not in (None, continual_form.EXAMPLE):
            action.button(
                f"Use {continual_form.EXAMPLE}",
                on_click=address.put,
                kwargs={"dataset": None, "order": None},
                help="A built-in dataset with ten classes",
            )
    if locked:
        st.caption("This app is read-only: it shows stored results and starts nothing.")

with view:
    if runs := Run.all(KIND):
        continual_view.show(pickers.run(runs, help="Every stored continual run, newest first."))
    else:
        address.put(run=None)
        st.info("There are no continual runs yet. Press **Start**, or try the example.")
        st.button(
            "Learn the digits, two at a time",
            disabled=locked,
            on_click=continual_view.start,
            args=(
                ContinualSpec(
                    dataset=continual_form.EXAMPLE,
                    level="node",
                    per_class=continual_form.EXAMPLE_BUDGET,
                ),
            ),
            help="Five tasks of built-in data. It takes a few seconds.",
        )

footer()
services.workers()
