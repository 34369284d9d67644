"""The question that comes before anything is deleted."""

from collections.abc import Callable

import streamlit as st

from lightgntk_app.shared.text import plain


@st.dialog("Delete for good?")
def ask(label: str, items: list[str], consequence: str, delete: Callable[[], bool]) -> None:
    """Open a dialog that lists `items`, and whose button `label` calls `delete` and closes it.

    The dialog keeps its arguments while it is open, so no click in it can reach another item.
    `delete` is one of `actions`: if it fails it says why, and the dialog stays.
    """
    st.markdown("\n".join(f"- {plain(item)}" for item in items))
    st.caption(f"{consequence} This cannot be undone.")
    with st.container(horizontal=True):
        about = "Removes what is listed from the workspace."
        if st.button(plain(label), type="primary", help=about, key=f"confirm-{items}") and delete():
            st.rerun()
        if st.button("Keep", help="Closes this, and deletes nothing."):
            st.rerun()
