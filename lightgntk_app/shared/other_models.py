"""A run's set with other models: queue their runs, and show the table as it fills in."""

import pandas as pd
import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, panels
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets import files
from lightgntk_core.errors import UserError
from lightgntk_core.inspection.headline import GAP
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.other_models import BASELINES, HEADER, Comparison, is_quick, specs_for
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import ACTIVE, Run


def queue_if_quick(spec: Spec, launch: str) -> None:
    """Behind the launch's own runs. A large dataset, or one to download, waits to be asked."""
    entry = library.find(spec.dataset)
    if spec.method in BASELINES or spec.size == AUTO or not files.available(entry):
        return
    if is_quick(spec, panels.describe(entry.name, spec.level, library.checksum(entry))[0]):
        others = [each for each in specs_for(spec) if each.evaluator != spec.evaluator]
        actions.complete(others, launch)


def show(result: Result, run: Run) -> None:
    try:
        found = Comparison.of(result)
    except UserError:  # The run is a baseline itself, or its data or code has changed.
        return
    st.markdown(f"**{plain(found.sentence)}**")
    table = pd.DataFrame(found.table(), columns=HEADER).map(plain)
    st.table(table, border="horizontal", hide_index=True)
    st.caption(f"Each row trains another model. {GAP}")
    for error in found.errors:
        st.caption(plain(error))
    cells = [each for row in found.rows for each in row.runs]
    if active := [each.run for each in cells if each.run and each.state in ACTIVE]:
        panels.redraw_on_change(active)
        st.button(
            "Stop comparing",
            on_click=actions.cancel,
            args=(active,),
            disabled=services.read_only(),
            help="Cancels the table's unfinished runs.",
        )
    elif any(each.wanted for each in cells):
        st.button(
            "Fill in the table",
            on_click=actions.complete,
            args=(specs_for(result.spec), run.record["launch"]),
            disabled=services.read_only(),
            help="Queues the missing runs. Training on all of a large dataset takes minutes.",
        )
