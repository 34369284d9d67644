"""One seed of a finished run, with the embeddings that its views share."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.errors import UserError
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.execution.reopening import distilled_set, task_of
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.kernels.embedding import Embedded, Sampling, embed
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.pipeline.options import defaults_for
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import weights
from lightgntk_core.workspace.result import Result, spec_of
from lightgntk_core.workspace.runs import Run


@dataclass(frozen=True, eq=False)
class RunEmbeddings:
    """`h` embeds the training samples and then any validation ones, with the exact operator.

    `inputs` is the task as `encoder` reads it, and `sampling` how the run sampled its spectra, if
    it did. `label` is the one that samples are grouped by, if the task has several.
    """

    task: Task
    distilled: Distilled
    h: Tensor
    encoder: Encoder | None = None
    inputs: Task | None = None
    sampling: Sampling | None = None
    label: int = 0

    @staticmethod
    def of(run: Run, seed: int, lender: Run | None = None) -> RunEmbeddings:
        """Nothing is trained. A run with no backbone has the `lender`'s, or an untrained one."""
        spec, task = spec_of(run), task_of(run, seed)
        changes = {"device": "cpu", "pretrain_steps": 0}
        pipeline = pipeline_for(task, spec.model_copy(update=changes), seed)
        kept = weights.kept(lender or run, seed, "pretrained")
        encoder, inputs = kept.backbone() if kept else pipeline.encoder, pipeline.inputs
        h = encoder.embed(encoder.batches(inputs.graph, task.train + task.valid))
        sampling = None
        if spec.spectrum and spec.p:
            sampling = Sampling(spec.spectrum, spec.p, seed, spec.max_neighbours, pipeline.spectra)
        return RunEmbeddings(task, distilled_set(run, seed), h, encoder, inputs, sampling)

    @property
    def method(self) -> str:
        return self.distilled.origin["spec"]["method"]

    @cached_property
    def as_run(self) -> Embedded:
        """The embeddings with the run's own spectrum, which is what its method was handed."""
        if self.sampling is None:
            return Embedded(self.train, self.valid)
        assert self.encoder is not None and self.inputs is not None
        return embed(self.encoder, self.inputs.visible, self.sampling)

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping.of(self.task.target, self.task.train.y, self.label)

    @cached_property
    def groups(self) -> Tensor:
        """The group of each row of `h`."""
        return self.grouping.groups(self.samples.y)

    @property
    def train_groups(self) -> Tensor:
        return self.groups[: len(self.task.train)]

    @property
    def valid_groups(self) -> Tensor:
        return self.groups[len(self.task.train) :]

    @cached_property
    def samples(self) -> Split:
        """The samples that `h` embeds."""
        return (self.task.train + self.task.valid)[: len(self.h)]

    @property
    def train(self) -> Tensor:
        return self.h[: len(self.task.train)]

    @property
    def valid(self) -> Tensor:
        return self.h[len(self.task.train) :]

    def embed(self, distilled: Distilled) -> Tensor:
        """The items of any set that was made for this task."""
        if isinstance(distilled, Selection):
            return self.h[distilled.picks]
        if (stored := distilled.trace.get("embeddings")) is not None:
            return stored
        assert self.encoder is not None
        return self.encoder.embed(self.encoder.batches(*distilled.samples(self.task)))

    def ids(self, rows: list[int]) -> list[str]:
        """The user's ids of these rows of `h`. A pair's is those of its ends."""
        names = self.task.names(self.samples.anchors[rows])
        return [" – ".join(map(str, n)) if isinstance(n, list) else str(n) for n in names]


def has_backbone(run: Run, seed: int) -> bool:
    spec = spec_of(run)
    return bool(spec.backbone or spec.embeddings or run.weights_path(seed, "pretrained").exists())


def lender_for(run: Run, seed: int) -> Run | None:
    """For a run that kept no backbone, the oldest that pretrained one on its data and seed."""
    if has_backbone(run, seed):
        return None
    spec = spec_of(run)
    steps = spec.get("pretrain_steps") or defaults_for(spec.level, spec.method)["pretrain_steps"]
    data = Result.of(run).seeds[seed - spec.seed].data
    for other in reversed(Run.all()):
        theirs = spec_of(other)
        alike = (theirs.dataset, theirs.get("pretrain_steps")) == (spec.dataset, steps)
        if alike and other.weights_path(seed, "pretrained").exists():
            with suppress(UserError):  # It is unfinished or damaged.
                if any((s.seed, s.data) == (seed, data) for s in Result.of(other).seeds):
                    return other
    return None


def spread_over(y: Tensor, count: int) -> Tensor:
    """About `count` rows, in order: each class's share at even intervals, and at least a few."""
    if len(y) <= count:
        return torch.arange(len(y))
    sizes = y.bincount()
    wanted = (sizes * count // len(y)).clamp(min=count // (4 * len(sizes)) or 1).minimum(sizes)
    members = y.argsort(stable=True).split(sizes.tolist())
    picks = [
        rows[torch.arange(n) * len(rows) // n]
        for rows, n in zip(members, wanted.tolist(), strict=True)
        if n
    ]
    return torch.cat(picks).sort().values


def ordered_by_class(y: Tensor, count: int, h: Tensor | None = None) -> Tensor:
    """`spread_over`, ordered by class and then along the main direction of any embeddings."""
    rows = spread_over(y, count)
    if h is not None:
        rows = rows[(h[rows] @ main_directions(h[rows], 1))[:, 0].argsort()]
    return rows[y[rows].argsort(stable=True)]


def main_directions(h: Tensor, count: int) -> Tensor:
    """The leading principal directions [d, count]; zeros where `h` has too few columns."""
    centred = (h - h.mean(0)).double()
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1).float()
    return F.pad(directions, (0, count))[:, :count]
