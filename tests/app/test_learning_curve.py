"""A run that chose its own size, as it is stored and as the pages show it."""

import lightgntk_core as lg
from lightgntk_app.launch.launch_form import form_of
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened
from tests.pipeline.test_size_search import QUICK


def test_a_run_keeps_and_shows_each_seeds_search(read_only):
    spec = lg.Spec(dataset="blocks-200", method="herding", seeds=2, within=30, **QUICK)
    result = lg.run(spec)
    run, summary = Run.find(result.run), result.summary()
    sizes = [curve["size"] for curve in summary["learning_curves"]]
    assert sizes == [len(ids) for ids in summary["selected"]]
    assert distilled_set(run, 1).learning_curve == Result.of(run).learning_curves[1]
    shown = opened("results", run=run.id)
    assert result.learning_curves[0].verdict in [box.value for box in shown.success]
    assert opened("launch", **form_of(result.spec)).number_input(key="within").value == 30
