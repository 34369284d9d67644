from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from lightgntk_core.graphs import samples, subgraphs
from lightgntk_core.graphs.node_hashes import node_keys
from lightgntk_core.kernels import embedding, gradient
from lightgntk_core.kernels.embedding import Sampling, embed
from tests.helpers import LEVELS, assert_close, backbone_at, naive_raw, renumbered, seeded, task_at

STRATEGIES = ["bernoulli", "top", "bottom", "weighted"]


def small(level):
    task = task_at(level)
    return replace(task, train=task.train[::6], valid=task.valid[::3]).visible


def theta(task, sampling=None):
    h = embed(backbone_at(task.level), task, sampling)
    return gradient.kernel(gradient.jacobians(h.train), gradient.jacobians(h.valid))


@pytest.fixture
def both_paths(monkeypatch):
    """Make the small tasks use eigenspaces for some samples and bands for the others."""

    def configure(level):
        monkeypatch.setattr(embedding, "LARGEST_DECOMPOSED", 25 if level == "graph" else 90)

    return configure


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("kind", ["jacobian", "loss"])
def test_closed_form_equals_per_sample_autograd(level, kind):
    task, backbone = task_at(level), backbone_at(level)
    split = task.train[:: len(task.train) // 6]
    head = torch.nn.Linear(len(backbone.mean), len(task.classes)).double()
    rows = []
    for h, y in zip(
        (naive_raw(backbone, task.graph, split) - backbone.mean) / backbone.scale,
        split.y,
        strict=True,
    ):
        output = F.cross_entropy(head(h), y) if kind == "loss" else head(h)[0]
        rows.append(
            torch.cat([g.flatten() for g in torch.autograd.grad(output, head.parameters())])
        )

    h = backbone.embed(backbone.batches(task.graph, split))
    logits = head.float()(h).detach()
    ours = gradient.loss_gradients(h, logits, split.y) if kind == "loss" else gradient.jacobians(h)
    assert_close(gradient.kernel(ours, ours), torch.stack(rows) @ torch.stack(rows).T)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_keeping_everything_gives_the_exact_kernel(level, strategy, both_paths):
    both_paths(level)
    task, uncapped = small(level), Sampling(strategy, 1.0, 0, max_neighbours=10**6)
    assert "bands" in embed(backbone_at(level), task, uncapped).notes[0]
    assert_close(theta(task, uncapped), theta(task), 1e-3)


def test_a_cap_is_reported_and_applied_once_to_the_shared_graph():
    task, sampling = small("node"), Sampling("bernoulli", 1.0, 0, max_neighbours=3)
    shared = subgraphs.capped(task.graph, 3, node_keys(task.graph), 0)
    assert "at most 3 neighbours" in embed(backbone_at("node"), task, sampling).notes[0]
    assert_close(theta(task, sampling), theta(replace(task, graph=shared)), 1e-3)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("strategy", ["exact", *STRATEGIES])
def test_renumbering_or_rebatching_changes_no_kernel_value(
    level, strategy, both_paths, monkeypatch
):
    both_paths(level)
    task, sampling = small(level), None if strategy == "exact" else Sampling(strategy, 0.3, 0, 12)
    expected = theta(task, sampling)
    assert_close(theta(renumbered(task), sampling), expected, 1e-3)

    order = torch.randperm(len(task.train))
    monkeypatch.setattr(samples, "CHUNK_NODES", 700)
    monkeypatch.setattr(embedding, "BATCH_NODES", 150)
    assert_close(theta(replace(task, train=task.train[order]), sampling), expected[order], 1e-3)


def test_draws_follow_the_seed_and_empty_ones_are_counted():
    task = small("graph")
    first, second = (theta(task, Sampling("bernoulli", 0.3, seed)) for seed in (0, 1))
    assert (first - second).abs().max() > 0.1
    nothing = embed(backbone_at("graph"), task, Sampling("bernoulli", 1e-9, 0))
    assert nothing.notes[0].startswith("25 of 25 spectrum draws kept nothing")
    assert nothing.train.isfinite().all()


@pytest.mark.parametrize("residuals", [False, True])
def test_the_pruned_search_finds_row_minima_and_skips_pairs(monkeypatch, residuals):
    def side(count):
        h = torch.randn(count, 3) * torch.randn(count, 1).exp() + 1
        return gradient.Gradients(h, torch.randn(count, 2) if residuals else None)

    train, valid, full, pairs = side(50), side(200), gradient.kernel, []
    monkeypatch.setattr(gradient, "TILE", 4)
    monkeypatch.setattr(gradient, "ROWS", 16)
    monkeypatch.setattr(
        gradient, "kernel", lambda a, b: pairs.append(len(a) * len(b)) or full(a, b)
    )
    assert_close(gradient.lowest_similarity(train, valid), full(train, valid).amin(1))
    assert sum(pairs) < 50 * 200 / 2


def test_monte_carlo_averages_batch_gradients():
    exact = gradient.Gradients(torch.randn(12, 3), torch.randn(12, 2))
    full = gradient.kernel(exact, exact)
    alone, together, pairs = (
        gradient.monte_carlo(exact, 400, size, seeded()) for size in (1, 12, 2)
    )
    assert_close(gradient.kernel(alone, alone), full)
    assert_close(gradient.kernel(together, together), full.mean().expand(12, 12))
    mixing = torch.eye(12) / 2 + (1 - torch.eye(12)) / 22
    assert_close(gradient.kernel(pairs, pairs), mixing @ full @ mixing, 0.1)
