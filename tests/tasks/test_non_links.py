import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core import version
from lightgntk_core.execution.reopening import distilled_set, task_of
from lightgntk_core.graphs.blocks import blocks_of
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.tasks import non_links
from lightgntk_core.tasks.dataset import Dataset
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.runs import Run
from tests.helpers import pair_set


def between(first, second, count):
    """Random edges from one range of nodes to another."""
    ends = [torch.randint(each.start, each.stop, (count,)) for each in (first, second)]
    return torch.stack(ends, 1)


def complete(first, second):
    return torch.cartesian_prod(torch.tensor(first), torch.tensor(second))


def posed(edges, nodes, seed=0):
    """The task's links and non-links, which must be as many, distinct and truly unlinked."""
    graph = Graph.single(torch.ones(nodes, 1), adjacency_of(edges, nodes))
    task = make_task(Dataset(graph), library.find("blocks").name, "edge", seed)
    samples = task.train + task.valid + task.test
    links, absent = samples.anchors[samples.y == 1], samples.anchors[samples.y == 0]
    assert len(pair_set(absent)) == len(absent) == len(links)
    assert not pair_set(absent) & pair_set(edges) and (absent.diff() != 0).all()
    return links, absent


def purchases(users, items, count):
    drawn = np.random.default_rng(0).integers((users, items), size=(count, 2))
    return pd.DataFrame([(f"u{u}", f"i{i}") for u, i in drawn], columns=["source", "target"])


def test_random_bipartite_links_score_as_chance():
    task = lg.load(purchases(1000, 100, 6000))
    assert all(u[0] != v[0] for u, v in task.names(task.test.anchors))
    small = lg.distill(task, "random", pretrain_steps=5)
    assert lg.evaluate(task, small).score == pytest.approx(50, abs=5)


@pytest.mark.parametrize("strays", [5, 120])
def test_a_nearly_bipartite_graph_has_stray_non_links_as_it_has_stray_links(strays):
    users, items = range(1000), range(1000, 1100)
    stray = [between(users, users, strays), between(items, items, strays // 5)]
    links, absent = posed(torch.cat([between(users, items, 6000), *stray]), 1100)
    shares = [
        (pairs >= 1000).sum(1).bincount(minlength=3) / len(pairs) for pairs in (links, absent)
    ]
    assert torch.allclose(*shares, atol=0.03)


def test_each_component_keeps_its_own_sides_and_its_share():
    edges = [
        between(range(200), range(200, 230), 1500),
        between(range(230, 530), range(530, 560), 1000),
        between(range(560, 620), range(560, 620), 500),
    ]
    bounds = torch.tensor([200, 230, 530, 560])
    links, absent = (
        torch.bucketize(pairs, bounds, right=True) for pairs in posed(torch.cat(edges), 620)
    )
    assert set(map(tuple, absent.tolist())) == {(0, 1), (2, 3), (4, 4)}
    assert torch.allclose(
        *(each[:, 0].bincount() / len(each) for each in (links, absent)), atol=0.07
    )


@pytest.mark.parametrize("graphs, size", [(2, 100), (200, 12)])
def test_no_non_link_joins_two_separate_graphs(graphs, size):
    own = (range(start, start + size) for start in range(0, graphs * size, size))
    _, absent = posed(torch.cat([between(each, each, 3 * size) for each in own]), graphs * size)
    assert ((absent // size).diff() == 0).all()


@pytest.mark.parametrize("isolated", [20, 2000])
def test_isolated_nodes_are_in_no_non_link(isolated):
    _, absent = posed(between(range(200), range(200), 1500), 200 + isolated)
    assert absent.max() < 200


def test_a_dense_bipartite_graph_gives_its_last_free_pair_and_then_says_so():
    pairs = complete(range(50), range(50, 90))[torch.randperm(2000)]
    assert pair_set(posed(pairs[:1600], 90)[1]) == pair_set(pairs[1600:])
    with pytest.raises(lg.UserError, match="needs 400 non-links.* only 399 unlinked"):
        posed(pairs[:1601], 90)


def test_a_component_with_no_free_pair_passes_its_share_on():
    edges = [complete(range(20), range(20, 40)), between(range(40, 140), range(40, 140), 600)]
    assert posed(torch.cat(edges), 140)[1].min() >= 40


def test_non_links_follow_the_seed():
    edges = between(range(100), range(100, 130), 600)
    first, again, other = (posed(edges, 130, seed)[1] for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)


@pytest.mark.parametrize(
    "name",
    [
        "digits",
        "blocks",
        *(pytest.param(n, marks=pytest.mark.real_data) for n in ("Cora", "CiteSeer", "PubMed")),
    ],
)
def test_in_an_ordinary_graph_any_pair_may_be_a_non_link(name):
    assert blocks_of(library.read(library.find(name)).graph) is None


def test_a_run_of_load_version_1_opens_with_the_non_links_that_it_had(monkeypatch):
    def from_any_pair(graph, count, generator):
        return non_links.uniform(graph.edges, graph.nodes, count, generator)

    with monkeypatch.context() as released:
        released.setitem(version.STAGE_VERSIONS, "load", 1)
        released.setattr(non_links, "like_links", from_any_pair)
        name = lg.load(purchases(60, 20, 300)).name
        spec = lg.Spec(dataset=name, method="whole", pretrain_steps=1)
        old = lg.run(spec)
    new = lg.run(spec)
    assert old.seeds[0].data != new.seeds[0].data
    for result in (old, new):
        assert task_of(run := Run.find(result.run)).fingerprint == result.seeds[0].data
        assert len(distilled_set(run)) == result.size
