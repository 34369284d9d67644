"""Upload a set that was made elsewhere, and queue the run that scores it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, address, controls, pickers
from lightgntk_core.errors import UserError
from lightgntk_core.methods.outside import STORE
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace import model_store


def offer(form: Spec, compared: bool) -> None:
    """The set takes the place of the `form`'s method and budget."""
    with st.expander("Score a set made elsewhere", expanded=bool(address.get("file"))):
        uploads = st.file_uploader(
            "Upload a set",
            accept_multiple_files=True,
            disabled=services.read_only(),
            help="An exported .npz or .pt, ids as .txt, .csv or .json, or GraphSlim's three files.",
        )
        kept = None
        if not uploads and (names := model_store.names(STORE)):
            about = "The workspace keeps a copy of each set."
            kept = controls.optional("Or one that was scored before", "file", names, help=about)
        if not (uploads or kept):
            return
        pressed = st.button(
            "Score the set",
            disabled=services.read_only(),
            help="Queues it with the dataset, level, evaluator and seeds above.",
        )
    if pressed and (spec := _checked(uploads, kept, form)):
        name = actions.launch([spec, *spec.baselines()] if compared else [spec])
        if name:
            pickers.launched(name)


@actions.guarded
def _checked(uploads: list[Any], kept: str | None, form: Spec) -> Spec:
    from lightgntk_core.execution.outside_sets import spec_for
    from lightgntk_core.workspace.export import graphslim

    if not uploads:
        return spec_for(kept, **form.protocol())
    with TemporaryDirectory() as folder:
        paths = [Path(folder, Path(upload.name).name) for upload in uploads]
        for path, upload in zip(paths, uploads, strict=True):
            path.write_bytes(upload.getvalue())
        lead = max(paths, key=lambda path: path.suffix == ".pt")
        if len(paths) > 1 and not {*paths} <= {*graphslim.siblings(lead)}:
            raise UserError("Upload one set: one file, or GraphSlim's adj, feat and label.")
        return spec_for(lead, **form.protocol())
