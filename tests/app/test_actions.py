"""Actions happen once, states are current, and a download says what became of it."""

import codecs
import io
import re
import threading

import pandas as pd
import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks import driving
from lightgntk_app.continual.continual_figures import average_so_far
from lightgntk_app.server import queue_position
from lightgntk_app.shared import actions, panels
from lightgntk_core.cli import main
from lightgntk_core.execution import jobs, workers
from lightgntk_core.studies.continual.result import KIND
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.export import spreadsheets, tables
from lightgntk_core.workspace.runs import Run
from tests.app.test_address import go, press
from tests.app.test_explorer import opened, quick
from tests.app.test_server_faults import until
from tests.datasets.importing.samples import molecules

pytestmark = pytest.mark.usefixtures("no_workers")
SPEC = lg.Spec(dataset="motifs-100", level="graph", method="random")


def queued(count):
    return [Run.create(SPEC.model_dump(), "one") for _ in range(count)]


def scores(app):
    return next(each.proto.body for each in app.get("html") if "<table>" in each.proto.body)


def text(app):
    return "\n".join(each.value for each in app.markdown).replace("\\", "")


@pytest.mark.parametrize(
    "name, label, kind", [("launch", "Launch", "runs"), ("continual", "Start", KIND)]
)
def test_a_second_click_queues_nothing_until_the_first_has_stopped(name, label, kind):
    app = press(opened(name, dataset="digits", compare="false"), label)
    [first] = Run.all(kind)
    press(app, label)
    assert Run.all(kind) == [first]
    first.cancel()
    press(app, label)
    assert len(Run.all(kind)) == 2


def test_missing_baselines_are_queued_once():
    for _ in range(2):
        actions.launch(SPEC.baselines(), "one")
    assert len(Run.all()) == len(SPEC.baselines())


def test_a_resumed_run_takes_the_place_that_it_shows(monkeypatch):
    executed, may_go = [], threading.Event()

    class Executor:
        def submit(self, _, folder, plug_ins):
            self.run = Run(folder)
            return self

        def result(self):
            may_go.wait()
            with self.run.executing():
                executed.append(self.run)

    monkeypatch.setattr(workers.Slot, "_start", lambda slot: setattr(slot, "executor", Executor()))
    slot, (first, second, third) = workers.Slot(), queued(3)
    for run in (first, second, third):
        slot.queue.put(run)
    until(lambda: hasattr(slot.executor, "run"))
    while second.turn() < third.turn():  # Files' times are coarse.
        second.cancel()
        second.requeue()
    slot.queue.put(second)
    queue_position.changed()
    assert queue_position.place(second) == "number 3 of 3 in the queue"
    may_go.set()
    until(lambda: len(executed) == 3)
    assert executed == [first, third, second]


def test_a_worker_leaves_no_folder_of_a_deleted_run():
    [run] = queued(1)
    run.cancel()
    run.delete()
    jobs.work(run.folder)
    assert not run.held and not run.folder.exists()


def test_runs_shows_progress_and_a_run_that_ends_as_it_is_drawn(monkeypatch):
    [run] = queued(1)
    with run.lock:
        run.report("running", stage="distill", done=0.25)
        app = opened("runs")
        assert "distill" in text(app) and app.get("progress")[0].value == 25

    watch = panels.redraw_on_change
    run.requeue()
    monkeypatch.setattr(panels, "redraw_on_change", lambda runs: (run.cancel(), watch(runs)))
    assert "badge[cancelled]" in text(opened("runs"))


def test_the_delete_dialog_outlives_a_redraw_but_not_its_page():
    [run] = queued(1)
    run.cancel()
    app = press(opened("runs"), "Delete").run()
    assert "Keep" in [button.label for button in app.button]
    assert "Keep" not in [button.label for button in go(go(app, "spectrum"), "runs").button]
    press(press(app, "Delete").run(), "Delete 1 run")
    assert Run.all() == []


def test_compare_opens_on_the_latest_launch_and_names_a_failure():
    result = lg.run(lg.Spec(dataset="digits", method="herding", per_class=2, evaluator="krr"))
    app = opened("compare")
    assert f"{result.mean:.1f}" in scores(app)
    press(app, "Run 2 cells")
    Run.all()[0].report("failed", error="It broke.")
    assert "<td>failed</td>" in scores(app.run())
    assert app.error[0].value == r"1 cell failed. It broke\."


