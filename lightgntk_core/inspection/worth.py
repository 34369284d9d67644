"""What each sample of a set does for the objective that its own method pursued."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.inspection.grouping import has_classes
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.kernels.ridge import solve, with_bias
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.methods.selection.ridge import RidgeSelection, objective_for
from lightgntk_core.methods.synthesis.ridge_synth import RidgeSynthesis

_RISE = (
    "Worth is how much worse a ridge fit of the set would predict the labels that the method "
    "fitted, if this one sample were left out: the rise in squared error. Below 0, the fit is "
    "better without it."
)
_SCORE = (
    "Score is what the paper's rule ranks by: the lowest similarity to any validation sample. "
    "The rule keeps the lowest."
)


@dataclass(frozen=True)
class Credit:
    """A value for each sample of a set, with its name and a sentence that defines it."""

    name: str
    values: Tensor
    meaning: str


def credit(subject: RunEmbeddings) -> Credit | None:
    """The paper's score if its rule chose the set, and otherwise any worth."""
    distilled = subject.distilled
    if isinstance(distilled, Selection) and "scores" in distilled.trace:
        return Credit("Score", distilled.trace["scores"][distilled.picks], _SCORE)
    return worth(subject)


def worth(subject: RunEmbeddings) -> Credit | None:
    """None if the method has no objective that a sample can be credited with, as for `random`."""
    distilled, by_ridge = subject.distilled, (RidgeSelection.name, RidgeSynthesis.name)
    if "gain" in distilled.trace:
        values = distilled.trace["gain"].double()
    elif subject.method in by_ridge and subject.encoder is not None:  # A memory has none.
        errors = ridge_errors(subject)
        values = errors[1:] - errors[0]
    else:
        return None
    return Credit("Worth", values, meaning_of_worth(distilled))


def meaning_of_worth(distilled: Distilled) -> str:
    if "gain" not in distilled.trace:
        return _RISE
    return (
        "Worth is how much better the committee's models followed the labels once this pick was "
        f"added: the rise in their {committee_measure(distilled)}. Early picks have more room "
        "to help."
    )


def committee_measure(distilled: Distilled) -> str:
    """What a committee raises with each pick."""
    return "correlation" if has_classes(distilled) else "share explained"


def ridge_errors(subject: RunEmbeddings) -> Tensor:
    """The method's J for the whole set, and then without each sample in turn.

    Leaving a sample out takes u rᵀ from the head W, where r is its leave-one-out residual.
    """
    task, distilled, embedded = subject.task, subject.distilled, subject.as_run
    G, B = objective_for(task, embedded, distilled.fitted)
    picks = distilled.picks if isinstance(distilled, Selection) else None
    own = subject.embed(distilled) if picks is None else embedded.train[picks]
    h, targets = with_bias(own).double(), task.target.matrix(distilled.y)
    u = solve(h.T @ h, h.T, distilled.origin["spec"]["ridge"]).T
    W = u.T @ targets
    r = (targets - h @ W) / (1 - (h * u).sum(1, keepdim=True))
    u, r = (F.pad(each, (0, 0, 1, 0)) for each in (u, r))  # The first row leaves nothing out.
    agreement = (W * B).sum() - (u @ B * r).sum(1)
    change = (u @ G * u).sum(1) * r.square().sum(1) - 2 * (u @ G @ W * r).sum(1)
    size = (W * (G @ W)).sum() + change
    if picks is not None:
        return size - 2 * agreement
    return -agreement * agreement.abs() / size.clamp(min=1e-30)  # At the head's best scale.
