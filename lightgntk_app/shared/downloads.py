"""A download button that says when it fails, or alters text."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from lightgntk_app.shared.text import plain
from lightgntk_core.disk import space
from lightgntk_core.errors import UserError
from lightgntk_core.wording import counted
from lightgntk_core.workspace.export import spreadsheets
from lightgntk_core.workspace.runs import Run


def button(
    label: str, content: Callable[[], bytes], name: str, run: Run | None = None, **more: Any
) -> None:
    """The file is made when the button is pressed. A notice says if that failed, or altered text.

    Streamlit makes the file apart from the page, where no notice can be shown, so the click's
    callback asks for the same file too.
    """
    making, remembered = threading.Lock(), cache(content)

    def made() -> bytes:
        if run and not run.folder.exists():
            raise UserError(f"Run {run.id} has been deleted. Launch it again.")
        with making:
            data = remembered()
        return spreadsheets.for_excel(data) if name.endswith(".csv") else data

    def tell() -> None:
        try:
            guarded = spreadsheets.guarded_cells(name, made())
        except (UserError, OSError) as error:
            notice = f"{name} could not be made. {space.explain(error)}"
            st.toast(plain(notice), icon="⚠️", duration="infinite")
            return
        if guarded:
            notice = (
                f"In {name}, an apostrophe was put before {counted(guarded, 'cell')}, so that no "
                "spreadsheet runs text as a formula. An import takes it off again."
            )
            st.toast(plain(notice), duration="infinite")

    st.download_button(label, made, name, on_click=tell, **more)
