"""Give each cell of a sweep its place in a table."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import BUDGET, OWN, applicable
from lightgntk_core.pipeline.spec import Spec

Key = tuple[Any, ...]
PROTOCOL = ("dataset", "level", "budget", "evaluator", "seed", "split_seed")
"""Cells that differ in any of these do not compete."""
_IMPLIED = ("method", *BUDGET, "seeds")
_SELF_EXPLAINING = ("dataset", "budget", "evaluator", "spectrum", "kernel")


@dataclass(frozen=True)
class Layout:
    """The `axes` name the rows. Whatever else tells cells apart names the columns."""

    specs: tuple[Spec, ...]
    axes: tuple[str, ...]

    @cached_property
    def members(self) -> dict[Key, list[Spec]]:
        """Each row's specs. One that an axis does not touch, like `whole`, spans that axis."""
        keyed = [(self._key(spec), spec) for spec in self.specs]
        keys = list(dict.fromkeys(key for key, _ in keyed))
        rows = [key for key in keys if sum(_spans(key, other) for other in keys) == 1]
        prefixes = [row[: end + 1] for row in rows for end in range(len(row))]
        rows.sort(key=lambda row: [prefixes.index(row[: end + 1]) for end in range(len(row))])
        return {row: [spec for key, spec in keyed if _spans(key, row)] for row in rows}

    @cached_property
    def rows(self) -> dict[Key, dict[str, Spec]]:
        """Each row's specs by column."""
        return {row: {self.column(s): s for s in specs} for row, specs in self.members.items()}

    def refuse_collisions(self) -> None:
        for row, specs in self.members.items():
            for spec in {*specs} - {*self.rows[row].values()}:
                raise UserError(
                    f"Two cells of {spec.label} on {spec.dataset} would share a place in the "
                    "table. Give each cell one number of seeds."
                )

    @cached_property
    def columns(self) -> list[str]:
        ordered = sorted(self.specs, key=lambda spec: spec.method == "whole")
        return list(dict.fromkeys(map(self.column, ordered)))

    @cached_property
    def varied(self) -> dict[str, list[str]]:
        """For each method, the options that differ within a row: its own, or anyone's protocol."""
        names = [n for n in ("budget", *Spec.fields()) if n not in (*_IMPLIED, *self.axes)]
        differing = {spec.method: set[str]() for spec in self.specs}
        for specs in self.members.values():
            shared = _differing(specs) & {*PROTOCOL, *OWN}
            for method, found in differing.items():
                found |= shared | _differing([spec for spec in specs if spec.method == method])
        if len({spec.evaluator for spec in self.specs}) > 1:
            differing = {method: found | {"evaluator"} for method, found in differing.items()}
        return {method: [n for n in names if n in found] for method, found in differing.items()}

    def column(self, spec: Spec) -> str:
        values = ((name, _value(spec, name)) for name in self.varied[spec.method])
        options = ", ".join(setting(name, value) for name, value in values if value is not None)
        if options and ("method" in self.axes or len(self.varied) == 1):
            return options
        return f"{spec.method} ({options})" if options else spec.method

    def _key(self, spec: Spec) -> Key:
        return tuple(_value(spec, name) for name in self.axes)


def setting(name: str, value: Any) -> str:
    return shown(value) if name in _SELF_EXPLAINING else f"{name} {shown(value)}"


def shown(value: Any) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _value(spec: Spec, name: str) -> Any:
    if name == "budget":
        return None if spec.method == "whole" else spec.budget
    return spec.get(name)


def _differing(specs: list[Spec]) -> set[str]:
    """The options that apply to several of the specs, and are not the same in them all."""
    values = defaultdict(set)
    for spec in specs:
        for name in applicable(spec.model_dump()) | (
            {"budget"} if spec.method != "whole" else set()
        ):
            values[name].add(_value(spec, name))
    return {name for name, seen in values.items() if len(seen) > 1}


def _spans(key: Key, row: Key) -> bool:
    return all(ours in (None, theirs) for ours, theirs in zip(key, row, strict=True))
