"""The two papers' own figures. They come from other backbones, splits and hardware."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lightgntk_core.pipeline.spec import Spec

_OPTIONS = ("level", "per_class", "size", "spectrum", "p", "variant", "inner", "kernel")


@dataclass(frozen=True)
class Figure:
    source: str
    mean: float
    std: float | None


def published(spec: Spec, measure: str, varied: Collection[str] = ()) -> Figure | None:
    """The figure for this cell, if a paper has one and distinguishes the options in `varied`."""
    if not {*varied} <= {"dataset", "budget", "method", "evaluator", *_OPTIONS}:
        return None
    for row in _rows().get((spec.dataset, spec.method, measure), ()):
        if spec.evaluator in row["evaluators"].split() and all(
            row[name] in ("", str(spec.get(name))) for name in _OPTIONS
        ):
            return Figure(
                row["source"], float(row["mean"]), float(row["std"]) if row["std"] else None
            )
    return None


@cache
def _rows() -> dict[tuple[str, ...], list[dict[str, str]]]:
    rows: dict[tuple[str, ...], list[dict[str, str]]] = {}
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows.setdefault((row["dataset"], row["method"], row["measure"]), []).append(row)
    return rows
