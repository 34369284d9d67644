"""A grid of options as the specs of its cells, and a sweep file as grids."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from lightgntk_core.errors import UserError, known
from lightgntk_core.execution.own_models import store_model
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import OWN, method_of, value_type
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.layout import Layout
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.name_or_path import is_path
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.result import MEASURES

MOST_CELLS = 10_000
ROWS = ("dataset", "budget")


@dataclass(frozen=True)
class Sweep:
    """Cells, and how to tabulate them: what names a row, and which measures to show."""

    title: str
    cells: tuple[Spec, ...]
    rows: tuple[str, ...] = ROWS
    show: tuple[str, ...] = ("score",)


def cells(grid: dict[str, Any]) -> list[Spec]:
    """A spec for each combination of the grid's lists. A cell drops options that it cannot use.

    A method takes those of the listed spectra that it has, or else its own.
    """
    strategies = [*value_type(Spec.model_fields["spectrum"])[1]]
    listed = [known("spectrum", name, strategies) for name in _listed(grid.get("spectrum", []))]
    specs = []
    for combination in _combinations(grid | {"spectrum": None}):
        given = library.located(combination)
        given["method"] = method_of(given | {"spectrum": listed or None})
        own = METHODS[given["method"]].spectra
        for spectrum in [name for name in listed if name in own] or (*own, None)[:1]:
            specs.append(Spec.where_applicable(given | {"spectrum": spectrum}))
    return list(dict.fromkeys(specs))


def read(path: Path) -> Sweep:
    """Top-level options form one grid or, if there are `[[grid]]` blocks, are shared by them."""
    try:
        shared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        title, blocks = str(shared.pop("title", path.stem)), _listed(shared.pop("grid", {}))
        axes = ["budget", *Spec.fields()]
        rows = [known("row", name, axes) for name in _listed(shared.pop("rows", [*ROWS]))]
        show = [
            known("measure", name, [*MEASURES]) for name in _listed(shared.pop("show", "score"))
        ]
        if not (rows and show):
            raise UserError("rows and show cannot be empty. Leave them out for their defaults.")
        if not (blocks and all(isinstance(block, dict) for block in blocks)):
            raise UserError("grid must be written as [[grid]] blocks of options.")
        grids = [_resolved(shared | block, path.parent) for block in blocks]
        specs = tuple(dict.fromkeys(spec for grid in grids for spec in cells(grid)))
        for name in {name for grid in grids for name in grid} - {"per_class", "size"}:
            if all(spec.get(name) is None for spec in specs):
                raise UserError(f"{name} does nothing in any cell. Leave it out.")
        Layout(specs, tuple(rows)).refuse_collisions()
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    return Sweep(title, specs, tuple(rows), tuple(show))


def _resolved(grid: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the user's files in the workspace. A path is relative to the sweep file's folder."""

    def located(given: Any) -> Any:
        path = folder / os.path.expandvars(os.path.expanduser(str(given)))
        return path if path.exists() else str(given)

    def name(given: Any) -> str:
        mapping = dict(given) if isinstance(given, dict) else {"path": given}
        word = str(mapping.pop("path", None))
        if library.is_name(word) and not is_path(word, folder, has_options=bool(mapping)):
            return resolve(library.BY_NAME + word, **mapping)
        return resolve(located(word), **mapping)

    if not grid.get("dataset"):
        raise UserError('A grid has no dataset. Add a line such as dataset = "digits".')
    names = [*map(name, _listed(grid["dataset"]))]
    own = {
        kind: [store_model(kind, names[0], located(each)) for each in _listed(grid[kind])]
        for kind in OWN
        if kind in grid
    }
    return grid | own | {"dataset": names}


def _combinations(grid: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    axes = {name: _listed(values) for name, values in grid.items()}
    for name, values in axes.items():
        if not values:
            raise UserError(f"{name} is an empty list. Give it a value, or leave it out.")
    if (count := prod(map(len, axes.values()))) > MOST_CELLS:
        raise UserError(f"A grid has at most {MOST_CELLS:,} cells, not {count:,}.")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
