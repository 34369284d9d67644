"""What a set's nodes teach with no edge at all, to show beside what they teach with them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.propagation import principal_directions
from lightgntk_core.encoders.randomness import subsample
from lightgntk_core.encoders.receptive_field import Hop
from lightgntk_core.evaluators.heads import closed_form_heads
from lightgntk_core.evaluators.trial import Trial
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.kernels.ridge import predict
from lightgntk_core.tasks.dataset import Split

MOST_ITEMS, MOST_DIRECTIONS = 2**14, 512
"""A larger set is thinned. Directions are lost only if it has more items and more features."""


def features_only(trial: Trial) -> float:
    """The test score of a ridge regression on the items' own features, with λ by validation."""
    task, train = trial.task, trial.train
    train = train[subsample(len(train), MOST_ITEMS, task.device)]
    x = trial.graph.x[train.anchors]
    project = _projection(x[subsample(len(x), 2 * MOST_DIRECTIONS, task.device)])
    h = project(x)
    mean, spread = h.mean(0), h.var(0, correction=0).sum().sqrt().clamp(min=1e-6)

    def rows(split: Split) -> Tensor:
        return (project(task.graph.x[split.anchors]) - mean) / spread

    heads, valid = closed_form_heads(task.target, (h - mean) / spread, train.y), rows(trial.valid)
    scores = {ridge: trial.validate(predict(valid, head)) for ridge, head in heads.items()}
    best = max(scores, key=scores.__getitem__)
    return trial.conclude(predict(rows(task.test), heads[best]), scores[best]).score


def _projection(x: Matrix) -> Callable[[Any], Tensor]:
    """Onto the principal directions of `x`. The columns that a sparse one lacks take no room."""
    rank, generator = min(len(x), MOST_DIRECTIONS), Generator().manual_seed(0)
    if not isinstance(x, Sparse) or not len(x.columns):
        basis = principal_directions(x, Hop(), rank, generator)
        return lambda rows: rows @ basis
    narrow, used = x.compact()
    padded = F.pad(principal_directions(narrow, Hop(), rank, generator), (0, 0, 0, 1))
    place = used.new_full((x.width,), len(used))
    place[used] = torch.arange(len(used), device=used.device)
    return lambda rows: replace(rows, columns=place[rows.columns], width=len(padded)) @ padded
