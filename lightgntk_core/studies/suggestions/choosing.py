"""The next batch, in time that is linear in the library and in the batch."""

import torch
from torch import Tensor

from lightgntk_core.studies.suggestions.features import Features
from lightgntk_core.studies.suggestions.posterior import Fit, Posterior

CANDIDATES, JUDGED, ROUND_PICKS = 4096, 2048, 512
"""A round judges a sample of the open items on a sample of all. A larger batch takes several."""
MOST_KNOWN = 3000
"""The most labelled items that a process is fitted to."""
SHORTLIST = 16_384
"""Only this many of the best predictions get a standard deviation."""


def to_learn(features: Features, order: Tensor, known: Tensor, free: Tensor, size: int) -> Tensor:
    """The `size` of the `free` items whose labels say most about all the others.

    Args:
        order: Every item, shuffled. `known` and `free` are shuffled too.
        known: The items that have a label.
    """
    picks = free[:0]
    while len(picks) < size:
        posterior = Posterior(features, torch.cat([picks.flip(0), known])[:MOST_KNOWN])
        offered, count = free[:CANDIDATES], min(size - len(picks), ROUND_PICKS)
        batch = posterior.most_informative(offered, order[:JUDGED], count)
        free = torch.cat([free[CANDIDATES:], offered[~torch.isin(offered, batch)]])
        picks = torch.cat([picks, batch])
    return picks


def to_maximise(features: Features, known: Tensor, y: Tensor, free: Tensor, size: int) -> Tensor:
    """The `size` of the `free` items with the highest prediction plus one standard deviation.

    `y` holds the value of each of the `known` items. Of too many, the best are sure to be fitted.
    """
    is_best = torch.zeros_like(known).index_fill_(0, _highest(y, MOST_KNOWN // 2), 1)
    fitted = _highest(is_best, MOST_KNOWN)
    fit = Fit.of(features, known[fitted], y[fitted, None])
    mean = fit.mean(free)[:, 0]
    short = _highest(mean, max(SHORTLIST, size))
    return free[short[_highest(mean[short] + fit.deviation(free[short])[:, 0], size)]]


def one_of_each(items: Tensor, structures: Tensor) -> Tensor:
    """The first of these items that has each structure, in their order."""
    keys, order = structures[items].sort(stable=True)
    is_first = torch.ones_like(keys, dtype=torch.bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return items[order[is_first].sort().values]


def _highest(values: Tensor, count: int) -> Tensor:
    return values.argsort(descending=True, stable=True)[:count]
