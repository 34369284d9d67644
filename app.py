"""Navigation. Pages have no Material icons, as the browser would fetch those from Google."""

import streamlit as st

from lightgntk_app.services import page

NAMES = "launch", "results", "spectrum", "kernel", "coreset", "compare", "runs", "continual", "data"
st.session_state["navigated"] = True
pages = [st.Page(page(name), title=name.capitalize(), default=name == NAMES[0]) for name in NAMES]
st.navigation(pages, position="top").run()
