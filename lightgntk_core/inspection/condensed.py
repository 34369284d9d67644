"""K_SS and K_TS of a synthetic set, with both sides ordered by class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, ordered_by_class
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.sntk import Kernel, Standardised
from lightgntk_core.kernels.sntk_options import SntkOptions
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.tasks.targets import hard_labels

T = TypeVar("T")
ROWS = 140
NAMES = {"dot": "Dot product", "ntk": "NTK", "sntk": "SNTK"}


@dataclass(frozen=True)
class SetKernels:
    """Each kernel's K_SS and K_TS by name, and the classes of the items and the real samples."""

    kernels: dict[str, tuple[Tensor, Tensor]]
    items: Tensor
    samples: Tensor

    @staticmethod
    @torch.no_grad()
    def of(subject: RunEmbeddings) -> "SetKernels":
        """Synthetic nodes have GC-SNTK's three kernels; graphs and pairs the gradient kernel."""
        task, distilled, y = subject.task, subject.distilled, hard_labels(subject.distilled.y)
        rows, items, kernels = (
            ordered_by_class(task.train.y, ROWS, subject.train),
            ordered_by_class(y, ROWS),
            {},
        )
        if task.level not in SntkOptions.levels:
            ours, real = map(gradient.jacobians, (subject.embed(distilled), subject.h[rows]))
            kernels["Gradient kernel"] = _unit(gradient.kernel, ours, real, items)
        else:
            assert distilled.graph is not None and distilled.anchors is not None
            options = _kernel_options(task.level, distilled.origin["spec"])
            inputs = Standardised.of(task.graph, task.training_graph[0], options.hops)
            for kind, name in NAMES.items():
                theta = Kernel(kind, options.rounds, options.depth)
                support = inputs.synthetic(theta, distilled.graph)[distilled.anchors]
                kernels[name] = _unit(
                    theta, support, inputs.side(theta, task.train.anchors)[rows], items
                )
        return SetKernels(kernels, y[items], task.train.y[rows])


def _kernel_options(level: str, spec: dict[str, Any]) -> SntkOptions:
    """The run's, if it used this kernel. A plug-in's `rounds` or `kernel` is something else."""
    users = METHODS.get(spec["method"]), EVALUATORS.get(spec.get("evaluator") or "")
    used = any(user and issubclass(user, SntkOptions) for user in users)
    return SntkOptions.configured(level, spec if used else {})


def _unit(
    theta: Callable[[T, T], Tensor], ours: T, real: T, items: Tensor
) -> tuple[Tensor, Tensor]:
    """K_SS and K_TS as correlations. Otherwise a few large norms would hide the classes."""
    own = theta(ours, ours)
    a, b = (k.diagonal().clamp(min=1e-30).rsqrt() for k in (own, theta(real, real)))
    return (a[:, None] * own * a)[items][:, items], (b[:, None] * theta(real, ours) * a)[:, items]
