from dataclasses import replace

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightgntk_core.graphs import subgraphs
from lightgntk_core.graphs.node_hashes import node_keys, uniform
from lightgntk_core.graphs.overlap import overlap
from lightgntk_core.graphs.sparse import Sparse, chunk_slices
from tests.helpers import assert_close, pair_set, random_graph, renumbered, task_at

SEEDS = st.integers(0, 10**6)


def sparse_pair(seed):
    generator = torch.Generator().manual_seed(seed)
    dense = torch.randn(7, 5, generator=generator) * (torch.rand(7, 5, generator=generator) < 0.3)
    rows, columns = dense.nonzero().T
    return Sparse.from_sorted(rows, columns, dense[rows, columns], (7, 5)), dense


def as_networkx(graph):
    result = nx.empty_graph(graph.nodes)
    result.add_edges_from(graph.edges.tolist())
    return result


@given(SEEDS)
def test_sparse_matches_dense(seed):
    sparse, dense = sparse_pair(seed)
    other, rows = torch.randn(5, 3), torch.tensor([6, 0, 0, 3])
    assert_close(sparse @ other, dense.double() @ other.double())
    assert torch.equal(sparse.T.to_dense(), dense.T)
    assert torch.equal(sparse[rows].to_dense(), dense[rows])
    assert torch.equal(sparse[2:5].to_dense(), dense[2:5])
    assert torch.equal(sparse.filter(sparse.values > 0).to_dense(), dense.relu())


def test_sparse_product_differentiates_twice():
    sparse, _ = sparse_pair(0)
    dense = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: sparse @ x, dense)
    assert torch.autograd.gradgradcheck(lambda x: (sparse @ x).square(), dense)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=30), st.integers(1, 100))
def test_runs_cover_every_item_once_within_the_limit(costs, limit):
    slices = chunk_slices(torch.tensor(costs), limit)
    assert [cost for rows in slices for cost in costs[rows]] == costs
    assert all(sum(costs[rows][:-1]) < limit for rows in slices)


def test_take_gives_the_same_graphs_by_slice_or_index():
    graph = random_graph([4, 1, 6, 3])
    block = graph.adjacency.to_dense()[4:11, 4:11]
    for part in (graph.take(slice(1, 3)), graph.take(torch.tensor([1, 2]))):
        assert torch.equal(part.adjacency.to_dense(), block)
        assert torch.equal(part.x, graph.x[4:11])


@given(SEEDS, st.integers(1, 3))
def test_subgraphs_are_ego_graphs(seed, hops):
    graph, anchors = random_graph([25], seed=seed), torch.tensor([3, 0, 24])
    union, origin, centres = subgraphs.around(graph, anchors, hops)
    assert torch.equal(origin[centres], anchors)
    for index, anchor in enumerate(anchors.tolist()):
        ego = nx.ego_graph(as_networkx(graph), anchor, hops)
        nodes = origin[union.ptr[index] : union.ptr[index + 1]]
        assert set(nodes.tolist()) == set(ego)
        edges = nodes[union.take(slice(index, index + 1)).edges]
        assert pair_set(edges) == set(map(frozenset, ego.edges))


def test_cap_bounds_degrees_and_keeps_the_graph_symmetric():
    graph = random_graph([60], degree=30)
    capped, other = (subgraphs.capped(graph, 4, node_keys(graph), seed) for seed in (0, 1))
    dense = capped.adjacency.to_dense()
    assert torch.equal(dense, dense.T) and dense.diagonal().all()
    assert dense.sum(1).max() == 5
    assert pair_set(capped.edges) < pair_set(graph.edges)
    assert pair_set(capped.edges) != pair_set(other.edges)


def test_node_keys_follow_the_node_and_draws_are_uniform():
    task = task_at("node")
    moved = renumbered(task)
    keys = node_keys(task.graph)[task.train.anchors]
    assert torch.equal(keys, node_keys(moved.graph)[moved.train.anchors])
    counts = uniform(torch.arange(10_000), seed=3).histc(10, 0, 1)
    assert (counts - 1000).abs().max() < 120


def test_overlap_matches_networkx():
    graph = random_graph([30], degree=6)
    reference, pairs = as_networkx(graph), torch.combinations(torch.arange(30))
    features = overlap(graph, pairs)
    indices = nx.adamic_adar_index, nx.resource_allocation_index, nx.jaccard_coefficient
    ours = features[:, 1].expm1(), features[:, 3], features[:, 4]
    for index, column in zip(indices, ours, strict=True):
        expected = [score for *_, score in index(reference, pairs.tolist())]
        assert column.tolist() == pytest.approx(expected, abs=1e-5)
    assert torch.equal(features, overlap(graph, pairs.flip(1)))


@pytest.mark.parametrize("symmetric", [False, True])
def test_gradients_reach_both_factors_of_a_sparse_product(symmetric):
    links = random_graph([7]).adjacency
    values = torch.rand(len(links.values), dtype=torch.float64)
    if symmetric:
        values = (links.rows + links.columns).double()

    def product(values, dense):
        return replace(links, values=values, symmetric=symmetric) @ dense

    inputs = values.requires_grad_(), torch.randn(7, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(product, inputs)
    assert torch.autograd.gradgradcheck(product, inputs)
