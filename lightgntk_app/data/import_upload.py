"""An upload, from its preview to its report. A large one is checked in the background."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from lightgntk_app.data import import_report
from lightgntk_app.server import services
from lightgntk_app.shared import actions
from lightgntk_app.shared.frames import chart
from lightgntk_core.datasets.importing import building, opening
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.workspace.imports import job, saving
from lightgntk_core.workspace.runs import ACTIVE, Run

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 40
QUICK_MOLECULES, QUICK_CELLS = 3000, 1_000_000
"""An import up to these sizes takes about a second, so its report follows the controls live."""
GUIDE = """
| You have | Upload |
|---|---|
| Molecules | A table with a column of SMILES and a column of labels, or an SDF |
| One graph | `nodes.csv` (id, label, features) and `edges.csv` (source, target) |
| Many graphs | Also `graphs.csv` (graph, label), and a graph for each node |
| Links | A table of edges alone, for link prediction |
| A graph file | GraphML, GML, GEXF, Matrix Market, `.npz`, or a zip in TU's or OGB's layout |

Tables are CSV, TSV, Excel or Parquet, zipped or not. Labels, features and splits may have files of
their own. You see all that would be unused, dropped or filled in before anything is saved.
"""


def files() -> list[UploadedFile]:
    return st.file_uploader(
        "Your files",
        accept_multiple_files=True,
        disabled=services.read_only(),
        help="One file, a zip, or the tables of nodes, edges and graphs together.",
        key=f"upload-{st.session_state.get('uploads', 0)}",
    )


@st.cache_resource(show_spinner="Reading the files", max_entries=2, ttl=1800)
def source(key: str, _uploads: list[UploadedFile]) -> Source:
    return opening.from_uploads(_contents(_uploads)).source()


def preview(source: Source) -> None:
    tables = {part: table for part, table in source.tables.items() if table.columns}
    titles = [f"{part.capitalize()} · {len(table):,} rows" for part, table in tables.items()]
    for tab, table in zip(st.tabs(titles or ["Nothing"]), tables.values(), strict=False):
        top = table.take(range(min(len(table), PREVIEW_ROWS)))
        cells = top.frame[[]].assign(**{c: top.text(c) for c in top.columns[:PREVIEW_COLUMNS]})
        tab.dataframe(cells, height=178, row_height=28)


def review(
    source: Source, mapping: Mapping, key: str, uploads: list[UploadedFile], form: DeltaGenerator
) -> None:
    """The report. The button that takes the next step goes in `form`."""
    cells = sum(table.frame.size for table in source.tables.values()) + getattr(source.x, "size", 0)
    if cells > QUICK_CELLS or (mapping.smiles and len(source.items) > QUICK_MOLECULES):
        if classes := _survey(key, mapping.model_dump_json(), source, mapping):
            chart(import_report.class_sizes(classes), "survey")
        with form:
            done = _offer_check(mapping, key, uploads)
    else:
        draft = _draft(key, mapping.model_dump_json(), source, mapping)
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
    check = actions.submit(partial(job.prepare, _contents(uploads), mapping), "imports")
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


@st.cache_resource(show_spinner="Checking the data", max_entries=4, ttl=1800)
def _draft(key: str, choices: str, _source: Source, _mapping: Mapping) -> building.Draft:
    return building.build(_source, _mapping)


@st.cache_data(show_spinner="Reading the labels", max_entries=4)
def _survey(key: str, choices: str, _source: Source, _mapping: Mapping) -> dict[str, int]:
    return building.survey(_source, _mapping)


def _contents(uploads: list[UploadedFile]) -> dict[str, bytes]:
    return {upload.name: upload.getvalue() for upload in uploads}
