"""Where a distilled set lies among the real samples, and what each item does."""

from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.inspection.run_embeddings import (
    RunEmbeddings,
    main_directions,
    spread_over,
)
from lightgntk_core.kernels.greedy import objective
from lightgntk_core.kernels.ridge import solve, with_bias
from lightgntk_core.methods.distilled import Distilled, Selection

PROJECTIONS = ("labels", "variance", "t-SNE")
POINTS = 1000
"""About the most real samples on a map."""
MAP_RIDGE = 0.03


class Coverage:
    """Any set of the subject's task, seen through the subject's embeddings."""

    def __init__(self, subject: RunEmbeddings, distilled: Distilled) -> None:
        self.subject, self.distilled = subject, distilled
        self.h, self.groups = subject.embed(distilled), subject.grouping.groups(distilled.y)

    @cached_property
    def nearest(self) -> Tensor:
        """For each training sample, the sample of the set that stands for it."""
        return self._match(self.subject.train, self.subject.task.train.y)[1]

    @cached_property
    def distances(self) -> Tensor:
        """From each validation sample to the set. None of those is a pick, at no distance."""
        return self._match(self.subject.valid, self.subject.task.valid.y)[0]

    def _match(self, h: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's distance to the nearest of the set, and which that is.

        It is of the row's own class, if there are classes and the set has that one.
        """
        found, strata = [], self.subject.grouping.strata
        for rows, labels in zip(h.split(2048), strata(y).split(2048), strict=True):
            other = labels[:, None] != strata(self.distilled.y)
            other &= ~other.all(1, keepdim=True)
            found.append(torch.cdist(rows, self.h).masked_fill_(other, torch.inf).min(1))
        return torch.cat([f.values for f in found]), torch.cat([f.indices for f in found])

    @cached_property
    def stands_for(self) -> Tensor:
        return self.nearest.bincount(minlength=len(self.h))

    @property
    def members(self) -> tuple[Tensor, ...]:
        """The anchors of the training samples that each item stands for."""
        anchors = self.subject.task.train.anchors[self.nearest.argsort(stable=True)]
        return anchors.split(self.stands_for.tolist())

    def neighbours(self, item: int, count: int) -> list[int]:
        """The training samples nearest to an item: of those it stands for, if it is a real one."""
        distance = (self.subject.train - self.h[item]).norm(dim=1)
        if isinstance(self.distilled, Selection):
            distance[self.nearest != item] = distance[self.distilled.picks[item]] = torch.inf
        rows = distance.topk(min(count, len(distance)), largest=False).indices
        return rows[distance[rows].isfinite()].tolist()

    @cached_property
    def rows(self) -> list[int]:
        """Each item's training sample: itself or, if it is synthetic, the nearest one."""
        if isinstance(self.distilled, Selection):
            return self.distilled.picks.tolist()
        return [self.neighbours(item, 1)[0] for item in range(len(self.h))]

    @cached_property
    def ids(self) -> list[str]:
        """A pick has the user's id. Synthetic samples are numbered."""
        if isinstance(self.distilled, Selection):
            return self.subject.ids(self.rows)
        return [f"synthetic {number}" for number in range(1, len(self.h) + 1)]

    def shared(self, other: "Coverage") -> list[int]:
        return sorted({*self.rows} & {*other.rows})

    @cached_property
    def sizes(self) -> Tensor:
        task = self.subject.task
        return task.level.sizes(*self.distilled.samples(task))


def stands_for(by_class: bool) -> str:
    """What that means, in a sentence."""
    samples = "training samples of its class" if by_class else "training samples"
    return f"A sample of the set stands for the {samples} that are nearer to it than to any other."


def chart(subject: RunEmbeddings, projection: str, *sets: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The rows of `subject.h` on the map; and the places of those, and of each set's items.

    `labels` spans the directions in which a ridge fit to the training labels varies most. With two
    classes or one number there is one, and the second axis is the main direction of the rest.
    """
    task, rows = subject.task, spread_over(subject.groups, POINTS)
    h = torch.cat([subject.h[rows], *sets])
    if projection == "t-SNE" and len(h) > 4:
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, len(h) / 4), max_iter=500, init="random", random_state=0)
        places = torch.from_numpy(tsne.fit_transform(h.numpy()))
    elif projection == "labels":
        fit = objective(with_bias(subject.train), task.train.y, task.target)
        head, real = solve(*fit, MAP_RIDGE).float()[:-1], h[: len(rows)]
        plane = head @ main_directions(real @ head, 2)
        if task.target.width - subject.grouping.of_classes == 1:
            along = real @ plane[:, :1]
            rest = torch.eye(len(plane)) - plane[:, :1] @ (
                along.T @ real
            ) / along.square().sum().clamp(min=1e-12)
            plane[:, 1:] = rest @ main_directions(real @ rest, 1)
        places = h @ plane
    else:
        places = h @ main_directions(h[: len(rows)], 2)
    return rows, [*places.split([len(rows), *map(len, sets)])]
