"""Start synthetic nodes at the means of clusters of real ones."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.randomness import permutation
from lightgntk_core.graphs.sparse import Sparse, offsets
from lightgntk_core.tasks.targets import by_class

DOUBTFUL = 0.2
"""The share of each class, least confident first, that no centroid averages."""


def class_clusters(
    view: Tensor, soft: Tensor, pool: Tensor, quota: list[int], generator: torch.Generator
) -> tuple[Sparse, Tensor]:
    """Cluster each class's confident nodes of the `pool` by their rows of `view`.

    Returns the matrix [clusters, nodes] that averages each cluster, and each cluster's class.
    """
    confidence, labels = soft[pool].max(1)
    counts, columns, values = [], [], []
    for members, count in zip(by_class(labels, len(quota)), quota, strict=True):
        if count:
            kept = int(len(members) * (1 - DOUBTFUL)) or 1
            nodes = pool[members[confidence[members] >= confidence[members].topk(kept).values[-1]]]
            means = _k_means(view[nodes], count, generator)
            counts.append(means.counts)
            columns.append(nodes[means.columns])
            values.append(means.values)
    clusters = Sparse(offsets(torch.cat(counts)), torch.cat(columns), torch.cat(values), len(view))
    return clusters, torch.repeat_interleave(labels.new_tensor(quota))


def _k_means(points: Tensor, count: int, generator: torch.Generator, iterations: int = 8) -> Sparse:
    """The matrix that averages each cluster. An empty cluster falls back on its first point."""
    seeds = permutation(len(points), generator, points.device).repeat(count)[:count]
    centres, indices = points[seeds], torch.arange(count, device=points.device)
    for _ in range(iterations):
        nearest = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1)
        members = F.one_hot(nearest, count).T.float()
        members[indices, seeds] += 1e-6
        members /= members.sum(1, keepdim=True)
        centres = members @ points
    rows, columns = members.nonzero().unbind(1)
    return Sparse.from_sorted(rows, columns, members[rows, columns], (count, len(points)))
