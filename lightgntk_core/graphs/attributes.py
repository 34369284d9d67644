"""One thing that a dataset says of each of its edges or nodes, such as a weight or a type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

WEIGHT, FEATURE, TIME, TYPE, SPLIT = "weight", "attr", "time", "type", "split"
"""The roles. With `edge_` or `node_` before it, each is the name of an exported array."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """A value for each edge or node.

    Attributes:
        values: Numbers, with NaN for none. With `categories`, positions in them, with -1 for none.
        dates: Whether the numbers are seconds since the start of 1970, in UTC.
    """

    role: str
    name: str
    values: Tensor
    categories: tuple[str, ...] = ()
    dates: bool = False

    @staticmethod
    def of(role: str, name: str, given: Any) -> Attribute:
        """From an array or a pandas column of numbers, dates, text or categories."""
        import pandas as pd

        column = pd.Series(given)
        if column.dtype.kind == "M":
            since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
            seconds = since / pd.Timedelta(seconds=1)
            return Attribute(role, name, torch.tensor(seconds.to_numpy()), dates=True)
        if role == TYPE or column.dtype.kind not in "biuf":
            coded = pd.Categorical(column)
            names = tuple(map(str, coded.categories))
            return Attribute(role, name, torch.tensor(coded.codes), names)
        if column.dtype.kind == "f" or column.hasnans:
            width = np.float32 if column.dtype == np.float32 else np.float64
            return Attribute(role, name, torch.tensor(column.to_numpy(width, na_value=np.nan)))
        whole = pd.to_numeric(column.to_numpy(np.int64), downcast="integer")
        return Attribute(role, name, torch.tensor(whole))

    def __getitem__(self, rows: Tensor | slice) -> Attribute:
        if isinstance(rows, slice):
            return replace(self, values=self.values[rows])
        return replace(self, values=self.values.index_select(0, rows))


def of_role(attributes: Sequence[Attribute], role: str) -> Attribute | None:
    return next((each for each in attributes if each.role == role), None)


def pick(attributes: Sequence[Attribute], rows: Tensor | slice) -> tuple[Attribute, ...]:
    return tuple(each[rows] for each in attributes)


def as_tensors(prefix: str, attributes: Sequence[Attribute]) -> dict[str, Tensor]:
    """A tensor for each role, in the types that PyG's layers take. Features form a matrix."""
    tensors = {}
    for each in attributes:
        if each.role == WEIGHT:
            tensors[prefix + WEIGHT] = each.values.float()
        elif each.role != FEATURE:
            exact = torch.float64 if each.values.is_floating_point() else torch.int64
            tensors[prefix + each.role] = each.values.to(exact)
    if features := [each for each in attributes if each.role == FEATURE]:
        kind = torch.int64 if all(each.categories for each in features) else torch.float32
        tensors[prefix + FEATURE] = torch.stack([each.values.to(kind) for each in features], 1)
    return tensors
