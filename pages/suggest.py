"""Choose what to measure next, from a library with some labels or none."""

from dataclasses import replace

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import controls
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_app.suggest import suggest_form, suggest_views
from lightgntk_core.errors import UserError

BATCH, REPLAY = "Next batch", "Replay"

heading("Suggest", "Download a batch, fill in its results, hand it back, and get the next.")
form, view = st.columns([1, 2], gap="large")

try:
    with form:
        request = suggest_form.dataset()
        is_complete = suggest_form.is_complete(request)
    with view:
        tab = controls.tabs([REPLAY, BATCH] if is_complete else [BATCH, REPLAY])
    with form:
        request = replace(request, goal=suggest_form.goal())
        of, size = st.container(), suggest_form.size()
        if tab == BATCH:
            request = replace(request, exclude=suggest_form.exclusions())
        if tab == BATCH or not is_complete:
            request = replace(request, sheets=suggest_form.sheets(request.dataset))
        if tab == BATCH and is_complete:
            request = replace(request, labels=())
            view.caption("Every item has a label, so this page chooses as if none had.")
        st.page_link(
            services.page("data"),
            label="Bring your own library",
            icon=":material/arrow_forward:",
            help="Import it on the Data page. It needs no labels.",
        )
        with of:
            request = suggest_form.sought(request)
    with view:
        if tab == BATCH:
            suggest_views.next_batch(request, size)
        else:
            suggest_views.replay(request, size)
except UserError as error:
    view.error(plain(error.worded("control")))

footer()
