import json
from types import SimpleNamespace

import pytest

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_core.cli import main
from lightgntk_core.studies import other_models
from lightgntk_core.studies.other_models import Comparison, ModelScores
from lightgntk_core.studies.sweeps.ledger import Standing
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened


def row(model, *scores):
    return ModelScores(
        model,
        tuple(Standing("done", None, SimpleNamespace(scores=s, metric="accuracy")) for s in scores),
    )


def test_only_a_paired_lead_is_called_better():
    random, whole = [50, 60, 70], [80, 80, 80]
    rows = [
        row("a", [55, 65.5, 74.5], random, whole),
        row("b", [70, 55, 70], random, whole),
        row("c", random, random, random),
    ]
    assert [each.gap_closed for each in rows] == [25, 25, None]
    assert Comparison(rows, 3).sentence == (
        "Over 3 seeds, this set is better than random with a, and not clearly better than random "
        "with b, and no better than random with c."
    )
    one = Comparison([row("a", [90], [50], [95])], 1).sentence
    assert "better" not in one and "more seeds" in one


def test_the_model_that_a_set_is_for_is_left_out():
    def models(**options):
        return list(other_models.plan(lg.Spec(dataset="chembl", level="graph", **options)))

    assert "gin" in models(evaluator="finetune")
    assert "gin" not in models(learner="gin", evaluator="finetune")


def test_a_large_dataset_is_not_compared_unasked():
    spec, small = lg.Spec(dataset="x", level="node"), {"nodes": 3000, "edges": 9000, "features": 99}
    assert other_models.is_quick(spec, small)
    assert not other_models.is_quick(spec, small | {"edges": 10**6})
    assert not other_models.is_quick(spec, small | {"features": 10**4})


def test_each_model_scores_the_same_set_once(capsys, monkeypatch, read_only):
    monkeypatch.setattr(other_models, "CLASSICAL", ("krr",))
    monkeypatch.setattr(other_models, "GNNS", ())
    command = "run --dataset blocks-200 --method herding --evaluator prototype --per-class 2"
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--pretrain-steps", "2", "--compare", "--json"])
    printed = json.loads(capsys.readouterr().out)
    stored = {(r.spec.method, r.spec.evaluator): r for r in map(Result.of, Run.all())}
    assert stored["herding", "krr"].seeds[0].selected == printed["selected"][0]
    krr = printed["comparison"]["models"]["krr"]
    for key, method in (("scores", "herding"), ("random", "random"), ("whole", "whole")):
        assert krr[key] == stored[method, "krr"].scores
    again = lg.compare(stored["herding", "prototype"])
    assert again.summary() == printed["comparison"] and len(Run.all()) == 6
    assert len(opened("results", run=printed["run"]).table[1].value) == 2
    with pytest.raises(lg.UserError, match="Choose another method"):
        lg.compare(stored["random", "krr"])


@pytest.fixture
def read_only(monkeypatch):
    monkeypatch.setenv(services.READ_ONLY, "1")
