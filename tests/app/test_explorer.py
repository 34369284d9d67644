"""The explorer's pages: each one in a real browser, and every tab at every level without one."""

import csv
import re

import pytest
import torch
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import lightgntk_core as lg
from benchmarks.driving import choose, click_cell, click_point, press, serving, visit
from lightgntk_app.server import services
from lightgntk_core.cli import main
from lightgntk_core.execution.own_models import store_model
from lightgntk_core.workspace.result import score_text
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import molecules
from tests.helpers import DATASET

HOSTILE = "![x](http://127.0.0.2/x.png) <b>tag</b>"
TABS = {
    "kernel": ["Synthetic set", "Heatmap", "Exact and sampled", "Scores", "Alignment and shift"],
    "coreset": ["Map and gallery", "List", "Coverage", "Side by side"],
}
CONTROLS = (
    "button",
    "selectbox",
    "multiselect",
    "number_input",
    "slider",
    "select_slider",
    "checkbox",
    "button_group",
    "download_button",
    "file_uploader",
)


def opened(name, **query):
    """A page with no error, on which every control has a help text."""
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=120)
    app.query_params.update(query)
    app.switch_page(f"pages/{name}.py").run()
    assert not app.exception and not app.error, (name, query)
    assert [c.proto.label for kind in CONTROLS for c in app.get(kind) if not c.proto.help] == []
    return app


def quick(dataset, **options):
    return lg.run(lg.Spec(dataset=dataset, per_class=2, pretrain_steps=3, **options))


@pytest.mark.parametrize(
    "level, method", [("graph", "kidd"), ("node", "sntk"), ("edge", "doscond")]
)
def test_every_tab_draws_selected_and_synthetic_sets(level, method, read_only):
    options = {"level": level, "evaluator": "finetune"}
    made = quick(DATASET[level], method=method, steps=2, **options)
    picked = quick(DATASET[level], method="gntk", **options)
    for name, tabs in TABS.items():
        for tab in tabs:
            for result in (picked, made)[tab == "Synthetic set" :][
                : 1 + (tab != "Exact and sampled")
            ]:
                app = opened(name, run=result.run, tab=tab)
                assert app.session_state["tab"] == tab
                assert app.get("plotly_chart") or app.dataframe
    for tab in ("Eigenpairs", "Error", "Density"):
        assert opened("spectrum", graph="blocks" if level == "node" else "motifs", tab=tab).latex


def test_results_say_where_the_data_came_from(read_only):
    app = opened("results", run=quick("motifs-100", method="random").run)
    assert "Data: generated" in [caption.value for caption in app.caption]


def test_a_refused_dataset_is_explained_on_launch(read_only):
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=120)
    app.query_params["dataset"] = "TRIANGLES"
    app.switch_page("pages/launch.py").run()
    assert not app.exception and "gives away the answer" in app.error[0].value


def test_each_empty_page_offers_a_button(read_only):
    for name in ("results", "kernel", "coreset", "runs"):
        assert [button.label for button in opened(name).button] == ["Run the example"]
    for tab, cells in {"Tables": 13, "Evaluators": 50, "Ridge": 9}.items():
        assert opened("compare", tab=tab).button[0].label == f"Run {cells} cells"
    assert opened("compare", tab="K × L").button[0].label == "Use the built-in digits graph"
    assert all(opened(name) for name in ("launch", "continual", "data"))


def test_unusual_runs_and_stale_links(read_only):
    everything = lg.run(lg.Spec(dataset="motifs-100", per_class=99, pretrain_steps=0))
    assert opened("kernel", run=everything.run, tab="Alignment and shift").get("plotly_chart")
    quick("motifs-100", method="kidd", steps=1)
    name = store_model("embeddings", "motifs-100", torch.randn(100, 3))
    looked_up = lg.run(lg.Spec(dataset="motifs-100", embeddings=name, per_class=2))
    quick("motifs-100", method="random")
    assert "Exact and sampled" not in [
        tab.label for tab in opened("kernel", run=looked_up.run).tabs
    ]
    assert len(opened("coreset", run=looked_up.run, tab="Side by side").get("plotly_chart")) == 3
    assert [b.label for b in opened("runs", dataset_is="gone").button] == ["Clear the filters"]


def test_a_continual_memory_opens_as_a_coreset(read_only, tmp_path):
    result = lg.run_continual(lg.ContinualSpec(dataset="digits", per_class=1))
    with pytest.raises(SystemExit):
        main(["export", result.run, "--out", str(tmp_path / "memory.safetensors")])
    assert len(lg.Memory.load(tmp_path / "memory.safetensors").classes) == 10
    for tab in TABS["coreset"][:3]:
        app = opened("coreset", memory=result.run, tab=tab)
        assert app.selectbox[0].label == "Memory"
    assert any("**10 of 10** classes" in each.value for each in app.markdown)


