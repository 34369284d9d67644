"""The Compare page's form, and the grid that it describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import streamlit as st

from lightgntk_app.server import services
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


def use(dataset: str) -> None:
    controls.put("datasets", [dataset])
    controls.forget("task_level")


def form() -> Grid:
    """Empty lists take the defaults, so that there is always a grid."""
    controls.warn_if_gone("methods", METHODS)
    controls.warn_if_gone("scored_by", EVALUATORS)
    first, second = st.columns([4, 2, 6, 2, 2]), st.columns([4, 2, 3, 3, 2, 2])
    names = [entry.name for entry in library.entries()]
    datasets = first[0].multiselect(
        "Datasets",
        names,
        ["chembl"],
        placeholder="chembl",
        select_all=False,
        **controls.bound("datasets", "Each is a row of the tables. They must share a level."),
    ) or ["chembl"]
    entries = [library.find(name) for name in datasets]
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
        ["1", "2", "5", "10", "20", "50", "100", "0.5%", "1%", "5%"],
        ["1", "10", "50"],
        accept_new_options=True,
        placeholder="10",
        select_all=False,
        **controls.bound("budgets", "Items in a set, or a share such as 2.6%. Type any other."),
    )
    unit = second[1].selectbox(
        "Counted", ["per class", "in all"], **controls.bound("unit", controls.COUNTED)
    )
    options["spectrum"] = second[2].multiselect(
        "Strategies",
        value_type(Spec.model_fields["spectrum"])[1],
        placeholder="Each method's own",
        select_all=False,
        **controls.bound("strategies", "Spectra to try, for every method that reads the kernel."),
    )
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
