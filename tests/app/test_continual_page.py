"""The Continual page."""

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import lightgntk_core as lg
from benchmarks.driving import choose, serving
from lightgntk_app.server import services
from lightgntk_core.execution import running
from lightgntk_core.execution.workers import Workers
from lightgntk_core.studies.continual.result import KIND
from lightgntk_core.workspace.runs import Run


def opened(**query):
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=60)
    app.query_params.update(query)
    assert not app.switch_page("pages/continual.py").run().exception
    return app


@pytest.mark.browser
@pytest.mark.slow
def test_a_cold_link_starts_a_run_and_the_matrix_fills_in_live(page, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "REPORT_SECONDS", 0)
    cells, waiting = page.locator(".heatmap-label", has_text="."), {0.2: 1, 0.6: 6}
    link = page.get_by_role("link", name="Open the memory in Coreset")

    def wait_for_the_page(status):
        """The run goes on only once the page has shown it as it stands."""
        if status["stage"] == "ridge" and status["done"] in waiting:
            if len(waiting) == 2:
                page.goto(f"{url}/continual?budget=2&classes_per_task=5&order=7&order=3")
            expect(cells).to_have_count(waiting.pop(status["done"]))

    with serving(tmp_path) as url:
        lg.run_continual(lg.ContinualSpec(dataset="digits", per_class=1), wait_for_the_page)
        expect(link).to_be_visible()
        assert not waiting
        choose(page, "Matrix of", "no memory")
        expect(cells.get_by_text("0.0", exact=True)).to_have_count(10)

        expect(page.get_by_text("(7, 3, 0, 1, 2) → (4, 5, 6, 8, 9)")).to_be_visible()
        page.get_by_role("button", name="Start", exact=True).click()
        expect(cells).to_have_count(3)
        run = Run.all(KIND)[0]
        expect(link).to_have_attribute("href", f"coreset?memory={run.id}")
        assert f"run={run.id}" in page.url
        rows = page.get_by_test_id("stTable").locator("tbody tr")
        for index, (name, row) in enumerate(lg.ContinualResult.of(run).rows.items()):
            expect(rows.nth(index)).to_contain_text(name + "".join(row.cells()))
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the memory").click()
        assert lg.Memory.load(download.value.path()).classes == tuple("7301245689")


def test_a_read_only_app_explains_bad_choices_and_starts_nothing(monkeypatch):
    monkeypatch.setenv(services.READ_ONLY, "1")
    monkeypatch.setattr(services, "workers", Workers)
    app = opened()
    assert [button.disabled for button in app.button] == [True, True]

    Run.create(lg.ContinualSpec(dataset="digits").model_dump(), kind=KIND).report(
        "failed", error="**bold**"
    )
    assert "is gone" in opened(run="gone").toast[0].value
    app = opened(dataset="motifs", budget="9", counted="in all")
    assert "at least 4 classes" in app.error[0].value and r"\*\*bold" in app.error[1].value
    assert [(button.label, button.disabled) for button in app.button] == [
        ("Use digits", False),
        ("Run it again", True),
    ]
    assert "would leave out 1 of" in app.button[0].click().run().error[0].value
    controls = [*app.selectbox, *app.number_input, *app.multiselect, *app.button]
    assert all(control.help for control in controls)
