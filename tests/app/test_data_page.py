"""The Data page, in a real browser."""

from urllib.parse import urljoin

import pandas as pd
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from benchmarks.driving import choose, launch, press, serving, visit
from lightgntk_app.server import services
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import file, molecules, network

HOSTILE = "![x](http://127.0.0.2/x.png) <b>tag</b>"


@pytest.mark.browser
@pytest.mark.slow
def test_upload_distil_and_download_the_picks(page, tmp_path):
    table = (
        molecules()
        .rename(columns={"label": "call"})
        .replace({"active": "=1+1", "inactive": HOSTILE})
    )
    table.loc[0, "smiles"] = "not a molecule"
    with serving(tmp_path) as url:
        page.goto(f"{url}/data")
        page.locator("input[type=file]").set_input_files(file(tmp_path, table, "mols.csv"))
        expect(page.get_by_role("alert")).to_contain_text("could be the label: 'pIC50', 'call'")
        choose(page, "Label", "call")
        expect(page.get_by_text("Dropped 1 molecule (not a SMILES): row 2.")).to_be_visible()
        expect(page.get_by_test_id("stPlotlyChart")).to_contain_text(HOSTILE)
        assert imported.names() == []
        press(page, "Save dataset")
        link = page.get_by_role("link", name="Distil mols").first.get_attribute("href")
        page.goto(urljoin(url, f"{link}&method=ridge&compare=false&pretrain_steps=2&budget=3"))
        expect(page.get_by_text("Your 59 molecules from mols.csv")).to_be_visible()
        launch(page)
        expect(page.get_by_test_id("stTable").first).to_contain_text("ridge")

        visit(page, "Data")
        with page.expect_download() as download:
            press(page, ".csv")
        picks = pd.read_csv(download.value.path(), dtype=str)
        assert picks["id"].tolist() == Result.of(Run.all()[0]).seeds[0].selected
        assert picks["smiles"].tolist() == table.set_index("id")["smiles"][picks["id"]].tolist()
        assert set(picks["call"]) == {"'=1+1", HOSTILE}

        large = pd.DataFrame({"smiles": ["C"] * 3001, "label": ["a"] * 3001})
        large = pd.concat([large.assign(label=""), molecules()[["smiles", "label"]]])
        page.locator("input[type=file]").set_input_files(file(tmp_path, large, "large.csv"))
        press(page, "Check in the background")
        expect(page.get_by_text("Kept 3,001 unlabelled molecules")).to_be_visible()
        assert imported.names() == ["mols"]
        press(page, "Save dataset")
        expect(page.get_by_text("Saved as large.")).to_be_visible()
        press(page, "Delete this dataset")
        press(page, "Delete large for good")
        expect(page.get_by_text("Your 59 molecules from mols.csv")).to_be_visible()
        assert imported.names() == ["mols"] and Run.all("imports") == []


def test_a_read_only_app_shows_datasets_and_changes_nothing(monkeypatch):
    resolve(network(), name="net")
    monkeypatch.setenv(services.READ_ONLY, "1")
    app = AppTest.from_file(str(services.ROOT / "app.py"), default_timeout=60)
    app.switch_page("pages/data.py").run()
    assert not app.exception and app.selectbox[0].value == "net"
    assert app.get("file_uploader")[0].proto.disabled and not app.button
