"""What a run has for its method when its set was made elsewhere. No picker offers these."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.errors import UserError
from lightgntk_core.methods.base import Method

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Distilled
    from lightgntk_core.methods.problem import Problem

STORE = "sets"
"""The kind under which the workspace's model store keeps such sets."""


class OutsidePicks(Method):
    """`file` is the name of the workspace's copy of the set, which a run hands to the pipeline."""

    name = "outside-picks"
    about = "Samples that were chosen elsewhere"
    soft_labels = True  # It need not hold every class.
    targets = ALL_TARGETS

    file: str = ""

    def distill(self, problem: Problem) -> Distilled:
        raise UserError(f"{self.name} makes no set. Give your own to evaluate.")


class OutsideSynthetic(OutsidePicks):
    name = "outside-synthetic"
    about = "Samples that were made elsewhere"
    evaluator_at = {"node": "gcn"}
    synthetic = True
