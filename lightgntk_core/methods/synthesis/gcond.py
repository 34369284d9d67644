"""GCond: match gradients along the training of a GNN on the synthetic nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from lightgntk_core.component import Sizes
from lightgntk_core.methods.base import LearningRate, Method, Steps, Variant

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


class GCond(Method):
    name = "gcond"
    about = "Synthetic nodes by gradient matching"
    levels = ("node",)
    evaluators = ("gcn",)
    synthetic = True

    steps: Steps = 400
    lr: LearningRate = 0.05
    variant: Variant = "x"
    inner: Literal["sgc", "gcn", "appnp", "sage"] = Field(
        default="sgc", description="The GNN that is matched"
    )

    def distill(self, problem: Problem) -> Synthetic:
        from lightgntk_core.methods.synthesis.edges import PairEdges
        from lightgntk_core.methods.synthesis.matching import match

        columns = problem.task.graph.x.shape[1]
        edges = PairEdges(columns, problem.generator) if self.variant == "xa" else None
        return match(problem, self.inner, edges, self.steps, self.lr, lifetime=20, inner_steps=5)

    def memory(self, sizes: Sizes) -> float:
        return matching_memory(sizes, numbers_an_edge=768 if self.variant == "xa" else 0)


def matching_memory(sizes: Sizes, numbers_an_edge: int) -> float:
    """Of matching nodes with a GNN that is 256 wide."""
    per_column = 6 * sizes.outputs * 256
    edges = sizes.items * (numbers_an_edge * sizes.items + per_column) if numbers_an_edge else 0
    gradients = per_column * (sizes.columns + sizes.outputs)
    return 1.5 * sizes.dense + 128 * sizes.nodes + gradients + edges
