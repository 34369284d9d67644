"""How near the sampled kernel is to the exact one, on a subsample."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import pooling, scaled
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.graphs.samples import Anchored, Neighbourhoods
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.inspection.lesson import STRATEGIES
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, ordered_by_class
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.embedding import Embedded, Sampling, sampled, standardised
from lightgntk_core.kernels.spectrum import Spectra, decompose

RATES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0)
ROWS, COLUMNS = 60, 40


class Fidelity:
    """Both kernels on some training (`rows`) and validation (`columns`) samples, by class.

    Each kernel's embeddings are standardised by their own statistics, as in a run.
    """

    def __init__(self, subject: RunEmbeddings) -> None:
        task, origin, encoder = subject.task, subject.distilled.origin, subject.encoder
        assert encoder is not None
        backbone = encoder.propagating("A sampled spectrum")
        self.rows, self.columns = (
            ordered_by_class(task.train.y, ROWS, subject.train),
            ordered_by_class(task.valid.y, COLUMNS, subject.valid),
        )
        split, seed = task.train[self.rows] + task.valid[self.columns], origin["seed"]
        cap = origin["spec"]["max_neighbours"]
        anchored = task.level.spectral_samples(
            task.graph, split, Neighbourhoods(backbone.depth, seed, cap)
        )
        anchored = replace(anchored, chunks=list(anchored.chunks))
        spectra: dict[str, Spectra] = {}

        def decompose_once(adjacency: Sparse, degree: Tensor, ptr: Tensor) -> Spectra:
            if (key := fingerprint((adjacency, degree))) not in spectra:
                spectra[key] = decompose(adjacency, degree, ptr)
            return spectra[key]

        with torch.no_grad():
            raw = torch.cat([backbone.raw(batch) for batch in backbone.batches(task.graph, split)])
        self.notes, self._exact = anchored.notes, standardised(backbone, raw, len(self.rows))
        self._sampled = {
            (strategy, p): standardised(
                backbone,
                sampled(
                    backbone, anchored, split, Sampling(strategy, p, seed, cap, decompose_once)
                )[0],
                len(self.rows),
            )
            for strategy in STRATEGIES
            for p in RATES
        }
        self._energy = _energies(anchored)
        self.exact = _theta(self._exact)

    def sampled(self, strategy: str, p: float) -> Tensor:
        return _theta(self._sampled[strategy, p])

    def correlation(self, strategy: str, p: float) -> float:
        both = torch.stack([self.exact.flatten(), self.sampled(strategy, p).flatten()])
        return float(both.corrcoef()[0, 1].nan_to_num())

    def bound(self, strategy: str, p: float) -> tuple[Tensor, float]:
        """Theorem 4.2's L∇(C₁Δ₂ + C₂Δ₁) for each pair, and L∇.

        Nobody knows L∇, so it is the smallest that fits: the largest ‖g̃ − g‖ / Δ of a sample.
        """
        exact, ours = (
            torch.cat([h.train, h.valid]) for h in (self._exact, self._sampled[strategy, p])
        )
        delta, rows = ((1 - p) * self._energy).sqrt(), len(self.rows)
        smoothness = float(torch.where(delta > 0, (ours - exact).norm(dim=1) / delta, 0).max())
        norm = gradient.jacobians(exact).inputs.norm(dim=1)
        terms = norm[:rows, None] * delta[rows:] + delta[:rows, None] * norm[rows:]
        return smoothness * terms, smoothness


def _theta(h: Embedded) -> Tensor:
    return gradient.kernel(gradient.jacobians(h.train), gradient.jacobians(h.valid))


def _energies(anchored: Anchored) -> Tensor:
    """Σ λᵢ²‖uᵢᵀX‖² = ‖LX‖² for each sample. A pair has the sum of its ends'."""
    parts = []
    for chunk in anchored.chunks:
        graph = chunk.graph
        signal = scaled(graph.adjacency, chunk.degree.rsqrt()) @ graph.x.to_dense()
        parts.append(pooling(graph.ptr, graph.nodes) @ signal.square().sum(1, keepdim=True))
    energy = torch.cat(parts)
    return (energy if anchored.inverse is None else energy[anchored.inverse]).flatten(1).sum(1)
