"""Navigation. Pages have no Material icons, as the browser would fetch those from Google."""

import streamlit as st

from lightgntk_app.server.access import refuse_if_exposed
from lightgntk_app.server.services import page
from lightgntk_app.shared.frames import kindly
from lightgntk_core.datasets import files

NAMES = "launch", "results", "spectrum", "kernel", "coreset", "compare", "runs", "continual", "data"
files.may_download = False
pages = [st.Page(page(name), title=name.capitalize(), default=name == NAMES[0]) for name in NAMES]
chosen = st.navigation(pages, position="top")
with kindly():
    refuse_if_exposed()
    st.session_state["navigated"] = True
    chosen.run()
