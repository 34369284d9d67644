"""One label, or the split, from its column, and the metric that suits the classes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing import limits, spelling
from lightgntk_core.datasets.importing.mapping import Mapping, key, setting
from lightgntk_core.datasets.importing.proposal import is_caption
from lightgntk_core.datasets.importing.table import MISSING, Table
from lightgntk_core.errors import Setting, UserError
from lightgntk_core.wording import counted, listed, quoted

SPLITS = {
    "train": 0,
    "training": 0,
    "valid": 1,
    "val": 1,
    "validation": 1,
    "dev": 1,
    "test": 2,
    "testing": 2,
}
NEGATIVE = ("false", "no", "n", "inactive", "negative", "neg")
SMALLEST_CLASS = 3
"""One item for each split."""
FEW_VALUES = 10
RELATIONS = "<>≤≥= "
LARGEST = 1e30


def read(items: Table, mapping: Mapping, notes: list[str]) -> pd.Series:
    """Each row's class name, or "" if it has none. Here and below, `mapping` has one label."""
    column, labels = _cells(items, mapping)
    if mapping.threshold is not None:
        return _cut(items, column, labels, mapping.threshold, notes)
    labels = _holding(items, column, labels).ids(column)
    labels = labels.where(~labels.isin(mapping.unlabelled), "")
    if is_continuous(items, mapping):
        values = _numbers(labels).dropna()
        raise UserError(
            f"{items.name}, column {quoted(column)} is continuous, which {mapping.metric} cannot "
            "score. Leave the metric out, or give a threshold that cuts it into two classes, such "
            "as its median: ",
            setting("threshold", float(f"{values.median():.4g}")),
            ".",
        )
    if (labels != "").any() and is_caption(_holding(items, column, labels), column):
        raise UserError(
            f"{items.name}, column {quoted(column)} holds names, not classes: nearly all its "
            "values differ. Choose another, with ",
            setting("label"),
            ", or go without, which makes a graph a link task, with ",
            setting("label", ""),
            ".",
        )
    return spelling.corrected(labels, notes)


def numbers(items: Table, mapping: Mapping, notes: list[str]) -> np.ndarray:
    """Each row's number, or NaN if it has none."""
    column, labels = _cells(items, mapping)
    values, relation = _measured(items, column, labels, "is not a number")
    items.refuse(abs(values) > LARGEST, column, "is too large. Use a larger unit, or a logarithm.")
    if bounds := int((relation.str.match("[<>≤≥]") & ~np.isnan(values)).sum()):
        notes.append(
            f"Read as exact values in column {quoted(column)}: {counted(bounds, 'bound')}."
        )
    return values


def is_filled(items: Table, mapping: Mapping) -> bool:
    return not _cells(items, mapping)[1].drop_duplicates().str.fullmatch(MISSING).all()


def is_continuous(items: Table, mapping: Mapping) -> bool:
    """Whether the label measures something. Whole numbers that are few, or repeat, are classes."""
    labels = _cells(items, mapping)[1]
    sizes = labels[labels != ""].value_counts()
    sizes = sizes[~sizes.index.str.fullmatch(MISSING)]
    values = _numbers(sizes.index.str.lstrip(RELATIONS)).dropna()
    if len(values) <= 0.8 * len(sizes):
        return False
    many, rare = len(values) > FEW_VALUES, sizes.median() < SMALLEST_CLASS
    if (values % 1 != 0).any():
        return bool(many or rare)
    return bool(rare and (many or values.max() - values.min() > FEW_VALUES))


def is_negative(name: str) -> bool:
    return name.lower() in (*NEGATIVE, "0", "-1") or name.startswith("< ")


def _cells(items: Table, mapping: Mapping) -> tuple[str, pd.Series]:
    [column] = mapping.labels
    labels = items.text(column)
    return column, labels.where(~labels.isin(mapping.unlabelled), "")


def _holding(items: Table, column: str, cells: pd.Series) -> Table:
    return replace(items, frame=items.frame.assign(**{column: cells}))


