"""The pages open the run of a set that was made elsewhere."""

import lightgntk_core as lg
from lightgntk_app.launch.launch_form import form_of
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened


def test_its_run_opens_and_can_be_rerun(read_only):
    task = lg.load("blocks-200")
    picks = lg.distill(task, "random", per_class=2)
    for given in (picks.ids, picks.to_pyg()):
        run = Run.find(lg.evaluate(task, given, "krr").run)
        for page in ("runs", "coreset", "kernel"):
            opened(page, run=run.id)
        assert opened("results", run=run.id).code[0].value.startswith("lightgntk evaluate")
    form = opened("launch", **form_of(spec_of(run)))
    assert form.selectbox(key="file").value == spec_of(run).file
    assert form.selectbox(key="evaluator").value == "krr"
