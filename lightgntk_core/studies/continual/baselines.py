"""The ways through a stream of tasks: from a memory, and the bounds to judge one by."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.heads import RIDGES
from lightgntk_core.pipeline.codec import encode
from lightgntk_core.studies.continual import learner
from lightgntk_core.studies.continual.embedder import Embedder
from lightgntk_core.studies.continual.learner import Head
from lightgntk_core.studies.continual.selector import Statistics
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task

CLOSED_FORM_RIDGE = 1e-3

Samples = tuple[Tensor, Tensor]
"""Embeddings, and their classes in the order learnt."""


@dataclass(frozen=True)
class Step:
    """The classifier after a task, whose first column is class `first`, and what is then kept.

    Measuring that can cost more than learning, so `bytes` does it on request, before the next step.
    """

    head: Head
    items: int = 0
    bytes: Callable[[], int] = int
    first: int = 0

    def accuracies(self, tasks: list[Samples]) -> list[float]:
        """All in one pass, as a long stream asks for this many thousand times."""
        h, y = map(torch.cat, zip(*tasks, strict=True))
        best, labels = self.head(h).max(1)
        if not best.isfinite().all():
            raise UserError("The classifier's outputs are not finite. Check the features.")
        right = (labels == y - self.first).cpu().numpy()
        sizes = np.array([len(y) for _, y in tasks])
        return (100 * np.add.reduceat(right, sizes.cumsum() - sizes, dtype=int) / sizes).tolist()


def embedded(embedder: Embedder, tasks: list[Task], *splits: str) -> Iterator[list[Samples]]:
    """The named splits of each task."""
    first = 0
    for task in tasks:
        parts: list[Split] = [getattr(task, name) for name in splits]
        h = embedder(task.graph, sum(parts[1:], parts[0])).split([len(part) for part in parts])
        yield [(rows, part.y + first) for rows, part in zip(h, parts, strict=True)]
        first += len(task.classes)


def no_memory(embedder: Embedder, tasks: list[Task]) -> Iterator[Step]:
    """The lower bound: the learner is given all of the latest task, and nothing else."""
    for [(h, y)] in embedded(embedder, tasks, "train"):
        first = int(y.min())
        yield Step(learner.fit(h, F.one_hot(y - first).float())[0], first=first)


def joint(embedder: Embedder, tasks: list[Task]) -> Iterator[Step]:
    """The upper bound: the learner is given every task so far, and validation to choose by."""
    train: list[Samples] = []
    valid: list[Samples] = []
    for new, held_out in embedded(embedder, tasks, "train", "valid"):
        train.append(new)
        valid.append(held_out)
        h, y = map(torch.cat, zip(*train, strict=True))
        targets = F.one_hot(y).float()
        heads = [*learner.fit(h, targets, RIDGES), *learner.fit(h, targets, RIDGES, balanced=False)]
        steps = (Step(head, len(y), partial(int, h.nbytes + y.nbytes)) for head in heads)
        yield max(steps, key=lambda step: fmean(step.accuracies(valid)))


def closed_form(embedder: Embedder, tasks: list[Task]) -> Iterator[Step]:
    """No items: the ridge selector's G and B, solved directly."""
    kept = None
    for [(h, y)] in embedded(embedder, tasks, "train"):
        known = (kept or Statistics.empty(h)).extended(h, y - y.min())
        kept, (centre, G, B) = known.compressed(), known.moments()
        head = learner.head(centre, h.new_zeros(()), G, B, CLOSED_FORM_RIDGE)
        yield Step(head, bytes=partial(len, encode(kept)))
