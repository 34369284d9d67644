"""One graph's spectrum, and what sampling it does to the signal LX."""

from __future__ import annotations

from functools import cached_property

import networkx as nx
import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph, adjacency_of, scaled
from lightgntk_core.graphs.node_hashes import mix
from lightgntk_core.graphs.samples import Samples
from lightgntk_core.kernels.spectrum import Groups, decompose, keep

TEXTBOOK = {
    "two communities": lambda n: nx.stochastic_block_model(
        [n // 2, n - n // 2], [[0.45, 0.6 / n], [0.6 / n, 0.45]], seed=4
    ),
    "path": nx.path_graph,
    "ring": nx.cycle_graph,
    "star": lambda n: nx.star_graph(n - 1),
    "grid": lambda n: nx.grid_2d_graph(int(n**0.5), n // int(n**0.5)),
}
STRATEGIES = ("bernoulli", "top", "bottom", "weighted")
RATES = torch.linspace(0.05, 1, 20, dtype=torch.float64).round(decimals=2).tolist()
MOST_NODES = 1000
DRAWS, WORK = 200, 2e9
"""Random draws for each p, or fewer (at least 10) if they would take more products than this."""
NOISE = 0.3


class Lesson:
    """Eigenpairs are in rising order. `vectors` holds them as columns."""

    def __init__(self, sample: Samples) -> None:
        graph = sample.graph
        if graph.nodes > MOST_NODES:
            raise UserError(
                f"This sample has {graph.nodes:,} nodes, and at most {MOST_NODES:,} are "
                "decomposed for display. Choose another."
            )
        self.sample, self.nodes = sample, graph.nodes
        self.spectra = decompose(graph.adjacency, sample.degree, graph.ptr)
        self.values, self.vectors = self.spectra.values, self.spectra.vectors.view(self.nodes, -1).T
        self.groups, self.group = self.spectra.eigenspaces()
        self.energy = self.spectra.energy(graph.x)
        self.matrix = scaled(graph.adjacency, sample.degree.rsqrt()).to_dense()

    @staticmethod
    def textbook(name: str, nodes: int) -> Lesson:
        """Its two features are like real ones: each node's place in a drawing, plus noise."""
        graph = nx.convert_node_labels_to_integers(TEXTBOOK[name](nodes))
        places = nx.kamada_kawai_layout(graph)
        x = torch.tensor([places[node].tolist() for node in graph])
        x += NOISE * torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
        edges = torch.tensor(list(graph.edges)).view(-1, 2)
        return Lesson(Samples.whole(Graph.single(x, adjacency_of(edges, len(x)))))

    def kept(self, strategy: str, p: float, seed: int) -> Tensor:
        """The eigenpairs that a run with this seed keeps."""
        return self._draws(strategy, p, self.sample.identities(), seed)[0]

    def approximation(self, kept: Tensor) -> Tensor:
        return self.spectra.operator(kept) @ torch.eye(self.nodes)

    def theorem(self, p: float) -> float:
        """(1 − p) Σ λᵢ²‖uᵢᵀX‖²."""
        return (1 - p) * float(self.energy.sum())

    @cached_property
    def measured(self) -> Tensor:
        """‖(L − L̃)X‖² [RATES, draws] for Bernoulli draws, by multiplying the matrices out."""
        x = self.sample.graph.x.to_dense()
        x = torch.linalg.qr(x.T).R.T  # At most n columns, with the same norms.
        exact, weighted = self.matrix @ x, self.values.float()[:, None] * (self.vectors.T @ x)
        count = min(DRAWS, max(10, int(WORK / len(RATES) / self.nodes / x.numel())))
        draws = (self._many("bernoulli", p, count)[:, :, None] for p in RATES)
        return torch.stack(
            [(exact - self.vectors @ (k * weighted)).square().sum((1, 2)) for k in draws]
        )

    @cached_property
    def normalised_errors(self) -> dict[str, list[float]]:
        """The mean of ‖(L − L̃)X‖ / ‖LX‖ for each strategy, at each of `RATES`."""
        return {
            strategy: [float(self.error(self._many(strategy, p, DRAWS)).mean()) for p in RATES]
            for strategy in STRATEGIES
        }

    def error(self, kept: Tensor) -> Tensor:
        """‖(L − L̃)X‖ / ‖LX‖, from the energy that is dropped."""
        return ((~kept).double() @ self.energy / self.energy.sum().clamp(min=1e-30)).sqrt()

    def _many(self, strategy: str, p: float, count: int) -> Tensor:
        return self._draws(strategy, p, mix(torch.arange(count)), round(100 * p))

    def _draws(self, strategy: str, p: float, keys: Tensor, seed: int) -> Tensor:
        """Which eigenpairs are kept [keys, nodes], by treating each key as a copy of the graph."""
        counts, copies = self.groups.count, len(keys)
        groups = Groups(torch.arange(copies).repeat_interleave(len(counts)), counts.repeat(copies))
        energy = torch.segment_reduce(self.energy, "sum", lengths=counts.long()).repeat(copies)
        kept = keep(groups, strategy, p, keys, seed, energy if strategy == "weighted" else None)
        return kept.view(copies, -1)[:, self.group]
