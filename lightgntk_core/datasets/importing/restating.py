"""Stop at a feature that restates the label, as a model would read the answer from it.

A column restates the label if it has one value for each class, if the classes were cut from it, or
if it marks one class and other columns mark the rest. A few gaps and slips make no difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from scipy.special import gammaln

from lightgntk_core.datasets.importing.assembly import Assembly
from lightgntk_core.datasets.importing.feature_recipe import FeatureRecipe
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.wording import quoted

MOST_SLIPS, MOST_RARE_SLIPS = 0.03, 0.2
"""The shares of all items, and of those outside the largest class, that may be slips."""
ODDS = 1e6
"""A match counts if the odds are this much against any column of the table making it by chance."""
CONSTANT = 0.9
"""A column belongs to the graphs if this share of the nodes agree with their graph's first."""
FEWEST_CUT, FEWEST_BESIDE = 100, 10
"""With fewer items in all, or on either side, a cut cannot be told from a gap."""
WIDEST_GAP, THINNEST_EDGE = 10, 1.8
"""At a cut: the gap, in steps between neighbouring values, and how far the values may thin out."""
SCREENED, SAMPLED = 64, 4000
"""Items of each class that every column is screened on, and items in all that a suspect gets."""


@dataclass(frozen=True)
class _Labels:
    """The classes `y` of the items at `rows`, and the numbers that a threshold `cut`."""

    rows: np.ndarray
    y: np.ndarray
    cut: np.ndarray | None
    features: int

    @cached_property
    def classes(self) -> int:
        return len(np.unique(self.y))


