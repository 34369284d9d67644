"""The embedder, the learner and the selector, against naive float64 versions."""

import pytest
import torch
from torch.nn import functional as F

import lightgntk_core as lg
from lightgntk_core.encoders import pagerank
from lightgntk_core.kernels.ridge import BIAS
from lightgntk_core.studies.continual import embedder, learner, selector
from lightgntk_core.studies.continual.selector import Statistics
from lightgntk_core.tasks.dataset import Split
from tests.helpers import assert_close, dense_laplacian, random_graph


def samples(sizes, columns=24):
    y = torch.repeat_interleave(torch.tensor(sizes))
    return 3 + torch.randn(len(sizes), columns)[y] + torch.randn(len(y), columns), y


def test_node_embeddings_are_unit_rows_of_pagerank():
    graph, anchors = random_graph([30]), torch.tensor([7, 0, 29])
    powers = [dense_laplacian(graph).matrix_power(k) * 0.7**k for k in range(11)]
    expected = F.normalize((0.3 * sum(powers[:10]) + powers[10]) @ graph.x.double())[anchors]
    assert_close(embedder.Embedder("node", "", 0.7)(graph, Split(anchors, anchors)), expected)


def test_hashing_fills_buckets_equally_and_never_changes():
    sketch = pagerank.hashed(torch.eye(3 * pagerank.WIDTH))
    assert torch.equal(sketch.T @ sketch, 3 * torch.eye(pagerank.WIDTH))
    # Saved memories hold hashed features, so later tasks must be hashed in the same way.
    assert (sketch[:4] @ torch.arange(512.0)).tolist() == [346, 357, -17, 353]


@pytest.mark.parametrize("balanced", [True, False])
def test_the_learner_is_weighted_ridge_regression_with_a_free_bias(balanced):
    h, y = samples([3, 9, 5])
    w = 1 / y.bincount()[y].double() if balanced else torch.ones(len(y)).double()
    w = w / w.mean()
    spread = w @ (h - w @ h.double() / len(y)).square().sum(1) / len(y)
    rows = F.pad(h.double(), (0, 1), value=1)
    penalty = F.pad(0.5 * spread * torch.ones(24), (0, 1)).diag()
    weights = torch.linalg.solve(rows.T * w @ rows + penalty, rows.T * w @ F.one_hot(y).double())
    [head] = learner.fit(h, F.one_hot(y).float(), (0.5,), balanced)
    assert_close(head(h), rows @ weights)


def test_statistics_are_exact_until_compressed_and_then_keep_what_matters():
    h, y = samples([40, 20, 60, 30])
    known = Statistics.empty(h).extended(h[:60], y[:60]).extended(h[60:], y[60:] - 2)
    w = 1 / (4 * y.bincount()[y].double())
    centred = h - w @ h.double()
    centre, G, B = known.moments()
    assert_close(centre, w @ h.double())
    assert_close(G, centred.T * w @ centred)
    assert_close(B, centred.T * w @ F.one_hot(y).double())

    small = known.compressed()
    assert small.factor.shape == (selector.RANK, 24)
    assert_close(small.moments()[1].diagonal(), G.diagonal())
    singular = [torch.linalg.svdvals(each.factor)[: selector.RANK] for each in (small, known)]
    assert_close(*singular)


def test_each_pick_best_fits_all_the_classes_so_far(monkeypatch):
    monkeypatch.setattr(selector, "RANK", 32)  # Every column, so nothing is dropped.
    first, second = lg.load_tasks("blocks-300")
    memory = lg.Memory(per_class=2)
    memory.learn(first)
    picked = memory.learn(second)

    h = torch.cat([memory.embedder(task.graph, task.train) for task in (first, second)]).double()
    y = torch.cat([first.train.y, second.train.y + 2])  # The classes are equally large.
    h = h - h.mean(0)
    h, targets = F.pad(h / h.square().sum(1).mean().sqrt(), (0, 1), value=BIAS), F.one_hot(y) - 0.2
    old = [first.names(first.train.anchors).index(name) for name in memory.items[0].ids]
    *rest, last = old + (len(first.train) + picked.picks).tolist()

    def error(rows):
        gram = h[rows].T @ h[rows] + 0.1 * torch.eye(33)
        fitted = h @ torch.linalg.solve(gram, h[rows].T @ targets[rows].double())
        return (fitted - targets).square().sum(1).mean()

    rivals = [row for row in (y == y[last]).nonzero()[:, 0].tolist() if row not in rest]
    assert last == min(rivals, key=lambda row: error([*rest, row]))
    assert_close(picked.trace["objective"][-1] + 0.8, error([*rest, last]))
