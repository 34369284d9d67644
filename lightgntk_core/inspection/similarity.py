"""The gradient kernel between training and validation samples, and what follows from it."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.evaluators.diagnostics import SAMPLES, shift, thinned
from lightgntk_core.inspection.run_embeddings import (
    RunEmbeddings,
    main_directions,
    spread_over,
)
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.gradient import Gradients

ROW_BLOCKS, COLUMN_BLOCKS = 72, 48
SCORED_AGAINST = 5000
"""The most validation samples that scores are recomputed against."""
RANDOM_SETS = 200


@dataclass(frozen=True)
class Blocks:
    """Samples by group and then along their main direction, in runs that span no two groups."""

    members: tuple[Tensor, ...]
    labels: list[int]
    typical: list[int]

    @staticmethod
    def of(h: Tensor, y: Tensor, count: int) -> "Blocks":
        place, sizes = (h @ main_directions(h, 1))[:, 0], y.bincount()
        members: list[Tensor] = []
        for label in sizes.nonzero()[:, 0]:
            rows = (y == label).nonzero()[:, 0]
            share = max(len(rows) * count // len(y), count // (4 * len(sizes)), 1)
            members += rows[place[rows].argsort()].tensor_split(min(share, len(rows)))
        typical = [int(rows[(h[rows] - h[rows].mean(0)).norm(dim=1).argmin()]) for rows in members]
        return Blocks((*members,), [int(y[rows[0]]) for rows in members], typical)

    def holding(self, rows: Tensor) -> Tensor:
        """The block of each of these samples."""
        sizes = torch.tensor([len(each) for each in self.members])
        return torch.repeat_interleave(sizes)[torch.cat(self.members).argsort()[rows]]

    def means(self, each: Gradients) -> Tensor:
        return torch.stack([each[rows].mean() for rows in self.members])


class Similarity:
    """With the run's own spectrum. `kind` is `jacobian` or `loss`."""

    def __init__(self, subject: RunEmbeddings, kind: str) -> None:
        task, self.subject, self.kind = subject.task, subject, kind
        h = subject.as_run
        self.train, self.valid = gradient.of_task(task, h.train, h.valid, kind)
        self.rows = Blocks.of(h.train, subject.train_groups, ROW_BLOCKS)
        self.columns = Blocks.of(h.valid, subject.valid_groups, COLUMN_BLOCKS)

    @cached_property
    def blocks(self) -> Tensor:
        """Each block's exact mean of Θ, which is the product of its two mean gradients."""
        return self.rows.means(self.train) @ self.columns.means(self.valid).T

    def between(self, row: int, column: int) -> float:
        return float(gradient.kernel(self.train[row : row + 1], self.valid[column : column + 1]))

    @cached_property
    def scores(self) -> Tensor:
        """The published rule's score of each training sample: the run's own, if it kept them."""
        if (own := self.subject.distilled.trace.get("scores")) is not None:
            return own
        some = spread_over(self.subject.valid_groups, SCORED_AGAINST)
        return gradient.lowest_similarity(self.train, self.valid[some])

    def cuts(self) -> dict[int, float]:
        """For each class, the highest score that the rule keeps at this set's budget."""
        subject = self.subject
        if not subject.grouping.of_classes:
            return {}
        y, counts = subject.train_groups, subject.grouping.groups(subject.distilled.y).bincount()
        return {
            label: float(self.scores[y == label].sort().values[:count][-1])
            for label, count in enumerate(counts.tolist())
            if count and (y == label).any()
        }


@dataclass(frozen=True)
class Alignment:
    """GSNR with the validation set: of all training samples, the distilled set, and random ones."""

    whole: float
    distilled: float
    random: Tensor

    @staticmethod
    def of(subject: RunEmbeddings) -> "Alignment":
        task, y, strata = subject.task, subject.distilled.y, subject.grouping.strata

        def moments(h: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
            """The mean and total variance of the loss gradients at a head of zeros."""
            inputs, residuals = gradient.jacobians(h).inputs, -task.target.matrix(labels).float()
            weights = task.target.weights(labels).float()
            squares = inputs.square().sum(1) * residuals.square().sum(1)
            mean = Gradients(inputs * weights[:, None], residuals).mean()
            return mean, ((squares * weights).mean() - mean @ mean).clamp(min=1e-12)

        theirs, their_variance = moments(subject.valid, task.valid.y)

        def gsnr(h: Tensor, labels: Tensor) -> float:
            mean, variance = moments(h, labels)
            return float(mean @ theirs / (variance * their_variance).sqrt())

        generator, drawn = torch.Generator().manual_seed(0), []
        for label, count in enumerate(strata(y).bincount().tolist()):
            if len(members := (strata(task.train.y) == label).nonzero()[:, 0]):
                orders = (
                    torch.randperm(len(members), generator=generator) for _ in range(RANDOM_SETS)
                )
                drawn.append(torch.stack([members[order[:count]] for order in orders]))
        random = [gsnr(subject.train[rows], task.train.y[rows]) for rows in torch.cat(drawn, 1)]
        ours = gsnr(subject.embed(subject.distilled), y)
        return Alignment(gsnr(subject.train, task.train.y), ours, torch.tensor(random))


def validation_and_test(subject: RunEmbeddings) -> tuple[Tensor, Tensor, dict[str, float]]:
    """Some of both splits along their two main directions, and their MMD and KL."""
    assert subject.encoder is not None and subject.inputs is not None
    test = subject.task.test[:: -(-len(subject.task.test) // SAMPLES)]
    valid = thinned(subject.valid)
    h = subject.encoder.embed(subject.encoder.batches(subject.inputs.graph, test))
    plane = main_directions(torch.cat([valid, h]), 2)
    return valid @ plane, h @ plane, shift(valid, h)
