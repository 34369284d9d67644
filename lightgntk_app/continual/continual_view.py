"""One continual run on the page: its progress, its figures, and what to do with its memory."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from lightgntk_app.continual import continual_figures as figures
from lightgntk_app.server import services
from lightgntk_app.shared import actions, address, confirmation, controls, downloads, panels
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_core.errors import UserError
from lightgntk_core.studies.continual.result import (
    CLOSED_FORM,
    EQUAL_BYTES,
    HEADER,
    JOINT,
    KIND,
    NO_MEMORY,
    ContinualResult,
    memory_path,
    spec_of,
)
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.workspace.runs import ACTIVE, Run

_TERMS = {
    "AP": "is the mean test accuracy over all tasks at the end",
    "AF": "is the mean change on each task since it was learnt, so forgetting is negative",
    EQUAL_BYTES: "spends on more items what ridge spends on its selector's statistics",
    CLOSED_FORM: "solves those statistics directly, with no items",
    NO_MEMORY: "learns from the latest task alone",
    JOINT: "keeps all the data",
}
_ENDINGS = {
    "cancelled": "This run was cancelled.",
    "interrupted": "The worker stopped before this run ended.",
}


def start(spec: ContinualSpec) -> None:
    """Queue a run, and make it the one that is shown."""
    if run := actions.submit(spec.model_dump, KIND):
        address.put(run=run.id, matrix=None)


def show(run: Run) -> None:
    """The run as it stands. While it is under way, this part of the page redraws itself."""
    status = run.status()
    active = status["state"] in ACTIVE

    def live() -> None:
        with st.container():
            if active:
                _progress(run)
        if (run.folder / "result.json").exists():
            try:
                _measured(ContinualResult.of(run), active)
            except UserError as error:
                st.error(plain(error))

    with st.container():
        if status["state"] not in (*ACTIVE, "done"):
            _ending(run, status)
    (st.fragment(live, run_every=panels.POLL_SECONDS) if active else live)()
    if status["state"] == "done":
        _memory(run)
    st.code(spec_of(run).command(), "shell", wrap_lines=True)
    if active or services.read_only():
        return
    if st.button("Delete this run", help="Asks first.", key=f"delete-{run.id}"):
        consequence = "Its results and its memories go."
        confirmation.ask("Delete 1 run", [panels.summary(run)], consequence, partial(_delete, run))


def _delete(run: Run) -> bool:
    """The run leaves the URL too, so that the page does not report a broken link."""
    address.put(run=None)
    return bool(actions.delete([run]))


def _progress(run: Run) -> None:
    if (status := run.status())["state"] not in ACTIVE:
        st.rerun()
    panels.progress(run, status, spec_of(run))


def _ending(run: Run, status: dict[str, Any]) -> None:
    if status["state"] == "failed":
        st.error(f"This run failed. {plain(status['error'])}")
    else:
        st.warning(_ENDINGS[status["state"]])
    st.button(
        "Run it again",
        on_click=start,
        args=(spec_of(run),),
        disabled=services.read_only(),
        help="Queue a new run with the same options",
    )


def _measured(result: ContinualResult, active: bool) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        title, choice = st.columns(2, vertical_alignment="center")
        title.markdown("**Test accuracy**", help="Of each task, after each task. Means over seeds.")
        name = next(iter(result.rows))
        if not active:
            name = controls.select(
                "Matrix of",
                "matrix",
                result.rows,
                label_visibility="collapsed",
                help="Whose accuracy matrix to show",
                place=choice,
            )
        chart(figures.accuracy_matrix(result.rows[name].matrix, result.tasks), "accuracies")
    with right:
        with st.container(height=40, border=False, vertical_alignment="center"):
            st.markdown("**Average over the tasks so far**")
        chart(figures.average_so_far(result.rows, len(result.tasks)), "averages")
    if rows := result.finished:
        table = [list(map(plain, (name, *row.cells()))) for name, row in rows.items()]
        st.table(pd.DataFrame(table, columns=HEADER), border="horizontal", hide_index=True)
        terms = (f"**{term}** {text}" for term, text in _TERMS.items() if term in (*HEADER, *rows))
        st.caption("; ".join(terms) + ".")
    if result.source:
        st.caption(f"Data: {plain(result.source)}")
    for note in result.notes:
        st.caption(plain(note))


def _memory(run: Run) -> None:
    spec = spec_of(run)
    with st.container(horizontal=True):
        st.link_button(
            "Open the memory in Coreset",
            f"coreset?memory={run.id}",
            type="primary",
            help="See which samples the first seed kept",
        )
        name = f"{spec.dataset}-{spec.method}-memory"
        downloads.button(
            "Download its rows",
            partial(_rows, run, spec.seed),
            f"{name}.csv",
            run,
            help="A row for each item of the first seed's memory, with its task, as CSV.",
        )
        downloads.button(
            "Download the memory",
            memory_path(run, spec.seed).read_bytes,
            f"{name}.safetensors",
            run,
            help="The first seed's. `lightgntk_core.Memory.load` opens it, ready for another task.",
        )


def _rows(run: Run, seed: int) -> bytes:
    from lightgntk_core.studies.continual.memory_rows import memory_csv

    return memory_csv(run, seed)
