"""Classify by prototypes of the selected samples, with no gradient steps."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.metrics import measure
from lightgntk_core.data.sparse import on
from lightgntk_core.data.task import Split, Task, by_class
from lightgntk_core.evaluation.finetuning import RIDGES, closed_form_heads
from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.kernels.ridge import centred_targets, predict
from lightgntk_core.models.backbone import TILE, WIDTH, Backbone, Batch


@torch.no_grad()
def nearest(trial: Trial, prototype: str | None) -> Evaluation:
    """The class whose prototype, its `mean` logits or its `one-hot` row, is nearest."""
    backbone, task = trial.backbone, trial.task
    if task.level == "edge":
        return _against_neighbours(trial)
    sides = (trial.graph, trial.train), (task.graph, trial.valid), (task.graph, task.test)
    embedded = [backbone.embed(backbone.batches(*side)) for side in sides]
    head = closed_form_heads(trial, embedded[0])[RIDGES[0]]
    train, valid, test = (predict(h, head) for h in embedded)
    labels = trial.train.y.unique()
    if prototype == "mean":
        centres = torch.stack(
            [train[rows].mean(0) for rows in by_class(trial.train.y) if len(rows)]
        )
    else:
        centres = centred_targets(labels, len(task.classes)).float()

    def closeness(logits: Tensor) -> Tensor:
        near = -torch.cdist(logits.double(), centres.double()).square().float()
        return torch.full_like(logits, float(near.min()) - 1).index_copy_(1, labels, near)

    return trial.conclude("prototype", closeness(test), trial.validate(closeness(valid)))


def _against_neighbours(trial: Trial) -> Evaluation:
    """A pair is a link if its similarity exceeds an end's best to a known neighbour by ε.

    The selected pairs fit the similarity, a weighted product of the two ends, and set ε.
    """
    backbone, graph, train = trial.backbone, trial.task.graph, trial.train
    z = backbone.describe(Batch(*backbone.inputs(graph), graph.ptr))
    own = slice(z.shape[1])
    products = backbone.embed(backbone.batches(graph, train))[:, own]
    head = closed_form_heads(trial, products)[RIDGES[0]][own, 1] / backbone.scale[own]

    def similarity(pairs: Tensor) -> Tensor:
        return torch.cat(
            [z[some[:, 0]] * z[some[:, 1]] @ head for some in pairs.split(on(z.device, TILE))]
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
    accuracy = measure("accuracy", valid, trial.valid.y)
    return trial.conclude(
        "prototype", test, trial.validate(valid), margin=margin, validation_accuracy=accuracy
    )


@torch.no_grad()
def untuned(backbone: Backbone, task: Task) -> float:
    """The test score of the pretrained link predictor, which saw no distilled set."""
    [batch] = backbone.batches(task.graph, task.test)
    scores = torch.cat([backbone.link(raw[:, :WIDTH]) for raw in backbone.tiles(batch)])
    return measure(task.metric, F.pad(scores, (1, 0)), task.test.y)


def adamic_adar(task: Task) -> float:
    """The test score of the Adamic–Adar index on the message graph, which learns nothing."""
    assert task.test.overlap is not None
    return measure(task.metric, F.pad(task.test.overlap[:, 1:2], (1, 0)), task.test.y)
