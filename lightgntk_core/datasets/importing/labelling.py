"""What the label columns hold: classes, numbers, several yes/no labels, or nothing yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing import labels
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.table import MISSING, Table
from lightgntk_core.errors import UserError
from lightgntk_core.tasks.scores import OF_NUMBERS
from lightgntk_core.tasks.targets import is_constant
from lightgntk_core.wording import listed, quoted

Cells: TypeAlias = pd.DataFrame
"""A column for each label and a row for each item: a class's name or a number, or else NaN."""


@dataclass(frozen=True)
class Labelling:
    """The labels of a table's rows.

    Attributes:
        kind: That of the `Target`, or "none".
        y: As in `Dataset`.
        classes: The rows in each class, by class index.
        counts: The rows that have each label.
    """

    kind: str = "none"
    y: Tensor | None = None
    metric: str = ""
    classes: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """What a model's outputs are called."""
        return tuple(self.classes or self.counts)


def read(items: Table, mapping: Mapping, notes: list[str]) -> tuple[str, Cells]:
    """The kind of the labels, and their cells."""
    each = {column: mapping.but(label=column) for column in mapping.labels}
    filled = [column for column in each if labels.is_filled(items, each[column])]
    if not filled:
        return "none", pd.DataFrame(np.nan, items.frame.index, list(each))
    if _are_numbers(items, mapping, filled):
        cells = {column: labels.numbers(items, own, notes) for column, own in each.items()}
        return "numbers", pd.DataFrame(cells, items.frame.index)
    names = {column: labels.read(items, own, notes) for column, own in each.items()}
    if len(each) == 1:
        return "classes", pd.DataFrame(names).replace("", np.nan)
    cells = {column: _yes_or_no(items, own, names[column], notes) for column, own in each.items()}
    return "labels", pd.DataFrame(cells)


def encode(kind: str, cells: Cells, items: Table, mapping: Mapping) -> Labelling:
    """`cells` has a row for each of `items`. Labels need not vary while some rows await theirs."""
    counts = {column: int(count) for column, count in cells.count().items()}
    if not any(counts.values()):
        return Labelling(counts=counts)
    is_complete = bool(cells.notna().any(axis=1).all())
    if kind == "classes":
        names = cells.iloc[:, 0].fillna("")
        sizes = labels.classes(items, mapping, names, fewest=2 if is_complete else 1)
        y = torch.from_numpy(pd.Index(list(sizes)).get_indexer(names))
        return Labelling(kind, y, labels.metric(sizes, mapping.metric), sizes, counts)
    if is_complete and (cells.nunique() < 2).all():
        raise UserError(
            f"{items.name}, column {listed(cells)} has one value in every row, so there is "
            "nothing to learn. Choose another, with ",
            setting("label"),
            ".",
        )
    y = torch.tensor(cells.to_numpy(np.float32)).contiguous().squeeze(1)
    return Labelling(kind, y, _metric(kind, len(counts), mapping.metric), counts=counts)


def as_classes(found: Labelling, mapping: Mapping) -> Iterator[tuple[np.ndarray, Mapping]]:
    """Each label that varies, as classes, with its own mapping. A number is cut at its median."""
    assert found.y is not None
    if found.kind == "classes":
        yield found.y.numpy(), mapping
        return
    for column, values in zip(found.names, found.y.reshape(len(found.y), -1).T, strict=True):
        own, above = mapping.but(label=column), values > 0
        if is_constant(values):
            continue
        if found.kind == "numbers":
            median = values[values > values.nan_to_num(torch.inf).min()].nanmedian()
            own, above = own.but(threshold=float(median)), values >= median
        yield above.long().masked_fill(values.isnan(), -1).numpy(), own


def _are_numbers(items: Table, mapping: Mapping, filled: list[str]) -> bool:
    """The user's metric or threshold decides, and otherwise the columns do."""
    if mapping.metric in OF_NUMBERS and mapping.threshold is not None:
        raise UserError(
            f"{mapping.metric} scores numbers, and a threshold makes classes. Leave out ",
            setting("threshold"),
            " or ",
            setting("metric"),
            ".",
        )
    if mapping.metric or mapping.threshold is not None:
        return mapping.metric in OF_NUMBERS
    return any(labels.is_continuous(items, mapping.but(label=column)) for column in filled)


def _yes_or_no(items: Table, mapping: Mapping, names: pd.Series, notes: list[str]) -> pd.Series:
    """One of several labels, as 0, 1 or NaN."""
    names = names.mask(names.str.fullmatch(MISSING), "")
    found = list(labels.classes(items, mapping, names, fewest=0))
    if len(found) > 2:
        raise UserError(
            f"{items.name}, column {quoted(mapping.label)} has {len(found):,} classes, and each "
            "of several labels must be yes or no, or a number. Import it alone, or read them all "
            "as numbers, with ",
            setting("metric", "r2"),
            ".",
        )
    if len(found) == 1 and labels.is_negative(found[0]):
        return names.map({found[0]: 0.0})
    if found and found[-1] != "1":
        notes.append(f"In column {quoted(mapping.label)}, yes is {quoted(found[-1])}.")
    return names.map(dict(zip(reversed(found), (1.0, 0.0), strict=False))).astype(float)


def _metric(kind: str, count: int, wanted: str | None) -> str:
    """Several numbers may differ in their units, which only R² does not see."""
    if kind == "numbers":
        return wanted or ("rmse" if count == 1 else "r2")
    if wanted and not wanted.endswith("auc"):
        raise UserError(f"{wanted} cannot score several labels. Use roc-auc or pr-auc.")
    return wanted or "roc-auc"
