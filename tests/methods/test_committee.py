from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lightgntk_core as lg
from lightgntk_core.encoders.subtrees import subtree_counts
from lightgntk_core.kernels import committee as learners
from lightgntk_core.kernels.views import BIAS, View
from lightgntk_core.methods.selection import committee
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.workspace import library
from tests.helpers import assert_close, random_graph, renumbered, seeded, task_at


def naive_kernel(x, judged, weights, tanimoto):
    K = x.double() @ x.double().T
    if tanimoto:
        K = K / (K.diagonal()[:, None] + K.diagonal() - K)
    mean = torch.zeros(len(x), dtype=torch.float64).index_copy(0, judged, weights.double())
    centring = torch.eye(len(x)) - mean
    K = centring @ K @ centring.T
    return K / (K.diagonal() @ mean) + BIAS


def small_problem(seed):
    generator = seeded(seed)
    x, y = torch.rand(14, 5, generator=generator), torch.randn(14, 2, generator=generator)
    judged, weights = torch.arange(3, 12), torch.rand(9, generator=generator).softmax(0)
    views = [View(x, judged, weights, tanimoto) for tanimoto in (True, False)]
    kernels = [naive_kernel(x, judged, weights, tanimoto) for tanimoto in (True, False)]
    return views, kernels, judged, weights, y


@given(st.integers(0, 10**6))
def test_merits_match_refitting_every_learner(seed):
    views, kernels, judged, weights, y = small_problem(seed)
    judged, weights = judged[2:], weights[2:] / weights[2:].sum()
    goal, ridges = y.tanh(), (0.03, 3.0)

    def centred(values):
        values = values.double() - weights.double() @ values.double()
        return (values * weights.sqrt()[:, None]).flatten()

    def correlation(K, ridge, subset):
        own = K[subset][:, subset] + ridge * torch.eye(len(subset))
        fit = K[judged][:, subset] @ torch.linalg.solve(own, y[subset].double())
        return torch.cosine_similarity(centred(fit), centred(goal[judged]), 0)

    fast, subset = learners.Committee(views, ridges, judged, weights, y, goal, 4), []
    for pick in (0, 5, 13, 7):
        free = [at for at in range(14) if at not in subset]
        expected = [
            sum(correlation(K, ridge, [*subset, at]) for K in kernels for ridge in ridges) / 4
            for at in free
        ]
        assert_close(fast.merits()[free], torch.stack(expected), 2e-3)
        fast.add(torch.tensor([pick]))
        subset.append(pick)


@pytest.mark.parametrize("direct", [2, 600])
def test_the_teacher_leaves_each_sample_out(direct, monkeypatch):
    monkeypatch.setattr(learners, "DIRECT", direct)
    views, kernels, judged, weights, y = small_problem(0)
    K, ridges = sum(kernels) / 2, learners.TEACHER_RIDGE / (9 * weights)
    expected = []
    for at in range(14):
        rest = judged[judged != at]
        own = K[rest][:, rest] + ridges[judged != at].diag()
        expected.append(K[at, rest] @ torch.linalg.solve(own, y[rest].double()))
    assert_close(learners.teach(views, weights, y)[1], torch.stack(expected), 1e-3)


def test_subtree_counts_give_the_products_of_plain_weisfeiler_leman():
    graph = random_graph([5, 1, 6, 4])
    graph = replace(graph, x=torch.eye(2)[torch.arange(16) % 2])
    colours, counts = list(map(tuple, graph.x.tolist())), [Counter() for _ in range(4)]
    for _ in range(3):
        for owner, colour in zip(torch.repeat_interleave(graph.sizes), colours, strict=True):
            counts[owner][colour] += 1
        around = [row.nonzero()[:, 0] for row in graph.adjacency.to_dense()]
        colours = [(colours[u], *sorted(colours[v] for v in around[u])) for u in range(16)]
    expected = [[sum(a[key] * b[key] for key in a) for b in counts] for a in counts]
    x = subtree_counts(graph).to_dense()
    assert (x @ x.T).tolist() == expected


def test_subtree_counts_ignore_numbering_and_measurements():
    task = task_at("graph")
    expected = subtree_counts(task.graph).to_dense()
    assert torch.equal(subtree_counts(renumbered(task).graph).to_dense(), expected)
    noisy = [torch.rand(task.graph.nodes, 1, generator=seeded(seed)) + 0.1 for seed in (0, 1)]
    one, other = (subtree_counts(replace(task.graph, x=x)).to_dense() for x in noisy)
    assert torch.equal(one, other)


def test_bond_types_count_and_no_cache_forgets_them():
    smiles = [f"{'C' * n}/C=C{bond}C" for n in range(1, 21) for bond in "/\\"]
    task = lg.load(pd.DataFrame({"smiles": smiles, "label": [0, 1] * 20}))
    trans, cis = subtree_counts(task.graph).to_dense()[:2]
    assert not torch.equal(trans, cis)
    bare = replace(task, graph=task.graph.bare)
    merits = [lg.distill(each, per_class=2).trace["merit"] for each in (task, bare)]
    assert not torch.equal(*merits)


@pytest.mark.parametrize("learner", committee.VIEWS)
def test_each_learner_needs_no_pretraining_and_a_smaller_set_is_a_prefix(learner, monkeypatch):
    monkeypatch.delattr("lightgntk_core.encoders.pretraining.pretrain")
    small, large = (lg.distill(task_at("graph"), learner=learner, per_class=n) for n in (2, 4))
    assert large.ids[:6] == small.ids and large.trace["merit"][-1] > large.trace["merit"][0]


@pytest.mark.parametrize("size", [3, 31, 119, 120])
def test_rounds_fill_each_quota_exactly(size, monkeypatch):
    monkeypatch.setattr(committee, "ROUND_PICKS", 7)
    monkeypatch.setattr(committee, "ROUND_CANDIDATES", 12)
    task = task_at("graph")
    made, drawn = (lg.distill(task, method, size=size) for method in ("committee", "random"))
    assert len(set(made.ids)) == size and torch.equal(made.y.bincount(), drawn.y.bincount())


def test_many_classes_and_identical_graphs_give_a_set():
    task = task_at("graph")
    many = replace(
        task,
        target=Classes(tuple(map(str, range(30))), "accuracy"),
        train=replace(task.train, y=torch.arange(120) % 30),
    )
    same = replace(task, graph=task.graph.take(torch.zeros(150, dtype=torch.long)))
    for each, size in ((many, 60), (same, 6)):
        made = lg.distill(each, per_class=2)
        assert len(set(made.ids)) == size and made.trace["merit"].isfinite().all()


@pytest.mark.parametrize(
    "options, method",
    [
        ({}, "committee"),
        ({"learner": "gin"}, "committee"),
        ({"learner": "finetune"}, "ridge"),
        ({"method": "ridge", "learner": "finetune"}, "ridge"),
        ({"ridge": 0.1}, "ridge"),
        ({"p": 0.5}, "ridge"),
        ({"dataset": "digits"}, "ridge"),
    ],
)
def test_the_default_method_follows_the_level_and_the_options(options, method):
    assert library.ready(lg.Spec(**{"dataset": "chembl"} | options)).method == method
