"""What an evaluator declares."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from lightgntk_core.component import ALL_LEVELS, Component

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


class Evaluator(Component):
    """A way to train on a distilled set and score it. Its fields are its options.

    Attributes:
        synthetic_levels: The levels at which it also takes synthetic sets.
    """

    synthetic_levels: ClassVar[tuple[str, ...]] = ALL_LEVELS

    @abstractmethod
    def evaluate(self, trial: Trial) -> Evaluation:
        """Train, make every choice with `trial.validate`, and end with `trial.conclude`."""

    @classmethod
    def suits(cls, level: str, synthetic: bool) -> bool:
        return level in cls.levels and (level in cls.synthetic_levels or not synthetic)
