"""The optimisation loop that every condenser shares."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import Split, by_class
from lightgntk_core.errors import UserError
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import CHOSE_ON_VALIDATION
from lightgntk_core.models.randomness import permutation
from lightgntk_core.progress import Progress

CHECKS = 20
LONGEST_INTERVAL = 100
VALIDATED = 2048


def synthetic(x: Tensor, y: Tensor, adjacency: Tensor | None = None) -> Distilled:
    """A copy of nodes as a distilled set. A dense `adjacency` includes its self-loops."""
    anchors = torch.arange(len(x), device=x.device)
    links = Sparse.one_hot(anchors[:, None], len(x))
    if adjacency is not None:
        rows, columns = adjacency.nonzero().unbind(1)
        links = Sparse.from_sorted(rows, columns, adjacency.detach()[rows, columns], links.shape)
    graph = Graph.single(x.detach().clone(), replace(links, symmetric=True))
    return Distilled(y.detach().clone(), graph, anchors, labels_read=CHOSE_ON_VALIDATION)


def watched_validation(problem: Problem) -> Split:
    """The validation samples that a curve is measured on: a random part, with every class in it."""
    valid = problem.task.valid
    order = permutation(len(valid), problem.generator, valid.y.device)
    if problem.task.metric == "accuracy" or len(valid) <= VALIDATED:
        rows = order[:VALIDATED]
    else:
        share = max(VALIDATED // len(problem.quota), 1)
        rows = order[torch.cat([members[:share] for members in by_class(valid.y[order])])]
    return Split(rows, valid.y[rows])


def with_loops(weights: Tensor) -> Tensor:
    """A symmetric adjacency from the upper triangle of `weights`, with unit self-loops."""
    upper = weights.triu(1)
    return upper + upper.T + torch.eye(len(upper), device=upper.device)


def optimise(
    losses: Iterator[Tensor],
    steps: int,
    check: Callable[[], tuple[float, Distilled]],
    progress: Progress,
    checks: int = CHECKS,
) -> Distilled:
    """Take `steps` steps and return the set that scored best on validation (the last, if tied).

    Each item drawn from `losses` takes one step. `check` scores the current set.
    """
    best, curve = None, defaultdict(list)
    interval = min(max(1, steps // checks), LONGEST_INTERVAL)
    for step in range(1, steps + 1):
        loss = next(losses).detach()
        point = {}
        if step == steps or step % interval == 0 or not loss.isfinite():
            score, candidate = _checked(check, loss, step)
            best = (score, candidate) if best is None or score >= best[0] else best
            point = {"step": step, "loss": float(loss), "validation": score}
            for name, value in point.items():
                curve[name].append(value)
        progress(step / steps, **point)
    assert best is not None
    return replace(best[1], trace={name: torch.tensor(values) for name, values in curve.items()})


def _checked(
    check: Callable[[], tuple[float, Distilled]], loss: Tensor, step: int
) -> tuple[float, Distilled]:
    diverged = UserError(
        f"Condensation diverged by step {step}: its values are no longer finite. "
        "Lower the learning rate (lr) or raise the ridge."
    )
    if not loss.isfinite():
        raise diverged
    try:
        with torch.no_grad():
            return check()
    except UserError as error:
        raise diverged from error
