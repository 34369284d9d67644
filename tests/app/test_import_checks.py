"""What a background check saves is what the page shows."""

from contextlib import suppress

import pytest
from streamlit.testing.v1 import AppTest

from lightgntk_app.data import import_reading
from lightgntk_app.server import services
from lightgntk_core.errors import UserError
from lightgntk_core.execution.workers import Workers
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports import job
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import molecules, network

CHECK, SAVE = "Check in the background", "Save dataset"
TABLE = molecules()[["id", "smiles", "pIC50"]].rename(columns={"pIC50": "label"})


@pytest.fixture(autouse=True)
def every_import_is_large(monkeypatch):
    """Its check is done at once, in this process."""
    monkeypatch.setattr(import_reading, "QUICK_CELLS", 0)
    monkeypatch.setattr(services, "workers", Workers)
    monkeypatch.setattr(Workers, "submit", execute)


def execute(_, run):
    with suppress(UserError):  # The run has recorded it.
        job.execute(run)


def opened():
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=60)
    return app.switch_page("pages/data.py").run()


def upload(app, table):
    content = table.to_csv(index=False).encode()
    app.file_uploader[0].set_value([("mols.csv", content, "text/csv")]).run()
    control(app, "Threshold").set_value(7).run()


def control(app, label):
    assert not app.exception
    controls = [*app.button, *app.number_input, *app.selectbox, *app.text_input]
    controls += app.multiselect
    return next((each for each in controls if each.label == label), None)


@pytest.fixture
def checked():
    app = opened()
    upload(app, TABLE)
    control(app, CHECK).click().run()
    assert control(app, SAVE)
    return app


def test_a_check_is_saved_only_while_the_form_shows_its_settings(checked):
    changes = {
        "Threshold": 6.5,
        "Id": "",
        "Label": "id",
        "Metric": "pr-auc",
        "No label is written as": ["?"],
        "Edge source": "id",
    }
    for label, value in changes.items():
        before = control(checked, label).value
        control(checked, label).set_value(value).run()
        assert not control(checked, SAVE), label
        control(checked, label).set_value(before).run()
        assert control(checked, SAVE) and control(checked, CHECK).disabled, label


def test_a_change_that_arrives_with_the_click_on_save_needs_a_new_check(checked):
    control(checked, "Threshold").set_value(6.5)
    control(checked, SAVE).click().run()
    assert imported.names() == []
    control(checked, CHECK).click().run()
    control(checked, SAVE).click().run()
    assert imported.record("mols").mapping["threshold"] == 6.5
    assert Run.all("imports") == []


def test_another_upload_of_the_same_name_needs_its_own_check(checked):
    upload(checked, TABLE[:40])
    assert not control(checked, SAVE)
    control(checked, CHECK).click().run()
    control(checked, SAVE).click().run()
    assert imported.record("mols").rows == 40


def test_a_check_whose_form_is_gone_states_its_settings(checked):
    reloaded = opened()
    text = "".join(each.value for each in reloaded.markdown).replace("\\", "")
    assert "Label: label · Threshold: 7.0" in text
    control(reloaded, SAVE).click().run()
    assert imported.record("mols").mapping["threshold"] == 7


def test_a_failed_check_brings_out_the_control_that_it_names():
    tables = network()
    tables["nodes"]["copy"] = tables["nodes"]["label"]
    app = opened()
    files = [(f"{n}.csv", t.to_csv(index=False).encode(), "text/csv") for n, t in tables.items()]
    app.file_uploader[0].set_value(files).run()
    control(app, CHECK).click().run()
    assert "“Ignored columns”" in app.error[0].value
    folded = [each.label for fold in app.expander for each in fold.multiselect]
    assert "Ignored columns" not in folded
    control(app, "Ignored columns").select("copy").run()
    control(app, CHECK).click().run()
    assert control(app, SAVE) and not app.error
