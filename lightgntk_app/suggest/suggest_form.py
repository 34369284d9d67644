"""The Suggest page's controls, and the sheets that a session has handed back."""

from dataclasses import replace

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import controls
from lightgntk_app.shared.text import plain
from lightgntk_app.suggest import cached
from lightgntk_app.suggest.cached import Request, Sheet
from lightgntk_core.datasets import catalogue
from lightgntk_core.studies.suggestions.campaign import GOALS
from lightgntk_core.workspace import library

LARGEST_SHEET = 2**25
_GOALS = """- **learn**: what teaches a model most
- **high**, **low**: the best values, or the likeliest members of a class"""


def dataset() -> Request:
    """The library, with its label columns."""
    name = controls.select(
        "Library",
        "dataset",
        [entry.name for entry in library.entries()],
        catalogue.ENTRIES[0].name,
        accept_new_options=True,
        resets=("labels", "seek", "exclude", "tab", "replay"),
        help="A built-in dataset, or one from the Data page. Yours needs no labels.",
    )
    entry = library.choose(name)
    request = Request.for_dataset(entry)
    if not entry.imported:
        return request
    found = cached.library_of(request)
    roles = found.mapping.id, found.mapping.smiles
    columns = [column for column in found.table.columns if column not in roles]
    labels = controls.several(
        "Label",
        "labels",
        [*dict.fromkeys([*found.mapping.labels, *columns])],
        found.mapping.labels,
        accept_new_options=True,
        resets=("seek",),
        help="The column of results, or several. Type a name to add one.",
    )
    return replace(request, labels=tuple(labels))


def is_complete(request: Request) -> bool:
    """Whether the library's own labels leave nothing to suggest."""
    return not len(cached.campaign(request).free)


def goal() -> str:
    return controls.segments("Goal", "goal", GOALS, help=_GOALS)


def size() -> int:
    about = f"How many to label in each round, up to {cached.MOST_PICKS}."
    return controls.number("Batch size", "size", 24, 1, cached.MOST_PICKS, help=about)


def sought(request: Request) -> Request:
    """With the class, or the one of several labels, that its goal refers to."""
    outputs = cached.campaign(request).measured.outputs
    if request.goal == "learn" or len(outputs) < 2:
        return request
    about = "The class or the label that the goal refers to."
    return replace(request, of=controls.select("Of", "seek", outputs, outputs[-1], help=about))


def exclusions() -> tuple[str, ...]:
    ids = controls.several(
        "Excluded ids",
        "exclude",
        [],
        accept_new_options=True,
        placeholder="Type an id",
        help="These are never suggested. For many, mark lightgntk_exclude in a sheet.",
    )
    return tuple(ids)


def sheets(dataset: str) -> tuple[Sheet, ...]:
    """Those handed back for this library. They outlast a visit to another page."""
    held: list[Sheet] = st.session_state.setdefault("sheets", {}).setdefault(dataset, [])
    key = f"sheet-{st.session_state.get('sheet-uploads', 0)}"
    uploads = st.file_uploader(
        "Hand back results",
        accept_multiple_files=True,
        disabled=services.read_only(),
        key=key,
        help="The batch, or the whole library, with results filled in. Each file is one batch.",
    )
    if uploads and not services.read_only():
        st.session_state["sheet-uploads"] = st.session_state.get("sheet-uploads", 0) + 1
        for upload in uploads:
            if upload.size > LARGEST_SHEET:
                st.toast(f"{plain(upload.name)} is too large. Hand back just the measured rows.")
            else:
                held.append(Sheet(upload.file_id, upload.name, upload.getvalue()))
        st.rerun()
    for number, sheet in enumerate(held, 1):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Batch {number}: {plain(sheet.name)}")
            st.button(
                "Take back",
                key=f"remove-{sheet.id}",
                type="tertiary",
                on_click=_remove,
                args=(held, sheet),
                help="Forget this sheet's results.",
            )
    return tuple(held)


def _remove(held: list[Sheet], sheet: Sheet) -> None:
    held[:] = [each for each in held if each is not sheet]
