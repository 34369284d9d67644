"""Navigation."""

from pathlib import Path

import streamlit as st

pages = Path(__file__).parent / "pages"
st.navigation(
    [
        st.Page(pages / "launch.py", title="Launch", icon=":material/rocket_launch:", default=True),
        st.Page(pages / "results.py", title="Results", icon=":material/leaderboard:"),
    ],
    position="top",
).run()
