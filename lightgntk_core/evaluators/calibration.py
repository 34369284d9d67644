"""Turn a model's logits into probabilities that agree with the validation labels.

A distilled set has as many samples of a rare class as of a common one, so a model that is trained
on it takes them for equally likely. Its logits z become t·z + b, with one t and a b for each class.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.tasks.targets import Labels, Numbers, Target

MOST_LOGITS, MOST_SAMPLES = 2**19, 2**15
LEAST_SHARPNESS = 1e-3
"""t stays positive, so that the items keep the ranking by which the run was scored."""


def calibrated(logits: Tensor, calibration: Tensor) -> Tensor:
    """`calibration` holds t and then b: for labels side by side, a row of each."""
    return calibration[0] * logits + calibration[1:]


def calibration_for(target: Target, outputs: Tensor, y: Tensor) -> Tensor:
    """What turns a model's outputs into honest logits or, for numbers, into their own units."""
    if isinstance(target, Numbers):
        return torch.tensor([target.scales, target.centres], dtype=torch.float64).to(y.device)
    if not isinstance(target, Labels):
        return calibrate(outputs, y)
    each = []
    for logits, label, known in zip(outputs.T, y.T, target.known(y).T, strict=True):
        if known.any():
            t, no, yes = calibrate(F.pad(logits[known, None], (1, 0)), label[known].long())
            each.append(torch.stack([t, yes - no]))
        else:
            each.append(y.new_tensor([1, 0]))
    return torch.stack(each, 1)


@torch.no_grad()
def calibrate(logits: Tensor, y: Tensor) -> Tensor:
    """The t and b of the greatest likelihood, by Newton's method.

    As in Platt scaling the labels are softened by their counts, so that a few samples with no
    mistake among them do not give certainty.
    """
    step = 1 + max(logits.numel() // MOST_LOGITS, len(logits) // MOST_SAMPLES)
    z, y = logits[::step].cpu().double(), y[::step].cpu()
    counts = y.bincount(minlength=z.shape[1]).double()
    hard = F.one_hot(y, len(counts))
    others = F.normalize((1 - hard) * (counts + 1), p=1)
    targets = torch.lerp(hard.double(), others, 1 / (counts[y, None] + 2))
    prior = F.pad((counts + 1).log(), (1, 0))

    theta, loss = prior, F.cross_entropy(calibrated(z, prior), targets)
    for _ in range(30):
        direction = _newton_direction(z, targets, theta)
        for halvings in range(20):
            trial = theta - direction / 2**halvings
            trial_loss = F.cross_entropy(calibrated(z, trial), targets)
            if trial_loss <= loss:
                break
        if not trial_loss < loss - 1e-5:
            break
        theta, loss = trial, trial_loss
    if theta[0] < LEAST_SHARPNESS:
        theta = torch.cat([z.new_tensor([LEAST_SHARPNESS]), prior[1:]])
    return theta.float().to(logits.device)


def _newton_direction(z: Tensor, targets: Tensor, theta: Tensor) -> Tensor:
    chances = calibrated(z, theta).softmax(1)
    centred = z - (chances * z).sum(1, keepdim=True)
    errors = chances - targets
    slope = torch.cat([(errors * z).sum()[None], errors.sum(0)])
    curvature = torch.block_diag(
        (chances * centred.square()).sum(), chances.sum(0).diag() - chances.T @ chances
    )
    curvature[0, 1:] = curvature[1:, 0] = (chances * centred).sum(0)
    return torch.linalg.solve(curvature + 1e-6 * torch.eye(len(theta)), slope)
