"""Labels and splits from their columns, and the metric that suits the classes."""

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing import limits, spelling
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.table import MISSING, Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed, quoted

SPLITS = {
    "train": 0, "training": 0, "valid": 1, "val": 1, "validation": 1, "dev": 1,
    "test": 2, "testing": 2,
}  # fmt: skip
NEGATIVE = ("false", "no", "n", "inactive", "negative", "neg")
SMALLEST_CLASS = 3
"""One item for each split."""


def read(items: Table, mapping: Mapping, notes: list[str]) -> pd.Series:
    """Each row's class name, or "" if it has none."""
    column, threshold = mapping.label, mapping.threshold
    assert column
    labels = items.text(column)
    labels = labels.where(labels != mapping.unlabelled, "")
    if threshold is None:
        _refuse_continuous(items.name, column, labels[labels != ""])
        labels = spelling.corrected(labels, notes)
        return (
            labels.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True) if _whole(labels) else labels
        )
    values, stray = items.numbers(column)
    given = (labels != "").to_numpy()
    items.refuse(stray & given, column, "is not a number, so no threshold cuts it. Correct it.")
    names = np.where(values >= threshold, f"≥ {threshold:.15g}", f"< {threshold:.15g}")
    return pd.Series(np.where(given & ~np.isnan(values), names, ""), labels.index, "str")


def classes(items: Table, mapping: Mapping, labels: pd.Series) -> dict[str, int]:
    """The size of each class, by class index. Of two classes, the positive one is second."""
    sizes = labels[labels != ""].value_counts()
    where = f"{items.name}, column {quoted(mapping.label)}"
    limits.check(where, len(sizes), "classes", "Choose another label, or merge rare classes.")
    if len(sizes) < 2:
        found = f"only the class {quoted(sizes.index[0])}" if len(sizes) else "no labels"
        remedy = "Choose another label column."
        if mapping.threshold is not None and len(sizes):
            values = items.numbers(mapping.label or "")[0]
            remedy = f"Choose a threshold from {np.nanmin(values):g} to {np.nanmax(values):g}."
        raise UserError(f"{where} has {found}, and two classes are needed. {remedy}")
    names = list(sizes.index[natural_order(sizes.index.to_series())])
    if len(names) == 2 and mapping.threshold is None and not _numbers(sizes.index).notna().all():
        words = {name.lower() in NEGATIVE for name in names} == {True, False}
        names.sort(key=lambda name: name.lower() not in NEGATIVE if words else -sizes[name])
    return {name: int(sizes[name]) for name in names}


def doubts(sizes: dict[str, int]) -> list[str]:
    """What the user should know about their classes."""
    names = pd.Series(list(sizes))
    found = {
        "Too small to be in every split: class {}.": [
            name for name, size in sizes.items() if size < SMALLEST_CLASS
        ],
        "{} is read as a class. If it means no label, set unlabelled to it.": names[
            names.str.fullmatch(MISSING)
        ],
        "These classes are spelled alike, and kept apart: {}.": names[
            spelling.folded(pd.Index(names)).duplicated(keep=False)
        ],
    }
    return [note.format(listed(named)) for note, named in found.items() if len(named)]


def metric(sizes: dict[str, int], wanted: str | None) -> str:
    """Classes are imbalanced if one holds over two thirds, or is over five times another."""
    if wanted in ("roc-auc", "pr-auc") and len(sizes) > 2:
        raise UserError(f"{wanted} needs two classes, not {len(sizes)}. Use balanced-accuracy.")
    counts = sizes.values()
    if wanted or (3 * max(counts) <= 2 * sum(counts) and max(counts) <= 5 * min(counts)):
        return wanted or "accuracy"
    return "roc-auc" if len(sizes) == 2 else "balanced-accuracy"


def sides(items: Table, column: str) -> np.ndarray:
    """Each row's split as 0, 1 or 2, or -1 if it is in none."""
    words = items.text(column).str.lower()
    side = words.map(SPLITS)
    unknown = side.isna() & ~words.str.fullmatch(f"{MISSING}|unused|unlabell?ed|other")
    items.refuse(unknown, column, "is not train, valid or test. Correct it, or map no split.")
    return side.fillna(-1).to_numpy(np.int64, copy=True)


def natural_order(cells: pd.Series) -> np.ndarray:
    """The positions that sort cells by value if all are numbers, and otherwise as text."""
    order = cells.argsort(kind="stable").to_numpy()
    if pd.api.types.is_numeric_dtype(cells) or not cells.str.fullmatch(r"-?\d+(\.\d+)?").all():
        return order
    return order[_numbers(cells).to_numpy()[order].argsort(kind="stable")]


def _numbers(cells: pd.Series | pd.Index) -> pd.Series:
    return pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce")


def _whole(labels: pd.Series) -> bool:
    """Whether these are integers, which pandas writes as 1.0 in a column with gaps."""
    return bool(labels.str.fullmatch(r"(-?\d+([.,]0+)?)?").all())


def _refuse_continuous(name: str, column: str, labels: pd.Series) -> None:
    sizes = labels.value_counts()
    values = _numbers(sizes.index).dropna()
    if len(values) <= max(2, 0.8 * len(sizes)):
        return
    many, rare = len(sizes) > 10, sizes.median() < SMALLEST_CLASS
    if (many or rare) if (values % 1 != 0).any() else (many and rare):
        raise UserError(
            f"{name}, column {quoted(column)} is continuous, with {len(sizes):,} values from "
            f"{values.min():g} to {values.max():g}. Give a threshold that cuts it into two "
            f"classes, such as its median: --threshold {_numbers(labels).median():.4g}."
        )
