"""How alike the validation and test embeddings are. Shown after a run; it never steers one."""

import torch
from torch import Tensor

SAMPLES = 500


def thinned(h: Tensor) -> Tensor:
    """At most `SAMPLES` evenly spaced rows."""
    return h[:: -(-len(h) // SAMPLES)].clone()


def shift(valid: Tensor, test: Tensor) -> dict[str, float]:
    """Squared MMD (Gaussian kernel, median bandwidth) and the mean KL of per-column Gaussians."""
    a, b = (thinned(h).double() for h in (valid, test))
    both = torch.cat([a, b])
    squared = torch.cdist(both, both).square()
    signs = torch.cat([torch.full_like(a[:, 0], 1 / len(a)), torch.full_like(b[:, 0], -1 / len(b))])
    mmd = signs @ (-squared / squared.median().clamp(min=1e-12)).exp() @ signs
    floor = 0.01 * both.var(0).mean() + 1e-12
    (var_a, mean_a), (var_b, mean_b) = (torch.var_mean(h, 0, correction=0) for h in (a, b))
    ratio = (var_a + floor) / (var_b + floor)
    kl = (ratio - ratio.log() - 1 + (mean_a - mean_b).square() / (var_b + floor)).mean() / 2
    return {"mmd": float(mmd), "kl": float(kl)}
