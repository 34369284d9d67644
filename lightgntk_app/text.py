"""Words on a page."""

import re
from pathlib import Path

import streamlit as st

from lightgntk_core.home import home


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))


def heading(title: str, about: str) -> None:
    """Each page sets itself up, as Streamlit may run one without app.py."""
    st.set_page_config(page_title=f"{title} · LightGNTK", page_icon="🕸️", layout="wide")
    st.logo(str(Path(__file__).with_name("logo.svg")), size="large")
    st.html("<style>.stMainBlockContainer { padding-top: 3.5rem }</style>")
    st.header(title, anchor=False)
    st.caption(about)


def footer() -> None:
    st.caption(f"Runs and the cache are kept in {plain(home())}")
