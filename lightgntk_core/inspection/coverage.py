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
from lightgntk_core.pipeline.options import defaults_for
from lightgntk_core.tasks.targets import hard_labels

PROJECTIONS = ("classes", "variance", "t-SNE")
POINTS = 1000
"""About the most real samples on a map."""
MAP_RIDGE = 0.03


class Coverage:
    def __init__(self, subject: RunEmbeddings, distilled: Distilled) -> None:
        self.subject, self.distilled = subject, distilled
        self.h, self.y = subject.embed(distilled), hard_labels(distilled.y)

    @cached_property
    def nearest(self) -> tuple[Tensor, Tensor]:
        """For each training sample, its distance to the nearest item of its class, and that item.

        If the set lacks its class, the nearest of any class.
        """
        found, y = [], self.subject.task.train.y
        for h, labels in zip(self.subject.train.split(2048), y.split(2048), strict=True):
            other = labels[:, None] != self.y
            other &= ~other.all(1, keepdim=True)
            found.append(torch.cdist(h, self.h).masked_fill_(other, torch.inf).min(1))
        return torch.cat([f.values for f in found]), torch.cat([f.indices for f in found])

    @cached_property
    def stands_for(self) -> Tensor:
        return self.nearest[1].bincount(minlength=len(self.y))

    @property
    def members(self) -> tuple[Tensor, ...]:
        """The anchors of the training samples that each item stands for."""
        anchors = self.subject.task.train.anchors[self.nearest[1].argsort(stable=True)]
        return anchors.split(self.stands_for.tolist())

    def neighbours(self, item: int, count: int) -> list[int]:
        """The training samples nearest to an item: of those it stands for, if it is a real one."""
        distance = (self.subject.train - self.h[item]).norm(dim=1)
        if isinstance(self.distilled, Selection):
            distance[self.nearest[1] != item] = distance[self.distilled.picks[item]] = torch.inf
        rows = distance.topk(min(count, len(distance)), largest=False).indices
        return rows[distance[rows].isfinite()].tolist()

    @cached_property
    def worth(self) -> Tensor:
        """How much ridge selection's error J rises if each item alone is left out.

        A committee's pick is worth what it added to the committee's correlation.
        """
        if "gain" in self.distilled.trace:
            return self.distilled.trace["gain"].double()
        task, h = self.subject.task, with_bias(self.h).double()
        options = self.distilled.origin.get("spec", {})
        G, B = objective(with_bias(self.subject.train), task.train.y, task.target)
        ridge = (
            options["ridge"]
            if options.get("method") in ("ridge", "ridge-synth")
            else defaults_for(task.level, "ridge")["ridge"]
        )
        targets, u = task.target.matrix(self.y), solve(h.T @ h, h.T, ridge).T
        W = u.T @ targets
        r = (targets - h @ W) / (1 - (h * u).sum(1, keepdim=True))
        return (u @ G * u).sum(1) * r.square().sum(1) - 2 * (u @ (G @ W - B) * r).sum(1)

    @property
    def score_name(self) -> str:
        return "Score" if "scores" in self.distilled.trace else "Worth"

    @property
    def scores(self) -> Tensor:
        """The published rule's scores if it chose the items, and else their worth."""
        own = self.distilled.trace.get("scores")
        return self.worth if own is None else own[self.rows]

    @cached_property
    def rows(self) -> list[int]:
        """Each item's training sample: itself or, if it is synthetic, the nearest one."""
        if isinstance(self.distilled, Selection):
            return self.distilled.picks.tolist()
        return [self.neighbours(item, 1)[0] for item in range(len(self.y))]

    def shared(self, other: "Coverage") -> list[int]:
        return sorted({*self.rows} & {*other.rows})

    @cached_property
    def sizes(self) -> Tensor:
        task = self.subject.task
        return task.level.sizes(*self.distilled.samples(task))


def chart(subject: RunEmbeddings, projection: str, *sets: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The rows of `subject.h` on the map; and the places of those, and of each set's items.

    `classes` spans the directions in which a ridge fit to the training labels varies most. With
    two classes there is one, and the second axis is the main direction of what is left.
    """
    task, rows = subject.task, spread_over(subject.samples.y, POINTS)
    h = torch.cat([subject.h[rows], *sets])
    if projection == "t-SNE" and len(h) > 4:
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, len(h) / 4), max_iter=500, init="random", random_state=0)
        places = torch.from_numpy(tsne.fit_transform(h.numpy()))
    elif projection == "classes":
        fit = objective(with_bias(subject.train), task.train.y, task.target)
        head, real = solve(*fit, MAP_RIDGE).float()[:-1], h[: len(rows)]
        plane = head @ main_directions(real @ head, 2)
        if task.target.width == 2:
            along = real @ plane[:, :1]
            rest = torch.eye(len(plane)) - plane[:, :1] @ (
                along.T @ real
            ) / along.square().sum().clamp(min=1e-12)
            plane[:, 1:] = rest @ main_directions(real @ rest, 1)
        places = h @ plane
    else:
        places = h @ main_directions(h[: len(rows)], 2)
    return rows, [*places.split([len(rows), *map(len, sets)])]
