"""The question that comes before anything is deleted."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from lightgntk_app.shared import address
from lightgntk_app.shared.text import plain


def ask(label: str, items: list[str], consequence: str, delete: Callable[[], bool]) -> None:
    """Open a dialog that lists `items`, and whose button `label` calls `delete` and closes it.

    The dialog keeps its arguments while it is open, so no click in it can reach another item.
    `delete` is one of `actions`: if it fails it says why, and the dialog stays.
    """
    address.current().dialog = partial(_dialog, label, items, consequence, delete)
    st.rerun()


def show() -> None:
    """Any open dialog. Streamlit closes one that a redraw of the page leaves out."""
    if dialog := address.current().dialog:
        dialog()


def _close() -> None:
    address.current().dialog = None


@st.dialog("Delete for good?", on_dismiss=_close)
def _dialog(label: str, items: list[str], consequence: str, delete: Callable[[], bool]) -> None:
    st.markdown("\n".join(f"- {plain(item)}" for item in items))
    st.caption(f"{consequence} This cannot be undone.")
    with st.container(horizontal=True):
        about = "Removes what is listed from the workspace."
        confirmed = st.button(plain(label), type="primary", help=about, key=f"confirm-{items}")
        kept = st.button("Keep", help="Closes this, and deletes nothing.")
    if kept or (confirmed and delete()):
        _close()
        st.rerun()