def refuse(
    assembly: Assembly,
    encoder: FeatureRecipe,
    graph: Graph,
    items: Table,
    y: np.ndarray,
    mapping: Mapping,
) -> None:
    """`y` holds the class of each row of `items`, a graph or a node, and -1 for no label."""
    if encoder.kind in ("degrees", "identities"):
        return
    assert mapping.label
    many = len(graph.sizes) > 1
    firsts = graph.ptr[:-1].numpy() if many else np.arange(graph.nodes)
    order = np.random.default_rng(0).permutation(np.flatnonzero(y >= 0))
    place = pd.Series(y[order]).groupby(y[order]).cumcount().to_numpy()
    rows = order[place < max(SAMPLED // (y.max() + 1), 1)]
    cut = None if mapping.threshold is None else items.numbers(mapping.labels[0])[0][rows]
    labels = _Labels(rows, y[rows], cut, encoder.width)

    suspect = _screen(assembly, graph, firsts[rows], labels.y)
    found: list[str] = []
    markers: dict[str, int] = {}
    for name, values, numeric in _columns(assembly, encoder, mapping, suspect):
        if many and not _is_constant(values, graph):
            continue
        own = values[firsts]
        if _is_copy(own[rows], labels.y, labels) or (numeric and _was_cut(own, labels)):
            found.append(name)
        elif (marked := _marked_class(own[rows], labels)) is not None:
            markers[name] = marked
    if _cover_the_classes(list(markers.values()), labels.y):
        found += markers
    if found := [name for name in dict.fromkeys(found) if name not in mapping.keep]:
        one, first, every = len(found) == 1, quoted(found[0]), ", ".join(map(quoted, found))
        subject = f"column {first} restates" if one else f"columns {every} restate"
        raise UserError(
            f"{assembly.nodes.name}: {subject} the label {quoted(mapping.label)}, so scores would "
            f"mean nothing. Ignore {'it' if one else 'each'}, as in ",
            setting("ignore", found[0]),
            ", or keep it if it is a true feature, with ",
            setting("keep", found[0]),
            ".",
        )


def _screen(assembly: Assembly, graph: Graph, nodes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each feature's middle third in one class lies above its middle third in another."""
    highest, lowest = np.array(-np.inf), np.array(np.inf)
    for label in np.unique(y):
        some = nodes[y == label][:SCREENED]
        block: Any
        if assembly.x is None:
            block = graph.x[torch.from_numpy(some)].to_dense().numpy()
        else:
            block = assembly.x[some].toarray() if sp.issparse(assembly.x) else assembly.x[some]
        block, third = np.sort(np.nan_to_num(block.astype(np.float32)), 0), len(some) // 3
        highest, lowest = np.maximum(highest, block[third]), np.minimum(lowest, block[-1 - third])
    return highest > lowest


def _columns(
    assembly: Assembly, encoder: FeatureRecipe, mapping: Mapping, suspect: np.ndarray
) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each suspect's name, its values as given with NaN for a gap, and whether they are numbers."""
    if (x := assembly.x) is not None:
        every = (f"x{at}" for at in range(x.shape[1] + len(mapping.ignore)))
        names = [name for name in every if name not in mapping.ignore]
        x = x.tocsc() if sp.issparse(x) and suspect.any() else x
        for at in np.flatnonzero(suspect):
            values = x[:, [at]].toarray()[:, 0] if sp.issparse(x) else x[:, at]
            yield names[at], values.astype(np.float64), True
        return
    start = 0
    for name, categories in encoder.columns.items():
        stop = start + (1 if categories is None else len(categories))
        if suspect[start:stop].any() and categories is None:
            yield name, assembly.nodes.numbers(name)[0], True
        elif suspect[start:stop].any():
            cells = assembly.nodes.text(name)
            codes = cells.factorize()[0].astype(np.float64)
            yield name, np.where(cells == "", np.nan, codes), False
            if (cells == "").any():  # An empty cell may also stand for a class.
                yield name, codes, False
        start = stop


def _is_constant(values: np.ndarray, graph: Graph) -> bool:
    first = values[graph.ptr[:-1].numpy()].repeat(graph.sizes.numpy())
    given = ~np.isnan(values + first)
    return bool((values == first).sum() >= CONSTANT * given.sum())


def _is_match(y: np.ndarray, slips: int, labels: _Labels) -> bool:
    """Whether giving all of `y` but for `slips` items is near enough, and is no accident."""
    sizes = np.bincount(y)
    sizes = sizes[sizes > 0]
    if len(sizes) < 2 or 2 * len(y) < len(labels.y):
        return False
    if slips > min(MOST_SLIPS * len(y), MOST_RARE_SLIPS * (len(y) - sizes.max())):
        return False
    # The logarithms of the ways to deal out these classes, and of the ways that would match.
    dealt = gammaln(len(y) + 1) - gammaln(sizes + 1).sum()
    matching = gammaln(len(sizes) + 1) + slips * np.log(len(y) * len(sizes))
    return bool(dealt - matching > np.log(ODDS * labels.features))


def _is_copy(values: np.ndarray, y: np.ndarray, labels: _Labels) -> bool:
    """Whether each class has a value of its own."""
    given = ~np.isnan(values)
    codes, distinct = pd.factorize(values[given])
    y = y[given]
    if not 2 <= len(distinct) <= y.max(initial=0) + 1 + MOST_SLIPS * len(y):
        return False
    counts = np.zeros((y.max() + 1, len(distinct)), np.int64)
    np.add.at(counts, (y, codes), 1)
    # A value that is the usual one of two classes serves only one of them.
    agreeing = np.zeros(len(distinct), np.int64)
    np.maximum.at(agreeing, counts.argmax(1), counts.max(1))
    return _is_match(y, len(y) - agreeing.sum(), labels)


def _marked_class(values: np.ndarray, labels: _Labels) -> int | None:
    """The class whose items have one value while all others have another, as in a one-hot."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) > 2 + MOST_SLIPS * len(values):
        return None
    for value in distinct[counts.argsort()[-2:]]:
        label = np.bincount(labels.y[values == value]).argmax()
        if _is_copy(values, (labels.y == label).astype(np.int64), labels):
            return int(label)
    return None


def _cover_the_classes(marked: list[int], y: np.ndarray) -> bool:
    """Whether these are all the classes, but for one that may be left out and any rare ones."""
    rest = y[~np.isin(y, marked)]
    unknown = len(rest) - np.bincount(rest).max(initial=0)
    return bool(unknown <= MOST_RARE_SLIPS * (len(y) - len(rest)))


def _was_cut(column: np.ndarray, labels: _Labels) -> bool:
    """Whether each class is one stretch of these numbers, which run on from class to class."""
    values = column[labels.rows]
    given = ~np.isnan(values)
    values, y = values[given], labels.y[given]
    order = np.lexsort((y, values))
    values, y = values[order], y[order]
    if len(y) < 2 or np.count_nonzero(np.diff(y)) >= labels.classes + 2 * MOST_SLIPS * len(y):
        return False
    if labels.cut is not None and _follows(values, labels.cut[given][order]):
        return _is_match(y, 0, labels)
    if len(y) < FEWEST_CUT or _numbers_the_items(column):
        return False
    classes = pd.Series(values).groupby(y).median().sort_values().index
    stretches = [values[y == label] for label in classes]
    slips = 0
    for below, above in zip(stretches, stretches[1:], strict=False):
        strays = _slips_at_cut(below, above)
        if strays is None:
            return False
        slips += strays
    return _is_match(y, slips, labels)


def _follows(values: np.ndarray, cut: np.ndarray) -> bool:
    """Whether the label's own numbers only rise, or only fall, along the sorted `values`."""
    steps, moves = np.sign(np.diff(values)), np.sign(np.diff(cut))
    changes = (steps != 0) | (moves != 0)
    agreement = abs((steps * moves).sum())
    return bool(changes.any() and agreement >= (1 - 4 * MOST_SLIPS) * changes.sum())


def _numbers_the_items(column: np.ndarray) -> bool:
    """Whether these are ids or row numbers, which follow the label in a table sorted by it."""
    steps, in_order = np.diff(np.sort(column)), np.diff(column)
    if (column % 1 != 0).any() or not steps.all():
        return False
    return bool(np.median(steps) == steps.min() or (in_order > 0).all() or (in_order < 0).all())


def _slips_at_cut(below: np.ndarray, above: np.ndarray) -> int | None:
    """The slips, if a cut parts these two sorted classes. None if noise or a gap lies between."""
    wrong = len(below) - np.searchsorted(below, above) + np.searchsorted(above, above)
    cut, slips = above[wrong.argmin()], int(wrong.min())
    strays = np.concatenate([below[below >= cut], above[above < cut]])
    sides = [below[below < cut][::-1], above[above >= cut]]
    if min(map(len, sides)) < FEWEST_BESIDE:
        return None
    edges = [side[: max(len(side) // 10, 5)] for side in sides]
    # Noise puts its mistakes beside the cut, and slips fall anywhere.
    strays = strays[~np.isin(strays, [sides[0][0], cut])]  # Rounding puts a value in both classes.
    beside = np.count_nonzero((strays > edges[0][-1]) & (strays < edges[1][-1]))
    if 2 * beside > len(strays):
        return None
    return slips if _are_grades(sides) or _run_on(sides, edges) else None


def _are_grades(sides: list[np.ndarray]) -> bool:
    """Whether these are recurring grades, such as 1 to 10, with none missing or rare at the cut."""
    (below, lower), (above, upper) = (np.unique(side, return_counts=True) for side in sides)
    steps = np.concatenate([np.diff(below), np.diff(above)])
    if not 0 < 2 * len(steps) < sum(map(len, sides)):
        return False
    common = lower[-1] + upper[0] >= min(lower.max(), upper.max())
    return bool(common and np.isclose(above[0] - below[-1], np.median(steps)))


def _run_on(sides: list[np.ndarray], edges: list[np.ndarray]) -> bool:
    """Whether the values neither break off nor thin out, as two separate clusters would.

    Each side is a class, from the cut outwards, and its edge is the part nearest to the cut.
    """
    step = max(np.ptp(edge) / max(len(np.unique(edge)) - 1, 1) for edge in edges)
    if edges[1][0] - edges[0][0] > WIDEST_GAP * step:
        return False
    # The stretch that a whole class would fill, at the density of the edges and of its middle.
    share = sum(len(edge) / len(side) for edge, side in zip(edges, sides, strict=True))
    at_cut = (edges[1][-1] - edges[0][-1]) / share
    within = max(2 * np.ptp(np.quantile(side, [0.25, 0.75])) for side in sides)
    return bool(at_cut <= THINNEST_EDGE * within)
