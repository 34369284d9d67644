import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightgntk_core.graphs.graph import Graph, adjacency_of, scaled
from lightgntk_core.graphs.node_hashes import node_keys
from lightgntk_core.kernels.bands import BANDS, Bands, band_filters
from lightgntk_core.kernels.spectrum import Groups, decompose, keep
from tests.helpers import assert_close, dense_laplacian, random_graph

SIZES = st.lists(st.integers(1, 12), min_size=1, max_size=6)


def spectra_of(graph):
    return decompose(graph.adjacency, graph.degree, graph.ptr)


def singletons(graphs, size):
    owner = torch.arange(graphs).repeat_interleave(size)
    return Groups(owner, torch.ones(len(owner), dtype=torch.float64))


@given(SIZES, st.integers(0, 10**6))
def test_low_rank_operator_matches_dense_eigh(sizes, seed):
    graph = random_graph(sizes, seed=seed)
    spectra, scale, cut = spectra_of(graph), graph.degree.sqrt(), 0.3141
    values, vectors = torch.linalg.eigh(dense_laplacian(graph))
    dense = scale[:, None] * (vectors * values * (values > cut) @ vectors.T) * scale
    assert_close(spectra.operator(spectra.values > cut, scale) @ graph.x, dense @ graph.x.double())


def test_a_repeated_eigenvalue_is_one_group():
    star = adjacency_of(torch.tensor([[0, leaf] for leaf in range(1, 6)]), 6)
    groups, _ = spectra_of(Graph.single(torch.ones(6, 1), star)).eigenspaces()
    assert groups.count.tolist() == [1, 4, 1]


def test_top_and_bottom_round_to_whole_groups():
    groups = Groups(torch.zeros(4, dtype=torch.long), torch.tensor([1.0, 6, 2, 1]).double())
    chosen = {
        (s, p): keep(groups, s, p, torch.zeros(1), 0).tolist()
        for s in ("top", "bottom")
        for p in (0.01, 0.3)
    }
    assert chosen["top", 0.01] == [False, False, False, True]
    assert chosen["top", 0.3] == [False, False, True, True]
    assert chosen["bottom", 0.01] == chosen["bottom", 0.3] == [True, False, False, False]


def test_weighted_chances_follow_energy_are_capped_and_keep_the_expected_rank():
    energy = torch.tensor([100.0, 3, 1, 0]).double().repeat(8000)
    kept = keep(singletons(8000, 4), "weighted", 0.5, torch.arange(8000), 0, energy)
    assert kept.view(-1, 4).float().mean(0).tolist() == pytest.approx([1, 0.75, 0.25, 0], abs=0.02)


def test_expected_error_is_the_dropped_energy():
    """E‖(L − L̃)X‖² = (1 − p) Σ λᵢ²‖uᵢᵀX‖², the core of the paper's Theorem 4.1."""
    one, copies, p = random_graph([12]), 3000, 0.3
    graph = one.take(torch.zeros(copies, dtype=torch.long))
    spectra = spectra_of(graph)
    groups, group = spectra.eigenspaces()
    kept = keep(groups, "bernoulli", p, torch.arange(copies), 0)[group]
    error = (graph.normalised @ graph.x - spectra.operator(kept) @ graph.x).square().sum() / copies
    energy = spectra_of(one).energy(one.x).sum()
    assert float(energy) == pytest.approx(
        float((dense_laplacian(one) @ one.x.double()).square().sum())
    )
    assert float(error) == pytest.approx((1 - p) * float(energy), rel=0.03)


def test_band_filters_match_their_polynomials_on_the_true_spectrum():
    graph = random_graph([150], degree=5)
    bands = Bands(scaled(graph.adjacency, (2 / graph.degree).sqrt()), graph.ptr)
    values, vectors = torch.linalg.eigh(dense_laplacian(graph))
    orders = torch.arange(band_filters().shape[1])[:, None]
    response = band_filters() @ (orders * values.clamp(max=1).acos()).cos()
    kept, projected = torch.arange(BANDS) % 3 == 0, vectors.T @ graph.x.double()

    assert_close(response.sum(0), torch.ones(150), 1e-9)
    filtered = vectors @ ((values * response[kept].sum(0))[:, None] * projected)
    assert_close(bands.operator(kept, torch.ones(150)) @ graph.x, filtered)
    energy = response @ (values**2 * projected.square().sum(1))
    assert_close(bands.energy(graph.x), energy.clamp(min=0))
    assert_close(bands.groups(node_keys(graph)).count, response.sum(1), 0.15)
    home = (BANDS * (1 - values.clamp(max=1).acos() / torch.pi)).long().clamp(max=BANDS - 1)
    assert (response.argmax(0) - home).abs().max() <= 1
