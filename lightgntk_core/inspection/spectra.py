"""The graphs whose spectra a run would sample on a task, and their spectral density."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.graphs.context import HOPS
from lightgntk_core.graphs.graph import scaled
from lightgntk_core.graphs.samples import Anchored, Neighbourhoods, Samples
from lightgntk_core.kernels.bands import BANDS, Bands
from lightgntk_core.kernels.embedding import LARGEST_DECOMPOSED
from lightgntk_core.kernels.spectrum import decompose
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task

BINS = 40
EDGES = torch.linspace(-1, 1, BINS + 1, dtype=torch.float64)
MOST_NODES = 150_000
"""Beyond this many nodes in all, samples are taken at even intervals."""
HANDY_SIZE = 28


@dataclass(frozen=True)
class Density:
    """The share of the eigenvalues, and of the energy λ²‖uᵀX‖², in each bin of `EDGES`."""

    eigenvalues: Tensor
    energy: Tensor

    @staticmethod
    def of(*chunks: Samples) -> "Density":
        totals = torch.stack([_totals(samples) for samples in chunks]).sum(0)
        return Density(*totals / totals.sum(1, keepdim=True).clamp(min=1e-30))


def _totals(samples: Samples) -> Tensor:
    """Small samples are decomposed. Large ones have their bands estimated, as in a run."""
    totals, large = torch.zeros(2, BINS).double(), samples.graph.sizes > LARGEST_DECOMPOSED
    if not large.all():
        part = samples.take((~large).nonzero()[:, 0])
        spectra = decompose(part.graph.adjacency, part.degree, part.graph.ptr)
        bins = torch.bucketize(spectra.values + 1e-9, EDGES[1:-1])
        totals[0] += bins.bincount(minlength=BINS)
        totals[1] += bins.bincount(spectra.energy(part.graph.x), BINS)
    if large.any():
        part = samples.take(large.nonzero()[:, 0])
        bands = Bands(scaled(part.graph.adjacency, (2 / part.degree).sqrt()), part.graph.ptr)
        masses = torch.stack([bands.groups(part.keys).count, bands.energy(part.graph.x)])
        # Bands are equally wide in arccos λ. Each is spread evenly over its width.
        reached = BANDS * (1 - EDGES.acos() / math.pi) - torch.arange(BANDS)[:, None]
        totals += masses.view(2, -1, BANDS).sum(1) @ reached.clamp(0, 1).diff(dim=1)
    return totals


class Population:
    """A task's training graphs, or the subgraphs of its training nodes or of its pairs' ends.

    `anchors` holds each one's graph or node, and `total` how many there are before thinning.
    """

    def __init__(self, task: Task) -> None:
        anchors = task.train.anchors.unique()
        self.task, self.total = task, len(anchors)
        probe = self._anchored(anchors[:: -(-len(anchors) // 64)])
        typical = torch.cat([chunk.graph.sizes for chunk in probe.chunks]).float().mean()
        self.anchors = anchors[:: math.ceil(len(anchors) * typical / MOST_NODES)]
        anchored = self._anchored(self.anchors)
        self.chunks, self.notes = list(anchored.chunks), anchored.notes
        self.sizes = torch.cat([chunk.graph.sizes for chunk in self.chunks])

    @cached_property
    def ids(self) -> list[str]:
        return [*map(str, self.task.names(self.anchors))]

    @property
    def handy(self) -> int:
        """A sample of a size at which there is something to see."""
        return int((self.sizes - HANDY_SIZE).abs().argmin())

    def __getitem__(self, index: int) -> Samples:
        for chunk in self.chunks:
            if index < len(chunk.graph.sizes):
                return chunk.take(torch.tensor([index]))
            index -= len(chunk.graph.sizes)
        raise IndexError(index)

    @cached_property
    def density(self) -> Density:
        return Density.of(*self.chunks)

    def _anchored(self, anchors: Tensor) -> Anchored:
        return self.task.level.spectral_samples(
            self.task.graph, Split(anchors, anchors), Neighbourhoods(HOPS)
        )
