"""The widgets, the URL and what is launched agree."""

import pytest
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks.driving import choose, launch, serving, visit
from benchmarks.session import session
from lightgntk_app.launch.launch_form import form_of
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened, quick
from tests.app.test_server_faults import until
from tests.datasets.importing.samples import molecules

pytestmark = pytest.mark.usefixtures("no_workers")


def go(app, name, **query):
    """Follow a link, in the same session."""
    app.query_params = query
    assert not app.switch_page(f"pages/{name}.py").run().exception
    return app


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click().run()
    assert not app.exception
    return app


def shown(app):
    kinds = "selectbox", "multiselect", "number_input", "slider", "checkbox"
    controls = {each.label: each.value for kind in kinds for each in app.get(kind)}
    return controls, [each.value for each in [*app.markdown, *app.caption]]


def test_a_link_replaces_the_whole_form_and_the_menu_keeps_it():
    app = opened("launch", dataset="blocks-300", budget="5", seeds="2", pretrain_steps="7")
    left = shown(app)[0]
    assert shown(go(go(app, "spectrum"), "launch"))[0] == left

    spec = lg.Spec(dataset="motifs-100", level="graph", method="gntk")
    press(go(go(app, "spectrum"), "launch", **form_of(spec)), "Launch")
    assert [spec_of(run).model_dump() for run in Run.all()] == [spec.model_dump()]


def test_a_default_that_depends_on_another_control_is_the_same_in_a_fresh_tab():
    app = opened("spectrum", graph="chembl")
    app.selectbox(key="sample").select_index(5).run()
    app.selectbox(key="graph").set_value("motifs").run()
    before = app.selectbox(key="sample").value
    app.slider(key="keep").set_value(0.5).run()
    assert app.selectbox(key="sample").value == before and "sample" not in app.query_params
    assert shown(app) == shown(opened("spectrum", **app.query_params))


@pytest.mark.parametrize("name, key", [("kernel", "row"), ("coreset", "item")])
def test_what_was_chosen_in_one_run_is_dropped_for_another(name, key):
    first, second = (quick("motifs-100", method=method).run for method in ("gntk", "random"))
    app = opened(name, run=first)
    assert key in app.selectbox(key=key).select_index(2).run().query_params
    app.selectbox(key="run").set_value(second).run()
    assert app.query_params["run"] == second and key not in app.query_params
    assert shown(app) == shown(opened(name, **app.query_params))


def test_a_value_that_is_not_on_offer_is_replaced_in_the_url_with_a_notice():
    app = opened("spectrum", nodes="1e9", mode="many", strategy="none", keep="nan")
    assert app.query_params == {"nodes": "100"} and app.slider(key="nodes").value == 100
    assert len(app.toast) == 4


def test_a_chosen_evaluator_stays_and_another_says_when_it_moves():
    app = opened("launch", dataset="blocks-300")
    app.selectbox(key="method").set_value("sntk").run()
    assert app.selectbox(key="evaluator").value == "krr" and "now krr" in app.toast[0].value
    app.selectbox(key="evaluator").set_value("gcn").run()
    app.selectbox(key="method").set_value("herding").run()
    assert app.selectbox(key="evaluator").value == "gcn" and not app.toast


def test_results_opens_the_new_launch():
    old = quick("motifs-100", method="random").run
    app = press(go(opened("results", run=old), "launch", dataset="motifs-100"), "Launch")
    assert go(app, "results").query_params["run"] == Run.all()[-2].id


def test_the_form_has_no_control_that_does_nothing():
    for method, absent in {"whole": "Budget", "random": "Spectrum", "ridge": "Steps"}.items():
        app = opened("launch", dataset="motifs-100", method=method)
        assert absent not in shown(app)[0]
        assert not any(each.disabled for each in [*app.selectbox, *app.number_input])
    assert "Evaluator" not in shown(opened("compare", tab="Evaluators"))[0]
    assert "Strategies" not in shown(opened("compare", methods="doscond"))[0]


def test_labels_that_are_numbers_get_a_total_budget_and_the_methods_that_suit():
    name = lg.load(molecules()[["smiles", "pIC50"]], label="pIC50", name="potency").name
    app = opened("launch", dataset=name, compare="false")
    assert "kidd" not in app.selectbox(key="method").options
    assert (shown(app)[0]["Budget"], shown(app)[0]["Counted"]) == (100, "in all")
    press(app, "Launch")
    assert spec_of(Run.all()[0]).size == 100
    assert shown(opened("compare", datasets=name, tab="Evaluators"))[0]["Counted"] == "in all"
    assert name not in opened("continual").selectbox(key="dataset").options


@pytest.mark.slow
def test_an_edit_survives_a_request_that_still_has_the_old_url(tmp_path):
    with serving(tmp_path, "--read-only") as url, session(url) as user:
        user.open("spectrum", "graph=path").slide("Share kept, p", 0.5)
        user.query = "graph=path"
        assert "keeps **" in user.slide("Nodes", 12).text
        assert user.query == "graph=path&keep=0.5&nodes=12"


@pytest.mark.browser
@pytest.mark.slow
def test_the_browser_shows_what_is_launched_and_goes_back(page, tmp_path):
    level = page.get_by_role("combobox", name="Task level")
    budget = page.get_by_label("Budget", exact=True)
    with serving(tmp_path) as url:
        page.goto(f"{url}/?compare=false&method=random")
        choose(page, "Dataset", "digits")
        expect(level).to_have_value("node")
        page.go_back()
        expect(level).to_have_value("graph")
        choose(page, "Dataset", "blocks")
        expect(level).to_have_value("node")

        budget.fill("0")
        box = page.get_by_role("button", name="Launch", exact=True).bounding_box()
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.get_by_role("alert").first).to_contain_text("not 0")
        budget.fill("4")
        budget.press("Enter")
        page.get_by_role("button", name="Launch", exact=True).wait_for()
        budget.fill("3")
        launch(page)
        until(Run.all)
        assert [spec_of(run).per_class for run in Run.all()] == [3]
        visit(page, "Runs")
        visit(page, "Launch")
        expect(budget).to_have_value("3")
