"""The kernels that made a set, within it (K_SS) and from training samples to it (K_TS)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, ordered_by_class
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.sntk import Kernel, Standardised
from lightgntk_core.kernels.sntk_options import SntkOptions
from lightgntk_core.kernels.views import View, views
from lightgntk_core.methods.distilled import Selection
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.methods.selection.committee import kernel_names

T = TypeVar("T")
ROWS = 140
NAMES = {"dot": "Dot product", "ntk": "NTK", "sntk": "SNTK"}
LEARNERS = {
    "tanimoto": "Forest",
    "linear": "Regression",
    "shares": "Shares",
    "gcn": "GCN",
    "gin": "GIN",
}


@dataclass(frozen=True)
class SetKernels:
    """Each kernel's K_SS and K_TS by name, and the groups of the set's and the real samples."""

    kernels: dict[str, tuple[Tensor, Tensor]]
    items: Tensor
    samples: Tensor

    @staticmethod
    @torch.no_grad()
    def of(subject: RunEmbeddings) -> "SetKernels":
        """Of a committee's picks, or of a synthetic set.

        Synthetic nodes have GC-SNTK's three kernels; graphs and pairs the gradient kernel.
        """
        task, distilled, kernels = subject.task, subject.distilled, {}
        y, real_y = subject.grouping.groups(distilled.y), subject.train_groups
        rows = ordered_by_class(real_y, ROWS, subject.train)
        items = ordered_by_class(y, ROWS, subject.embed(distilled))
        if isinstance(distilled, Selection):
            kernels = _committee(subject, rows, distilled.picks[items])
        elif task.level not in SntkOptions.levels:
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
                    theta, support, inputs.side(theta, task.train.anchors, rows=rows), items
                )
        return SetKernels(kernels, y[items], real_y[rows])


def _committee(
    subject: RunEmbeddings, rows: Tensor, picks: Tensor
) -> dict[str, tuple[Tensor, Tensor]]:
    """Centred on these training samples, and with a new draw of the untrained GNNs' weights."""
    task = subject.task
    names = kernel_names(task, subject.distilled.origin["spec"]["learner"])
    graph = task.graph.take(task.train.anchors[torch.cat([rows, picks])])
    real, ours = torch.arange(len(rows) + len(picks)).split([len(rows), len(picks)])
    weights, generator = torch.ones(len(rows)) / len(rows), torch.Generator().manual_seed(0)
    return {
        LEARNERS[name]: _unit(partial(_between, view), ours, real, slice(None))
        for name, view in zip(names, views(names, graph, real, weights, generator), strict=True)
    }


def _between(view: View, rows: Tensor, columns: Tensor) -> Tensor:
    return view(rows)[:, columns]


def _kernel_options(level: str, spec: dict[str, Any]) -> SntkOptions:
    """The run's, if it used this kernel. A plug-in's `rounds` or `kernel` is something else."""
    users = METHODS.get(spec["method"]), EVALUATORS.get(spec.get("evaluator") or "")
    used = any(user and issubclass(user, SntkOptions) for user in users)
    return SntkOptions.configured(level, spec if used else {})


def _unit(
    theta: Callable[[T, T], Tensor], ours: T, real: T, items: Tensor | slice
) -> tuple[Tensor, Tensor]:
    """K_SS and K_TS as correlations. Otherwise a few large norms would hide the classes."""
    own = theta(ours, ours)
    a, b = (k.diagonal().clamp(min=1e-30).rsqrt() for k in (own, theta(real, real)))
    return (a[:, None] * own * a)[items][:, items], (b[:, None] * theta(real, ours) * a)[:, items]
