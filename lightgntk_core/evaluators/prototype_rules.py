"""How the `prototype` evaluator classifies graphs and nodes, and how it judges pairs."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.base import Batch
from lightgntk_core.evaluators.heads import RIDGES, closed_form_heads
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.graphs.sparse import batch_size_for
from lightgntk_core.kernels.ridge import predict
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import TILE
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.tasks.targets import hard_labels


@torch.no_grad()
def nearest_prototype(trial: Trial, prototype: str) -> Evaluation:
    """The class whose prototype, its `mean` logits or its `one-hot` row, is nearest."""
    target, y = trial.task.target, hard_labels(trial.train.y)
    embedded = trial.embeddings()
    head = closed_form_heads(target, embedded[0], y)[RIDGES[0]]
    train, valid, test = (predict(h, head) for h in embedded)
    labels = y.unique()
    if prototype == "mean":
        centres = torch.stack([train[rows].mean(0) for rows in target.strata(y) if len(rows)])
    else:
        centres = target.matrix(labels).float()

    def closeness(logits: Tensor) -> Tensor:
        near = -torch.cdist(logits.double(), centres.double()).square().float()
        return torch.full_like(logits, float(near.min()) - 1).index_copy_(1, labels, near)

    return trial.conclude(closeness(test), trial.validate(closeness(valid)))


@torch.no_grad()
def against_neighbours(trial: Trial) -> Evaluation:
    """A pair is a link if its similarity exceeds an end's best to a known neighbour by ε.

    The selected pairs fit the similarity, a weighted product of the two ends, and set ε.
    """
    backbone, graph, train = trial.backbone, trial.task.graph, trial.train
    z = backbone.describe(Batch(*backbone.inputs(graph), graph.ptr))
    own = slice(z.shape[1])
    products = backbone.embed(backbone.batches(graph, train))[:, own]
    head = (
        closed_form_heads(trial.task.target, products, train.y)[RIDGES[0]][own, 1]
        / backbone.scale[own]
    )

    def similarity(pairs: Tensor) -> Tensor:
        return torch.cat(
            [
                z[some[:, 0]] * z[some[:, 1]] @ head
                for some in pairs.split(batch_size_for(z.device, TILE))
            ]
        )

    known = similarity(graph.edges)
    best = torch.full_like(z[:, 0], float(known.mean()))
    best.scatter_reduce_(0, graph.edges.T.flatten(), known.repeat(2), "amax", include_self=False)

    def excess(split: Split) -> Tensor:
        return similarity(split.anchors) - best[split.anchors].amin(1)

    margin = sum(float(excess(train)[train.y == label].mean()) for label in (0, 1)) / 2
    valid, test = (
        F.pad(excess(s)[:, None] - margin, (1, 0)) for s in (trial.valid, trial.task.test)
    )
    accuracy = metric_named("accuracy")(valid, trial.valid.y)
    return trial.conclude(test, trial.validate(valid), margin=margin, validation_accuracy=accuracy)
