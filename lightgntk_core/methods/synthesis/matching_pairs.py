"""DosCond at edge level: match the first gradient of fresh heads on the backbone.

A synthetic pair is two lone nodes and its overlap features. No small graph has a real pair's
hundreds of common neighbours, so those features are learnt directly.
"""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.encoders.adam import Adam, descend
from lightgntk_core.encoders.base import Batch
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.kernels.ridge import with_bias
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.selection.random import Random
from lightgntk_core.methods.synthesis.editing import dense, validated
from lightgntk_core.methods.synthesis.matching import REAL_BATCH, distance, gradient
from lightgntk_core.methods.synthesis.optimising import optimise


def condense(problem: Problem, steps: int, lr: float) -> Synthetic:
    task, backbone, picks = (
        problem.task,
        problem.propagating_encoder,
        Random().distill(problem).picks,
    )
    start, real = task.train[picks], with_bias(problem.embeddings.train)
    assert start.overlap is not None and task.train.overlap is not None
    least = task.train.overlap.amin(0).clamp(max=0)
    # An end starts as what the first layer's propagation gave the real one.
    weights, neighbours = task.graph.powered(backbone.power)[start.anchors.flatten()].compact()
    x = (dense(weights) @ dense(task.graph.x[neighbours])).requires_grad_()
    overlap = start.overlap.clone().requires_grad_()
    ends = torch.arange(len(x), device=task.device)
    batch = Batch(x, Sparse.one_hot(ends[:, None], len(x)), ends.view(-1, 2), overlap)
    optimisers = [Adam([p], lr * float(p.detach().square().mean().sqrt())) for p in (x, overlap)]

    def losses() -> Iterator[Tensor]:
        while True:
            head = torch.randn(real.shape[1], 2, generator=problem.generator)
            head = head.to(task.device).requires_grad_()
            ours, loss = with_bias(backbone(batch)) @ head, x.new_zeros(())
            for label, (members, _) in enumerate(problem.strata()):
                rows = members[
                    torch.randint(len(members), (REAL_BATCH,), generator=problem.generator)
                ]
                [wanted] = gradient(real[rows] @ head, label, [head])
                [found] = gradient(ours[start.y == label], label, [head], create_graph=True)
                loss = loss + distance(found, wanted)
            descend(loss, *optimisers)
            overlap.detach().clamp_(min=least)
            yield loss

    def check() -> tuple[float, Synthetic]:
        made = Synthetic.of_nodes(x, start.y)
        return validated(problem, replace(made, anchors=batch.anchors, overlap=overlap.clone()))

    return optimise(losses(), steps, check, problem.progress, checks=10)