def _cut(
    items: Table, column: str, labels: pd.Series, threshold: float, notes: list[str]
) -> pd.Series:
    """A bound, such as >10000, gives a class only if all that it allows is on one side."""
    values, relation = _measured(items, column, labels, "is not a number, so no threshold cuts it")
    given = ~np.isnan(values)
    above = np.where(relation == "<", values > threshold, values >= threshold)
    doubtful = given & np.where(above, relation.str.match("[<≤]"), relation.str.match("[>≥]"))
    if doubtful.any():
        bounds = counted(doubtful.sum(), "bound")
        notes.append(f"Read as no label: {bounds} that could be on either side of the threshold.")
    names = np.where(above, f"≥ {threshold:.15g}", f"< {threshold:.15g}")
    return pd.Series(np.where(given & ~doubtful, names, ""), labels.index, "str")


def _measured(
    items: Table, column: str, labels: pd.Series, problem: str
) -> tuple[np.ndarray, pd.Series]:
    """Each row's number or NaN, and any relation that makes it a bound."""
    _refuse_mixed_units(items, column, labels != "")
    relation, bare = labels.str.extract(r"^([<>≤≥]?=?)", expand=False), items
    if (relation != "").any():
        bare = _holding(items, column, labels.str.lstrip(RELATIONS))
    elif beside := items.find(f"{_stem(column)}relation", f"{_stem(column)}qualifier"):
        relation = items.text(beside).str.strip("'\"")
    values, stray = bare.numbers(column)
    remedy = f"{problem}. Correct it, or list it in ", setting("unlabelled"), "."
    items.refuse(stray & (labels != ""), column, *remedy)
    return np.where(labels != "", values, np.nan), relation


def _stem(column: str) -> str:
    """`Standard Value` goes with `Standard Units` and `Standard Relation`."""
    return key(column).removesuffix("value")


def _refuse_mixed_units(items: Table, column: str, given: pd.Series) -> None:
    names = [f"{_stem(column)}units", f"{_stem(column)}unit"]
    if not re.match(r"p(chembl|[iea]c50|k[id])|log", key(column)):  # A logarithm has no unit.
        names += ["units", "unit"]
    if not (beside := items.find(*names)):
        return
    units = items.text(beside)[given]
    if len(found := units[units != ""].unique()) > 1:
        raise UserError(
            f"{items.name}, column {quoted(column)} is in several units, {listed(found)} by "
            f"{quoted(beside)}, so its values cannot be compared. Convert them, or "
            "choose another with ",
            setting("label", items.find("pChEMBL Value")),
            ".",
        )


def classes(items: Table, mapping: Mapping, labels: pd.Series, fewest: int) -> dict[str, int]:
    """The size of each class, by class index. Of two classes, the positive one is second."""
    sizes = labels[labels != ""].value_counts()
    where = f"{items.name}, column {quoted(mapping.label)}"
    limits.check(where, len(sizes), "classes", "Choose another label, or merge rare classes.")
    if len(sizes) < fewest:
        found = f"only the class {quoted(sizes.index[0])}"
        remedy: list[str | Setting] = ["Choose another, with ", setting("label"), "."]
        if mapping.threshold is not None:
            values = items.numbers(mapping.labels[0])[0]
            remedy = [f"Choose a threshold from {np.nanmin(values):g} to {np.nanmax(values):g}."]
        raise UserError(f"{where} has {found}, and two classes are needed. ", *remedy)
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
        "{} is read as a class. If it means no label, list it as unlabelled.": names[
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
    items.refuse(
        unknown,
        column,
        "is not train, valid or test. Correct it, or use ",
        setting("split", ""),
        ".",
    )
    return side.fillna(-1).to_numpy(np.int64, copy=True)


def natural_order(cells: pd.Series) -> np.ndarray:
    """The positions that sort cells by value if all are numbers, and otherwise as text."""
    order = cells.argsort(kind="stable").to_numpy()
    if pd.api.types.is_numeric_dtype(cells) or not cells.str.fullmatch(r"-?\d+(\.\d+)?").all():
        return order
    return order[_numbers(cells).to_numpy()[order].argsort(kind="stable")]


def _numbers(cells: pd.Series | pd.Index) -> pd.Series:
    return pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce")
