"""Words on a page."""

import re
import runpy
from pathlib import Path

import streamlit as st

from lightgntk_app.server.services import ROOT
from lightgntk_core.home import home

PAPER = "[the LightGNTK paper](https://proceedings.mlr.press/v267/qiu25f.html)"
CITATION = (
    f"This page follows {PAPER}: Qiu et al., *Efficient Graph Continual Learning via Lightweight "
    "Graph Neural Tangent Kernels-based Dataset Distillation*, ICML 2025."
)
_MARGINS = """<style>
.stMainBlockContainer { padding-top: 3.5rem }
@media (max-width: 1200px) { .stMainBlockContainer { padding-inline: 1.5rem } }
</style>"""


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))


def share(shown: int, total: int) -> str:
    return f"all {total:,}" if shown == total else f"{shown:,} of the {total:,}"


def heading(title: str, about: str) -> None:
    """Streamlit may serve a request straight from pages/, so that is sent through app.py."""
    if not st.session_state.pop("navigated", False):
        runpy.run_path(str(ROOT / "app.py"))
        st.stop()
    st.set_page_config(page_title=f"{title} · LightGNTK", page_icon="🕸️", layout="wide")
    st.logo(str(Path(__file__).with_name("logo.svg")), size="large")
    st.html(_MARGINS)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.header(title, anchor=False, width="content")
        st.caption(about)


def footer() -> None:
    st.caption(f"Runs and the cache are kept in {plain(home())}")
