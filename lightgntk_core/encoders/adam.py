"""Adam without `torch.optim.Optimizer`, whose first use takes over a second of imports."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """torch's fused Adam step; `decay` is the L2 penalty's coefficient."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float = 0.0) -> None:
        self.parameters, self.lr, self.decay = list(parameters), lr, decay
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [torch.zeros((), device=p.device) for p in self.parameters]

    def step(self, loss: Tensor) -> None:
        descend(loss, self)


def descend(loss: Tensor, *optimisers: Adam) -> None:
    """Move every optimiser's parameters down the gradient of `loss`, with one backward pass."""
    parameters = [parameter for each in optimisers for parameter in each.parameters]
    grads = iter(torch.autograd.grad(loss, parameters, materialize_grads=True))
    with torch.no_grad():
        for each in optimisers:
            adam(
                each.parameters,
                [next(grads).contiguous() for _ in each.parameters],
                each.means,
                each.squares,
                [],
                each.steps,
                lr=each.lr,
                weight_decay=each.decay,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                fused=True,
                amsgrad=False,
                maximize=False,
            )
