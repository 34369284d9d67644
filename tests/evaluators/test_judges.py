"""Stock models and the user's own as evaluators, and predicting with what they trained."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from torch_geometric.nn import GCN

import lightgntk_core as lg
from lightgntk_core.encoders.tabular import measured_columns, tabulate
from lightgntk_core.errors import Cancelled
from lightgntk_core.evaluators import pyg_training, tabular_models
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.evaluators.stock_gnns import StockGnn, edge_sizes
from lightgntk_core.evaluators.tables import Tables
from lightgntk_core.evaluators.trial import Trial
from lightgntk_core.execution import own_evaluators
from lightgntk_core.execution.reopening import weights_of
from lightgntk_core.methods.distilled import Selection
from lightgntk_core.prediction import _with_known_edges
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import molecules, network
from tests.helpers import LEVELS, task_at

TABULAR = ["forest", "logistic", "mlp"]


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(pyg_training, "ROUNDS", 2)
    monkeypatch.setattr(tabular_models, "TREES", 20)


def trial_of(task, picks, **more):
    return Trial("", task, Selection(y=task.train.y[picks], picks=picks), **more)


@pytest.mark.parametrize(
    "make, evaluator",
    [(molecules, name) for name in (*TABULAR, "gcn", "gat", "gine")]
    + [(network, name) for name in ("forest", "mlp", "sgc")],
)
def test_predicting_the_test_split_gives_the_score_of_the_run(make, evaluator):
    options = {"label": "label", "metric": "roc-auc"} if make is molecules else {}
    task = lg.load(make(), name="own", **options)
    state = torch.get_rng_state()
    result = lg.run(lg.Spec(dataset="own", method="random", evaluator=evaluator))
    scored = lg.predict(result.run, make()).set_index("id").loc[task.names(task.test.anchors)]
    chances = torch.tensor(scored.filter(like="p(").to_numpy())
    assert task.target.metric(chances, task.test.y) == pytest.approx(result.mean)
    assert result.mean > 60 and torch.equal(state, torch.get_rng_state())
    with pytest.raises(lg.UserError, match=f"a {evaluator} model, not a backbone"):
        lg.distill(task, backbone=weights_of(Run.find(result.run)))


def test_predicting_the_test_pairs_gives_the_score_of_the_run():
    task = lg.load("blocks-200", "edge")
    spec = lg.Spec(dataset="blocks-200", level="edge", method="random", evaluator="logistic")
    result = lg.run(spec)
    pairs = pd.DataFrame(task.test.anchors.numpy(), columns=["source", "target"])
    chances = torch.tensor(lg.predict(result.run, pairs).filter(like="p(").to_numpy())
    assert task.target.metric(chances, task.test.y) == pytest.approx(result.mean, abs=0.05)


def test_bond_types_are_read_and_are_matched_by_name_in_new_data():
    graph = lg.load(molecules(), name="own", label="label").graph
    saved = weights_of(Run.find(lg.run(lg.Spec(dataset="own", learner="logistic")).run))
    model = StockGnn("gine", graph.x.shape[1], 2, edge_sizes(graph))
    expected = model.inputs(graph).edge_attr
    recoded = [
        replace(e, values=len(e.categories) - 1 - e.values, categories=e.categories[::-1])
        for e in graph.listing.of_edges[::-1]
    ]
    other = replace(graph, listing=replace(graph.listing, of_edges=tuple(recoded)))
    assert len(expected.unique(dim=0)) > 1
    assert torch.equal(model.inputs(_with_known_edges(saved, other)).edge_attr, expected)
    with pytest.raises(lg.UserError, match="reads the edge features"):
        _with_known_edges(saved, graph.bare)


def test_a_node_has_its_features_beside_their_means():
    task = task_at("node")
    mean, x = task.graph.averaging.to_dense(), task.graph.x
    rows = tabulate(task.level, task.graph, measured_columns(task.graph))(task.test)
    expected = torch.cat([x, mean @ x, mean @ mean @ x], 1)[task.test.anchors]
    np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_stored_trees_vote_as_scikit_learns_do(monkeypatch):
    trees, fit = [], DecisionTreeClassifier.fit
    monkeypatch.setattr(DecisionTreeClassifier, "fit", lambda *a: trees.append(fit(*a)) or a[0])
    tables = Tables(trial_of(task_at("graph"), torch.arange(100)))
    [lesson] = tables.lessons()
    arrays = tabular_models.fit_forest(lesson)[0] | {"classes": lesson.classes}
    found = tabular_models.apply_forest(arrays, tables.test)
    votes = sum(tree.predict_proba(tables.test) for tree in trees)
    np.testing.assert_allclose(np.exp(found) - 0.5, votes, atol=1e-4)


@pytest.mark.parametrize("name", TABULAR)
def test_a_set_may_lack_classes_and_training_can_be_cancelled(name):
    task, evaluator = task_at("node"), EVALUATORS[name]()
    for classes in ([1], [1, 3], [0, 2, 3]):
        kept = torch.tensor(classes)
        picks = torch.isin(task.train.y, kept).nonzero()[:, 0]
        most = 100 * torch.isin(task.test.y, kept).double().mean()
        assert 0.7 * most < evaluator.evaluate(trial_of(task, picks)).score <= most + 1e-6

    def cancel(done):
        raise Cancelled

    with pytest.raises(Cancelled):
        evaluator.evaluate(trial_of(task, picks, progress=cancel))


@pytest.mark.parametrize("name", TABULAR)
def test_a_rare_class_counts_for_more_under_a_balanced_metric(name):
    task, shares = task_at("node"), []
    rare, *others = task.target.strata(task.train.y)
    picks, evaluator = torch.cat([rare[:3], *others]), EVALUATORS[name]()
    for metric in ("accuracy", "balanced-accuracy"):
        scored = replace(task, target=replace(task.target, metric_name=metric))
        weights = evaluator.evaluate(trial_of(scored, picks)).weights
        outputs = evaluator.outputs(weights, task.level, task.graph, task.test)
        shares.append(outputs.softmax(1)[task.test.y == 0, 0].mean())
    assert shares[1] > shares[0]


@pytest.mark.parametrize("level", LEVELS)
def test_your_own_models_are_judges_and_stay_as_they_were(level):
    task = task_at(level)
    small = lg.distill(task, "random")
    forest, module = RandomForestClassifier(5), GCN(task.graph.columns, 16, 2, len(task.classes))
    before, state = deepcopy(module.state_dict()), torch.get_rng_state()
    for model in (forest, module):
        first = lg.evaluate(task, small, model)
        assert first == lg.evaluate(task, small, model) and first.evaluator == type(model).__name__
        assert first.validation > 100 / len(task.classes)
    assert not hasattr(forest, "classes_") and forest.random_state is None
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("level", LEVELS)
def test_a_function_is_given_no_labels_to_predict_and_cannot_edit_the_task(level):
    task, seen = task_at(level), []
    x, answers = task.graph.x.to_dense().clone(), iter([task.valid.y, task.test.y])

    def predict(data):
        seen.extend(data if isinstance(data, list) else [data])
        seen[-1].x.zero_()
        return next(answers).tolist()

    assert lg.evaluate(task, lg.distill(task, "random"), lambda train: predict).score == 100
    assert not any("y" in data for data in seen) and torch.equal(task.graph.x.to_dense(), x)


@pytest.mark.parametrize(
    "model, message",
    [
        (3, "not a int"),
        (LogisticRegression, "Give an instance"),
        (LinearRegression(), "not a classifier"),
        (LogisticRegression(C=-1), "LogisticRegression raised"),
        (GCN(-1, 7, 1), r"logits for each node, not shape \[\d+, 7\]"),
        (GCN(1, 7, 1), "It is called as module"),
        (lambda train: None, "must return a function"),
        (lambda train: lambda data: np.zeros((2, 2)), r"of shape \[2, 2\]"),
        (lambda train: lambda data: ["a"], "of other things"),
        (lambda train: lambda data: data.anchor + 99, "class indices from 0 to"),
    ],
)
def test_a_wrong_model_is_explained(model, message):
    task = task_at("node")
    with pytest.raises(lg.UserError, match=message):
        lg.evaluate(task, lg.distill(task, "random"), model)


@pytest.mark.parametrize("option", ["evaluator", "learner"])
def test_a_spec_takes_only_names(option):
    with pytest.raises(lg.UserError, match="is a name"):
        lg.Spec(dataset="blocks-200", **{option: RandomForestClassifier()})


def test_your_learner_keeps_its_best_set_on_validation():
    task, model = task_at("graph"), LogisticRegression()
    sets = [lg.distill(task, per_class=2, learner=name) for name in own_evaluators.LEARNERS]
    scores = [lg.evaluate(task, each, model).validation for each in sets]
    chosen = lg.distill(task, per_class=2, learner=model)
    assert len(set(scores)) > 1 and chosen.ids == sets[scores.index(max(scores))].ids
    assert "validation labels to choose the best of 5 sets" in chosen.labels_read
