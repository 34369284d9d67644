"""The last-layer gradient kernel of a head z = Wh + b, in closed form.

Output Jacobian: Θ = h·h′ + 1. Loss gradient: Θ = (h·h′ + 1)(q − y)·(q′ − y′).
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data.sparse import Sparse
from lightgntk_core.errors import UserError
from lightgntk_core.progress import Progress, silent

TILE = 1024
LARGEST_EXPLICIT = 2**29
"""The most numbers in the explicit gradients that the Monte Carlo estimate averages."""


@dataclass(frozen=True)
class Gradients:
    """Each sample's gradient as a product: `inputs` = [h, 1], times `residuals` = q − y if any."""

    inputs: Tensor
    residuals: Tensor | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: Tensor | slice) -> "Gradients":
        return Gradients(
            self.inputs[rows], None if self.residuals is None else self.residuals[rows]
        )

    def mean(self) -> Tensor:
        """The mean gradient, flat."""
        if self.residuals is None:
            return self.inputs.mean(0)
        return (self.residuals.T @ self.inputs).flatten() / len(self)


def jacobians(h: Tensor) -> Gradients:
    return Gradients(F.pad(h, (0, 1), value=1.0))


def loss_gradients(h: Tensor, logits: Tensor, y: Tensor) -> Gradients:
    """Gradients of the cross-entropy of `logits` against `y`."""
    return Gradients(jacobians(h).inputs, logits.softmax(1) - F.one_hot(y, logits.shape[1]))


def monte_carlo(gradients: Gradients, rounds: int, batch: int) -> Gradients:
    """Replace each gradient by its batch's mean, averaged over `rounds` random batchings."""
    flat, count = gradients.inputs, len(gradients)
    if gradients.residuals is not None:
        if (size := flat.numel() * gradients.residuals.shape[1]) > LARGEST_EXPLICIT:
            raise UserError(
                f"Monte Carlo loss gradients would take {size * 4 / 2**30:.1f} GB here, over the "
                "2 GB limit. Use the jacobian gradient, or no Monte Carlo rounds."
            )
        flat = (gradients.residuals[:, :, None] * flat[:, None]).flatten(1)
    total = torch.zeros_like(flat)
    for _ in range(rounds):
        group = (torch.randperm(count) // batch).to(flat.device)
        members = Sparse.one_hot(group[:, None], int(group.max()) + 1).T
        total += ((members @ flat) / members.counts[:, None])[group]
    return Gradients(total / rounds)


def kernel(left: Gradients, right: Gradients) -> Tensor:
    theta = left.inputs @ right.inputs.T
    if left.residuals is None or right.residuals is None:
        return theta
    return theta.mul_(left.residuals @ right.residuals.T)


def lowest_similarity(train: Gradients, valid: Gradients, progress: Progress = silent) -> Tensor:
    """Each training sample's minimum of Θ over the validation set, a tile at a time."""
    scores = []
    for start in range(0, len(train), TILE):
        progress(start / len(train))
        rows = train[start : start + TILE]
        tiles = (kernel(rows, valid[at : at + TILE]) for at in range(0, len(valid), TILE))
        scores.append(torch.stack([tile.amin(1) for tile in tiles]).amin(0))
    return torch.cat(scores)
