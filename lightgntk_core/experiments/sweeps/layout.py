"""Give each cell of a sweep its place in a table."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lightgntk_core.experiments.spec import Spec

Key = tuple[Any, ...]
_IMPLIED = ("method", "per_class", "size", "seeds")
_SELF_EXPLAINING = ("dataset", "budget", "evaluator", "spectrum", "kernel")


@dataclass(frozen=True)
class Layout:
    """The `axes` name the rows. Whatever else tells cells apart names the columns."""

    specs: tuple[Spec, ...]
    axes: tuple[str, ...]

    @cached_property
    def rows(self) -> dict[Key, dict[str, Spec]]:
        """Each row's specs by column. One that an axis does not touch, like `whole`, spans it."""
        keys = list(dict.fromkeys(map(self._key, self.specs)))
        rows = [key for key in keys if sum(_spans(key, other) for other in keys) == 1]
        prefixes = [row[: end + 1] for row in rows for end in range(len(row))]
        rows.sort(key=lambda row: [prefixes.index(row[: end + 1]) for end in range(len(row))])
        placed = [(self._key(spec), self.column(spec), spec) for spec in self.specs]
        return {row: {c: spec for key, c, spec in placed if _spans(key, row)} for row in rows}

    @cached_property
    def columns(self) -> list[str]:
        ordered = sorted(self.specs, key=lambda spec: spec.method == "whole")
        return list(dict.fromkeys(map(self.column, ordered)))

    @cached_property
    def varied(self) -> dict[str, list[str]]:
        """For each method, the options that differ between its cells within a row."""
        names = [n for n in ("budget", *Spec.model_fields) if n not in (*_IMPLIED, *self.axes)]
        groups: dict[Key, list[Spec]] = defaultdict(list)
        for spec in self.specs:
            groups[spec.method, self._key(spec)].append(spec)
        differing = {
            (method, name)
            for (method, _), group in groups.items()
            for name in names
            if len({_value(spec, name) for spec in group} - {None}) > 1
        }
        everywhere = ["evaluator"] * (len({spec.evaluator for spec in self.specs}) > 1)
        return {
            method: [n for n in names if (method, n) in differing or n in everywhere]
            for method, _ in groups
        }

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
    return None if name == "budget" and spec.method == "whole" else getattr(spec, name)


def _spans(key: Key, row: Key) -> bool:
    return all(ours in (None, theirs) for ours, theirs in zip(key, row, strict=True))
