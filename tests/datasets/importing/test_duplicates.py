"""Only identical graphs are duplicates, whatever hash they share."""

import networkx as nx
import numpy as np
import torch

import lightgntk_core as lg
from lightgntk_core.datasets import molecules
from lightgntk_core.datasets.importing import splitting
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.graphs import isomorphism
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.sparse import offsets
from tests.datasets.importing.samples import notes


def renumbered(graph, seed):
    order = np.random.default_rng(seed).permutation(len(graph)).tolist()
    return nx.relabel_nodes(graph, dict(zip(graph, order, strict=True)))


def kinds(graphs, x=None):
    """The position of each graph's first copy, when all have one hash."""
    ptr = offsets(torch.tensor(list(map(len, graphs))))
    edges = torch.cat(
        [torch.tensor(list(g.edges)) + at for g, at in zip(graphs, ptr, strict=False)]
    )
    x = torch.ones(ptr[-1], 1) if x is None else x
    graph = Graph(x, adjacency_of(edges, len(x)), ptr)
    same, undecided = isomorphism.identical(graph, torch.zeros(len(graphs), dtype=torch.long))
    return same.tolist(), undecided


def rings_and_pairs():
    """Rings of 6 to 25 nodes train, and pairs of rings as large validate and test."""
    graphs = []
    for size in range(6, 26):
        pair = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(size - 3))
        graphs.append(nx.Graph(nx.cycle_graph(size), label=size % 2, split="train"))
        graphs.append(nx.Graph(pair, label=size % 2, split="valid" if size < 11 else "test"))
    return graphs


def test_a_split_stands_unless_graphs_are_identical():
    graphs = rings_and_pairs()
    task = lg.load(graphs)
    assert (len(task.train), len(task.valid), len(task.test)) == (20, 5, 15)
    assert "duplicate" not in notes(task)
    task = lg.load([*graphs, nx.Graph(renumbered(graphs[10], 0), split="test")])
    assert (len(task.train), len(task.valid), len(task.test)) == (21, 5, 15)
    assert "Kept 2 rows with duplicate structures: 11, 41." in notes(task)


def test_regular_graphs_are_told_apart_as_networkx_does():
    graphs = [renumbered(nx.random_regular_graph(3, 8, seed), seed) for seed in range(30)]
    expected = [[nx.is_isomorphic(one, other) for other in graphs].index(True) for one in graphs]
    assert kinds(graphs) == (expected, 0) and len(set(expected)) > 3


def test_strongly_regular_graphs_need_the_search_which_is_bounded(monkeypatch):
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    shrikhande = nx.Graph(
        ((a, b), ((a + da) % 4, (b + db) % 4))
        for a, b in rook
        for da, db in ((0, 1), (1, 0), (1, 1))
    )
    graphs = [renumbered(graph, seed) for seed, graph in enumerate([rook, shrikhande] * 2)]
    assert kinds(graphs) == ([0, 1, 0, 1], 0)
    monkeypatch.setattr(isomorphism, "MOST_WORK", 2)
    assert kinds(graphs) == ([0, 1, 2, 3], 3)


def test_the_features_must_be_in_the_same_places():
    marked = torch.zeros(3, 6)
    marked[0, [0, 1]] = marked[1, [0, 3]] = marked[2, [4, 5]] = 1
    assert kinds([nx.cycle_graph(6)] * 3, marked.view(-1, 1)) == ([0, 1, 0], 0)


def test_stereoisomers_stay_together_but_not_all_that_share_a_hash():
    smiles = ["C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1", "C[C@H](N)O", "O[C@H](N)C"]
    read, table = molecules.parse(smiles), Table.of("table", {"smiles": smiles})
    assert read.structures[0] == read.structures[1]
    ways = splitting.groupings(read.graph, table, Mapping(smiles="smiles"), read, [])[1]
    decalin, bicyclopentyl, left, right = ways[splitting.DUPLICATES]
    assert decalin != bicyclopentyl and left == right
