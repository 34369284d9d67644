"""The pipeline for one task of a stream, whose embeddings come from the memory's embedder."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.kernels.embedding import Embedded
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.studies.continual.embedder import Embedder


@dataclass(kw_only=True)
class TaskPipeline(Pipeline):
    """`position` counts the tasks before this one. Nothing is cached, as no key covers those."""

    embedder: Embedder
    position: int
    cached: bool = False

    @cached_property
    def frozen(self) -> Tensor:
        """The training and then the validation samples, as the learner reads them."""
        task = self.task.visible
        return self.embedder(task.graph, task.train + task.valid)

    @cached_property
    def encoder(self) -> Encoder:
        """Spectra are sampled inside a backbone. For nodes, one is pretrained on this task."""
        if self.spec.p and not self.embedder.weights:
            return Pipeline(self.task, self.spec, self.seed, self.watcher).encoder
        return self.embedder.encoder

    @cached_property
    def embedded(self) -> Embedded:
        if self.spec.p:
            return super().embedded
        h, train = self.frozen, len(self.task.train)
        if not METHODS[self.spec.method].synthetic:  # New samples must match the frozen scale.
            h = h - h[:train].mean(0)
            h = h / h[:train].square().sum(1).mean().sqrt().clamp(min=1e-12)
        return Embedded(h[:train], h[train:])

    def seed_for(self, stage: str) -> int:
        return self.seed << 20 | self.position
