"""The last-layer gradient kernel of a head z = Wh + b, in closed form.

Output Jacobian: Θ = h·h′ + 1. Loss gradient: Θ = (h·h′ + 1)(q − y)·(q′ − y′).
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.randomness import permutation
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.sparse import Sparse, batch_size_for
from lightgntk_core.kernels.ridge import moments, solve, with_bias
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.targets import Columns
from lightgntk_core.tasks.task import Task

HEAD_RIDGE = 0.3
ROWS, TILE = 4096, 512
"""The training and the validation samples in a tile of the kernel."""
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

    def lengths(self) -> Tensor:
        lengths = self.inputs.norm(dim=1)
        return lengths if self.residuals is None else lengths * self.residuals.norm(dim=1)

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


def monte_carlo(
    gradients: Gradients, rounds: int, batch: int, generator: torch.Generator
) -> Gradients:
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
        group = permutation(count, generator, flat.device) // batch
        members = Sparse.one_hot(group[:, None], int(group.max()) + 1).T
        total += ((members @ flat) / members.counts[:, None])[group]
    return Gradients(total / rounds)


def kernel(left: Gradients, right: Gradients) -> Tensor:
    theta = left.inputs @ right.inputs.T
    if left.residuals is None or right.residuals is None:
        return theta
    return theta.mul_(left.residuals @ right.residuals.T)


def lowest_similarity(train: Gradients, valid: Gradients, progress: Progress = silent) -> Tensor:
    """Each training sample's minimum of Θ over the validation set, a tile at a time.

    Validation is searched from its longest gradient down, and a sample leaves the search once
    Cauchy-Schwarz shows that nothing lower is left.
    """
    offset: Tensor | int = 0
    if valid.residuals is None:  # Centring shortens them all, and takes out the constant input.
        centre = valid.inputs.mean(0)
        valid, offset = Gradients(valid.inputs - centre), train.inputs @ centre
        train = Gradients(train.inputs * valid.inputs.any(0))
    lengths, order = valid.lengths().sort(descending=True)
    valid, reach, size = valid[order], train.lengths(), batch_size_for(order.device, TILE)
    lowest = torch.full_like(reach, torch.inf)
    for live in torch.arange(len(train), device=order.device).split(ROWS):
        progress(int(live[0]) / len(train))
        for at in range(0, len(valid), size):
            live = live[lowest[live] > -reach[live] * lengths[at]]
            if not len(live):
                break
            found = kernel(valid[at : at + size], train[live]).amin(0)
            lowest.scatter_reduce_(0, live, found, "amin")
    return lowest + offset


def of_task(task: Task, train: Tensor, valid: Tensor, kind: str) -> tuple[Gradients, Gradients]:
    """For both splits' embeddings, the `jacobian`, or the `loss` gradient at the ridge head."""
    if kind == "jacobian":
        return jacobians(train), jacobians(valid)
    target, y = task.target, task.train.y
    if isinstance(target, Columns):
        return _squared_error_gradients(target, (train, y), (valid, task.valid.y))
    fit = moments(with_bias(train), target.matrix(y), target.weights(y))
    head = solve(*fit, HEAD_RIDGE).float()
    return (
        loss_gradients(train, with_bias(train) @ head, y),
        loss_gradients(valid, with_bias(valid) @ head, task.valid.y),
    )


def _squared_error_gradients(
    target: Columns, train: tuple[Tensor, Tensor], valid: tuple[Tensor, Tensor]
) -> tuple[Gradients, Gradients]:
    """The same for labels side by side, from each split's embeddings and labels. A gap has none."""
    h, y = with_bias(train[0]), train[1]
    targets, weights = target.matrix(y), target.weights(y)
    fits = [moments(h[rows], targets[rows, at], weights[rows]) for rows, at in target.gapless(y)]
    head = torch.cat([solve(*fit, HEAD_RIDGE) for fit in fits], 1).float()

    def gradients(h: Tensor, y: Tensor) -> Gradients:
        residuals = (with_bias(h) @ head - target.matrix(y).float()) * target.known(y)
        return Gradients(jacobians(h).inputs, residuals)

    return gradients(*train), gradients(*valid)
