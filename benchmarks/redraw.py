"""Seconds from a click in the browser until the page has stopped changing."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from playwright.sync_api import Page

import lightgntk_core as lg
from benchmarks.common import introduce, print_row
from benchmarks.driving import browsing, click_cell, click_point, launch, serving
from lightgntk_core.workspace.runs import Run

METHOD = """Seconds from a click until the page stops changing, as the median of three. The server,
a headless Chromium and any run share the cores. A view's first opening takes longer, as it embeds
the dataset or samples its spectra."""
REPEATS = 3
WATCH = """() => {
    addEventListener("pointerup", () => { window.clicked = performance.now() }, true);
    const passing = ".hoverlayer, .modebar-container, [data-testid=stProgress]";
    const counts = ({target}) => !(target.closest ? target : target.parentNode)?.closest(passing);
    const note = changes => { if (changes.some(counts)) window.changed = performance.now() };
    new MutationObserver(note).observe(
        document.querySelector("[data-testid=stMain]"),
        {subtree: true, childList: true, characterData: true, attributeFilter: ["d", "src"]},
    );
    window.clicked = window.changed = performance.now();
}"""
SETTLED = """() => document.querySelector("[data-test-script-state=notRunning] .main-svg")
    && performance.now() - Math.max(window.changed, window.clicked) > 600"""
Action = Callable[[Page, int], object]


def _toggle(role: Any, *names: str) -> Action:
    return lambda page, turn: page.get_by_role(role, name=names[turn % 2], exact=True).click()


def _point(chart: str, trace: str, step: int) -> Action:
    return lambda page, turn: click_point(page, chart, trace, (turn + 1) * step)


VIEWS: dict[str, tuple[str, Action]] = {
    "Spectrum: draw again": ("spectrum?graph={dataset}", _toggle("button", *["Draw again"] * 2)),
    "Spectrum: click an eigenvalue": (
        "spectrum?graph={dataset}",
        _point("eigenvalues", "dropped", 2),
    ),
    "Kernel: click a cell": (
        "kernel?run={run}",
        lambda page, turn: click_cell(page, "kernel", 0.6, 0.1 + turn / 6),
    ),
    "Kernel: another strategy": (
        "kernel?run={run}&tab=Exact+and+sampled",
        _toggle("radio", "top", "weighted"),
    ),
    "Coreset: click a pick": ("coreset?run={run}", _point("map", "class 1", 1)),
    "Coreset: another map": ("coreset?run={run}", _toggle("radio", "variance", "labels")),
    "Compare: another tab": (
        "compare?datasets={dataset}&repeats=1&budgets=10&tab=Budget+and+time",
        _toggle("tab", "Ridge", "Budget and time"),
    ),
}


def redraw(page: Page, url: str, act: Action) -> float:
    page.goto(url)
    page.locator(".js-plotly-plot").first.wait_for(timeout=60_000)
    page.evaluate(WATCH)
    times = []
    for turn in range(REPEATS):
        page.wait_for_function(SETTLED, polling=200)
        act(page, turn)
        page.wait_for_function(f"window.changed > window.clicked && ({SETTLED})()", polling=200)
        times.append(page.evaluate("window.changed - window.clicked") / 1000)
    return median(times)


def main(
    datasets: Annotated[list[str] | None, typer.Argument()] = None,
    only: Annotated[str, typer.Option(help="A page, such as Coreset")] = "",
) -> None:
    views = {title: view for title, view in VIEWS.items() if title.startswith(only)}
    datasets = datasets or ["NCI1", "Cora", "ogbg-molhiv"]
    with TemporaryDirectory() as home:
        os.environ["LIGHTGNTK_HOME"] = home
        runs = {name: lg.run(lg.Spec(dataset=name, method="ridge")).run for name in datasets}
        for name in datasets:
            for options in (
                {"method": "random"},
                {"method": "herding"},
                {"ridge": 1},
                {"ridge": 0.01},
            ):
                lg.run(lg.Spec(dataset=name, **options))
        with serving(Path(home)) as url, browsing() as page:

            def measure() -> dict[str, list[float]]:
                return {
                    view: [
                        redraw(page, f"{url}/{path.format(dataset=d, run=runs[d])}", act)
                        for d in runs
                    ]
                    for view, (path, act) in views.items()
                }

            idle = measure()
            page.goto(f"{url}/?pretrain_steps=100000&compare=false")
            launch(page)
            page.get_by_text("· pretrain").wait_for()
            busy = measure()
            assert Run.all()[0].status()["state"] == "running"
    introduce("Redraws", METHOD)
    print_row(["Idle / during a run", *datasets], header=True)
    for view in views:
        print_row(
            [view, *(f"{a:.2f} / {b:.2f}" for a, b in zip(idle[view], busy[view], strict=True))]
        )


if __name__ == "__main__":
    typer.run(main)
