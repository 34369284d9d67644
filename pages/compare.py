"""Launch a grid of experiments, and read it as a paper's tables and figures."""

from statistics import fmean

import streamlit as st

from lightgntk_app.compare import compare_figures as figures
from lightgntk_app.compare import grid_form, grids
from lightgntk_app.server import services
from lightgntk_app.shared import address, controls
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import heading
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.table import tabulate
from lightgntk_core.workspace.result import PHASES, Result

RIDGES = [1e-6, 1e-4, 1e-2, 1.0, 1e2, 1e4, 1e6]
DEPTHS = [1, 2, 3, 4, 5]
TABS = {
    "Tables": (),
    "Budget and time": (),
    "Evaluators": ("evaluator", "spectrum"),
    "K × L": ("methods", "evaluator", "spectrum"),
    "Ridge": (),
}
"""Each tab, and the parts of the grid that it decides itself."""


def seconds(result: Result) -> float:
    return fmean(result.measured("distilling")) + fmean(result.measured("training"))


def takes_ridges(method: str) -> bool:
    """A plug-in's `ridge` may have another type or range."""
    try:
        for ridge in RIDGES:
            METHODS[method].model_validate({"ridge": ridge})
    except ValueError:
        return False
    return True


heading("Compare", "Methods side by side, on the same splits, backbone and evaluator.")
grid_form.start_from_latest_launch()
tab = controls.tabs([*TABS])
grid = grid_form.form(TABS[tab])
if tab != "Tables":
    grid = grid_form.narrowed(grid, one_budget=tab != "Budget and time")

if tab == "Tables":
    sweep = Sweep("Test scores", grid.cells())
    found = grids.launcher(sweep)
    grids.table(tabulate(sweep, found), "scores")
    grids.table(tabulate(Sweep("Seconds", sweep.cells, show=(*PHASES,)), found), "seconds")
    st.caption("A stage from the cache counts the time that it first took.")
elif tab == "Budget and time":
    sweep = Sweep("Test scores", grid.cells())
    series = grids.series(sweep, grids.launcher(sweep))
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.curves(series, *grid.budget_axis()), "budget")
    with right:
        chart(figures.curves(series, seconds, "Seconds to distil and train"), "time")
    st.caption(
        "Bands are one standard deviation over the seeds; where they overlap, neither method has "
        "won. † fitted validation labels, and ‡ chose its stopping step on them. Below, the time "
        "at the largest budget."
    )
    largest = {name: max(results, key=lambda r: r.size) for name, results in series.items()}
    chart(figures.phases(largest), "phases")
elif tab == "Evaluators":
    cells = [
        spec
        for method in grid.methods
        for evaluator in evaluators_for(method, grid.level)
        for spec in grid.cells([method], evaluator=evaluator)
    ]
    sweep = Sweep("One set, every evaluator", (*cells,), ("dataset", "method"))
    table = tabulate(sweep, grids.launcher(sweep))
    chart(figures.matrix(table, "Evaluator", "Method"), "evaluators")
    grids.table(table, "evaluators")
elif tab == "K × L":
    if grid.level not in METHODS["sntk"].levels:
        st.info("K and L are the rounds and the layers of GC-SNTK's kernel, which is for nodes.")
        st.button(
            "Use the built-in digits graph",
            on_click=address.put,
            kwargs={"datasets": "digits", "task_level": None},
            help="A node dataset.",
        )
        st.stop()
    cells = [*grid.cells(["sntk"], evaluator="krr", rounds=DEPTHS, depth=DEPTHS)]
    sweep = Sweep("sntk, by rounds K and layers L", (*cells,), ("dataset", "budget", "rounds"))
    table = tabulate(sweep, grids.launcher(sweep))
    chart(figures.matrix(table, "Layers L", "Rounds K"), "depths")
    grids.table(table, "depths")
else:
    tunable = [method for method in grid.methods if takes_ridges(method)] or ["ridge"]
    cells = [*grid.cells(tunable, ridge=RIDGES), *grid.cells(grid_form.ALWAYS)]
    sweep = Sweep("The ridge strength", (*cells,), ("dataset", "budget", "ridge"))
    found = grids.launcher(sweep)
    chart(
        figures.curves(grids.series(sweep, found), lambda r: r.spec.get("ridge"), "Ridge λ"),
        "ridge",
    )
    grids.table(tabulate(sweep, found), "ridge")
services.workers()
