"""Whatever was done in a tab, it shows what a fresh tab shows at its URL, and launches that.

Pages are found in the menu and controls on the page, so a new one needs no change here.
"""

import os
import random
import re
import time
from contextlib import contextmanager

import pytest
from playwright import sync_api
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks.driving import launch, menu, serving, visit
from lightgntk_app.shared.address import spelt
from lightgntk_core.datasets import files
from lightgntk_core.pipeline.options import BUDGET
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run
from tests.app.test_server_faults import until

SEED = int(os.environ.get("WANDER_SEED", 0))
_VIEW = """() => {
    const all = selector => [...document.querySelectorAll(`.stMain ${selector}`)];
    const busy = "[data-stale=true], [data-testid=stSkeleton], [data-retained]";
    if (!document.querySelector("[data-test-script-state=notRunning]")) return null;
    if (all(`:is(${busy})`).length || !all("h2").length) return null;
    return {
        url: location.href,
        text: all(":is(p, td, th, code)").map(each => each.textContent),
        inputs: all("input").map(each => each.type === "checkbox" ? each.checked : each.value),
        tags: all(".stMultiSelect").map(each => each.textContent),
        chosen: all(":is([aria-checked=true], [aria-selected=true], [aria-current=page])")
            .map(each => each.textContent),
        charts: all(".js-plotly-plot").map(plot =>
            JSON.stringify(plot.data?.map(({name, x, y, z}) => [name, x, y, z]))),
        pictures: all("img").map(each => each.src),
    };
}"""
_FORM = """() => Object.fromEntries([...document.querySelectorAll(".stMain input")].map(each => [
    each.closest("[class*=st-key-]")?.className.match(/st-key-(\\S+)/)[1],
    each.type === "checkbox" ? String(each.checked) : each.value || each.placeholder,
]))"""


def pick(page, control, chance):
    """Never a dataset that would be downloaded."""
    absent = {entry.name for entry in library.entries() if not files.available(entry)}
    box, options = control.get_by_role("combobox"), page.get_by_role("option")
    taken = {box.input_value(), *control.inner_text().splitlines(), "No results"}
    for tries_left in reversed(range(6)):  # A redraw, or the end of a scroll, closes the list.
        try:
            box.scroll_into_view_if_needed()
            box.press("ArrowDown")
            options.first.wait_for(timeout=5000)
            offered = [name for name in options.all_inner_texts() if name not in absent | taken]
            if offered:
                name = chance.choice(offered)
                page.get_by_role("option", name=name, exact=True).click(timeout=5000)
            return bool(offered)
        except sync_api.TimeoutError:
            if not tries_left:
                raise
        finally:
            box.blur()


def type_number(page, control, chance):
    field = control.locator("input")
    numbers = ["1", "2", "3"] if field.get_attribute("step") == "1" else ["0.2", "0.4"]
    field.fill(chance.choice([each for each in numbers if each != field.input_value()]))
    field.press("Enter")
    return True


def slide(page, control, chance):
    thumb = control.locator("input")
    thumb.press("ArrowRight" if thumb.input_value() == thumb.get_attribute("min") else "ArrowLeft")
    return True


def click(page, control, chance):
    control.click()
    return True


MOVES = {
    ".stSelectbox:has(input:enabled)": pick,
    ".stMultiSelect:has(input:enabled)": pick,
    ".stNumberInput:has(input:enabled)": type_number,
    ".stSlider:has(input:enabled)": slide,
    ".stCheckbox label:has(input:enabled)": click,
    "[role=radio][aria-checked=false]:enabled": click,
    "[role=tab][aria-selected=false]": click,
}


def change_subject(page, chance):
    """A page's first list is of its datasets or its runs."""
    before, lists = page.url, page.locator(".stMain :is(.stSelectbox, .stMultiSelect)")
    if lists.count() and pick(page, lists.first, chance):
        expect(page).not_to_have_url(before)


def change_anything(page, chance):
    """Any control must change the URL."""
    for closed in page.locator(".stMain details:not([open]) > summary").element_handles():
        closed.click()
    before = page.url
    for selector in chance.sample([*MOVES], len(MOVES)):
        controls = page.locator(f".stMain {selector}").all()
        if controls and MOVES[selector](page, chance.choice(controls), chance):
            expect(page).not_to_have_url(before)
            return


@contextmanager
def fresh_tab(page):
    """A page with a session of its own each time that it loads."""
    with page.context.browser.new_context(viewport=page.viewport_size) as context:
        yield context.new_page()


def view(page):
    return page.wait_for_function(_VIEW, polling=100, timeout=120_000).json_value()


def agree(page, fresh):
    """Both tabs are still drawing at first, so only a lasting difference fails."""
    deadline, opened = time.monotonic() + 90, None
    while True:
        ours = view(page)
        if ours["url"] != opened:
            fresh.goto(opened := ours["url"])
        theirs = view(fresh)
        if ours == theirs or time.monotonic() > deadline:
            break
        page.wait_for_timeout(100)
    print(opened)
    for part in ours:
        assert ours[part] == theirs[part], part
    expect(page.get_by_test_id("stException")).to_have_count(0)


def launches_its_form(page):
    form, earlier = page.evaluate(_FORM), Run.all()
    launch(page)
    until(lambda: len(Run.all()) > len(earlier))
    lead = Run.all()[-len(earlier) - 1]
    expect(page).to_have_url(re.compile(f"launch={lead.record['launch']}"))
    for run in Run.all():
        if run not in earlier:
            run.cancel()
    until(lambda: all(run.status()["state"] not in ACTIVE for run in Run.all()))

    spec = spec_of(lead)
    assert spec.chosen().keys() - form.keys() <= {*BUDGET}
    for name, value in spec.model_dump(exclude_none=True).items():
        if form.get(name, "automatic") != "automatic":
            assert form[name].lower().removesuffix(".0") == spelt(value).lower().removesuffix(".0")
    assert {
        None: spec.budget == "all",
        "per class": spelt(spec.per_class) == form.get("budget"),
        "in all": spelt(spec.size) == form.get("budget"),
        "percent": spec.size == f"{form.get('budget_share')}%",
        "smallest": spec.size == "auto",
    }[form.get("counted")]


@pytest.mark.slow
@pytest.mark.browser
def test_a_wandering_tab_agrees_with_a_fresh_one(page, data, watched, tmp_path):
    quick = {"pretrain_steps": 2, "evaluator": "prototype", "per_class": 2}
    for dataset, method, more in [
        ("motifs-100", "gntk", {"seeds": 2}),
        ("motifs-100", "random", {"seed": 1}),
        ("blocks-300", "ridge", {"level": "edge"}),
        ("blocks-300", "herding", {}),
    ]:
        lg.run(lg.Spec(dataset=dataset, method=method, **quick | more))
    lg.run_continual(lg.ContinualSpec(dataset="digits", per_class=1, classes_per_task=5))
    chance = random.Random(SEED)

    with serving(tmp_path) as url, fresh_tab(page) as fresh:
        page.goto(url)
        titles = [entry.inner_text() for entry in menu(page)]
        for title in [*chance.sample(titles, len(titles)), "Launch"]:
            visit(page, title)
            view(page)
            for change in (change_anything, change_subject):
                change(page, chance)
                agree(page, fresh)
            if title != "Launch" and chance.random() < 0.3:
                page.go_back()
                agree(page, fresh)
            elif title == "Launch":
                while not page.get_by_role("button", name="Launch", exact=True).count():
                    page.go_back()  # The form is refused.
                    agree(page, fresh)
                launches_its_form(page)
