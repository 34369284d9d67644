"""A confirmation deletes what it names and no more, however often it is clicked."""

import re

import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks.driving import serving, visit
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import network


def delete_with_many_clicks(page, opener, confirmer, named):
    page.get_by_role("button", name=opener).first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(named)
    button = dialog.get_by_role("button", name=confirmer)
    button.hover()
    box = button.bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9, click_count=3, delay=60)
    expect(dialog).to_have_count(0)
    expect(page.get_by_test_id("stToast")).to_have_count(0)


@pytest.mark.browser
@pytest.mark.slow
def test_a_double_click_deletes_one_item(page, tmp_path):
    for count in (30, 33):
        resolve(network(count), name=f"net{count}")
    specs = {
        "runs": lg.Spec(dataset="digits").model_dump(),
        "continual": lg.ContinualSpec(dataset="digits").model_dump(),
        "imports": {"files": ["a.csv"], "upload": "gone"},
    }
    for kind, spec in specs.items():
        for _ in range(2):
            Run.create(spec, kind=kind).report("cancelled")

    with serving(tmp_path) as url:
        page.goto(f"{url}/data")
        first, second = imported.names()
        delete_with_many_clicks(page, "Delete this dataset", "for good", first)
        assert imported.names() == [second]
        for kind, title, opener, confirmer in [
            ("imports", "Data", "Discard", "Discard this check"),
            ("continual", "Continual", "Delete this run", "Delete 1 run"),
            ("runs", "Runs", re.compile("^Delete$"), "Delete 1 run"),
        ]:
            visit(page, title)
            first, second = Run.all(kind)
            delete_with_many_clicks(page, opener, confirmer, first.id)
            assert Run.all(kind) == [second]
