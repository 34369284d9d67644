"""The Compare page's form, and the grid that it describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import streamlit as st

from lightgntk_app.shared import controls
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS, evaluators_for
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.options import AUTO, value_type
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.grid import cells
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result

ALWAYS = ("random", "whole")


@dataclass(frozen=True)
class Grid:
    datasets: list[str]
    level: str
    methods: list[str]
    budgets: list[Any]
    counted: str
    options: dict[str, Any]

    def cells(self, methods: Sequence[str] = (), **changes: Any) -> tuple[Spec, ...]:
        """A share such as 2.6% is of the whole set, however the other budgets are counted."""
        count = "per_class" if self.counted == "per class" else "size"
        shared = {"method": [*(methods or self.methods)], "level": self.level}
        shared |= self.options | changes
        found = []
        for dataset, budget in product(self.datasets, self.budgets):
            option = "size" if "%" in str(budget) else count
            found += cells({"dataset": dataset, option: budget} | shared)
        return tuple(dict.fromkeys(found))

    def budget_axis(self) -> tuple[Callable[[Result], float | None], str]:
        """Where a result lies by its budget, and the axis's title."""
        shares = ["%" in str(budget) for budget in self.budgets]
        if all(shares):
            return lambda result: result.spec.amount, "Size in percent"
        if any(shares):
            return lambda result: result.spec.amount and result.size, "Items in all"
        return lambda result: result.spec.amount, f"Items {self.counted}"


def form() -> Grid:
    """Empty lists take the defaults, so that there is always a grid."""
    controls.warn_if_gone("methods", METHODS)
    controls.warn_if_gone("scored_by", EVALUATORS)
    first, second = st.columns([4, 2, 6, 2, 2]), st.columns([4, 2, 3, 3, 2, 2])
    names = [entry.name for entry in library.entries()]
    datasets = controls.several(
        "Datasets",
        "datasets",
        names,
        ["chembl"],
        placeholder="chembl",
        help="Each is a row of the tables. They must share a level.",
        place=first[0],
    ) or ["chembl"]
    entries = [library.find(name) for name in datasets]
    if not (
        levels := [each for each in entries[0].levels if all(each in e.levels for e in entries)]
    ):
        raise UserError(f"{', '.join(datasets)} have no level in common. Remove one of them.")
    level = controls.select(
        "Level", "task_level", levels, help=controls.about("level"), place=first[1]
    )
    offered = [name for name in methods_at(level) if name not in ALWAYS]
    chosen = controls.several(
        "Methods",
        "methods",
        offered,
        ["ridge", "lightgntk", "herding"],
        placeholder="Only random and whole",
        help=f"`random` and `whole` always join them.\n\n{controls.describe(METHODS, offered)}",
        place=first[2],
    )
    methods = [*chosen, *ALWAYS]
    shared = [name for name in EVALUATORS if all(name in evaluators_for(m, level) for m in methods)]
    options: dict[str, Any] = {}
    options["evaluator"] = controls.select(
        "Evaluator", "scored_by", shared, help=controls.describe(EVALUATORS, shared), place=first[3]
    )
    about = "Runs of each cell. A lead needs several to count."
    options["seeds"] = controls.number("Seeds", "repeats", 3, help=about, place=first[4])
    budgets = controls.several(
        "Budgets",
        "budgets",
        ["1", "2", "5", "10", "20", "50", "100", "0.5%", "1%", "5%"],
        ["1", "10", "50"],
        accept_new_options=True,
        placeholder="10",
        help="Items in a set, or a share such as 2.6%. Type any other.",
        place=second[0],
    )
    unit = controls.select(
        "Counted", "unit", ["per class", "in all"], help=controls.COUNTED, place=second[1]
    )
    options["spectrum"] = controls.several(
        "Strategies",
        "strategies",
        value_type(Spec.model_fields["spectrum"])[1],
        placeholder="Each method's own",
        help="Spectra to try, for every method that reads the kernel.",
        place=second[2],
    )
    options["p"] = controls.several(
        "p",
        "rates",
        ["0.05", "0.1", "0.2", "0.5"],
        accept_new_options=True,
        placeholder="0.1",
        help="Shares of the eigenpairs to keep, wherever a spectrum is sampled.",
        place=second[3],
    )
    options["device"] = controls.device("on", place=second[4])
    if AUTO in (budget.strip().lower() for budget in budgets):
        raise UserError(
            "A grid here needs fixed budgets. Find the smallest set on the Launch page."
        )
    options = {name: value for name, value in options.items() if value != []}
    grid = Grid(datasets, level, methods, budgets or ["10"], unit, options)
    amounts = {spec.per_class or spec.size: spec.amount for spec in grid.cells() if spec.amount}
    ordered = sorted(amounts, key=lambda budget: (isinstance(budget, str), amounts[budget]))
    return replace(grid, budgets=ordered)


def narrowed(grid: Grid, one_budget: bool) -> Grid:
    """A figure has one dataset, and a study one budget."""
    with st.container(horizontal=True):
        if len(grid.datasets) > 1:
            about = "The one to plot."
            name = controls.select("Dataset", "shown", grid.datasets, width=240, help=about)
            grid = replace(grid, datasets=[name])
        if one_budget and len(grid.budgets) > 1:
            about = "The budget that this study is run at."
            middle = grid.budgets[len(grid.budgets) // 2]
            budget = controls.select("Budget", "at", grid.budgets, middle, width=160, help=about)
            grid = replace(grid, budgets=[budget])
    return grid
