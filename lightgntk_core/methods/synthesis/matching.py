"""Gradient matching: move synthetic nodes until a GNN's per-class gradients match the real ones."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders import node_models
from lightgntk_core.encoders.adam import Adam, descend
from lightgntk_core.encoders.propagation import propagate, smoothed
from lightgntk_core.encoders.randomness import shuffled
from lightgntk_core.encoders.receptive_field import Field, Hop
from lightgntk_core.kernels.ridge import dual
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.synthesis.edges import Structure
from lightgntk_core.methods.synthesis.optimising import optimise

REAL_BATCH = 256


def match(
    problem: Problem,
    model: str,
    structure: Structure | None,
    steps: int,
    lr: float,
    lifetime: int,
    inner_steps: int,
) -> Synthetic:
    """Each model is matched for `lifetime` steps, and trained `inner_steps` times after each."""
    task, target, kind = problem.task, problem.task.target, node_models.MODELS[model]
    graph, anchors = task.training_graph
    generator = problem.generator
    members = [(label, m, n) for label, (m, n) in enumerate(problem.strata()) if n]
    start = torch.cat([shuffled(m, generator).repeat(n)[:n] for _, m, n in members])
    wanted = torch.cat([task.train.anchors[start], task.valid.anchors])
    z = smoothed(task.graph.x, task.graph.normalised, 2)[wanted]
    x, valid, y = z[: len(start)].clone().requires_grad_(), z[len(start) :], task.train.y[start]
    counts = [count for _, _, count in members]
    optimisers = [Adam([x], lr * float(x.detach().square().mean().sqrt()))]
    if structure is not None:
        optimisers.append(Adam(structure.to(task.device).parameters(), structure.rate))

    def hops(links: Tensor | None) -> list[Hop]:
        return [Hop(None if links is None else kind.dense_operator(links))] * kind.reach

    def real_fields() -> list[Field]:
        drawn = (shuffled(m, generator)[:REAL_BATCH] for _, m, _ in members)
        return [kind.field(graph, anchors[some], within=2) for some in drawn]

    def losses() -> Iterator[Tensor]:
        for step in range(steps):
            if step == 0 or step % 20 == 0 and len(anchors) > REAL_BATCH:
                fields = real_fields()
            if step % lifetime == 0:
                net = kind(x.shape[1], target.width, generator).to(task.device).eval()
                trainer, weights = Adam(net.parameters(), node_models.RATE), list(net.weights)
            links, loss = None if structure is None else structure(x, step / steps), x.new_zeros(())
            if links is None:  # Then a class's gradient need not pass through the others' nodes.
                classwise = [net(own, *hops(None)) for own in x.split(counts)]
            else:
                classwise = net(x, *hops(links)).split(counts)
            for (label, _, count), field, logits in zip(members, fields, classwise, strict=True):
                real = gradient(net.logits(field), label, weights)
                ours = gradient(logits, label, weights, create_graph=True)
                share = 1 / len(counts) if target.metric.balances else count / len(y)
                loss = loss + share * sum(map(distance, ours, real))
            descend(loss, *optimisers)
            fixed = hops(None if links is None else links.detach())
            for _ in range(inner_steps):
                trainer.step(F.cross_entropy(net(x.detach(), *fixed), y))
            yield loss

    def check() -> tuple[float, Synthetic]:
        """Validate with a closed-form SGC, which is far cheaper than training a GNN."""
        links = None if structure is None else structure.final(x)
        z = propagate(hops(links)[0], x, 2)
        centre = z.mean(0)
        z = z - centre
        targets = target.matrix(y) * target.weights(y)[:, None]
        head = z.T @ dual(z @ z.T, targets, 1.0)
        return target.metric((valid - centre) @ head, task.valid.y), Synthetic.of_nodes(x, y, links)

    best = optimise(losses(), steps, check, problem.progress)
    if structure is not None and not len(best.graph.edges):
        return replace(best, notes=("No learnt edge was strong enough to keep.",))
    return best


def gradient(
    logits: Tensor, label: int, weights: list[Tensor], create_graph: bool = False
) -> tuple[Tensor, ...]:
    """The gradient of the mean cross-entropy of samples that all have this label."""
    loss = -logits.log_softmax(1)[:, label].mean()
    return torch.autograd.grad(loss, weights, create_graph=create_graph)


def distance(ours: Tensor, real: Tensor) -> Tensor:
    """Cosine distance between two weight gradients, averaged over their output units."""
    norms = (ours.square().sum(0) + 1e-20).sqrt() * (real.square().sum(0) + 1e-20).sqrt()
    return 1 - ((ours * real).sum(0) / (norms + 1e-12)).mean()
