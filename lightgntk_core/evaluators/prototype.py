"""Classify by prototypes of the distilled samples, with no gradient steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


class Prototype(Evaluator):
    name = "prototype"
    about = "The nearest class prototype"
    uses_encoder = True
    synthetic_levels = ("graph",)

    prototype: Literal["mean", "one-hot"] = Field(
        default="mean", description="What a class's prototype is"
    )

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        return (
            {"prototype": "pairs, which are judged by their neighbours"} if level == "edge" else {}
        )

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.evaluators import prototype_rules

        if trial.task.level == "edge":
            return prototype_rules.against_neighbours(trial)
        return prototype_rules.nearest_prototype(trial, self.prototype)
