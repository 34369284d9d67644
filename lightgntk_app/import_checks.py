"""Large imports that are being checked in the background, or wait to be saved."""

from functools import partial

import streamlit as st

from lightgntk_app import actions, import_report, import_upload, panels, services
from lightgntk_app.text import plain
from lightgntk_core.data import imported
from lightgntk_core.importing import job, saving
from lightgntk_core.storage.runs import ACTIVE, Run

_ENDS = {"cancelled": "Cancelled.", "interrupted": "The worker stopped. Upload the files again."}


def show(run: Run) -> None:
    status = run.status()
    st.markdown(f"**{plain(', '.join(run.record['spec']['files']))}**")
    if status["state"] in ACTIVE:
        _follow(run)
        return
    if status["state"] == "done" and job.staged(run).is_dir():
        staged = job.staged(run)
        record = imported.Record.read(staged)
        import_report.report(record, imported.remarks(staged), run.id)
        if import_report.offer_to_save(record, partial(saving.publish, staged), run.id):
            job.discard(run)
            import_upload.clear()
            st.rerun()
    elif status["state"] == "failed":
        st.error(plain(status["error"]))
    else:
        st.caption(_ENDS.get(status["state"], "Saved."))
    st.button(
        "Discard", on_click=actions.guarded(job.discard), args=(run,),
        disabled=services.read_only(), help="Forget this check and its copy of the files.",
        key=f"discard-{run.id}",
    )  # fmt: skip


@st.fragment(run_every=panels.POLL_SECONDS)
def _follow(run: Run) -> None:
    if not run.folder.exists() or (status := run.status())["state"] not in ACTIVE:
        st.rerun()
    bar, button = st.columns([5, 1], vertical_alignment="bottom")
    bar.progress(float(status.get("done", 0)), panels.activity(run, status).capitalize())
    button.button(
        "Cancel", on_click=actions.cancel, args=([run],), disabled=services.read_only(),
        width="stretch", help="Stop this check. Nothing is saved.", key=f"cancel-{run.id}",
    )  # fmt: skip
