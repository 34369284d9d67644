"""The imported datasets, each with its report and its latest distilled set."""

from contextlib import suppress
from functools import partial

import streamlit as st

from lightgntk_app.data import import_report
from lightgntk_app.server import services
from lightgntk_app.shared import actions, confirmation, controls, panels
from lightgntk_app.shared.exports import download_buttons
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets.importing.record import UNSPLIT
from lightgntk_core.errors import UserError
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run


def launch_link(name: str) -> None:
    with suppress(UserError):  # The list of datasets says if it is damaged.
        if imported.record(name).split == UNSPLIT:
            st.caption("It has too few labels to distil. The Suggest page chooses what to label.")
            return
    st.page_link(
        services.ROOT / "pages" / "launch.py",
        label=f"Distil {plain(name)}",
        icon=":material/arrow_forward:",
        help="Open the Launch page with this dataset.",
        query_params={"dataset": name},
    )


def show(names: list[str]) -> None:
    left, right = st.columns([2, 3], gap="large")
    name = controls.select(
        "Dataset", "dataset", names, help="Your imported datasets, newest first.", place=left
    )
    try:
        record = imported.record(name)
        with right.container(border=True):
            st.markdown(f"**{plain(name)}** · {plain(record.about)}")
            import_report.report(record, imported.remarks(imported.root() / name), "kept")
        with left:
            launch_link(name)
            _latest(name)
    except UserError as error:
        right.error(plain(error.worded("control")))
    except OSError as error:
        right.error(plain(error))
    if services.read_only():
        return
    if left.button(
        "Delete this dataset", icon=":material/delete:", help="Asks first.", key=f"delete-{name}"
    ):
        confirmation.ask(
            f"Delete {name} for good",
            [name],
            "Its runs stay, but can no longer repeat, predict, be explored or export your columns.",
            partial(actions.delete_dataset, name),
        )


def _latest(name: str) -> None:
    """The downloads of the latest launch's own run, which comes before its baselines."""
    runs = [r for r in Run.all() if spec_of(r).dataset == name and r.status()["state"] == "done"]
    if runs:
        launch = runs[0].record["launch"]
        run = [r for r in runs if r.record["launch"] == launch][-1] if launch else runs[0]
        spec = spec_of(run)
        st.caption(f"Latest distilled set: {plain(spec.label)} · {plain(panels.title(spec))}")
        download_buttons(run, spec.seed)
