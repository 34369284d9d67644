"""DosCond: match only the first gradient of freshly initialised networks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lightgntk_core.component import Sizes
from lightgntk_core.methods.base import LearningRate, Method, Steps, Variant
from lightgntk_core.methods.synthesis.gcond import matching_memory

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Synthetic
    from lightgntk_core.methods.problem import Problem


class DosCond(Method):
    name = "doscond"
    about = "Synthetic samples by one-step gradient matching"
    evaluator_at = {"node": "gcn"}
    synthetic = True
    defaults_at = {"graph": {"steps": 100, "lr": 0.01, "variant": "xa"}}

    steps: Steps = 200
    lr: LearningRate = 0.05
    variant: Variant = "x"

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        return {"variant": "doscond at edge level"} if level == "edge" else {}

    @classmethod
    def needs_encoder(cls, level: str) -> bool:
        return level != "node"

    def distill(self, problem: Problem) -> Synthetic:
        from lightgntk_core.methods.synthesis import matching, matching_graphs, matching_pairs
        from lightgntk_core.methods.synthesis.edges import ConcreteEdges

        level, rewire = problem.task.level, self.variant == "xa"
        if level == "graph":
            return matching_graphs.condense(problem, self.steps, self.lr, rewire)
        if level == "edge":
            return matching_pairs.condense(problem, self.steps, self.lr)
        edges = ConcreteEdges(sum(problem.quota), problem.generator) if rewire else None
        return matching.match(problem, "gcn", edges, self.steps, self.lr, lifetime=1, inner_steps=0)

    def memory(self, sizes: Sizes) -> float:
        if sizes.level == "node":
            return matching_memory(sizes, numbers_an_edge=16 if self.variant == "xa" else 0)
        gradients = 12 * 128 * sizes.outputs * sizes.columns
        return sizes.made * (8 * sizes.columns + 40 * sizes.width) + gradients
