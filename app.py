"""Navigation. Pages have no Material icons, as the browser would fetch those from Google."""

from pathlib import Path

import streamlit as st

pages = Path(__file__).parent / "pages"
st.navigation(
    [
        st.Page(pages / "launch.py", title="Launch", default=True),
        st.Page(pages / "results.py", title="Results"),
        st.Page(pages / "continual.py", title="Continual"),
        st.Page(pages / "data.py", title="Data"),
    ],
    position="top",
).run()
