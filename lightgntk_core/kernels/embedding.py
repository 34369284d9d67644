"""Embed the training and validation samples with the exact operator or a sampled one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.encoders.base import Batch, Encoder, PropagatingEncoder
from lightgntk_core.encoders.receptive_field import Operator
from lightgntk_core.graphs.graph import scaled
from lightgntk_core.graphs.node_hashes import segment_sums
from lightgntk_core.graphs.samples import Anchored, Neighbourhoods, Samples
from lightgntk_core.graphs.sparse import Sparse, batch_size_for, chunk_slices
from lightgntk_core.kernels.bands import BANDS, Bands
from lightgntk_core.kernels.spectrum import TOLERANCE, Spectra, decompose, keep
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import BATCH_NODES
from lightgntk_core.tasks.task import Task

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
    encoder: Encoder, task: Task, sampling: Sampling | None = None, progress: Progress = silent
) -> Embedded:
    """Embeddings centred and scaled by their own training statistics."""
    train, both = task.train, task.train + task.valid
    notes: list[str] = []
    if sampling is None:
        batches = encoder.batches(task.graph, both)
        rows: list[Tensor] = []
        for index, batch in enumerate(batches):
            progress(index / len(batches))
            rows += encoder.tiles(batch)
        raw = torch.cat(rows)
    else:
        gin, x = encoder.propagating(f"The {sampling.strategy} spectrum"), task.graph.x
        if sampling.strategy != "weighted":  # That one weighs the features' own energy.
            x, gin = gin.for_subgraphs(x)
        how = Neighbourhoods(gin.depth, sampling.seed, sampling.max_neighbours, x)
        anchored = task.level.spectral_samples(task.graph, both, how)
        raw, notes = sampled(gin, anchored, both, sampling, progress)
    return standardised(encoder, raw, len(train), notes)


def standardised(encoder: Encoder, raw: Tensor, train: int, notes: Iterable[str] = ()) -> Embedded:
    """`raw`, changed in place. Its first `train` rows are the training samples."""
    mean, scale = encoder.statistics(raw[:train])
    h = raw.sub_(mean).div_(scale)
    return Embedded(h[:train], h[train:], tuple(notes))


@torch.no_grad()
def sampled(
    encoder: PropagatingEncoder,
    anchored: Anchored,
    split: Split,
    how: Sampling,
    progress: Progress = silent,
) -> tuple[Tensor, list[str]]:
    """Unstandardised embeddings with sampled operators, and what the user should know of them."""
    rows, empty, banded, done, notes = [], 0, 0, 0, [*anchored.notes]
    for chunk in anchored.chunks:
        large = chunk.graph.sizes > LARGEST_DECOMPOSED
        described = []
        for chosen, sample in ((~large, _eigenspace_batches), (large, _band_batches)):
            if chosen.any():
                subset = chunk if chosen.all() else chunk.take(chosen.nonzero()[:, 0])
                for part, operator, useful in sample(subset, how, encoder.power):
                    progress(done / anchored.count)
                    h = encoder.describe(Batch(part.graph.x, operator, part.graph.ptr))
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
        raw = torch.cat(list(encoder.level.read_out(raw, anchored.inverse, split.overlap)))
    return raw, notes


_Sampled = Iterator[tuple[Samples, Operator, Tensor]]


def _eigenspace_batches(samples: Samples, how: Sampling, power: float) -> _Sampled:
    """Each batch, its sampled operator, and which of its draws kept something."""
    graph = samples.graph
    spectra = how.decomposer(graph.adjacency, samples.degree, graph.ptr)
    groups, group = spectra.eigenspaces()
    cuts, energy = chunk_slices(graph.sizes, batch_size_for(graph.ptr.device, BATCH_NODES)), None
    if how.strategy == "weighted":
        each = torch.cat([spectra[rows].energy(graph.take(rows).x) for rows in cuts])
        energy = torch.segment_reduce(each, "sum", lengths=groups.count.long())
    kept = keep(groups, how.strategy, how.p, samples.identities(), how.seed, energy)[group]
    useful = segment_sums(kept & (spectra.values.abs() > TOLERANCE), graph.ptr) > 0
    for rows in cuts:
        part = samples.take(rows)
        nodes = slice(int(graph.ptr[rows.start]), int(graph.ptr[rows.stop]))
        yield part, spectra[rows].operator(kept[nodes], part.degree**power), useful[rows]


def _band_batches(samples: Samples, how: Sampling, power: float) -> _Sampled:
    for rows in chunk_slices(samples.graph.sizes, batch_size_for(samples.keys.device, BATCH_NODES)):
        part = samples.take(rows)
        bands = Bands(scaled(part.graph.adjacency, (2 / part.degree).sqrt()), part.graph.ptr)
        groups = bands.groups(None if how.strategy == "bernoulli" else part.keys)
        energy = bands.energy(part.graph.x) if how.strategy == "weighted" else None
        kept = keep(groups, how.strategy, how.p, part.identities(), how.seed, energy)
        yield part, bands.operator(kept, part.degree**power), kept.view(-1, BANDS).any(1)
