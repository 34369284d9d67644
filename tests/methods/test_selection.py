from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lightgntk_core as lg
from lightgntk_core.kernels import ridge as solves
from lightgntk_core.kernels.embedding import embed
from lightgntk_core.kernels.greedy import Fit, greedy, objective
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.methods.selection import herding, k_center, lightgntk
from lightgntk_core.tasks.targets import Classes
from tests.helpers import LEVELS, assert_close, backbone_at, task_at

SELECTORS = [name for name, method in METHODS.items() if not method.synthetic and name != "whole"]


@given(st.integers(0, 10**6), st.sampled_from([5, 16]))
def test_ridge_updates_match_refitting_from_scratch(seed, width):
    """In few dimensions a class computes its terms afresh, and in many it updates them."""
    torch.manual_seed(seed)
    h, y = torch.randn(18, width).double(), torch.arange(18) // 6
    target = Classes(("a", "b", "c"), "accuracy")
    targets = target.matrix(y)

    def error(subset):
        head = torch.linalg.solve(
            h[subset].T @ h[subset] + 0.3 * torch.eye(width), h[subset].T @ targets[subset]
        )
        return (h @ head - targets).square().sum(1).mean() - targets.square().sum(1).mean()

    def best(subset, label):
        free = [i for i in range(6 * label, 6 * label + 6) if i not in subset]
        return min(free, key=lambda i: error([*subset, i]))

    expected, turns = [], [0, 1, 2, 0, 2]
    for label in turns:
        expected.append(best(expected, label))
    for slot, label in enumerate(turns):
        expected[slot] = best(expected[:slot] + expected[slot + 1 :], label)

    fit = Fit(list(h.split(6)), targets[::6], *objective(h, y, target), 0.3)
    picks, curve = greedy(fit, [2, 1, 2])
    assert [6 * label + index for label, index in picks] == expected
    assert_close(curve[-1], error(expected), 1e-6)


def test_ranking_fit_matches_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    y = torch.arange(400) % 2
    h = torch.randn(400, 3) + y[:, None]
    costs = {0: 100, 1: 1}
    reference = LogisticRegression(C=100, fit_intercept=False, class_weight=costs, tol=1e-10)
    expected = torch.from_numpy(reference.fit(h.double(), y).coef_[0])
    assert_close(solves.ranking_fit(h, y, 100)[0], expected)


def test_herding_and_k_center_match_their_definitions():
    h, herded, covering = torch.randn(30, 4).double(), [], []
    for _ in range(6):
        free = set(range(30)) - set(herded)
        herded.append(min(free, key=lambda i: (h[[*herded, i]].mean(0) - h.mean(0)).norm()))
    covering = herded[:1]
    while len(covering) < 6:
        covering.append(int(torch.cdist(h, h[covering]).amin(1).argmax()))
    assert (herding.herd(h, 6).tolist(), k_center.cover(h, 6).tolist()) == (herded, covering)
    assert (
        sorted(k_center.cover(torch.ones(4, 2), 4))
        == sorted(herding.herd(torch.ones(4, 2), 4))
        == [0, 1, 2, 3]
    )


def test_published_rule_keeps_the_lowest_minimum_similarity_of_each_class():
    task = task_at("graph").visible
    h = embed(backbone_at("graph"), task)
    scores = (h.train.double() @ h.valid.double().T + 1).amin(1)
    distilled = lightgntk.LightGntk().distill(Problem(task, [2, 2, 2], embedded=h))
    lowest = torch.cat([scores[task.train.y == label].sort().values[:2] for label in range(3)])
    assert_close(scores[distilled.picks], lowest)


@pytest.mark.parametrize("level", LEVELS)
def test_picks_are_unique_from_training_repeatable_and_blind_to_the_test_split(
    level, home, monkeypatch
):
    task = task_at(level)
    other = replace(
        task, test=replace(task.test, y=task.test.y.roll(1), anchors=task.test.anchors.flip(0))
    )

    def picks(task, folder):
        monkeypatch.setenv("LIGHTGNTK_HOME", str(home / folder))  # No shared cache.
        names = [name for name in SELECTORS if level in METHODS[name].levels]
        return {m: lg.distill(task, m, per_class=3, pretrain_steps=5, seed=4) for m in names}

    first, second = picks(task, "first"), picks(other, "second")
    for method, distilled in first.items():
        assert distilled.ids == second[method].ids
        assert len(set(map(str, distilled.ids))) == len(distilled)
        assert all(each in task.names(task.train.anchors) for each in distilled.ids)
        assert distilled.y.bincount().tolist() == [3] * len(task.classes)
    assert lg.distill(task, "random", per_class=3, seed=5).ids != first["random"].ids


def test_a_budget_above_a_class_takes_it_whole_and_says_so():
    task = task_at("graph")
    for method in SELECTORS:
        distilled = lg.distill(task, method, per_class=41, pretrain_steps=1)
        assert sorted(distilled.picks.tolist()) == list(range(120))
        assert "house (40)" in distilled.notes[0] and "whole class" in distilled.notes[0]


@given(st.integers(3, 120))
def test_a_total_size_is_shared_in_proportion(size):
    task = task_at("graph")
    uneven = replace(task, train=replace(task.train, y=torch.tensor([0] * 2 + [1] * 38 + [2] * 80)))
    counts, notes = quota(uneven, None, size, METHODS["ridge"])
    assert sum(counts) == size and min(counts) >= 1 and not notes
    assert abs(counts[2] - size * 2 / 3) <= 1.5


def test_a_tiny_pool_fits_part_of_validation_and_says_so():
    task = task_at("node")
    tiny = replace(task, train=task.train[::12])
    steered, plain = (
        lg.distill(tiny, per_class=1, pretrain_steps=5, use_validation=u) for u in (True, False)
    )
    assert "validation" in steered.labels_read and 0 < len(steered.fitted) < len(task.valid)
    assert (plain.labels_read, plain.fitted) == ("training labels", None)


def test_ridge_for_hits_approaches_the_ranking_fit():
    y = torch.arange(4000) % 2
    h = solves.with_bias(torch.randn(4000, 6) * torch.arange(1, 7) + 2 * y[:, None])
    target = Classes(("non-link", "link"), "hits@20")
    fit = Fit([h[y == 0], h[y == 1]], target.matrix(y[:2]), *objective(h, y, target), 0.3)
    greedy(fit, [5, 5])
    scores = h.double() @ torch.stack([fit.W[:, 1], solves.ranking_fit(h, y, 100)[0]], 1)
    assert scores.T.corrcoef()[0, 1] > 0.97


@pytest.mark.real_data
@pytest.mark.parametrize("dataset", ["NCI1", "Cora"])
@pytest.mark.slow
def test_ridge_beats_random_on_real_data(dataset):
    ours, chance = (
        lg.run(lg.Spec(dataset=dataset, method=m, seeds=2)) for m in ("ridge", "random")
    )
    assert ours.mean > chance.mean + 2
