"""An upload, from its preview to its report. A large one is checked in the background."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from lightgntk_app.data import import_report
from lightgntk_app.data.import_reading import Reading, bytes_of
from lightgntk_app.server import services
from lightgntk_app.shared import actions
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.workspace.imports import job, saving
from lightgntk_core.workspace.runs import ACTIVE, Run

PREVIEW_TABLES, PREVIEW_ROWS, PREVIEW_COLUMNS = 12, 100, 40
GUIDE = """
| You have | Upload |
|---|---|
| Molecules | A table with a column of SMILES and any columns of labels, or an SDF |
| One graph | `nodes.csv` (id, label, features) and `edges.csv` (source, target) |
| Many graphs | Also `graphs.csv` (graph, label), and a graph for each node |
| Links | A table of edges alone, for link prediction |
| A graph file | GraphML, GML, GEXF, Matrix Market, `.npz`, or a zip in TU's or OGB's layout |

Tables are CSV, TSV, Excel or Parquet, zipped or not. A label is a class or a number, and may have
gaps. Labels, features and splits may have files of their own.
You see all that would be unused, dropped or filled in before anything is saved.
"""


def files() -> list[UploadedFile]:
    return st.file_uploader(
        "Your files",
        accept_multiple_files=True,
        disabled=services.read_only(),
        help="One file, a zip, or all the files of one dataset together.",
        key=f"upload-{st.session_state.get('uploads', 0)}",
    )


def preview(reading: Reading) -> None:
    """The tables by their roles or, until they have roles, by their names."""
    tables = reading.tables
    if reading.source is not None:
        tables = {part.capitalize(): table for part, table in reading.source.tables.items()}
    shown = [(name, table) for name, table in tables.items() if table.columns][:PREVIEW_TABLES]
    titles = [f"{plain(name)} · {len(table):,} rows" for name, table in shown]
    for tab, (_, table) in zip(st.tabs(titles) if titles else (), shown, strict=True):
        top = table.take(range(min(len(table), PREVIEW_ROWS)))
        cells = top.frame[[]].assign(**{c: top.text(c) for c in top.columns[:PREVIEW_COLUMNS]})
        tab.dataframe(cells, height=178, row_height=28)
    if len(reading.files) > 1:
        st.caption(plain(" · ".join(f"{role}: {name}" for role, name in reading.files.items())))


def review(
    reading: Reading, mapping: Mapping, key: str, uploads: list[UploadedFile], form: DeltaGenerator
) -> None:
    """The report. The button that takes the next step goes in `form`."""
    draft = reading.draft
    if draft is None:
        if reading.classes:
            chart(import_report.class_sizes(reading.classes), "survey")
        with form:
            done = _offer_check(mapping, key, uploads)
    else:
        with st.container(border=True):
            import_report.report(draft.record, draft.remarks, "draft")
        with form:
            done = import_report.offer_to_save(draft.record, partial(saving.save, draft), key)
        if done:
            clear()
    if done:
        st.rerun()


def check_of(key: str, mapping: Mapping) -> Run | None:
    """This session's background check of exactly these uploads and settings, if it has one."""
    check: Run | None = st.session_state.get(f"check-{key}")
    if check and check.folder.exists() and Mapping(**check.record["spec"]["mapping"]) == mapping:
        return check
    return None


def _offer_check(mapping: Mapping, key: str, uploads: list[UploadedFile]) -> bool:
    """Whether the user has just started a check. It replaces the last one of these uploads."""
    st.caption("This is a large import. You save or discard it once it has been checked.")
    same = check_of(key, mapping)
    needed = same is None or same.status()["state"] not in (*ACTIVE, "done")
    pressed = st.button(
        "Check in the background",
        type="primary",
        width="stretch",
        disabled=not needed,
        help="It goes on if you leave this page, and you can cancel it.",
    )
    if not (pressed and needed):
        return False
    check = actions.submit(partial(job.prepare, bytes_of(uploads), mapping), "imports")
    if check is None:
        return False
    earlier = st.session_state.get(f"check-{key}")
    st.session_state[f"check-{key}"] = check
    if earlier and earlier.folder.exists():
        if earlier.status()["state"] in ACTIVE:
            actions.cancel([earlier])
        else:
            actions.discard(earlier)
    return True


def clear() -> None:
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
