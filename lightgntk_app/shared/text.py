"""Words on a page."""

import re
import runpy
from pathlib import Path

import streamlit as st

from lightgntk_app.server.services import ROOT
from lightgntk_core.home import home


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))


def class_name(name: str) -> str:
    """A bare number reads better with a word before it."""
    return f"class {name}" if name.lstrip("-").isdecimal() else name


def share(shown: int, total: int) -> str:
    return f"all {total:,}" if shown == total else f"{shown:,} of the {total:,}"


def heading(title: str, about: str) -> None:
    """Streamlit may serve a request straight from pages/, so that is sent through app.py."""
    if not st.session_state.pop("navigated", False):
        runpy.run_path(str(ROOT / "app.py"))
        st.stop()
    st.set_page_config(page_title=f"{title} · LightGNTK", page_icon="🕸️", layout="wide")
    st.logo(str(Path(__file__).with_name("logo.svg")), size="large")
    st.html("<style>.stMainBlockContainer { padding-top: 3.5rem }</style>")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.header(title, anchor=False, width="content")
        st.caption(about)


def footer() -> None:
    st.caption(f"Runs and the cache are kept in {plain(home())}")
