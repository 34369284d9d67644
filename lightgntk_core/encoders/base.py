"""What every encoder offers: samples in, standardised embeddings out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from lightgntk_core.encoders.receptive_field import Hop, Operator
from lightgntk_core.errors import cannot_propagate
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import LEVELS
from lightgntk_core.tasks.task import Task


@dataclass(frozen=True)
class Batch:
    """Input to an encoder. `anchors` holds graph boundaries, nodes, or pairs of nodes.

    `operator` serves every layer, or else each has its own hop.
    """

    x: Matrix
    operator: Operator | tuple[Hop, ...]
    anchors: Tensor
    overlap: Tensor | None = None


class Encoder(nn.Module, ABC):
    """Embeds graphs, nodes or pairs. A subclass says how in `describe`, and what else it can do."""

    mean: Tensor
    scale: Tensor
    title = "this encoder"

    def __init__(self, level: str) -> None:
        super().__init__()
        self.level = LEVELS[level]
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))

    @abstractmethod
    def describe(self, batch: Batch) -> Tensor:
        """A vector for each graph of the batch or, at the other levels, for each of its nodes."""

    def view(self, task: Task) -> Task:
        """The task with the features that this encoder reads."""
        return task

    def inputs(self, graph: Graph) -> tuple[Matrix, Matrix]:
        """A batch's `x` and `operator`."""
        return graph.x, graph.adjacency

    def content_hash(self) -> str | None:
        """A hash of all that its embeddings depend on. With none, nothing is cached."""
        return fingerprint((type(self).__name__, dict(self.state_dict())))

    def propagating(self, user: str) -> PropagatingEncoder:
        """This encoder, if `user` may replace its propagation step or differentiate through it."""
        raise cannot_propagate(user, self.title)

    def link_scores(self, graph: Graph, split: Split) -> Tensor | None:
        """Logits [pairs, 2] from a link predictor that pretraining left it, if it has one."""
        return None

    def batches(self, graph: Graph, split: Split) -> list[Batch]:
        """The split's samples, in order, with the exact operator."""
        parts = self.level.parts(graph, split)
        return [Batch(*self.inputs(part), anchors, split.overlap) for part, anchors in parts]

    def tiles(self, batch: Batch) -> Iterable[Tensor]:
        """The batch's embeddings before they are standardised, some rows at a time."""
        return self.level.read_out(self.describe(batch), batch.anchors, batch.overlap)

    def raw(self, batch: Batch) -> Tensor:
        return torch.cat(list(self.tiles(batch)))

    def forward(self, batch: Batch) -> Tensor:
        """Embeddings [samples, d], standardised by the frozen training statistics."""
        return self._standardised(self.raw(batch))

    @torch.no_grad()
    def embed(self, batches: list[Batch]) -> Tensor:
        return torch.cat([self._standardised(raw) for b in batches for raw in self.tiles(b)])

    @torch.no_grad()
    def calibrate(self, graph: Graph, split: Split) -> Self:
        """Freeze the statistics of these samples."""
        raw = torch.cat([raw for batch in self.batches(graph, split) for raw in self.tiles(batch)])
        self.mean, self.scale = self.statistics(raw)
        return self

    def statistics(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and scale that centre these embeddings and make their mean squared norm 1."""
        return statistics(raw)

    def _standardised(self, raw: Tensor) -> Tensor:
        return (raw - self.mean).div_(self.scale)


class PropagatingEncoder(Encoder):
    """Has `depth` steps of D̃^power L D̃^power, so spectra can be sampled and inputs learnt."""

    depth: int
    power: float

    def propagating(self, user: str) -> PropagatingEncoder:
        return self

    def inputs(self, graph: Graph) -> tuple[Matrix, Sparse]:
        return graph.x, graph.powered(self.power)

    def for_subgraphs(self, x: Matrix) -> tuple[Matrix, PropagatingEncoder]:
        """Cheaper features to copy into each node's subgraph, and an encoder that reads those."""
        return x, self


def statistics(raw: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and scale that standardise each column and make the mean squared norm 1.

    The floor on the scale keeps a nearly constant column from being blown up into noise.
    """
    mean = raw.mean(0)
    spread = (raw - mean).square_().mean(0).sqrt()
    scale = spread + 0.1 * spread.mean() + 1e-4
    return mean, scale * (spread / scale).norm().clamp(min=1)
