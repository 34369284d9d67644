"""The Compare page's form, and the grid that it describes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import streamlit as st

from lightgntk_app.shared import address, comparison, controls
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS, evaluators_for
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.options import AUTO, value_type
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.grid import cells
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run

ALWAYS = ("random", "whole")
BUDGETS = ["1", "10", "50"]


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


def start_from_latest_launch() -> None:
    """With nothing chosen yet, open on a grid that holds the latest results."""
    if address.current().query.keys() - {"tab"}:
        return
    runs = [run for run in comparison.by_launch(Run.all()) if _is_a_cell(run)]
    if not runs:
        return
    lead = spec_of(runs[0])
    rivals = [spec_of(run).method for run in comparison.comparable(runs[0], runs)]
    methods = [name for name in dict.fromkeys([lead.method, *rivals]) if name not in ALWAYS]
    address.put(
        datasets=lead.dataset,
        task_level=lead.level,
        methods=methods,
        scored_by=lead.evaluator,
        repeats=lead.seeds,
        budgets=BUDGETS if str(lead.per_class) in BUDGETS else lead.per_class or lead.size,
        unit="in all" if lead.size else None,
    )


def _is_a_cell(run: Run) -> bool:
    """Whether the run has a result, or will have, and the form can describe it."""
    spec = spec_of(run)
    fields = "dataset", "level", "method", "evaluator", "seeds", "per_class", "size"
    if not spec.amount or spec.chosen().keys() - {*fields}:
        return False
    try:
        library.choose(spec.dataset)
        Spec(**spec.values(fields))
    except UserError:  # Its dataset or its plug-in is gone.
        return False
    return comparison.state(run) in ("done", *ACTIVE)


def form(fixed: Collection[str] = ()) -> Grid:
    """Empty lists take the defaults, so that there is always a grid.

    `fixed` names the parts that the open tab decides, which get no control: any of `methods`,
    `evaluator` and `spectrum`.
    """
    controls.warn_if_gone("methods", METHODS)
    controls.warn_if_gone("scored_by", EVALUATORS)
    first, second = (st.container(horizontal=True, gap="xsmall") for _ in range(2))
    datasets = controls.several(
        "Datasets",
        "datasets",
        [entry.name for entry in library.entries()],
        ["chembl"],
        accept_new_options=True,
        placeholder="chembl",
        help="Each is a row of the tables. They must share a level.",
        place=first,
        width=245,
    ) or ["chembl"]
    entries = [library.choose(name) for name in datasets]
    levels = [each for each in entries[0].levels if all(each in e.levels for e in entries)]
    if not levels:
        raise UserError(f"{', '.join(datasets)} have no level in common. Remove one of them.")
    about = controls.about("level")
    level = controls.select("Task level", "task_level", levels, help=about, place=first, width=120)
    methods = [*ALWAYS]
    if "methods" not in fixed:
        offered = [name for name in methods_at(level) if name not in ALWAYS]
        methods[:0] = controls.several(
            "Methods",
            "methods",
            offered,
            ["ridge", "lightgntk", "herding"],
            placeholder="Only random and whole",
            help=f"`random` and `whole` always join them.\n\n{controls.describe(METHODS, offered)}",
            place=first,
        )
    with second:
        budgets = controls.several(
            "Budgets",
            "budgets",
            ["1", "2", "5", "10", "20", "50", "100", "0.5%", "1%", "5%"],
            BUDGETS,
            accept_new_options=True,
            placeholder="10",
            help="Items in a set, or a share such as 2.6%. Type any other.",
            width=245,
        )
        units = ["per class", "in all"]
        unit = controls.select("Counted", "unit", units, help=controls.COUNTED, width=120)
        options = _options(methods, level, fixed)
    if AUTO in (budget.strip().lower() for budget in budgets):
        raise UserError(
            "A grid here needs fixed budgets. Find the smallest set on the Launch page."
        )
    options = {name: value for name, value in options.items() if value != []}
    grid = Grid([entry.name for entry in entries], level, methods, budgets or ["10"], unit, options)
    amounts = {spec.per_class or spec.size: spec.amount for spec in grid.cells() if spec.amount}
    ordered = sorted(amounts, key=lambda budget: (isinstance(budget, str), amounts[budget]))
    return replace(grid, budgets=ordered)


def _options(methods: list[str], level: str, fixed: Collection[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if "evaluator" not in fixed:
        shared = [n for n in EVALUATORS if all(n in evaluators_for(m, level) for m in methods)]
        about = controls.describe(EVALUATORS, shared)
        options["evaluator"] = controls.select(
            "Evaluator", "scored_by", shared, help=about, width=115
        )
    about = "Runs of each cell. A lead needs several to count."
    options["seeds"] = controls.number("Seeds", "repeats", 3, help=about, width=75)
    spectra = [METHODS[name].spectra for name in methods if METHODS[name].spectra]
    if spectra and "spectrum" not in fixed:
        options["spectrum"] = controls.several(
            "Strategies",
            "strategies",
            value_type(Spec.model_fields["spectrum"])[1],
            placeholder="Their own",
            help="Spectra to try, for every method that reads the kernel.",
            width=150,
        )
        if {*(options["spectrum"] or (each[0] for each in spectra))} != {"exact"}:
            options["p"] = controls.several(
                "p",
                "rates",
                ["0.05", "0.1", "0.2", "0.5"],
                accept_new_options=True,
                placeholder="0.1",
                help="Shares of the eigenpairs to keep, wherever a spectrum is sampled.",
                width=115,
            )
    options["device"] = controls.device("on", width=120)
    return options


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
