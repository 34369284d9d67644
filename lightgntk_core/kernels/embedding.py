"""Embed the training and validation samples with the exact operator or a sampled one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.data import anchoring
from lightgntk_core.data.graph import Graph, scaled
from lightgntk_core.data.identity import node_keys, segment_sums
from lightgntk_core.data.sparse import Sparse, runs, spans
from lightgntk_core.data.task import Split, Task
from lightgntk_core.kernels.bands import BANDS, Bands
from lightgntk_core.kernels.spectrum import TOLERANCE, Spectra, decompose, keep
from lightgntk_core.models.backbone import BATCH_NODES, Backbone, Batch, Operator, parts, statistics
from lightgntk_core.progress import Progress, silent

LARGEST_DECOMPOSED = 128
"""A sample with more nodes has bands sampled in place of eigenspaces."""
CHUNK_NODES = 2**17
"""Nodes that are decomposed, and cached, together."""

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


@dataclass(frozen=True)
class Samples:
    """Disjoint samples, with each node's degree and key in the graph that it came from."""

    graph: Graph
    degree: Tensor
    keys: Tensor
    anchors: Tensor | None = None

    def take(self, chosen: Tensor | slice) -> "Samples":
        starts, graph = self.graph.ptr[:-1][chosen], self.graph.take(chosen)
        nodes = spans(starts, graph.sizes)
        anchors = None if self.anchors is None else self.anchors[chosen] - starts + graph.ptr[:-1]
        return Samples(graph, self.degree[nodes], self.keys[nodes], anchors)

    def identities(self) -> Tensor:
        if self.anchors is None:
            return segment_sums(self.keys, self.graph.ptr)
        return self.keys[self.anchors]


@torch.no_grad()
def embed(
    backbone: Backbone, task: Task, sampling: Sampling | None = None, progress: Progress = silent
) -> Embedded:
    """Embeddings centred and scaled by their own training statistics."""
    train, both = task.train, task.train + task.valid
    notes: list[str] = []
    if sampling is None:
        batches, rows = backbone.batches(task.graph, both), []
        for index, batch in enumerate(batches):
            progress(index / len(batches))
            rows.append(backbone.raw(batch))
        raw = torch.cat(rows)
    else:
        raw = _sampled(backbone, task.graph, both, sampling, notes, progress)
    mean, scale = statistics(raw[: len(train)])
    h = raw.sub_(mean).div_(scale)
    return Embedded(h[: len(train)], h[len(train) :], tuple(notes))


def _sampled(
    backbone: Backbone,
    graph: Graph,
    split: Split,
    how: Sampling,
    notes: list[str],
    progress: Progress,
) -> Tensor:
    chunks: Iterator[Samples]
    if backbone.level == "graph":
        anchors, unions = split.anchors, parts(graph, split.anchors, CHUNK_NODES)
        chunks = (Samples(union, union.degree, node_keys(union)) for union in unions)
    else:
        anchors, inverse = split.anchors.unique(return_inverse=True)
        chunks = _neighbourhoods(graph, anchors, backbone.depth, how, notes)
    rows, empty, banded, done = [], 0, 0, 0
    for chunk in chunks:
        large = chunk.graph.sizes > LARGEST_DECOMPOSED
        described = []
        for chosen, sample in ((~large, _eigenspace_batches), (large, _band_batches)):
            if chosen.any():
                subset = chunk if chosen.all() else chunk.take(chosen.nonzero()[:, 0])
                for part, operator, useful in sample(subset, how, backbone.power):
                    progress(done / len(anchors))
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
    return raw if backbone.level == "graph" else backbone.read(raw, inverse, split.overlap)


def _neighbourhoods(
    graph: Graph, anchors: Tensor, hops: int, how: Sampling, notes: list[str]
) -> Iterator[Samples]:
    keys = node_keys(graph)
    cap = how.max_neighbours or anchoring.automatic_cap(graph, anchors, hops)
    if cap and graph.adjacency.counts.max() > cap + 1:
        graph = anchoring.capped(graph, cap, keys, how.seed)
        notes.append(f"Subgraphs keep at most {cap} neighbours a node, a further approximation.")
    costs = anchoring.walks(graph.adjacency, hops)[anchors].clamp(max=graph.nodes).double()
    for rows in runs(costs, CHUNK_NODES):
        union, origin, centres = anchoring.subgraphs(graph, anchors[rows], hops)
        yield Samples(union, graph.degree[origin], keys[origin], centres)


_Sampled = Iterator[tuple[Samples, Operator, Tensor]]


def _eigenspace_batches(samples: Samples, how: Sampling, power: float) -> _Sampled:
    """Each batch, its sampled operator, and which of its draws kept something."""
    graph = samples.graph
    spectra = how.decomposer(graph.adjacency, samples.degree, graph.ptr)
    groups, group = spectra.eigenspaces()
    cuts, energy = runs(graph.sizes, BATCH_NODES), None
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
    for rows in runs(samples.graph.sizes, BATCH_NODES):
        part = samples.take(rows)
        bands = Bands(scaled(part.graph.adjacency, (2 / part.degree).sqrt()), part.graph.ptr)
        groups = bands.groups(None if how.strategy == "bernoulli" else part.keys)
        energy = bands.energy(part.graph.x) if how.strategy == "weighted" else None
        kept = keep(groups, how.strategy, how.p, part.identities(), how.seed, energy)
        yield part, bands.operator(kept, part.degree**power), kept.view(-1, BANDS).any(1)