@pytest.mark.browser
@pytest.mark.slow
def test_clicks_on_plots_choose_what_is_shown_and_the_url_keeps_it(page, tmp_path):
    table = molecules()[["smiles", "label"]].replace({"inactive": HOSTILE})
    result = quick(lg.load(table, name="mols").name)
    with serving(tmp_path, checkout=True) as url:
        page.goto(f"{url}/spectrum?graph=path&nodes=12&keep=0.5&strategy=top")
        expect(page.get_by_text("This draw keeps 6 of 12 eigenpairs")).to_be_visible()
        expect(page.get_by_test_id("stSidebar")).to_have_count(0)
        click_point(page, "eigenvalues", trace="dropped", index=1)
        expect(page.get_by_label("Painted eigenvector", exact=True)).to_have_value("8")
        page.reload()
        expect(page.locator(".st-key-chart-eigenvector")).to_contain_text(re.compile("u\\W?8"))
        page.get_by_role("radio", name="bernoulli").click()
        press(page, "Draw again")
        expect(page).to_have_url(re.compile("draw=1"))
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )
        expect(page.locator(".st-key-chart-eigenvalues")).to_have_count(1)
        page.locator(".st-key-chart-eigenvalues").hover()
        with page.expect_download() as download:
            page.locator(".st-key-chart-eigenvalues .modebar-btn").first.click()
        assert "smoothest first" in download.value.path().read_text(encoding="utf-8")

        visit(page, "Kernel")
        page.get_by_role("tab", name="Heatmap").click()
        row = page.get_by_role("combobox", name="Training sample's id")
        before = row.input_value()
        click_cell(page, "kernel", 0.9, 0.99)
        expect(row).not_to_have_value(before)
        expect(page.get_by_test_id("stImage")).to_have_count(2)
        expect(page).to_have_url(re.compile(f"row={row.input_value()}"))

        visit(page, "Coreset")
        expect(page.locator(".legend")).to_contain_text(HOSTILE[:30])
        click_point(page, "map", trace="active", index=1)
        item, picks = page.get_by_role("combobox", name="Sample's id"), result.seeds[0].selected
        expect(item).not_to_have_value(str(picks[0]))
        expect(page).to_have_url(re.compile(f"item={item.input_value()}"))
        expect(page.get_by_text("Stands for", exact=True).locator("..")).to_contain_text("active")
        page.locator(".st-key-card-0 img:visible").click()
        expect(item).to_have_value(str(picks[0]))
        with page.expect_download() as download:
            press(page, ".csv")
        assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 5


@pytest.mark.browser
@pytest.mark.slow
def test_a_grid_is_launched_tabulated_and_managed(page, tmp_path):
    with serving(tmp_path) as url:
        page.goto(f"{url}/compare?datasets=digits&methods=herding&budgets=1&budgets=2&repeats=1")
        press(page, "Run 5 cells")
        expect(page.get_by_text("Mean of 2")).to_be_visible()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        herding = lg.Result.of(Run.all()[-1])
        expect(page.locator(".paper").first).to_contain_text(
            f"1 per class{score_text(herding.scores)}"
        )
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").first.click()
        first = next(csv.DictReader(download.value.path().open(encoding="utf-8")))
        assert (first["column"], float(first["mean"])) == ("herding", herding.mean)
        page.get_by_role("tab", name="Budget and time").click()
        expect(page.get_by_text("Seconds to distil and train")).to_be_visible()

        stopped = Run.create(
            lg.Spec(dataset="digits", method="random", size=30, seed=0).model_dump()
        )
        stopped.report("running")
        page.goto(f"{url}/runs?status_is=interrupted")
        press(page, "Resume")
        press(page, "Clear the filters")
        expect(page.get_by_text("6 of 6 runs")).to_be_visible()
        expect(page.get_by_text("done", exact=True)).to_have_count(6)
        page.get_by_role("link", name="Rerun with changes").first.click()
        expect(page.get_by_label("Budget", exact=True)).to_have_value("30")
        choose(page, "Method", "herding")
        press(page, "Launch")
        expect(page.get_by_test_id("stTable").first).to_contain_text("herding")
        assert Run.all()[0].record["spec"]["size"] == 30

        page.goto(f"{url}/runs?method_is=whole")
        press(page, "Delete")
        press(page, "Keep")
        press(page, "Delete")
        assert len(Run.all()) == 7
        press(page, "Delete 1 run")
        expect(page.get_by_text("No run passes these filters.")).to_be_visible()
        assert len(Run.all()) == 6
