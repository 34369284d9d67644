"""A real server in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks.driving import choose, launch, serving, visit
from lightgntk_core.inspection.headline import row_name
from lightgntk_core.workspace.result import Result, score_text
from lightgntk_core.workspace.runs import Run

pytestmark = pytest.mark.browser


def test_one_click_reaches_a_result(page, tmp_path):
    with serving(tmp_path) as url:
        page.goto(url)
        launch(page)
        rows = page.get_by_test_id("stTable").first.locator("tbody tr")
        expect(rows).to_have_count(4)
        results = [Result.of(run) for run in Run.all()[::-1][:4]]
        methods = [result.spec.method for result in results]
        assert methods == ["committee", "lightgntk", "random", "whole"]
        for index, result in enumerate(results):
            name = row_name(result, results[0])
            expect(rows.nth(index)).to_contain_text(name + score_text(result.scores))
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the set").click()
        assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 21

        expect(page.get_by_text("Over 1 seed, this set is")).to_be_visible()
        page.get_by_role("link", name="Details, command and export").click()
        expect(page.get_by_text(results[0].spec.command())).to_be_visible()
        expect(rows).to_have_count(4)
        expect(page.get_by_test_id("stPlotlyChart")).to_contain_text("Seconds a seed")
        with page.expect_download() as download:
            page.get_by_role("button", name=".npz").click()
        assert np.load(download.value.path())["ids"].tolist() == results[0].seeds[0].selected


@pytest.mark.slow
def test_a_run_shows_its_curve_survives_navigation_and_can_be_cancelled(page, tmp_path):
    with serving(tmp_path) as url:
        page.goto(f"{url}/?dataset=blocks&steps=100000&compare=false")
        expect(page.get_by_label("p", exact=True)).to_have_count(0)
        choose(page, "Method", "lightgntk")
        expect(page.get_by_label("p", exact=True)).to_be_enabled()
        choose(page, "Method", "sntk")
        expect(page.get_by_label("p", exact=True)).to_have_count(0)
        launch(page)
        expect(page.get_by_test_id("stPlotlyChart")).to_contain_text("Validation accuracy")
        visit(page, "Results")
        expect(page.get_by_text("Reproduce", exact=True)).to_be_visible()
        page.reload()
        expect(page.get_by_text("on blocks · distill")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text(": cancelled.")).to_be_visible()
        assert [run.record["spec"]["evaluator"] for run in Run.all()] == ["krr"]


@pytest.mark.slow
def test_read_only_app_shows_runs_and_keeps_text_as_text(page, tmp_path):
    hostile = "![x](http://127.0.0.2/x.png) **bold** <b>tag</b>"
    Run.create(lg.Spec(dataset="chembl").model_dump()).report("failed", error=hostile)
    with serving(tmp_path, "--read-only") as url:
        page.goto(f"{url}/results")
        expect(page.get_by_role("alert")).to_contain_text(hostile)
        visit(page, "Runs")
        expect(page.get_by_text(hostile)).to_be_visible()
        for name in ("Delete", "Resume"):
            expect(page.get_by_role("button", name=name)).to_be_disabled()
        visit(page, "Launch")
        expect(page.get_by_role("button", name="Launch", exact=True)).to_be_disabled()
        page.goto(f"{url}/?method=lightgntk&p=1.5")
        expect(page.get_by_text("p must be in (0, 1], not 1.5.")).to_be_visible()
