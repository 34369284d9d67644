from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightgntk_core import UserError
from lightgntk_core.datasets import generated
from lightgntk_core.tasks import non_links
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.workspace import library
from tests.helpers import LEVELS, pair_set, task_at

BLOCKS = library.find("blocks-300")


@pytest.mark.parametrize("level", ["graph", "node"])
def test_seeded_split_is_a_stratified_partition(level):
    task = task_at(level)
    anchors = torch.cat([task.train.anchors, task.valid.anchors, task.test.anchors])
    assert sorted(anchors.tolist()) == list(range(len(anchors)))
    assert len(task.train) == 8 * len(task.valid) == 8 * len(task.test)
    assert len(set(task.test.y.bincount().tolist())) == 1


def test_split_follows_its_seed():
    first, again, other = (
        make_task(library.read(BLOCKS), BLOCKS, "node", seed) for seed in (0, 0, 1)
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_no_labelled_pair_carries_messages_or_is_in_two_splits():
    task, links = task_at("edge"), pair_set(library.read(BLOCKS).graph.edges)
    splits = task.train, task.valid, task.test
    labelled = pair_set(torch.cat([split.anchors for split in splits]))
    assert len(labelled) == sum(map(len, splits))
    assert not labelled & pair_set(task.graph.edges)
    for split in (task.valid, task.test):
        assert pair_set(split.anchors[split.y == 1]) <= links
        assert not pair_set(split.anchors[split.y == 0]) & links


def test_a_complete_graph_has_no_edge_level():
    with pytest.raises(UserError, match="only 0 unlinked pairs"):
        non_links.uniform(torch.combinations(torch.arange(5)), 5, 1, torch.Generator())


@pytest.mark.parametrize("level", LEVELS)
def test_visible_task_has_no_test_split(level):
    task = task_at(level)
    assert len(task.visible.test) == 0
    assert torch.equal(task.visible.train.y, task.train.y)
    if level == "graph":
        assert len(task.visible.graph.sizes) == len(task.train) + len(task.valid)


def test_inductive_task_hides_other_splits_from_training():
    task = make_task(replace(generated.blocks(300), inductive=True), BLOCKS, "node", 0)
    inside = torch.isin(task.graph.edges, task.train.anchors)
    assert torch.equal(inside[:, 0], inside[:, 1])
    assert task.visible.graph.nodes == 270
    assert task.visible.training_graph[0].nodes == 240


@given(st.integers(0, 10**6))
def test_metrics_agree_with_ogb_even_on_ties(seed):
    import lightgntk_core.datasets.ogb_offline  # noqa: F401, I001
    from ogb import graphproppred, linkproppred, nodeproppred

    generator = torch.Generator().manual_seed(seed)
    y = torch.arange(200) % 2
    margin = torch.randint(30, (200,), generator=generator) + 4.0 * y
    logits = torch.stack([torch.full_like(margin, 15.5), margin], 1)
    ranked = {"y_true": y[:, None], "y_pred": margin[:, None]}
    classified = {"y_true": y[:, None], "y_pred": logits.argmax(1, keepdim=True)}
    linked = {"y_pred_pos": margin[y == 1], "y_pred_neg": margin[y == 0]}
    official = {
        "roc-auc": graphproppred.Evaluator("ogbg-molhiv").eval(ranked)["rocauc"],
        "accuracy": nodeproppred.Evaluator("ogbn-arxiv").eval(classified)["acc"],
        "hits@20": linkproppred.Evaluator("ogbl-ddi").eval(linked)["hits@20"],
        "hits@50": linkproppred.Evaluator("ogbl-collab").eval(linked)["hits@50"],
    }
    for metric, value in official.items():
        assert metric_named(metric)(logits, y) == pytest.approx(100 * value)


def test_nan_is_never_a_score():
    with pytest.raises(UserError, match="diverged"):
        metric_named("accuracy")(torch.full((2, 2), torch.nan), torch.tensor([0, 1]))
