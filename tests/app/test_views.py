"""Results, Kernel, Coreset and Spectrum tell the truth about a run, and explain what they show."""

import json
import re
from base64 import b64decode

import pytest

import lightgntk_core as lg
from benchmarks.driving import serving
from lightgntk_app.compare import compare_figures
from lightgntk_app.explore import drawings
from lightgntk_app.shared import learning_curve, palette
from lightgntk_core.inspection import sketch
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.ledger import standings
from lightgntk_core.studies.sweeps.table import tabulate
from lightgntk_core.tasks.scores import score_text
from tests.app.test_explorer import opened
from tests.helpers import task_at
from tests.inspection.test_truth import measured, run

SMALL = "motifs-100"
TABS = {
    "spectrum": ["Eigenpairs", "Error", "Density"],
    "kernel": ["Committee", "Heatmap", "Exact and sampled", "Scores", "Alignment and shift"],
    "coreset": ["Map and gallery", "List", "Coverage", "Side by side"],
}
GREEK = {"Theta": "Θ", "lambda": "λ", "rho": "ρ", "mu": "μ", "Delta": "Δ", "alpha": "α"}


def charts(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def words(elements):
    return " ".join(each.value for each in elements).replace("\\", "")


def labels(app):
    kinds = "selectbox", "button_group", "slider", "number_input", "button"
    return {control.proto.label for kind in kinds for control in app.get(kind)}


def assert_every_mark_has_a_legend(chart):
    """An entry of its own or of its group, or a colour bar."""
    marks = [*chart["data"], *(s for s in chart["layout"].get("shapes", ()) if s.get("name"))]
    listed = [each for each in marks if each.get("name") and each.get("showlegend", True)]
    groups = {each.get("legendgroup") for each in listed} - {None}
    for mark in marks:
        if mark["type"] == "heatmap":
            assert mark.get("colorbar", chart["layout"].get("coloraxis", {}).get("colorbar"))[
                "title"
            ]
        else:
            assert mark in listed or mark.get("legendgroup") in groups, mark
    assert chart["layout"].get("showlegend", len(listed) != 1) or "colorbar" in str(chart)


def assert_every_symbol_is_defined(app):
    defined = "".join(re.findall(r"\*\*(.+?)\*\*:", words(app.caption))).replace("𝔼", "E")
    for formula in app.latex:
        bare = re.sub(r"\\(mathrm|text)\{\w+\}|_\{?[ij]+", "", formula.value)
        bare = re.sub(r"\\([a-zA-Z]+)", lambda found: GREEK.get(found[1], " "), bare)
        assert {letter for letter in bare if letter.isalpha()} <= {*defined}, formula.value
    if re.search("Theorem|Appendix", words(app.markdown)):
        assert "Qiu et al." in words(app.caption) and "(https://" in words(app.caption)


def test_every_view_of_numbers_has_its_legends_and_defines_its_symbols(read_only):
    name = measured("mass", "<b>polar")
    run(name, method="random", size=8)
    ours = run(name, size=8)
    for page, tabs in {"results": [""], **TABS}.items():
        for tab in tabs:
            app = opened(page, run=ours.run, tab=tab, by_label="<b>polar")
            assert_every_symbol_is_defined(app)
            assert "<b>" not in str(charts(app))
            assert not re.search(r"\bitems?\b", words([*app.markdown, *app.caption]), re.I)
            for chart in charts(app):
                assert_every_mark_has_a_legend(chart)
    made = lg.run(lg.Spec(dataset="blocks-100", method="sntk", per_class=1, steps=1))
    assert_every_symbol_is_defined(opened("kernel", run=made.run))
    assert "not the Laplacian" in words(opened("spectrum").caption)


def test_the_map_is_coloured_by_the_chosen_label_s_value(read_only):
    ours = run(measured("mass", "<b>polar"), method="random", size=20)
    [drawn] = charts(opened("coreset", run=ours.run))
    assert drawn["layout"]["coloraxis"]["colorbar"]["title"]["text"] == "mass"
    dots = b64decode(drawn["layout"]["images"][0]["source"].partition(",")[2]).decode()
    assert {palette.VALUES[0], palette.VALUES[-1]} < {*re.findall(r"#\w{6}", dots)}
    [drawn] = charts(opened("coreset", run=ours.run, by_label="<b>polar"))
    assert "not measured" in [trace.get("name") for trace in drawn["data"]]
    [drawn] = charts(opened("kernel", run=ours.run))
    assert drawn["layout"]["yaxis"]["title"]["text"] == "Training samples, by mass"


def test_several_yes_or_no_labels_are_shown_one_at_a_time(read_only):
    ours = run(measured("long", "amine"), method="random", size=20)
    [drawn] = charts(opened("coreset", run=ours.run, by_label="amine"))
    assert {"yes", "no", "not measured"} < {trace.get("name") for trace in drawn["data"]}
    table = opened("results", run=ours.run).table[1].value
    assert table["Label"].tolist() == [*ours.by_label] != []


def test_a_result_opens_with_a_sentence_and_ranks_an_error_lowest_first(read_only):
    name = measured("mass", metric="rmse")
    ours, *rivals = (run(name, method=m, size=8) for m in ("lightgntk", "random", "whole"))
    app = opened("results", run=ours.run)
    assert words(app.markdown[:1]).startswith("**Trained on 8 samples (17% of the 48 ")
    assert app.get("download_button")[0].proto.label == "Download the set"
    names, scores = (app.table[0].value.iloc[:, at].str.replace("\\", "").tolist() for at in (0, 1))
    assert names == ["lightgntk · this run", "random", "whole (all the data)"]
    lowest = score_text([min(ours.mean, rivals[0].mean)], "rmse")
    assert [each for each in scores if "*" in each] == [f"**{lowest}**"]
    assert "share one backbone" in words(app.caption)
    compared, predicted = charts(app)
    assert compared["layout"]["xaxis"]["title"]["text"] == "Test RMSE (lower is better)"
    assert predicted["layout"]["xaxis"]["title"]["text"] == "Measured mass"
    hidden = words(app.expander[0].caption)
    for note in (ours.notes[0], "stages"):
        assert words(app.caption).count(note) == hidden.count(note) == 1
    assert f"**{score_text(ours.scores, 'rmse')}** RMSE" in words(opened("runs").markdown)

    sweep = Sweep("", (ours.spec, rivals[0].spec), ("dataset", "method"))
    heat = compare_figures.matrix(tabulate(sweep, standings(sweep.cells)), "", "")
    assert heat.data[0].reversescale
    curves = compare_figures.curves({"ours": [ours]}, lambda result: result.size, "")
    assert "lower is better" in curves.layout.yaxis.title.text


def test_the_band_of_a_learning_curve_lies_above_the_lowest_error():
    sizes = {"sizes": [10], "size": 10, "samples": 99, "validated_on": 9, "worth": None}
    scores = {"scores": [2.1], "random": [3.0], "whole": 2.0, "metric": "rmse"}
    curve = LearningCurve(within=10, found=True, **sizes, **scores)
    assert {*learning_curve.figure(curve, "ridge").data[0].y.round(6)} == {2.0, 2.2}


def test_no_control_is_offered_where_it_does_nothing(read_only):
    ours = run(SMALL, method="lightgntk", gradient="loss", p=0.25, spectrum="top")
    app = opened("kernel", run=ours.run)
    assert app.session_state["of"] == "loss" and "made the set by it" in words(app.caption)
    assert "Seed" not in labels(app)
    assert "Gradient" not in labels(opened("kernel", run=ours.run, tab="Scores"))
    app = opened("kernel", run=ours.run, tab="Exact and sampled")
    assert (app.session_state["strategy"], app.session_state["keep"]) == ("top", 0.25)
    assert "Gradient" not in labels(app) and "`bottom` can beat it" in words(app.markdown)
    assert "Map" not in labels(opened("coreset", run=ours.run, tab="List"))
    assert "Draw again" not in labels(opened("spectrum", strategy="top"))
    assert "Strategy" not in labels(opened("spectrum", tab="Error"))
    assert labels(opened("spectrum", graph=SMALL[:6], tab="Density")) == {"Graph"}


def test_a_sample_goes_by_its_id_on_every_page(read_only):
    ours = run(measured("mass"), method="ridge", size=5)
    pick = ours.seeds[0].selected[3]
    app = opened("coreset", run=ours.run, item=pick)
    assert app.selectbox(key="item").options == ours.seeds[0].selected
    assert "Worth is how much worse" in words(app.caption)
    for shown, key in (
        (app, "item"),
        (opened("kernel", run=ours.run, row=pick), "row"),
        (opened("spectrum", graph="measured", sample=pick), "sample"),
    ):
        assert shown.selectbox(key=key).value == pick


def test_side_by_side_opens_on_a_fair_rival_in_another_colour(read_only):
    ours = run(SMALL, method="ridge")
    run(SMALL, method="random", per_class=5)
    assert "Run random beside it" in labels(opened("coreset", run=ours.run, tab="Side by side"))
    fair = run(SMALL, method="random")
    run(SMALL, method="herding")
    app = opened("coreset", run=ours.run, tab="Side by side")
    assert app.selectbox(key="beside").value == fair.run
    assert [t["line"]["color"] for t in charts(app)[2]["data"]] == [palette.ACCENT, palette.MUTED]


def test_the_evaluators_table_names_its_budget(read_only):
    lg.run(lg.Spec(dataset="digits", method="random", per_class=3, evaluator="krr"))
    app = opened("compare", tab="Evaluators", datasets="digits", budgets="3", repeats="1")
    assert "3 per class" in str([each.proto.body for each in app.get("html")])


def test_the_spectrum_s_first_draw_keeps_most_of_the_signal():
    assert int(re.search(r"error is \*\*(\d+)%", words(opened("spectrum").markdown))[1]) < 25


def test_a_pair_is_drawn_with_a_line_between_its_ends():
    task = task_at("edge")
    grouping = Grouping.of(task.target, task.train.y)
    drawn = sketch.real(task, task.train.anchors[0], grouping)
    svg = drawings.network(drawn, grouping)
    rings = re.findall(r'cx="([\d.]+)" cy="([\d.]+)" r="[\d.]+" fill="none"', svg)
    [dashes] = re.findall(r'x1="(\S+)" y1="(\S+)" x2="(\S+)" y2="(\S+)"[^>]*dasharray', svg)
    assert [dashes[:2], dashes[2:]] == rings and "Dashes join" in drawings.legend(drawn)


_DRAWN = """tab => new URLSearchParams(location.search).get("tab") === tab
    && document.querySelector("[data-test-script-state=notRunning] :is(.main-svg text, canvas)")
    && !document.querySelector("[data-stale=true], [data-retained], [data-testid=stSkeleton]")"""
_CUT_OFF = """() => [
    ...[...document.querySelectorAll(".stMain, .stMain *:not(svg *, .katex *, input)")].filter(
        each => each.clientWidth > 1 && each.scrollWidth > each.clientWidth + 2
            && getComputedStyle(each).overflowX !== "visible"),
    ...[...document.querySelectorAll(".main-svg text")].filter(text => {
        const [inner, outer] = [text, text.closest("svg")].map(e => e.getBoundingClientRect());
        return inner.width && (inner.left < outer.left - 2 || inner.right > outer.right + 2);
    }),
].map(each => each.textContent.slice(0, 60))"""


@pytest.mark.browser
@pytest.mark.slow
def test_nothing_is_cut_off_on_a_small_screen(page, tmp_path):
    name = measured("mass", "<b>polar", metric="rmse")
    ours, *_ = (run(name, method=m, size=8, seeds=2) for m in ("committee", "random", "whole"))
    page.set_viewport_size({"width": 1024, "height": 768})
    with serving(tmp_path, "--read-only") as url:
        for name, tabs in {"results": [], **TABS}.items():
            page.goto(f"{url}/{name}?run={ours.run}")
            for tab in [None, *tabs[1:]]:
                if tab:
                    page.get_by_role("tab", name=tab).click()
                page.wait_for_function(_DRAWN, arg=tab)
                assert page.evaluate(_CUT_OFF) == [], (name, tab)
        page.add_style_tag(content="p { width: 2rem; overflow: hidden; text-wrap: nowrap }")
        assert page.evaluate(_CUT_OFF), "the check sees text that is cut off"
