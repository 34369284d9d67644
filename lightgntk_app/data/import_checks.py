"""Large imports that are being checked in the background, or wait to be saved."""

from functools import partial

import streamlit as st

from lightgntk_app.data import import_form, import_report, import_upload
from lightgntk_app.server import services
from lightgntk_app.shared import actions, confirmation, panels
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets.importing.mapping import Mapping, control
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports import job, saving
from lightgntk_core.workspace.runs import ACTIVE, Run

_ENDS = {"cancelled": "Cancelled.", "interrupted": "The worker stopped. Upload the files again."}


def show(run: Run, has_form: bool, is_of_form: bool) -> None:
    """While the form holds files, only the check of those files and its settings may be saved."""
    status, files = run.status(), ", ".join(run.record["spec"]["files"])
    st.markdown(f"**{plain(files)}**")
    if status["state"] in ACTIVE:
        _follow(run)
        return
    if status["state"] == "done" and job.staged(run).is_dir():
        _outcome(run, may_save=is_of_form or not has_form)
    elif status["state"] == "failed":
        st.error(plain(status["error"]))
        if not has_form:
            st.caption("Upload the files again to change their settings.")
    else:
        st.caption(_ENDS.get(status["state"], "Saved."))
    if st.button(
        "Discard", disabled=services.read_only(), help="Asks first.", key=f"discard-{run.id}"
    ):
        confirmation.ask(
            "Discard this check",
            [f"{files} · {run.id}"],
            "Its report and its copy of the files go.",
            partial(actions.discard, run),
        )


def refusal(run: Run | None) -> str:
    """Why a check failed, if it did."""
    status = run.status() if run else {}
    return str(status["error"]) if status.get("state") == "failed" else ""


def _outcome(run: Run, may_save: bool) -> None:
    staged = job.staged(run)
    record = imported.read_record(staged)
    st.markdown(f"Checked with {plain(_settings(Mapping(**record.mapping)))}.")
    if not may_save:
        st.info(
            "The form shows other files or settings. Go on with the form to save those, or remove "
            "its files to save this check."
        )
        return
    import_report.report(record, imported.remarks(staged), run.id)
    if import_report.offer_to_save(record, partial(saving.publish, staged), run.id):
        actions.discard(run)
        import_upload.clear()
        st.rerun()


def _settings(mapping: Mapping) -> str:
    """Each setting that is not the default, such as "Label: pIC50 · Threshold: 7.0"."""
    parts = []
    for name, value in mapping.model_dump(exclude_defaults=True).items():
        if isinstance(value, dict):
            parts += [f"{control(name, role)}: {file or '(none)'}" for role, file in value.items()]
        elif value != "":
            parts.append(f"{control(name)}: {import_form.spelt(value)}")
    return " · ".join(parts) or "the default settings"


@st.fragment(run_every=panels.POLL_SECONDS)
def _follow(run: Run) -> None:
    if not run.folder.exists() or (status := run.status())["state"] not in ACTIVE:
        st.rerun()
    bar, button = st.columns([5, 1], vertical_alignment="bottom")
    bar.progress(float(status.get("done", 0)), panels.activity(run, status).capitalize())
    button.button(
        "Cancel",
        on_click=actions.cancel,
        args=([run],),
        disabled=services.read_only(),
        width="stretch",
        help="Stop this check. Nothing is saved.",
        key=f"cancel-{run.id}",
    )
