"""What the top of a graph's spectrum says of pairs that it does not link.

With D^-¼ A D^-¼ ≈ V Λ Vᵀ, the adjacency is rebuilt as D^¼ V f(Λ) Vᵀ D^¼. The filter
f(λ) = λ³ / (λ² + c²) fades out the eigenvalues below c, which ranks better than a sharp cut.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.graphs.graph import induced
from lightgntk_core.graphs.sparse import Sparse

WIDEST, NARROWEST, MOST_VALUES = 256, 32, 2**24
FADES = (1 / 32, 1 / 8, 1 / 2)
"""Where c lies among the eigenvalues, from the strongest."""
ITERATIONS, ROUNDS = 4, 2
CORE, LIKELY = 4096, 0.4
"""A round fills in the links that score above this, among this many nodes of highest degree."""
TILE = 2048


@dataclass(frozen=True)
class Factors:
    """Eigenvalues, strongest first, and their vectors in the adjacency's own units."""

    values: Tensor
    vectors: Tensor

    def faded(self, fade: float) -> Tensor:
        squares = self.values.square()
        return self.values * squares / (squares + squares[int(fade * len(squares))] + 1e-12)

    def at(self, pairs: Tensor, fades: tuple[float, ...]) -> Tensor:
        """The rebuilt adjacency at each pair, with a column for each fade."""
        filters = torch.stack([self.faded(fade) for fade in fades], 1)
        tiles = (F.embedding(some.T, self.vectors) for some in pairs.split(TILE))
        return torch.cat([u.mul_(v) @ filters for u, v in tiles])


def width_for(nodes: int) -> int:
    """How many numbers to keep for each node. A large graph gets fewer."""
    return min(max(MOST_VALUES // nodes, NARROWEST), WIDEST)


def low_rank(links: Sparse, pairs: Tensor) -> Tensor:
    """Scores [pairs, 4]: one for each of `FADES`, and one with the likely links filled in.

    Links that are missing in bunches hide one another, and filling some in reveals the rest.
    `links` is a symmetric adjacency with no loops. Time and memory are linear in its size.
    """
    nodes = len(links)
    rank = max(min(width_for(nodes), nodes // 4), 1)
    scale = links.counts.clamp(min=1)[:, None] ** -0.25
    start = torch.randn(nodes, rank, generator=torch.Generator().manual_seed(0))
    plain = filled = _factors([links], scale, start, ITERATIONS)
    core = links.counts.argsort(descending=True, stable=True)[:CORE].sort().values
    for _ in range(ROUNDS):
        filled = _factors([links, _likely(links, filled, core)], scale, filled.vectors * scale, 1)
    return torch.cat([plain.at(pairs, FADES), filled.at(pairs, FADES[-1:])], 1)


def _factors(terms: list[Sparse], scale: Tensor, basis: Tensor, iterations: int) -> Factors:
    """Of the sum of `terms`, by subspace iteration from `basis`."""

    def times(vectors: Tensor) -> Tensor:
        vectors = scale * vectors
        return scale * sum(term @ vectors for term in terms)

    for _ in range(iterations):
        basis = torch.linalg.qr(times(basis)).Q
    values, rotation = torch.linalg.eigh((basis.T @ times(basis)).double())
    order = values.abs().argsort(descending=True, stable=True)
    return Factors(values[order].float(), (basis @ rotation[:, order].float()).div_(scale))


def _likely(links: Sparse, factors: Factors, core: Tensor) -> Sparse:
    """The unlinked pairs of `core` that score high, weighted by their scores."""
    vectors, known = factors.vectors[core], induced(links, core)
    scores = (vectors * factors.faded(FADES[-1])) @ vectors.T
    scores[known.rows, known.columns] = 0
    u, v = (scores.fill_diagonal_(0) > LIKELY).nonzero().unbind(1)
    return Sparse.from_sorted(core[u], core[v], scores[u, v].clamp(max=1), links.shape)
