"""Uniform picks from each class."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.methods.base import Method

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem


class Random(Method):
    name = "random"
    about = "Uniform picks, from each class if there are classes"
    in_order_up_to = math.inf
    targets = ALL_TARGETS

    def distill(self, problem: Problem) -> Selection:
        from lightgntk_core.encoders.randomness import shuffled

        return problem.select_by_stratum(
            lambda members, count: shuffled(members, problem.generator)[:count]
        )
