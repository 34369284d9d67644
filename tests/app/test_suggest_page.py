"""The Suggest page: the loop in a real browser, and its other states without one."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks.driving import press, serving, visit
from lightgntk_app.suggest import cached
from lightgntk_core.workspace.imports.resolving import resolve
from tests.app.test_explorer import HOSTILE, opened
from tests.datasets.importing.samples import molecules


@pytest.mark.browser
@pytest.mark.slow
def test_a_library_goes_round_the_loop(page, tmp_path):
    truth = molecules().assign(id=lambda table: HOSTILE + table["id"]).set_index("id")
    name = resolve(truth[["smiles"]].assign(label=None), "mine")
    with serving(tmp_path) as url:
        page.goto(f"{url}/suggest?dataset=motifs-100&size=5")
        press(page, "Replay the loop")
        expect(page.locator(".st-key-chart-replay .point")).to_have_count(12)
        page.goto(f"{url}/suggest?dataset={name}&size=8&goal=high")
        sheets = []
        for done in (0, 8):
            expect(page.get_by_text(f"So far {done} have a label")).to_be_visible()
            expected = lg.suggest(name, 8, goal="high", results=sheets).ids
            expect(page.get_by_text(f"id {expected[0]}")).to_be_visible()
            with page.expect_download() as download:
                press(page, "Download the sheet")
            sheet = pd.read_csv(download.value.path())
            assert sheet["id"].tolist() == expected
            sheets.append(tmp_path / download.value.suggested_filename)
            sheet.assign(label=sheet["id"].map(truth["pIC50"])).to_csv(sheets[-1], index=False)
            page.locator("input[type=file]").set_input_files(sheets[-1])
        expect(page.locator(".st-key-chart-errors .point")).to_have_count(2)
        visit(page, "Data")
        visit(page, "Suggest")
        expect(page.get_by_text("So far 16 have a label")).to_be_visible()
        press(page, "Take back")
        expect(page.get_by_text("So far 8 have a label")).to_be_visible()


@pytest.mark.parametrize(
    "query", [{"dataset": "motifs-100"}, {"dataset": "blocks-100", "goal": "high"}]
)
def test_one_click_replays_a_labelled_dataset(read_only, query):
    app = opened("suggest", size="5", **query)
    app.button[0].click().run()
    assert not app.exception and any("after 30 labels" in each.value for each in app.markdown)
    batch = opened("suggest", size="5", tab="Next batch", exclude="7", **query)
    expected = lg.suggest(query["dataset"], 5, label="", exclude=[7])
    assert batch.dataframe[0].value["id"].tolist() == expected.ids


def test_a_large_library_gets_the_command(read_only, monkeypatch):
    monkeypatch.setattr(cached, "MOST_ITEMS", 59)
    name = resolve(molecules()[["smiles"]])
    with pytest.raises(lg.UserError, match=f"lightgntk suggest --dataset {name}"):
        cached.Request.for_dataset(cached.library.find(name))
