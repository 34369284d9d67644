"""Navigation. Pages have no Material icons, as the browser would fetch those from Google."""

import streamlit as st

from lightgntk_app.server.access import refuse_if_exposed
from lightgntk_app.server.services import page
from lightgntk_app.shared import address, confirmation
from lightgntk_app.shared.frames import kindly
from lightgntk_core.datasets import files

GROUPS = {
    "Distil": ["launch", "results", "runs"],
    "Your data": ["data", "suggest"],
    "Look inside": ["coreset", "kernel", "spectrum"],
    "Study": ["compare", "continual"],
}
files.may_download = False
menu = {
    group: [
        st.Page(page(name), title=name.capitalize(), default=name == "launch") for name in names
    ]
    for group, names in GROUPS.items()
}
chosen = st.navigation(menu, position="top")
with kindly():
    refuse_if_exposed()
    st.session_state["navigated"] = True
    address.arrive(chosen.title)
    confirmation.show()
    chosen.run()
