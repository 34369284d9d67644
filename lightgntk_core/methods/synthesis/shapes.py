"""How a guided set's nodes are linked, so that a model learns what to do with neighbours.

Where neighbours are alike, labelled nodes come in pairs of one class. Where they differ, each
labelled node leads a chain, whose unlabelled nodes stand for its first and second hop.
"""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.encoders.neighbours import neighbour_mean
from lightgntk_core.graphs.graph import Graph, adjacency_of, pooling
from lightgntk_core.graphs.sparse import COLUMNS_AT_ONCE, Sparse, offsets
from lightgntk_core.methods.base import CHOSE_ON_VALIDATION
from lightgntk_core.methods.budget import apportion
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import counted

ALIKE = 0.4
"""The least agreement with the neighbours at which pairs will do."""
CLEAR_LEAD = 2.0
"""The points that keeping the hops apart must gain, to be worth chains even so."""
LONGEST = 3


def choose(task: Task, soft: Tensor, lead: float) -> str:
    """The shape for a task, from its nodes' `soft` labels and the teacher's `lead`."""
    if not (task.graph.adjacency.counts[task.valid.anchors] > 1).any():
        return "lone"
    return "pairs" if lead <= CLEAR_LEAD and agreement(task, soft) >= ALIKE else "chains"


def agreement(task: Task, soft: Tensor) -> float:
    """Cohen's κ between validation labels and their neighbours' likeliest classes.

    It is 1 if every neighbour is of its node's class, and 0 if no more are than by chance.
    """
    one_hot, valid = torch.eye(task.target.width, device=task.device), task.valid
    around = neighbour_mean(task.graph)[valid.anchors] @ one_hot[soft.argmax(1)]
    joint = one_hot[valid.y].T @ (around * task.target.loss_weights(valid.y)[:, None])
    joint /= joint.sum()
    chance = joint.sum(0) @ joint.sum(1)
    return float((joint.trace() - chance) / (1 - chance).clamp(min=1e-6))


def pair_sizes(quota: list[int]) -> list[int]:
    """Each class's nodes in twos. An odd one joins the last of them, if there is any.

    >>> pair_sizes([5, 0, 1, 2])
    [2, 3, 1, 2]
    """
    sizes = []
    for count in filter(None, quota):
        twos = max(count // 2 - 1, 0)
        sizes += [2] * twos + [count - 2 * twos]
    return sizes


def cliques(sizes: Tensor) -> tuple[Sparse, Sparse]:
    """The adjacency of consecutive cliques, and the matrix that sums each."""
    sums = pooling(offsets(sizes), int(sizes.sum()))
    return replace(sums[sums.rows], symmetric=True), sums


def chain_budget(quota: list[int]) -> tuple[int, list[int]]:
    """The nodes in a chain, and each class's chains. They shorten until every class can have one.

    >>> chain_budget([20, 0, 11]), chain_budget([3, 2])
    ((3, [6, 0, 4]), (2, [1, 1]))
    """
    length = min(sum(quota) // sum(map(bool, quota)), LONGEST)
    return length, apportion(sum(quota) // length, quota)


def chains(
    graph: Graph, clusters: Sparse, y: Tensor, hop_weights: Tensor, length: int
) -> Synthetic:
    """A chain for each cluster, whose first node sees the cluster's means of X, PX and P²X.

    A hop that counts for less than the node's own features is drawn that far towards its mean over
    the graph, so that no model learns from its accidents.
    """
    kept = (hop_weights / hop_weights[0]).clamp(max=1)
    own, near, far = _hop_means(graph, clusters, kept)
    # The second node's neighbours are the first and the third, whose mean must be `far`.
    x = torch.cat([own, near, 2 * far - own][:length])
    nodes = torch.arange(len(x), device=x.device)
    links = adjacency_of(torch.stack([nodes[: -len(y)], nodes[len(y) :]], 1), len(x))
    note = (
        f"The set is {counted(len(y), 'chain')} of {counted(length, 'node')}, in which only the "
        "first has a label. It suits models that keep a node apart from its neighbours, such as "
        "sage. Shape pairs labels every node."
    )
    return Synthetic(
        y=y,
        graph=Graph.single(x, links),
        anchors=nodes[: len(y)].clone(),
        labels_read=CHOSE_ON_VALIDATION,
        notes=(note,),
    )


def _hop_means(graph: Graph, clusters: Sparse, kept: Tensor) -> Tensor:
    """[3, clusters, columns], with no whole copy of PX or P²X."""
    mean, blocks = neighbour_mean(graph), []
    for columns in graph.x.to_dense().split(COLUMNS_AT_ONCE, 1):
        near = mean @ columns
        hops = zip((columns, near, mean @ near), kept, strict=True)
        blocks.append(torch.stack([h.mean(0).lerp(clusters @ h, share) for h, share in hops]))
    return torch.cat(blocks, 2)
