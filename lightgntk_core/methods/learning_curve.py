"""What a search for the smallest set measured, and what follows from it."""

import math

from pydantic import BaseModel, ConfigDict

from lightgntk_core.tasks.scores import OF_NUMBERS, lower_is_better, score_text


class LearningCurve(BaseModel):
    """Validation scores by size, all on the same validation samples.

    Attributes:
        within: How many points worse than `whole` a set may score. A point is 0.01 of R², or 1%
            of an error.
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
    metric: str = "accuracy"

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        points = f"{self.within:g} point{'' if self.within == 1 else 's'}"
        if self.metric in OF_NUMBERS:
            points = (
                f"{self.within:g}%" if lower_is_better(self.metric) else f"{self.within / 100:g}"
            )
        goal = f"within {points} of all {self.samples:,} samples"
        kept = self.scores[self.sizes.index(self.size)]
        scores = " against ".join(score_text([score], self.metric) for score in (kept, self.whole))
        if self.found:
            outcome = f"The smallest set {goal} has {self.size:,} items"
        else:
            outcome = (
                f"No set of up to {self.sizes[len(self.scores) - 1]:,} items stays {goal}. "
                f"The best one is kept, which has {self.size:,}"
            )
        worth = f"about {self.worth:,}" if self.worth else f"more than {self.sizes[-1]:,}"
        text = f"{outcome} ({scores} on validation). It is worth {worth} random samples."
        if self.noise > self.within:
            noise = f"{self.noise:.1f} points"
            if self.metric in OF_NUMBERS:
                is_error = lower_is_better(self.metric)
                noise = f"{self.noise:.0f}%" if is_error else f"{self.noise / 100:.2f}"
            text += (
                f" With {self.validated_on:,} validation samples, a score is uncertain by about "
                f"{noise}, so the true gap may be wider."
            )
        return text

    @property
    def noise(self) -> float:
        """Two standard errors, in points: of an accuracy, or of a fit with normal errors."""
        if lower_is_better(self.metric):
            variance = 100**2 / 2
        elif self.metric in OF_NUMBERS:
            variance = 2 * (100 * (1 - self.whole)) ** 2
        else:
            variance = max(self.whole * (100 - self.whole), 0)
        return 2 * math.sqrt(variance / self.validated_on)
