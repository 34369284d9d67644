"""What a distillation method declares, and the options that several share."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from lightgntk_core.component import Component

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Distilled
    from lightgntk_core.methods.problem import Problem


# The labels that a method may read.
TRAINING = "training labels"
CHOSE_ON_VALIDATION = "training labels; validation labels to choose settings"
FITTED_VALIDATION = "training and validation labels"
SAMPLED_SPECTRA = ("bernoulli", "top", "bottom", "weighted")

Ridge = Annotated[float, Field(ge=1e-6, le=1e6, description="The ridge strength λ")]
Steps = Annotated[int, Field(ge=1, le=10**5, description="Optimisation steps")]
LearningRate = Annotated[float, Field(gt=0, description="The learning rate")]
Variant = Annotated[
    Literal["x", "xa"], Field(description="Learn features (x), or features and edges (xa)")
]


class Method(Component):
    """A way to distil a task. Its annotated fields are its options, and each needs a default.

    Attributes:
        evaluators: Its default evaluator is the first of these that suits the level.
        evaluator_at: Its default evaluator by level, where that differs.
        spectra: The spectra that its embeddings can come from, the default first.
        synthetic: Whether it returns a `Synthetic` set, and not a `Selection`.
        soft_labels: Whether its labels are shares, so that a set may have fewer items than classes.
        takes_budget: Whether the size of its set is the user's choice.
        in_order_up_to: Up to this size, the first picks of each class make a smaller set, so a
            search for the smallest one need not run the method for each size.
    """

    evaluators: ClassVar[tuple[str, ...]] = ("finetune",)
    evaluator_at: ClassVar[dict[str, str]] = {}
    spectra: ClassVar[tuple[str, ...]] = ()
    synthetic: ClassVar[bool] = False
    soft_labels: ClassVar[bool] = False
    takes_budget: ClassVar[bool] = True
    in_order_up_to: ClassVar[float] = 0

    @abstractmethod
    def distill(self, problem: Problem) -> Distilled:
        """Make the set. Draw any random numbers from `problem.generator`."""

    @classmethod
    def starts_from_picks(cls, level: str) -> bool:
        """Whether each item is or was a real sample, so that a class has only so many to give."""
        return not cls.synthetic or cls.needs_encoder(level)


class Selector(Method):
    """A method that picks samples by their embeddings, which it finds in `problem.embeddings`."""

    uses_encoder = True
    spectra: ClassVar[tuple[str, ...]] = ("exact", *SAMPLED_SPECTRA)
