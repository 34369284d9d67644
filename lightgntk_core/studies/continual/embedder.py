"""The frozen map from samples to embeddings, which all tasks share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from torch import Tensor

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.encoders.gin import restore_gin
from lightgntk_core.encoders.pagerank import PageRank
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace.imports import layouts


@dataclass(frozen=True, eq=False)
class Embedder:
    """Graphs go through the backbone `weights`, pretrained on the first task.

    Nodes go through `PageRank`, with a `damping`, because a backbone that has met two classes drops
    the features that tell later ones apart. `features` and any `columns` describe the input, which
    no later task may change.
    """

    level: str
    features: str
    damping: float | None = None
    weights: dict[str, Tensor] | None = None
    columns: list[str] = field(default_factory=list)

    @staticmethod
    def starting_with(pipeline: Pipeline) -> Embedder:
        """The embedder for a stream whose first task is the pipeline's."""
        task, damping = pipeline.task, pipeline.spec.get("damping")
        weights = dict(pipeline.encoder.state_dict()) if damping is None else None
        columns = task.graph.schema.inputs()
        return Embedder(str(task.level), _features(task), damping, weights, columns)

    @cached_property
    def encoder(self) -> Encoder:
        if self.weights:
            return restore_gin(self.level, self.weights)
        assert self.damping is not None
        return PageRank(self.damping)

    def __call__(self, graph: Graph, split: Split) -> Tensor:
        """Embeddings [samples, d]."""
        return self.encoder.embed(self.encoder.batches(graph, split))

    def check(self, task: Task) -> None:
        """Refuse a task whose features are not those of the first."""
        layouts.require_columns(self.columns, task, "The memory")
        if self.features != _features(task):
            raise UserError(
                f"The memory was made from {self.features}, and this task has "
                f"{_features(task)}. Give it the same features, encoded and scaled alike."
            )


def _features(task: Task) -> str:
    return f"{task.level}s with {task.graph.x.shape[1]:,} feature columns ({task.encoding})"
