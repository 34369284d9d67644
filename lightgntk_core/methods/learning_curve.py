"""What a search for the smallest set measured, and what follows from it."""

import math

from pydantic import BaseModel, ConfigDict


class LearningCurve(BaseModel):
    """Validation scores by size, all on the same validation samples.

    Attributes:
        within: How many points below `whole` a set may score.
        sizes: The sizes that were tried, in order.
        scores, random: The method's and random picks' scores. Each stops where its search did.
        whole, samples: The score of all the training data, and how many samples that is.
        validated_on: How many validation samples gave the scores.
        size: The size that was kept: the smallest that will do or, if none is `found`, the best.
        worth: How many random samples score as well. None if that is more than any of `sizes`.
    """

    model_config = ConfigDict(frozen=True)

    within: float
    sizes: list[int]
    scores: list[float]
    random: list[float]
    whole: float
    samples: int
    validated_on: int
    found: bool
    size: int
    worth: int | None

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        points = f"{self.within:g} point{'' if self.within == 1 else 's'}"
        goal = f"within {points} of all {self.samples:,} samples"
        scores = f"{self.scores[self.sizes.index(self.size)]:.1f} against {self.whole:.1f}"
        if self.found:
            outcome = f"The smallest set {goal} has {self.size:,} items"
        else:
            outcome = (
                f"No set of up to {self.sizes[len(self.scores) - 1]:,} items stays {goal}. "
                f"The best one is kept, which has {self.size:,}"
            )
        worth = f"about {self.worth:,}" if self.worth else f"more than {self.sizes[-1]:,}"
        text = f"{outcome} ({scores} on validation). It is worth {worth} random samples."
        # Two standard errors of an accuracy, which is a rough guide for the other metrics too.
        noise = 2 * math.sqrt(max(self.whole * (100 - self.whole), 0) / self.validated_on)
        if noise > self.within:
            text += (
                f" With {self.validated_on:,} validation samples, a score is uncertain by about "
                f"{noise:.1f} points, so the true gap may be wider."
            )
        return text
