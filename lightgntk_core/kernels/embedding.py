"""Embed the training and validation samples with the exact operator or a sampled one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.data.graph import scaled
from lightgntk_core.data.identity import segment_sums
from lightgntk_core.data.sparse import Sparse, on, runs
from lightgntk_core.data.task import Task
from lightgntk_core.kernels.bands import BANDS, Bands
from lightgntk_core.kernels.samples import Anchored, Samples
from lightgntk_core.kernels.spectrum import TOLERANCE, Spectra, decompose, keep
from lightgntk_core.models.backbone import (
    BATCH_NODES,
    Backbone,
    Batch,
    Encoder,
    statistics,
)
from lightgntk_core.models.field import Operator
from lightgntk_core.progress import Progress, silent

LARGEST_DECOMPOSED = 128
"""A sample with more nodes has bands sampled in place of eigenspaces."""

Decomposer = Callable[[Sparse, Tensor, Tensor], Spectra]


@dataclass(frozen=True)
class Embedded:
    """Standardised embeddings [samples, d], and what the user should know about them."""

    train: Tensor
    valid: Tensor
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sampling:
    strategy: str
    p: float
    seed: int
    max_neighbours: int | None = None
    decomposer: Decomposer = decompose


@torch.no_grad()
def embed(
    backbone: Encoder, task: Task, sampling: Sampling | None = None, progress: Progress = silent
) -> Embedded:
    """Embeddings centred and scaled by their own training statistics."""
    train, both = task.train, task.train + task.valid
    notes: list[str] = []
    if sampling is None:
        batches = backbone.batches(task.graph, both)
        rows: list[Tensor] = []
        for index, batch in enumerate(batches):
            progress(index / len(batches))
            rows += backbone.tiles(batch)
        raw = torch.cat(rows)
    else:
        assert isinstance(backbone, Backbone), "only our own propagation step can be sampled"
        x, cap = task.graph.x, sampling.max_neighbours
        if task.level != "graph" and sampling.strategy != "weighted":
            x, backbone = backbone.projected(x)  # Once, and not for each subgraph of a node.
        anchored = Anchored.of(task.graph, both, task.level, sampling.seed, cap, x)
        raw, notes = sampled(backbone, anchored, sampling, progress)
    return standardised(raw, len(train), notes)


def standardised(raw: Tensor, train: int, notes: Iterable[str] = ()) -> Embedded:
    """`raw`, changed in place. Its first `train` rows are the training samples."""
    mean, scale = statistics(raw[:train])
    h = raw.sub_(mean).div_(scale)
    return Embedded(h[:train], h[train:], tuple(notes))


@torch.no_grad()
def sampled(
    backbone: Backbone, anchored: Anchored, how: Sampling, progress: Progress = silent
) -> tuple[Tensor, list[str]]:
    """Unstandardised embeddings with sampled operators, and what the user should know of them."""
    rows, empty, banded, done, notes = [], 0, 0, 0, [*anchored.notes]
    for chunk in anchored.chunks:
        large = chunk.graph.sizes > LARGEST_DECOMPOSED
        described = []
        for chosen, sample in ((~large, _eigenspace_batches), (large, _band_batches)):
            if chosen.any():
                subset = chunk if chosen.all() else chunk.take(chosen.nonzero()[:, 0])
                for part, operator, useful in sample(subset, how, backbone.power):
                    progress(done / anchored.count)
                    h = backbone.describe(Batch(part.graph.x, operator, part.graph.ptr))
                    described.append(h if part.anchors is None else h[part.anchors])
                    empty, done = empty + int((~useful).sum()), done + len(useful)
        rows.append(torch.cat(described)[large.argsort(stable=True).argsort()])
        banded += int(large.sum())
    if empty:
        notes.append(f"{empty:,} of {done:,} spectrum draws kept nothing and gave an empty signal.")
    if banded:
        notes.append(
            f"{banded:,} of {done:,} samples have over {LARGEST_DECOMPOSED} nodes, "
            "so bands of their spectra were sampled."
        )
    raw = torch.cat(rows)
    if anchored.inverse is not None:
        raw = torch.cat([*backbone.read(raw, anchored.inverse, anchored.overlap)])
    return raw, notes


_Sampled = Iterator[tuple[Samples, Operator, Tensor]]


def _eigenspace_batches(samples: Samples, how: Sampling, power: float) -> _Sampled:
    """Each batch, its sampled operator, and which of its draws kept something."""
    graph = samples.graph
    spectra = how.decomposer(graph.adjacency, samples.degree, graph.ptr)
    groups, group = spectra.eigenspaces()
    cuts, energy = runs(graph.sizes, on(graph.ptr.device, BATCH_NODES)), None
    if how.strategy == "weighted":
        each = torch.cat([spectra[rows].energy(graph.take(rows).x) for rows in cuts])
        energy = torch.segment_reduce(each, "sum", lengths=groups.count.long())
    kept = keep(groups, how.strategy, how.p, samples.identities(), how.seed, energy)[group]
    useful = segment_sums(kept & (spectra.values.abs() > TOLERANCE), graph.ptr) > 0
    for rows in cuts:
        part, nodes = (
            samples.take(rows),
            slice(int(graph.ptr[rows.start]), int(graph.ptr[rows.stop])),
        )
        yield part, spectra[rows].operator(kept[nodes], part.degree**power), useful[rows]


def _band_batches(samples: Samples, how: Sampling, power: float) -> _Sampled:
    for rows in runs(samples.graph.sizes, on(samples.keys.device, BATCH_NODES)):
        part = samples.take(rows)
        bands = Bands(scaled(part.graph.adjacency, (2 / part.degree).sqrt()), part.graph.ptr)
        groups = bands.groups(None if how.strategy == "bernoulli" else part.keys)
        energy = bands.energy(part.graph.x) if how.strategy == "weighted" else None
        kept = keep(groups, how.strategy, how.p, part.identities(), how.seed, energy)
        yield part, bands.operator(kept, part.degree**power), kept.view(-1, BANDS).any(1)
