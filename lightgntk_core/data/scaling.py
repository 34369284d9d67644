"""Bring numeric columns to one scale for training, in a way that exports can undo exactly.

A column is divided by a power of two, and shifted only if that rounds no value. The last line of
a dataset's `encoding` states the result, so a distilled set carries all that undoing it takes.
"""

import re

import numpy as np
import torch
from torch import Tensor

Scaling = dict[int, tuple[float, float]]
"""The shift and the scale of each column that has either."""

TAME = 8
"""Columns stay as they are if their sizes are at most this, and within this factor of another."""
_HEADING = "\nScaled for training: "


def fit(x: np.ndarray) -> Scaling:
    """The scaling of float32 `x`. A column's size is the root mean square of its non-zeros."""
    squares = np.einsum("ij,ij->j", x, x, dtype=np.float64)
    used = np.flatnonzero(squares)
    sizes = np.sqrt(squares[used] / np.count_nonzero(x, 0)[used])
    if not len(used) or TAME**-2 <= sizes.max() <= TAME * min(sizes.min(), 1):
        return {}
    scaling = {int(at): _fit(x[:, at], size) for at, size in zip(used, sizes, strict=True)}
    return {at: pair for at, pair in scaling.items() if pair != (0, 1)}


def apply(x: np.ndarray, scaling: Scaling) -> None:
    for at, (shift, scale) in scaling.items():
        x[:, at] = (x[:, at].astype(np.float64) - shift) / scale


def describe(encoding: str, scaling: Scaling) -> str:
    terms = [f"(x{at} - {shift!r}) / {scale!r}" for at, (shift, scale) in scaling.items()]
    return encoding + _HEADING + ", ".join(terms) if terms else encoding


def unscaled(encoding: str) -> str:
    return encoding.partition(_HEADING)[0]


def undo(x: Tensor, encoding: str) -> tuple[Tensor, str]:
    """Dense features in the user's own units, and the encoding that then describes them."""
    encoding, _, terms = encoding.partition(_HEADING)
    x = x.clone() if terms else x
    for at, shift, scale in re.findall(r"\(x(\d+) - (\S+)\) / ([^,]+)", terms):
        x[:, int(at)] = (x[:, int(at)].double() * float(scale) + float(shift)).to(torch.float32)
    return x, encoding


def _fit(column: np.ndarray, size: float) -> tuple[float, float]:
    mean, spread = column.mean(dtype=np.float64), column.std(dtype=np.float64)
    if abs(mean) > 2 * spread > 0 and not np.isin(column, (0, 1)).all():
        scale = _power_of_two(spread)
        shift = round(mean / scale) * scale
        shifted = column.astype(np.float64) - shift
        if (shifted.astype(np.float32) == shifted).all():
            return shift, scale
    return 0.0, _power_of_two(size)


def _power_of_two(value: float) -> float:
    return 2.0 ** round(np.log2(value))
