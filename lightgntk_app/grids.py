"""The Compare page's parts: its form, the launching of missing cells, and its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import streamlit as st

from lightgntk_app import controls, panels, services
from lightgntk_app.text import plain
from lightgntk_core.data import catalogue, files
from lightgntk_core.errors import UserError
from lightgntk_core.experiments.result import Result
from lightgntk_core.experiments.spec import Spec, value_type
from lightgntk_core.experiments.sweeps import formats
from lightgntk_core.experiments.sweeps.grid import Sweep, cells
from lightgntk_core.experiments.sweeps.layout import Layout
from lightgntk_core.experiments.sweeps.ledger import Standing, standings
from lightgntk_core.experiments.sweeps.table import Table
from lightgntk_core.methods.registry import EVALUATORS, METHODS, evaluators_for, methods_at
from lightgntk_core.storage.runs import ACTIVE
from lightgntk_core.wording import counted

ALWAYS = ("random", "whole")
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


@dataclass(frozen=True)
class Grid:
    datasets: list[str]
    level: str
    methods: list[str]
    budgets: list[Any]
    counted: str
    options: dict[str, Any]

    def cells(self, methods: Sequence[str] = (), **changes: Any) -> tuple[Spec, ...]:
        budget = "per_class" if self.counted == "per class" else "size"
        axes = {
            "dataset": self.datasets,
            budget: self.budgets,
            "method": [*(methods or self.methods)],
        }
        return (*cells(axes | {"level": self.level} | self.options | changes),)


def use(dataset: str) -> None:
    controls.put("datasets", [dataset])
    controls.forget("task_level")


def form() -> Grid:
    """Empty lists take the defaults, so that there is always a grid."""
    first, second = st.columns([4, 2, 6, 2, 2]), st.columns([4, 2, 3, 3, 2, 2])
    names = [entry.name for entry in catalogue.entries()]
    datasets = first[0].multiselect(
        "Datasets", names, ["chembl"], placeholder="chembl", select_all=False,
        **controls.bound("datasets", "Each is a row of the tables. They must share a level."),
    ) or ["chembl"]  # fmt: skip
    entries = [catalogue.find(name) for name in datasets]
    if not (
        levels := [each for each in entries[0].levels if all(each in e.levels for e in entries)]
    ):
        raise UserError(f"{', '.join(datasets)} have no level in common. Remove one of them.")
    level = first[1].selectbox(
        "Level", levels, **controls.bound("task_level", controls.about("level"))
    )
    offered = [name for name in methods_at(level) if name not in ALWAYS]
    chosen = first[2].multiselect(
        "Methods",
        offered,
        ["ridge", "lightgntk", "herding"],
        placeholder="Only random and whole",
        select_all=False,
        **controls.bound(
            "methods",
            f"`random` and `whole` always join them.\n\n{controls.describe(METHODS, offered)}",
        ),
    )
    methods = [*chosen, *ALWAYS]
    shared = [name for name in EVALUATORS if all(name in evaluators_for(m, level) for m in methods)]
    options: dict[str, Any] = {
        "evaluator": first[3].selectbox(
            "Evaluator",
            shared,
            **controls.bound("scored_by", controls.describe(EVALUATORS, shared)),
        ),
        "seeds": first[4].number_input(
            "Seeds",
            1,
            100,
            3,
            **controls.bound("repeats", "Runs of each cell. A lead needs several to count."),
        ),
    }
    budgets = second[0].multiselect(
        "Budgets",
        ["1", "2", "5", "10", "20", "50", "100"],
        ["1", "10", "50"],
        accept_new_options=True,
        placeholder="10",
        select_all=False,
        **controls.bound("budgets", "Items in a set. Type any other number."),
    )
    unit = second[1].selectbox(
        "Counted", ["per class", "in all"], **controls.bound("unit", controls.COUNTED)
    )
    options["spectrum"] = second[2].multiselect(
        "Strategies", value_type("spectrum")[1], placeholder="Each method's own", select_all=False,
        **controls.bound("strategies", "Spectra to try, for every method that reads the kernel."),
    )  # fmt: skip
    options["p"] = second[3].multiselect(
        "p",
        ["0.05", "0.1", "0.2", "0.5"],
        accept_new_options=True,
        placeholder="0.1",
        select_all=False,
        **controls.bound(
            "rates", "Shares of the eigenpairs to keep, wherever a spectrum is sampled."
        ),
    )
    options["device"] = second[4].selectbox(
        "Device", services.devices(), **controls.bound("on", controls.about("device"))
    )
    options = {name: value for name, value in options.items() if value != []}
    grid = Grid(datasets, level, methods, budgets or ["10"], unit, options)
    order = {spec.per_class or spec.size or 0 for spec in grid.cells()} - {0}
    return replace(grid, budgets=sorted(order))


def narrowed(grid: Grid, one_budget: bool) -> Grid:
    """A figure has one dataset, and a study one budget."""
    with st.container(horizontal=True):
        if len(grid.datasets) > 1:
            name = st.selectbox(
                "Dataset", grid.datasets, width=240, **controls.bound("shown", "The one to plot.")
            )
            grid = replace(grid, datasets=[name])
        if one_budget and len(grid.budgets) > 1:
            about = controls.bound("at", "The budget that this study is run at.")
            budget = st.selectbox(
                "Budget", grid.budgets, len(grid.budgets) // 2, width=160, **about
            )
            grid = replace(grid, budgets=[budget])
    return grid


def launcher(sweep: Sweep) -> dict[Spec, Standing]:
    """The cells' standings, and a way to run the missing ones. The page ends if none is done."""
    found = standings(sweep.cells)
    wanted = [spec for spec, standing in found.items() if standing.wanted]
    active = [s.run for s in found.values() if s.run and s.state in ACTIVE]
    done = sum(bool(standing.result) for standing in found.values())
    with st.container(horizontal=True, vertical_alignment="center"):
        if wanted:
            st.button(
                f"Run {counted(len(wanted), 'cell')}",
                type="primary",
                on_click=services.complete,
                args=(wanted,),
                disabled=services.read_only(),
                help="Queues the cells that no stored run covers.",
            )
            absent = {s.dataset for s in wanted if not files.available(catalogue.find(s.dataset))}
            download = f" This downloads {plain(', '.join(sorted(absent)))}." * bool(absent)
            state = (
                f"{done:,} of {len(found):,} cells are stored."
                if done
                else "No cell of this grid has been run yet."
            )
            st.markdown(f"{state}{download}", width="content")
        if active:
            st.progress(
                done / len(found), f"{done:,} of {len(found):,} cells done, {len(active):,} to go"
            )
            st.button(
                "Cancel",
                on_click=services.cancel,
                args=(active,),
                disabled=services.read_only(),
                help="Stops the rest. Finished cells stay.",
            )
    panels.redraw_on_change(active)
    if not done:
        for error in {standing.error for standing in found.values()} - {""}:
            st.error(plain(error))
        services.workers()
        st.stop()
    return found


def series(sweep: Sweep, found: Mapping[Spec, Standing]) -> dict[str, list[Result]]:
    """The results of each of the table's columns."""
    layout = Layout(sweep.cells, sweep.rows)
    results = [result for spec in sweep.cells if (result := found[spec].result)]
    by_column = {c: [r for r in results if layout.column(r.spec) == c] for c in layout.columns}
    return {column: results for column, results in by_column.items() if results}


def table(shown: Table, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(f"**{plain(shown.title)}**", width="stretch")
        for label, suffix in (("CSV", ".csv"), ("LaTeX", ".tex")):
            st.download_button(
                label,
                formats.FORMATS[suffix]([shown]),
                key + suffix,
                key=key + label,
                on_click="ignore",
                icon=":material/download:",
                help="This table, with its protocol as the caption.",
            )
    header, *body = formats.rows(shown, escape, "<b>{}</b>", "<i>{}</i>")
    head = "".join(f"<th>{text}</th>" for text in header)
    rows = "".join(f"<tr>{''.join(f'<td>{text}</td>' for text in row)}</tr>" for row in body)
    html = f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    st.html(f'{_STYLE}<div class="paper">{html}</div>')
    st.caption(plain(shown.caption))
