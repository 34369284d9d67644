"""The classifier that is retrained after each task: ridge regression on embeddings."""

from dataclasses import dataclass

from torch import Tensor

from lightgntk_core.kernels.ridge import moments, solve

RIDGE = 0.3
"""λ, relative to the items' mean squared distance from their centre. It is fixed, because the
validation samples of earlier tasks are gone."""


@dataclass(frozen=True, eq=False)
class Head:
    """Scores (h − centre) · weights + prior, with a column for each class."""

    centre: Tensor
    weights: Tensor
    prior: Tensor

    def __call__(self, h: Tensor) -> Tensor:
        return (h - self.centre) @ self.weights.float() + self.prior


def fit(
    h: Tensor, targets: Tensor, ridges: tuple[float, ...] = (RIDGE,), balanced: bool = True
) -> list[Head]:
    """A head for each λ, from embeddings [items, d] and label rows [items, classes].

    If `balanced`, every class weighs the same however many items it has.
    """
    weights = targets @ (1 / targets.sum(0).clamp(min=1e-6)) if balanced else targets.sum(1)
    weights = weights / weights.mean()
    centre, prior = weights @ h / len(h), weights @ targets / len(h)
    gram, right = moments((h - centre).double(), targets, weights)
    return [head(centre, prior, gram, right, ridge / len(h)) for ridge in ridges]


def head(centre: Tensor, prior: Tensor, gram: Tensor, right: Tensor, ridge: float) -> Head:
    """Solve centred moments, with λ relative to their trace."""
    return Head(centre, solve(gram, right, ridge * gram.trace() + 1e-30), prior)
