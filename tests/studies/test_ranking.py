import json

import pytest

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_app.shared.text import plain
from lightgntk_core.cli import main
from lightgntk_core.evaluators import node_gnns
from lightgntk_core.studies import ranking
from lightgntk_core.studies.ranking import Ranking
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened

SOME = ("mlp-1", "gcn-2", "sage-1")


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setenv(services.READ_ONLY, "1")
    monkeypatch.setattr(ranking, "ARCHITECTURES", SOME)
    monkeypatch.setattr(node_gnns, "EPOCHS", 20)


def test_spearman_is_of_the_ranks_of_the_means():
    whole = {"a": [90, 80], "b": [70, 70], "c": [60, 61], "d": [10, 10]}
    found = Ranking({"a": [50, 50], "b": [99, 3], "c": [20, 20], "d": [19, 19]}, whole, "accuracy")
    assert found.spearman == pytest.approx(1 - 6 * 2 / (4 * 15)) and "0.80" in found.sentence
    level = Ranking(dict.fromkeys(whole, [50, 50]), whole, "accuracy")
    assert level.spearman is None and "do not differ" in level.sentence


def test_a_ranking_is_stored_runs_that_python_the_command_and_the_page_share(brief, capsys):
    spec = lg.Spec(dataset="digits", method="sntk-guided", per_class=2)
    found = lg.rank(spec)
    task = lg.load("digits")
    for name in SOME:
        for method, scores in (("sntk-guided", found.scores), ("whole", found.whole)):
            made = lg.distill(task, method, per_class=2, cache=False)
            alone = lg.evaluate(task, made, "gnn", architecture=name, cache=False)
            assert scores[name] == [alone.score]
    assert [*found.whole.values()] == sorted(found.whole.values(), reverse=True)

    command = "rank --dataset digits --method sntk-guided --per-class 2 --json"
    with pytest.raises(SystemExit, match="0"):
        main(command.split())
    assert json.loads(capsys.readouterr().out) == found.summary() and len(Run.all()) == 6

    grid = {"datasets": "digits", "methods": "sntk-guided", "budgets": "2", "repeats": "1"}
    page = opened("compare", tab="Architectures", **grid)
    assert plain(found.sentence) in " ".join(text.value for text in page.markdown)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"dataset": "motifs-100"}, "ranked on nodes"),
        ({"method": "whole"}, "compared with"),
        ({"size": "auto"}, "Give a number"),
        ({"method": "sntk-guided", "size": 2}, "cannot hold"),
    ],
)
def test_what_cannot_be_ranked_is_refused_early(options, cause):
    with pytest.raises(lg.UserError, match=cause):
        lg.rank(lg.Spec(**{"dataset": "blocks-200"} | options))
    assert len(Run.all()) <= 1
