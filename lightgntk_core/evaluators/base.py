"""What an evaluator declares."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from lightgntk_core.component import ALL_LEVELS, Component

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.evaluators.trial import Evaluation, Trial
    from lightgntk_core.graphs.graph import Graph
    from lightgntk_core.tasks.dataset import Split
    from lightgntk_core.tasks.levels import Level


class Evaluator(Component):
    """A way to train on a distilled set and score it. Its fields are its options.

    Attributes:
        synthetic_levels: The levels at which it also takes synthetic sets.
        reads_edges: Whether its model of whole graphs reads edge features.
    """

    synthetic_levels: ClassVar[tuple[str, ...]] = ALL_LEVELS
    reads_edges: ClassVar[bool] = False

    @abstractmethod
    def evaluate(self, trial: Trial) -> Evaluation:
        """Train, make every choice with `trial.validate`, and end with `trial.conclude`."""

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        """The split's logits from the model that it gave to `trial.conclude_with_model`."""
        raise NotImplementedError

    @classmethod
    def suits(cls, level: str, synthetic: bool) -> bool:
        return level in cls.levels and (level in cls.synthetic_levels or not synthetic)