def test_a_run_that_two_parts_of_a_page_wait_for_is_drawn_once():
    result = lg.run(lg.Spec(dataset="blocks-300", method="sntk", per_class=1, steps=1))
    rival = lg.Spec(dataset="blocks-300", level="node", method="herding")
    for _ in range(2):
        Run.create(rival.model_dump(), "one")
    assert len(opened("coreset", run=result.run, tab="Side by side").get("progress")) == 2


def test_a_deleted_dataset_is_not_mistaken_for_another():
    name = lg.load(molecules()[["smiles", "label"]], name="motif").name
    imported.delete(name)
    with pytest.raises(lg.UserError, match="'motif' has been deleted"):
        lg.run(lg.Spec(dataset=name))


def test_the_continual_example_has_rows_that_can_be_told_apart(tmp_path):
    press(opened("continual"), "Learn the digits")
    jobs.work((run := Run.all(KIND)[0]).folder)
    result = lg.ContinualResult.of(run)
    lines = average_so_far(result.rows, len(result.tasks)).data
    assert len({line.y for line in lines}) >= 5
    assert len({line.x for line in lines}) == len({line.marker.symbol for line in lines}) == 7

    with pytest.raises(SystemExit):
        main(["export", run.id, "--out", str(tmp_path / "memory.csv")])
    by_task = pd.read_csv(tmp_path / "memory.csv").groupby("lightgntk_task")["id"].agg(list)
    memory = lg.Memory.load(run.folder / "memory-0.safetensors")
    assert by_task.tolist() == [items.ids for items in memory.items]


def test_a_synthetic_memory_exports_as_rows(tmp_path):
    options = {"method": "sntk", "steps": 1, "per_class": 1, "classes_per_task": 5}
    result = lg.run_continual(lg.ContinualSpec(dataset="digits", **options))
    with pytest.raises(SystemExit):
        main(["export", result.run, "--out", str(tmp_path / "memory.csv")])
    assert pd.read_csv(tmp_path / "memory.csv")["lightgntk_task"].tolist() == [1] * 5 + [2] * 5


@pytest.mark.parametrize(
    "column, cell, marked, guarded",
    [
        ("name", "a,'b\n'c", False, 0),
        ("name", "β-lactam", True, 0),
        ("ID", '=1+1,"2"', True, 1),
        ("=µ", "'tis", True, 2),
    ],
)
def test_a_csv_is_marked_only_if_excel_needs_it(column, cell, marked, guarded):
    data = tables.csv(pd.DataFrame({column: [cell], "number": [-1]}))
    assert data.startswith(codecs.BOM_UTF8) == marked
    assert spreadsheets.guarded_cells("set.csv", data) == guarded
    assert pd.read_csv(io.BytesIO(data)).iloc[0, 0].removeprefix("'") == cell


@pytest.mark.slow
@pytest.mark.browser
def test_double_clicks_dialogs_and_downloads_in_a_browser(page, tmp_path):
    table = molecules()[["smiles", "label"]].replace({"active": "=µ"})
    result = quick(lg.load(table, name="mols").name, method="random")
    toasts = page.get_by_test_id("stToast")
    with driving.serving(tmp_path) as url:
        page.goto(f"{url}/results?run={result.run}")
        with page.expect_download() as download:
            driving.press(page, ".csv")
        expect(toasts).to_contain_text("an apostrophe was put before 2 cells")
        assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
        Run.find(result.run).delete()
        driving.press(page, ".npz")
        expect(toasts.filter(has_text="has been deleted")).to_be_visible()

        page.goto(f"{url}/?dataset=blocks&method=sntk&steps=100000&compare=false")
        page.get_by_role("button", name="Launch", exact=True).dblclick(delay=40)
        expect(page).to_have_url(re.compile("launch="))
        Run.create(SPEC.model_dump()).report("cancelled")
        driving.visit(page, "Runs")
        expect(page.get_by_role("progressbar")).to_be_visible()
        _, launched = Run.all()
        driving.press(page, "Cancel")
        expect(page.get_by_text("cancelled", exact=True)).to_have_count(2)
        page.locator(f".st-key-Resume-{launched.id} button:visible").click()
        expect(page.get_by_text("running", exact=True)).to_be_visible()

        page.get_by_role("button", name="Delete", exact=True).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        launched.cancel()
        expect(page.locator(f".st-key-Resume-{launched.id}")).to_be_attached()
        driving.press(page, "Delete 1 run")
        expect(page.get_by_text("1 of 1 runs")).to_be_visible()
        driving.press(page, "Delete")
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        driving.choose(page, "Status", "done")
        expect(page.get_by_text("No run passes these filters.")).to_be_visible()
        expect(page.get_by_role("dialog")).to_have_count(0)
