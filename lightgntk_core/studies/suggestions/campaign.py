"""One turn of the loop: a library and what is known of it give a batch, with its forecasts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.datasets.importing.mapping import OURS, setting
from lightgntk_core.errors import UserError, known
from lightgntk_core.studies.suggestions import choosing
from lightgntk_core.studies.suggestions.features import Features
from lightgntk_core.studies.suggestions.measurements import Measurements
from lightgntk_core.studies.suggestions.posterior import ROWS_AT_ONCE, Fit
from lightgntk_core.wording import listed, quoted

GOALS = ("learn", "high", "low")
FEWEST_TO_SEEK = 3


@dataclass(frozen=True, eq=False)
class Campaign:
    """The tensors of a library and of its measurements, on one device.

    Attributes:
        goal: One of `GOALS`.
        of: The class, or the one of several labels, that is sought.
    """

    features: Features
    structures: Tensor
    measured: Measurements
    goal: str = "learn"
    of: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "goal", known("goal", self.goal, GOALS))
        if self.of is not None and self.goal == "learn":
            raise UserError(setting("of"), " needs the goal high or low. Set one, or leave it out.")

    @cached_property
    def order(self) -> Tensor:
        """Every item, shuffled. Each sample that is drawn is the start of this."""
        generator = torch.Generator().manual_seed(self.seed)
        return torch.randperm(len(self.structures), generator=generator).to(self.structures.device)

    def among(self, chosen: Tensor) -> Tensor:
        """The items where this is true, shuffled."""
        return self.order[chosen[self.order]]

    @cached_property
    def free(self) -> Tensor:
        """One open item of each structure that has no label."""
        taken = torch.isin(self.structures, self.structures[self.measured.labelled])
        return choosing.one_of_each(self.among(~taken & ~self.measured.closed), self.structures)

    @cached_property
    def sought(self) -> Tensor | None:
        """Each item's value, of which more is better. None if labels cannot say where to look."""
        measured, outputs = self.measured, self.measured.outputs
        if self.goal == "learn" or not measured.labelled.any():
            return None
        if self.of is None and len(outputs) > (2 if measured.classes else 1):
            raise UserError(
                f"The goal {self.goal} needs one of {listed(outputs)}. Name it, as in ",
                setting("of", outputs[-1]),
                ".",
            )
        if self.of is not None and self.of not in outputs:
            if measured.classes:
                return None  # It may be a class that has not been met yet.
            raise UserError(f"There is no label {quoted(self.of)}. Choose from {listed(outputs)}.")
        values = measured.y[:, -1 if self.of is None else outputs.index(self.of)]
        given = values[~values.isnan()]
        if len(given) < FEWEST_TO_SEEK or given.min() == given.max():
            return None
        return values if self.goal == "high" else -values

    def choose(self, size: int) -> Tensor:
        """At most `size` items, the most valuable first."""
        size = min(size, len(self.free))
        if self.sought is None or not size:
            labelled = self.among(self.measured.labelled)
            return choosing.to_learn(self.features, self.order, labelled, self.free, size)
        fitted = self.among(~self.sought.isnan())
        return choosing.to_maximise(self.features, fitted, self.sought[fitted], self.free, size)

    def fit(self, y: Tensor) -> Fit | None:
        """Of one of the measurements' blocks, if it has a label."""
        fitted = self.among(~y[:, 0].isnan())[: choosing.MOST_KNOWN]
        return Fit.of(self.features, fitted, y[fitted]) if len(fitted) else None

    def forecasts(self, items: Tensor) -> dict[str, Any]:
        """A prediction and an uncertainty of each label, as columns for these items.

        A number's uncertainty is a standard deviation, and a class's is the others' share. Labels
        that are all the same give none.
        """
        measured, columns = self.measured, {}
        for name, y in zip(measured.columns, measured.blocks, strict=True):
            if (fit := self.fit(y)) is None:
                continue
            mean = fit.mean(items)
            if measured.classes:
                shares = mean.clamp(min=0) / mean.clamp(min=0).sum(1, keepdim=True)
                prediction = np.array(measured.classes, object)[shares.argmax(1).cpu().numpy()]
                doubt = 1 - shares.amax(1)
            else:
                prediction, doubt = _rounded(mean[:, 0]), fit.deviation(items, noisy=True)[:, 0]
            varies = (y[fit.posterior.known] != y[fit.posterior.known[:1]]).any()
            suffix = f"_{name}" if len(measured.columns) > 1 else ""
            columns[f"{OURS}prediction{suffix}"] = prediction
            columns[f"{OURS}uncertainty{suffix}"] = _rounded(doubt.where(varies, torch.nan))
        return columns

    def nearest(self, items: Tensor) -> tuple[Tensor, np.ndarray]:
        """The labelled item that is most like each of these, and their kernel, from 0 to 1."""
        labelled, found = self.measured.labelled.nonzero()[:, 0], []
        for some in items.split(ROWS_AT_ONCE):
            asked, tiles = self.features[some], labelled.split(ROWS_AT_ONCE)
            best = [self.features[tile].kernel(asked).max(0) for tile in tiles]
            who = torch.stack([tile[each.indices] for tile, each in zip(tiles, best, strict=True)])
            likeness, tile = torch.stack([each.values for each in best]).max(0, keepdim=True)
            found.append((who.gather(0, tile)[0], likeness[0]))
        neighbours, likenesses = map(torch.cat, zip(*found, strict=True))
        return neighbours, _rounded(likenesses)

    def knowing(self, shown: Tensor, closed: Tensor) -> "Campaign":
        """With only the labels where `shown` is true."""
        y = self.measured.y.where(shown[:, None], torch.nan)
        return replace(self, measured=replace(self.measured, y=y, closed=closed))


def _rounded(values: Tensor) -> np.ndarray:
    return np.array([float(f"{value:.5g}") for value in values.tolist()])
