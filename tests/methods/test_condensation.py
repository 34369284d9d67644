from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets import generated
from lightgntk_core.graphs.graph import adjacency_of
from lightgntk_core.methods.synthesis import sntk, teacher
from lightgntk_core.tasks.splits import make_task
from tests.helpers import seeded, task_at

CONDENSERS = [
    {"method": "sntk-guided", "shape": "pairs"},
    *({"method": m, "variant": v} for m in ("sntk", "gcond", "doscond") for v in ("x", "xa")),
]


@pytest.mark.parametrize(
    "options",
    CONDENSERS
    + [{"method": "gcond", "inner": inner} for inner in ("gcn", "appnp", "sage")]
    + [{"method": "sntk", "kernel": kernel} for kernel in ("ntk", "dot")],
    ids=str,
)
def test_condensers_learn(options):
    task, steps = task_at("node"), 100 if options["method"] == "sntk" else 20
    distilled = lg.distill(task, per_class=2, steps=steps, **options)
    assert distilled.graph.x.shape == (10, 32) and distilled.ids is None
    unmoved = lg.distill(task, per_class=2, steps=steps, lr=1e-9, **options)
    assert distilled.trace["loss"][-3:].mean() < unmoved.trace["loss"][-3:].mean()
    assert lg.evaluate(task, distilled).score > 60  # Chance is 20.
    adjacency = distilled.graph.adjacency.to_dense()
    assert torch.equal(adjacency, adjacency.T)
    linked = bool(len(distilled.graph.edges))
    has_edges = options.get("variant") == "xa" or options["method"] == "sntk-guided"
    assert has_edges == (linked or "No learnt edge" in str(distilled.notes))
    assert linked or options != {"method": "gcond", "variant": "xa"}


@pytest.mark.parametrize("options", CONDENSERS, ids=str)
def test_awkward_nodes_give_a_finite_repeatable_set_that_ignores_test_labels(
    options, home, monkeypatch
):
    task = task_at("node")
    x, edges = task.graph.x.clone(), task.graph.edges
    x[::7], x[1::7], x[:, 3] = 0, x[1], 2.5
    graph = replace(task.graph, x=x, adjacency=adjacency_of(edges[(edges % 3 > 0).all(1)], 300))
    task, sets = replace(task, graph=graph), []
    for shift in (0, 1):
        monkeypatch.setenv("LIGHTGNTK_HOME", str(home / str(shift)))
        relabelled = replace(task, test=replace(task.test, y=(task.test.y + shift) % 5))
        sets.append(lg.distill(relabelled, per_class=2, steps=5, **options).tensors())
    for name, tensor in sets[0].items():
        assert tensor.isfinite().all() and torch.equal(tensor, sets[1][name])


@pytest.mark.parametrize("method", ["sntk", "sntk-guided", "gcond", "doscond"])
def test_divergence_stops_with_its_cause(method):
    with pytest.raises(lg.UserError, match="diverged by step .* learning rate"):
        lg.distill(task_at("node"), method, per_class=2, steps=10, lr=1e36)


def test_sntk_can_have_fewer_nodes_than_classes():
    task = task_at("node")
    distilled = lg.distill(task, "sntk", size=4, lr=0.05)
    assert distilled.y.shape == (4, 5)
    assert lg.evaluate(task, distilled).score > 50
    with pytest.raises(lg.UserError, match="cannot hold"):
        lg.distill(task, "sntk-guided", size=4)


@pytest.mark.parametrize("variant", ["x", "xa"])
def test_krr_evaluator_reproduces_the_model_that_sntk_optimised(variant, monkeypatch):
    from lightgntk_core.evaluators import krr

    monkeypatch.setattr(krr, "RIDGES", ())
    monkeypatch.setattr(sntk, "BATCH", 64)
    task = task_at("node")
    distilled = lg.distill(task, "sntk", size=8, steps=40, variant=variant, ridge=0.05)
    assert lg.evaluate(task, distilled).validation == pytest.approx(
        float(distilled.trace["validation"].max())
    )
    assert distilled.y.min() >= 0 and torch.allclose(distilled.y.sum(1), torch.ones(8))


@pytest.mark.parametrize("method", ["sntk", "sntk-guided", "gcond"])
def test_inductive_condensation_never_reads_test_nodes(method):
    task = make_task(replace(generated.blocks(300), inductive=True), "blocks", "node", 0)
    x = task.graph.x.clone()
    x[task.test.anchors] = torch.nan
    poisoned = replace(task, graph=replace(task.graph, x=x))
    assert lg.distill(poisoned, method, per_class=2, steps=5).graph.x.isfinite().all()


def test_nystrom_teacher_is_as_good_as_the_exact_one(monkeypatch):
    task = task_at("node")
    exact = teacher.teach(task.visible, seeded())[0].argmax(1)
    monkeypatch.setattr(teacher, "LANDMARKS", 100)
    assert (teacher.teach(task.visible, seeded())[0].argmax(1) == exact).float().mean() > 0.9


def test_guided_fills_a_class_that_has_fewer_nodes_than_its_budget():
    assert (
        lg.distill(task_at("node"), "sntk-guided", per_class=80, steps=2).y.bincount().tolist()
        == [80] * 5
    )


@pytest.mark.real_data
def test_citeseer_with_its_zero_rows_and_isolated_nodes():
    task = lg.load("CiteSeer")
    for method, floor in (("sntk", 60), ("sntk-guided", 70)):
        assert lg.evaluate(task, lg.distill(task, method, size=30)).score > floor
