"""A grid on the Compare page: launch its missing cells, and show its tables."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from html import escape

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, downloads, panels
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets import files
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps import formats
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.layout import Layout
from lightgntk_core.studies.sweeps.ledger import Standing, standings
from lightgntk_core.studies.sweeps.table import ScoreTable
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library
from lightgntk_core.workspace.export import spreadsheets
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import ACTIVE

_STYLE = """<style>
.paper { overflow-x: auto }
.paper table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
.paper thead { border-top: 2px solid; border-bottom: 1px solid }
.paper tbody { border-bottom: 2px solid }
.paper th, .paper td { padding: 3px 10px; text-align: left; font-size: 15px }
.paper td { white-space: nowrap }
.paper i { opacity: 0.7 }
.paper tr:has(td:first-child:not(:empty)) { border-top: 1px solid #8884 }
</style>"""


def launcher(sweep: Sweep) -> dict[Spec, Standing]:
    """The cells' standings, and a way to run the missing ones. The page ends if none is done."""
    found = standings(sweep.cells)
    wanted = [spec for spec, standing in found.items() if standing.wanted]
    active = [s.run for s in found.values() if s.run and s.state in ACTIVE]
    done = sum(bool(standing.result) for standing in found.values())
    with st.container(horizontal=True, vertical_alignment="center"):
        if wanted:
            if st.button(
                f"Run {counted(len(wanted), 'cell')}",
                key="run-cells",
                type="primary",
                disabled=services.read_only(),
                help="Queues the cells that no stored run covers, and any that stopped.",
            ):
                actions.complete(wanted)
                st.rerun()
            absent = {s.dataset for s in wanted if not files.available(library.find(s.dataset))}
            download = f" This downloads {plain(', '.join(sorted(absent)))}." * bool(absent)
            state = f"{done:,} of {len(found):,} cells are stored."
            if all(standing.run is None for standing in found.values()):
                state = "No cell of this grid has been run yet."
            st.markdown(f"{state}{download}", width="content")
        if active:
            st.progress(
                done / len(found), f"{done:,} of {len(found):,} cells done, {len(active):,} to go"
            )
            st.button(
                "Cancel",
                on_click=actions.cancel,
                args=(active,),
                disabled=services.read_only(),
                help="Stops the rest. Finished cells stay.",
            )
    panels.redraw_on_change(active)
    for error, count in Counter(each.error for each in found.values() if each.error).items():
        st.error(f"{counted(count, 'cell')} failed. {plain(error)}")
    if not done:
        services.workers()
        st.stop()
    return found


def series(sweep: Sweep, found: Mapping[Spec, Standing]) -> dict[str, list[Result]]:
    """The results of each of the table's columns."""
    layout = Layout(sweep.cells, sweep.rows)
    results = [result for spec in sweep.cells if (result := found[spec].result)]
    by_column = {c: [r for r in results if layout.column(r.spec) == c] for c in layout.columns}
    return {column: results for column, results in by_column.items() if results}


def table(shown: ScoreTable, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(f"**{plain(shown.title)}**", width="stretch")
        for label, suffix in (("CSV", ".csv"), ("LaTeX", ".tex")):
            downloads.button(
                label,
                partial(_file, shown, suffix),
                key + suffix,
                key=key + label,
                icon=":material/download:",
                help="This table, with its protocol as the caption.",
            )
    header, *body = formats.rows(shown, escape, "<b>{}</b>", "<i>{}</i>")
    head = "".join(f"<th>{text}</th>" for text in header)
    rows = "".join(f"<tr>{''.join(f'<td>{text}</td>' for text in row)}</tr>" for row in body)
    html = f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    st.html(f'{_STYLE}<div class="paper">{html}</div>')
    st.caption(plain(shown.caption))


def _file(shown: ScoreTable, suffix: str) -> bytes:
    text = formats.FORMATS[suffix]([shown])
    return spreadsheets.encoded(text) if suffix == ".csv" else text.encode()
