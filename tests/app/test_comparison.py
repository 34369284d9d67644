import pytest

import lightgntk_core as lg
from lightgntk_app.shared import comparison
from lightgntk_core.workspace.runs import Run


def test_a_table_holds_only_runs_with_one_evaluator_budget_and_split():
    shared = {"dataset": "motifs-150", "pretrain_steps": 1, "per_class": 2}
    strangers = [
        {"evaluator": "prototype"},
        {"per_class": 3},
        {"split_seed": 7},
        {"pretrain_steps": 2},
    ]
    for options in strangers:
        lg.run(lg.Spec(**shared | options, method="herding"))
    lead, *_ = [lg.run(lg.Spec(**shared, method=m)) for m in ("ridge", "whole", "random", "random")]
    rivals = comparison.comparable(Run.find(lead.run), Run.all())
    rows = comparison.rows(comparison.results(lead, comparison.statuses(rivals)))
    assert [row.method for row in rows] == ["ridge", "random", "whole"]


def test_a_damaged_result_is_a_failure_of_that_run_alone():
    good, bad = (
        Run.find(lg.run(lg.Spec(dataset="blocks-100", method="random", evaluator="sgc")).run)
        for _ in range(2)
    )
    (bad.folder / "result.json").write_text("")
    shown = comparison.statuses([good, bad])
    assert [result.run for result in comparison.finished(shown)] == [good.id]
    assert "Could not read result.json" in shown[bad]["error"]


def test_a_result_that_lacks_its_seeds_is_called_damaged():
    run = Run.find(lg.run(lg.Spec(dataset="motifs-100", method="random")).run)
    run.write("result", {})
    with pytest.raises(lg.UserError, match="is damaged"):
        lg.Result.of(run)
