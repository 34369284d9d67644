"""The Continual page, in a real browser."""

import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from lightgntk_core.experiments import running
from lightgntk_core.experiments.continual.result import KIND
from lightgntk_core.storage.runs import Run
from tests.app.driving import choose, serving

pytestmark = pytest.mark.browser


def test_a_cold_link_starts_a_run_whose_memory_can_be_taken_away(page, tmp_path):
    with serving(tmp_path) as url:
        page.goto(f"{url}/continual?dataset=motifs-150&budget=9&counted=in+all")
        expect(page.get_by_text("needs at least 4 classes")).to_be_visible()
        page.get_by_role("button", name="Use digits").click()
        expect(page.get_by_text("would leave out 1 of digits's 10 classes")).to_be_visible()
        page.goto(f"{url}/continual?budget=2&classes_per_task=5&order=7&order=3")
        expect(page.get_by_text("(7, 3, 0, 1, 2) → (4, 5, 6, 8, 9)")).to_be_visible()
        page.get_by_role("button", name="Start", exact=True).click()
        link = page.get_by_role("link", name="Open the memory in Coreset")
        expect(link).to_be_visible()
        [run] = Run.all(KIND)
        expect(link).to_have_attribute("href", f"coreset?memory={run.id}")
        assert f"run={run.id}" in page.url
        rows = page.get_by_test_id("stTable").locator("tbody tr")
        for index, (name, row) in enumerate(lg.ContinualResult.of(run).rows.items()):
            expect(rows.nth(index)).to_contain_text(name + "".join(row.cells()))
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the memory").click()
        assert lg.Memory.load(download.value.path()).classes == tuple("7301245689")


def test_the_matrix_fills_in_live_and_a_read_only_app_starts_nothing(page, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "REPORT_SECONDS", 0)
    cells, waiting = page.locator(".heatmap-label", has_text="."), {0.2: 1, 0.6: 6}

    def wait_for_the_page(status):
        """The run goes on only once the page has shown it as it stands."""
        if status["stage"] == "ridge" and status["done"] in waiting:
            if len(waiting) == 2:
                page.reload()
            expect(cells).to_have_count(waiting.pop(status["done"]))

    with serving(tmp_path, "--read-only") as url:
        page.goto(f"{url}/continual?run=gone")
        expect(page.get_by_text("run gone, which is not stored here")).to_be_visible()
        for name in ("Start", "Learn the digits, two at a time"):
            expect(page.get_by_role("button", name=name, exact=True)).to_be_disabled()
        lg.run_continual(lg.ContinualSpec(dataset="digits", per_class=1), wait_for_the_page)
        expect(page.get_by_role("link", name="Open the memory in Coreset")).to_be_visible()
        expect(cells).to_have_count(15)
        assert not waiting
        choose(page, "Matrix of", "no memory")
        expect(cells.get_by_text("0.0", exact=True)).to_have_count(10)
        expect(page.get_by_text("Delete this run")).to_have_count(0)
