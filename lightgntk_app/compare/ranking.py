"""The Compare page's tab of architectures: whether each method's set ranks them rightly."""

import streamlit as st

from lightgntk_app.compare import grids
from lightgntk_app.compare.grid_form import Grid
from lightgntk_app.shared.text import plain
from lightgntk_core.evaluators.node_gnns import Gnn
from lightgntk_core.studies import ranking
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.table import tabulate


def show(grid: Grid) -> None:
    if grid.level not in Gnn.levels:
        st.info("Architectures are ranked on nodes. Choose a node dataset, such as digits.")
        return
    sets = [spec for spec in grid.cells(spectrum=[], p=None) if spec.method != "whole"]
    cells = dict.fromkeys(each for spec in sets for each in ranking.specs_for(spec))
    sweep = Sweep("One set, 20 architectures", (*cells,), ("architecture",))
    found = grids.launcher(sweep)
    for spec in sets:
        sentence = ranking.Ranking.of(spec, found).sentence
        st.markdown(f"**{plain(spec.label)}**: {plain(sentence)}")
    st.caption("Near 1, a search among architectures can be run on the set in place of the data.")
    grids.table(tabulate(sweep, found), "architectures")
