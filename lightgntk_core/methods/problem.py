"""What a method is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.encoders.base import Encoder, PropagatingEncoder
from lightgntk_core.kernels.embedding import Embedded
from lightgntk_core.methods.distilled import Selection
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.task import Task


@dataclass(frozen=True)
class Problem:
    """A task without its test split, and a budget.

    Attributes:
        task: The view of the task that a method may see.
        quota: How many items each stratum gets. For classes, each is a stratum.
        generator: The source of every random number. It is on the CPU.
        progress: Takes the finished fraction. It raises an exception if the run is cancelled.
        embedded, encoder: Given to a method that sets `uses_encoder`.
    """

    task: Task
    quota: list[int]
    generator: torch.Generator = field(default_factory=torch.Generator)
    progress: Progress = silent
    embedded: Embedded | None = None
    encoder: Encoder | None = None

    @property
    def embeddings(self) -> Embedded:
        """Rows for the `train` and the `valid` samples, centred and of mean squared norm 1."""
        assert self.embedded is not None, "only a method with uses_encoder is given embeddings"
        return self.embedded

    @property
    def propagating_encoder(self) -> PropagatingEncoder:
        """The encoder, for a method that makes samples for it to read."""
        assert self.encoder is not None, "only a method with uses_encoder is given one"
        return self.encoder.propagating("A synthetic set")

    def strata(self) -> list[tuple[Tensor, int]]:
        """Each stratum's positions in the training split, and its quota."""
        return list(zip(self.task.target.strata(self.task.train.y), self.quota, strict=True))

    def select(self, picks: Tensor, **facts: Any) -> Selection:
        """The set of these positions in the training split. `facts` are its other fields."""
        return Selection(y=self.task.train.y[picks], picks=picks, **facts)

    def select_by_stratum(self, choose: Callable[[Tensor, int], Tensor], **facts: Any) -> Selection:
        """`choose(members, count)` returns `count` of a stratum's `members`."""
        picks = []
        for index, (members, count) in enumerate(self.strata()):
            self.progress(index / len(self.quota))
            if count:
                picks.append(choose(members, count))
        return self.select(torch.cat(picks), **facts)
