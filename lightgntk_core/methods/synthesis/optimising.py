"""The optimisation loop that every condenser shares."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.encoders.randomness import permutation
from lightgntk_core.errors import UserError
from lightgntk_core.methods.base import CHOSE_ON_VALIDATION
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.progress import Progress

CHECKS = 20
LONGEST_INTERVAL = 100
VALIDATED = 2048


def watched_validation(problem: Problem) -> Tensor:
    """The validation positions that a curve is measured on: a random part, with every class."""
    valid, target = problem.task.valid, problem.task.target
    order = permutation(len(valid), problem.generator, valid.y.device)
    if not target.metric.balances or len(valid) <= VALIDATED:
        return order[:VALIDATED]
    share = max(VALIDATED // len(problem.quota), 1)
    return order[torch.cat([members[:share] for members in target.strata(valid.y[order])])]


def optimise(
    losses: Iterator[Tensor],
    steps: int,
    check: Callable[[], tuple[float, Synthetic]],
    progress: Progress,
    checks: int = CHECKS,
) -> Synthetic:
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
            if best is None or score >= best[0]:
                best = score, candidate
            point = {"step": step, "loss": float(loss), "validation": score}
            for name, value in point.items():
                curve[name].append(value)
        progress(step / steps, **point)
    assert best is not None
    trace = {name: torch.tensor(values) for name, values in curve.items()}
    return replace(best[1], trace=trace, labels_read=CHOSE_ON_VALIDATION)


def _checked(
    check: Callable[[], tuple[float, Synthetic]], loss: Tensor, step: int
) -> tuple[float, Synthetic]:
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
