"""Bring numeric columns to one scale for training, in a way that exports can undo exactly.

Far outliers are pulled in first, and their cells are set aside. A column is then divided by a
power of two, and shifted only if that rounds no value.
"""

import numpy as np
import scipy.sparse as sp

Scaling = dict[int, tuple[float, float]]
"""The shift and the scale of each column that has either."""
Fences = dict[int, tuple[float, float]]
"""The centre of each column with far outliers, and the distance from it at which they start."""

TAME = 8
"""Columns stay as they are if their sizes are at most this, and within this factor of another."""
FAR = 5
"""An outlier is this many median deviations from its column's median."""
SAMPLE = 10_000


def find_fences(x: np.ndarray | sp.csc_array) -> Fences:
    """Fences for the columns whose outliers would drown their other values."""
    if not isinstance(x, np.ndarray):  # A sparse column has too few values to judge by.
        fence = _fence(x.data, 0.0) if x.nnz else None
        if fence is None:
            return {}
        return dict.fromkeys(np.flatnonzero(abs(x).max(0).toarray() > fence[1]).tolist(), fence)
    centres = np.median(_thinned(x), 0).tolist()
    fences = {at: _fence(x[:, at], centre) for at, centre in enumerate(centres)}
    return {at: fence for at, fence in fences.items() if fence is not None}


def pull_in(x: np.ndarray | sp.csc_array, fences: Fences) -> sp.coo_array:
    """Move the values beyond the fences in place, in their order. Returns them as they were."""
    rows, columns, originals = [], [], []
    for at, (centre, reach) in fences.items():
        if isinstance(x, np.ndarray):
            values, places = x[:, at], np.arange(len(x))
        else:
            stored = slice(x.indptr[at], x.indptr[at + 1])
            values, places = x.data[stored], x.indices[stored]
        far = np.flatnonzero(abs(values - centre) > reach)
        rows += places[far].tolist()
        columns += [at] * len(far)
        originals += values[far].tolist()
        values[far] = centre + _pulled(values[far].astype(np.float64) - centre, reach)
    return sp.coo_array((originals, (rows, columns)), x.shape, np.float32)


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


def _fence(values: np.ndarray, centre: float) -> tuple[float, float] | None:
    """None, unless outliers make up over half of the squared deviations."""
    deviations = abs(values.astype(np.float64) - centre)
    deviations = deviations[deviations > 0]
    if not len(deviations):
        return None
    reach = FAR * float(np.median(_thinned(deviations)))
    squares = np.square(deviations)
    return (centre, reach) if 2 * squares[deviations > reach].sum() > squares.sum() else None


def _pulled(deviations: np.ndarray, reach: float) -> np.ndarray:
    """Two logarithms leave even the largest float within twice the reach."""
    excess = (abs(deviations) / reach - 1) * FAR
    return np.sign(deviations) * reach * (1 + np.log1p(np.log1p(excess)) / FAR)


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // SAMPLE]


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
