"""Plug-ins and percent sizes on the pages, while the plug-in is installed and after it has gone."""

import re

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import lightgntk_core as lg
from benchmarks.driving import choose, launch, serving, visit
from lightgntk_app.compare.grid_form import Grid
from lightgntk_app.launch.launch_form import form_of
from lightgntk_app.server import services
from lightgntk_app.shared import palette
from lightgntk_app.shared.comparison import Row
from lightgntk_app.shared.run_figures import score_and_time
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests import plug_ins

ODD = {"steps": 0.25, "kernel": True, "gradient": 2, "ridge": "high", "cap": 3, "twice": False}
SHARED = {"dataset": "blocks", "level": "node", "size": "2.6%", "pretrain_steps": 2}


def opened(name, **query):
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=60)
    app.query_params.update(query)
    app.switch_page(f"pages/{name}.py").run()
    assert not app.exception and not app.error, (name, query, [each.value for each in app.error])
    return app


def test_rerun_with_changes_launches_the_same_spec(tmp_path, monkeypatch):
    launched = []
    monkeypatch.setattr(services, "workers", lambda: None)
    monkeypatch.setattr(services, "devices", lambda: ["auto"])
    monkeypatch.setattr("lightgntk_app.shared.actions.launch", launched.extend)
    with plug_ins.installed(tmp_path, monkeypatch):
        options = ODD | {"neighbours": 1, "remark": "a b", "width": 12, "layers": 1}
        spec = lg.Spec(**SHARED, method="odd", evaluator="nearest", **options)
        app = opened("launch", **form_of(spec))
        next(button for button in app.button if button.label == "Launch").click().run()
    assert launched == [spec]


def test_every_page_opens_a_run_whose_plug_ins_are_gone(tmp_path, monkeypatch, read_only):
    with plug_ins.installed(tmp_path, monkeypatch):
        spec = lg.Spec(**SHARED, method="odd", evaluator="nearest", **ODD)
        run, form, colour = lg.run(spec).run, form_of(spec), palette.method_colour("odd")
        lg.run_continual(lg.ContinualSpec(dataset="digits", method="odd", classes_per_task=5))
        opened("continual", method="odd", counted="percent", budget_share="2.6")
        opened("compare", datasets="blocks", methods="odd", tab="Ridge")
    for name in ("results", "runs", "kernel", "coreset"):
        opened(name, run=run)
    opened("coreset", run=run, tab="Side by side")
    opened("coreset", memory=Run.all("continual")[0].id)
    for name, query in {"launch": form, "continual": form, "compare": {"methods": "odd"}}.items():
        query = query | {"dataset": "digits"}
        assert "Unknown method \\'odd\\'" in opened(name, **query).warning[0].value
    assert palette.method_colour("odd") == colour


def test_a_plug_in_has_a_look_of_its_own():
    for look in (palette.method_colour, palette.method_symbol):
        assert not {look("central"), look("odd")} & {look(name) for name in ("", *METHODS)}
    assert palette.method_colour("central") != palette.method_colour("odd")


def test_a_long_label_leaves_room_for_the_plot():
    label = f"odd ({', '.join(f'{name} {value}' for name, value in ODD.items())})"
    [tick] = score_and_time([Row(label, [80.0], "odd")], "").layout.yaxis.ticktext
    assert tick == "odd (steps 0.25, kernel True, …"


def test_a_grid_mixes_shares_with_counts():
    grid = Grid(["blocks"], "node", ["random"], [2, "2.6%"], "per class", {})
    assert [spec.budget for spec in grid.cells()] == ["2 per class", "2.6% in all"]
    assert grid.budget_axis()[1] == "Items in all"


@pytest.mark.slow
@pytest.mark.browser
def test_a_plug_in_is_launched_in_a_browser_and_outlived_by_its_run(page, tmp_path, monkeypatch):
    with plug_ins.installed(tmp_path, monkeypatch), serving(tmp_path) as url:
        page.goto(f"{url}/?dataset=blocks&method=sntk&steps=7&pretrain_steps=2")
        choose(page, "Method", "odd")
        expect(page.get_by_text(plug_ins.ABOUT)).to_be_visible()
        choose(page, "Evaluator", "nearest")
        choose(page, "Counted", "percent")
        page.get_by_text("Advanced options").click()
        for label, text in {"Budget (%)": "2.6", "Steps": "0.25"}.items():
            page.get_by_label(label, exact=True).fill(text)
            page.keyboard.press("Enter")
            expect(page).to_have_url(re.compile(f"={text}"))
        launch(page)
        rows = page.get_by_test_id("stTable").first.locator("tbody tr")
        expect(rows.filter(has_not_text="features only")).to_have_count(4)
        spec = Result.of(Run.all()[-1]).spec
        assert (spec.method, spec.size, spec.steps) == ("odd", "2.6%", 0.25)
        page.get_by_role("link", name="See the kernel").click()
        expect(page.get_by_text("compares real samples with them")).to_be_visible()
    with serving(tmp_path, "--read-only") as url:
        page.goto(f"{url}/results")
        expect(page.get_by_text("--method odd")).to_be_visible()
        visit(page, "Runs")
        page.get_by_role("link", name="Rerun with changes").last.click()
        expect(page.get_by_text("Unknown method 'odd'")).to_be_visible()
        expect(page.get_by_label("Budget (%)", exact=True)).to_have_value("2.6")
