"""Numbers and several labels, from a table to scores, searches, sweeps, files and predictions."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from torch_geometric.nn import MLP

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.evaluators import krr
from lightgntk_core.studies.other_models import ModelScores
from lightgntk_core.studies.sweeps import grid
from lightgntk_core.studies.sweeps.ledger import Standing
from lightgntk_core.studies.sweeps.table import tabulate
from lightgntk_core.workspace.export.formats import FORMATS
from tests.datasets.importing.samples import molecules
from tests.test_docs import example, lines, page

QUICK = {"pretrain_steps": 2}
LABELS = {"numbers": "mass", "labels": ["heavy", "long"]}


def network():
    """200 nodes, whose labels follow from their features. `mass` is far from 0 and from 1."""
    random = np.random.default_rng(0)
    a, b, c, gap = random.normal(size=(4, 200))
    nodes = pd.DataFrame({"id": range(200), "a": a, "b": b, "c": c, "mass": 500 + 40 * (a + b)})
    nodes["mass"] += 12 * gap
    nodes["heavy"], nodes["long"] = np.where(gap > 0.7, np.nan, a + b > 0), (b - c > 0) * 1
    return {"nodes": nodes, "edges": pd.DataFrame({"source": [0, 2], "target": [1, 3]})}


def load(kind):
    others = {"mass", "heavy", "long"} - {*np.atleast_1d(LABELS[kind])}
    return lg.load(network(), label=LABELS[kind], ignore=sorted(others))


def has_learnt(evaluation):
    return evaluation.also["r2"] > 0.5 if evaluation.metric == "rmse" else evaluation.score > 80


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, words)])
    return stop.value.code


@pytest.mark.parametrize("kind", LABELS)
def test_every_selector_spends_a_total_budget(kind):
    task = load(kind)
    for method in ("ridge", "herding", "k-center", "lightgntk"):
        assert len(lg.distill(task, method, size=12, **QUICK).picks.unique()) == 12
    assert len(lg.distill(task, "gntk", size=12, gradient="loss", **QUICK)) == 12
    assert len(lg.distill(task, "random")) == 100
    assert "so all were taken" in lg.distill(task, "random", size=999).notes[0]
    with pytest.raises(lg.UserError, match="its budget is a total"):
        lg.distill(task, per_class=10)
    with pytest.raises(lg.UserError, match=r"sntk cannot work with .* Choose from .*ridge"):
        lg.distill(task, "sntk")
    with pytest.raises(lg.UserError, match="prototype cannot work with"):
        lg.evaluate(task, lg.distill(task, "random"), "prototype")


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("evaluator", ["finetune", "forest", "logistic", "mlp", "sgc"])
def test_predict_gives_what_was_scored(kind, evaluator):
    task, options = load(kind), QUICK if evaluator == "finetune" else {}
    result = lg.run(lg.Spec(dataset=task.name, method="random", evaluator=evaluator, **options))
    table = lg.predict(result.run, network()).iloc[task.test.anchors.tolist()]
    seed, y = result.seeds[0], task.test.y.numpy()
    if kind == "numbers":
        errors = table["prediction"] - y
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(seed.score, abs=1e-3)
        assert seed.predicted["mass"] == pytest.approx(table["prediction"].tolist())
        assert seed.measured["mass"] == y.tolist() and seed.validation > 0
        assert result.also["r2"][0] > 0.5
    else:
        known = ~np.isnan(y[:, 0])
        own = 100 * roc_auc_score(y[known, 0], table["p(heavy)"][known])
        assert own == pytest.approx(seed.by_label["heavy"], abs=2) and seed.score > 80
        assert seed.score == pytest.approx(np.mean([*result.summary()["by_label"].values()]))


@pytest.mark.parametrize("kind", LABELS)
def test_krr_learns_with_and_without_landmarks(kind, monkeypatch):
    task = load(kind)
    for landmarks in (2048, 40):
        monkeypatch.setattr(krr, "LANDMARKS", landmarks)
        assert has_learnt(lg.evaluate(task, lg.distill(task, "random"), "krr", cache=False))


def test_models_of_your_own():
    numbers, labels = load("numbers"), load("labels")

    class Network(MLP):
        def forward(self, x, edge_index):
            return super().forward(x)

    def fit(train):
        model = Ridge().fit(train.x[train.anchor], train.y)
        return lambda data: model.predict(data.x[data.anchor])

    def score(task, model):
        return lg.evaluate(task, lg.distill(task, "random"), model)

    torch.manual_seed(0)
    assert all(has_learnt(score(numbers, m)) for m in (Ridge(), fit, Network([3, 32, 1])))
    assert all(has_learnt(score(labels, m)) for m in (LogisticRegression(), Network([3, 32, 2])))
    with pytest.raises(lg.UserError, match="Give a regressor"):
        score(numbers, LogisticRegression())
    with pytest.raises(lg.UserError, match=r"values of shape \[\d+, 2\]"):
        score(labels, lambda train: lambda data: np.zeros(len(data.anchor)))


def test_a_search_looks_for_a_low_error():
    options = {"size": "auto", "within": 20, "evaluator": "logistic"}
    curve = lg.distill(load("numbers"), "random", **options).learning_curve
    kept = curve.sizes.index(curve.size)
    assert curve.found and kept > 0 and "within 20% of all" in curve.verdict
    assert 0 < curve.scores[kept] <= 1.2 * curve.whole < curve.scores[kept - 1]


def test_the_lower_error_wins_sweeps_and_comparisons():
    name = load("numbers").name
    result = lg.run(lg.Spec(dataset=name, method="random", evaluator="logistic"))

    def standing(*scores):
        seeds = [result.seeds[0].model_copy(update={"score": score}) for score in scores]
        return Standing("done", result=result.model_copy(update={"seeds": seeds}))

    low, high, whole = standing(0.6, 0.61), standing(0.8, 0.811), standing(0.4, 0.4)
    cells = grid.cells({"dataset": name, "method": ["ridge", "random"], "size": [5, 9], "seeds": 2})
    standings = {spec: low if spec.method == "ridge" else high for spec in cells}
    table = tabulate(grid.Sweep("", tuple(cells)), standings)
    assert len(table.lines) == 2 and "lower is better" in table.caption
    assert [cell.best for cell in table.lines[0].cells.values()] == [True, False]
    assert table.lines[0].cells["ridge"].text("score") == "0.605 ± 0.007"
    row = ModelScores("forest", (low, high, whole))
    assert row.verdict == "better than random" and round(row.gap_closed) == 49
    assert ModelScores("forest", (high, low, whole)).verdict == "no better than random"


@pytest.mark.parametrize("kind", LABELS)
def test_files_hold_the_labels_and_score_as_their_set(kind, tmp_path):
    task = load(kind)
    made = lg.distill(task, "random", size=40, evaluator="logistic")
    for suffix, each in FORMATS.items():
        (tmp_path / f"set{suffix}").write_bytes(each.write(made))
    np.testing.assert_array_equal(np.load(tmp_path / "set.npz")["y"], made.y)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "set.csv")[LABELS[kind]], made.y, 1e-6)
    nodes = nx.read_graphml(tmp_path / "set.graphml").nodes
    column, values = ("label", made.y) if kind == "numbers" else ("long", made.y[:, 1])
    assert [nodes[str(id)][column] for id in made.ids] == pytest.approx(values.tolist())
    assert lg.evaluate(task, tmp_path / "set.npz").score == lg.evaluate(task, made).score
    assert has_learnt(lg.evaluate(task, made.to_pyg(), "logistic"))


def test_the_committee_and_the_commands_on_molecules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = molecules().assign(toxic=np.where(np.arange(60) % 7, np.arange(60) % 2, np.nan))
    table.to_csv("mols.csv", index=False)
    for labels in (["pIC50"], ["label", "toxic"]):
        flags = [word for label in labels for word in ("--label", label)]
        words = "run", "--dataset", "mols.csv", *flags, "--size", 8, "--evaluator", "logistic"
        assert run(*words, "--json") == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed["size"] == 8 and printed["mean"] == pytest.approx(
            100 if "by_label" in printed else 0, abs=0.7
        )
    assert run(*words) == 0 and "\ntoxic " in capsys.readouterr().out
    assert run("continual", "--dataset", "mols") == 2 and "no classes" in capsys.readouterr().err
    assert run("import", "mols.csv", "--label", "", "--name", "bare", "--json") == 0
    assert json.loads(capsys.readouterr().out)["split"] == {"train": 0, "valid": 0, "test": 0}
    assert run("run", "--dataset", "bare") == 2 and "suggest" in capsys.readouterr().err


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = molecules().assign(soluble=np.arange(60) % 2).rename(columns={"label": "active"})
    table.to_csv("assays.csv", index=False)
    assert [run(*words) for words in lines(page("regression.md"))] == [0, 0]
    exec(example("regression.md"), scope := {})
    assert scope["evaluation"].also["r2"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("label", ["pIC50", ["label", "toxic"]])
def test_the_models_of_graphs_learn_and_are_compared(label):
    table = molecules().assign(toxic=np.where(np.arange(60) % 7, np.arange(60) % 2, np.nan))
    spec = lg.Spec(dataset=lg.load(table, label=label).name, size=16, evaluator="gcn")
    result = lg.run(spec)
    assert lg.predict(result.run, table).notna().all(axis=None)
    comparison = lg.compare(result)
    assert not comparison.errors and all(row.verdict for row in comparison.rows)
    task = lg.load(spec.dataset)
    assert has_learnt(lg.evaluate(task, lg.distill(task, size=16), "gin"))
