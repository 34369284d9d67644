"""Serve the app, open it in Chromium, and work its controls. The tests use this too."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Locator, Page, sync_playwright

from lightgntk_app.server import services

COMMAND = sys.executable, "-c", "from lightgntk_core.cli import main; main()"
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@contextmanager
def browsing(width: int = 1280, height: int = 1000) -> Iterator[Page]:
    """A page that can reach nothing beyond this machine."""
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=offline)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(90_000)
        yield page


@contextmanager
def serving(folder: Path, *options: str, checkout: bool = False) -> Iterator[str]:
    with server(folder, *options, checkout=checkout) as (url, _):
        yield url


@contextmanager
def server(
    folder: Path, *options: str, checkout: bool = False
) -> Iterator[tuple[str, psutil.Popen]]:
    """`lightgntk app` in a folder, or else `streamlit run app.py` in the checkout."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*COMMAND, "app", "--port", str(port), *options]
    if checkout:
        command, folder = [sys.executable, "-m", "streamlit", "run", "app.py"], services.ROOT
        command += ["--server.port", str(port)]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    process = psutil.Popen(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
    )
    try:
        while not (
            listening := [c.laddr for c in process.net_connections() if c.status == "LISTEN"]
        ):
            assert process.poll() is None
            time.sleep(0.1)
        assert listening == [("127.0.0.1", port)]
        yield f"http://127.0.0.1:{port}", process
    finally:
        children = []
        if process.poll() is None:
            children = process.children(recursive=True)
            process.terminate()
            process.wait(30)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def launch(page: Page) -> None:
    page.get_by_role("button", name="Launch", exact=True).click()


def menu(page: Page) -> Iterator[Locator]:
    """Each page's entry in the top bar, with its group open."""
    groups = page.get_by_test_id("stTopNavSection").filter(has_not_text=re.compile(r"\d+ more"))
    entries = page.get_by_role("menuitem")
    groups.first.wait_for()
    for group in groups.all():
        group.click()
        entries.first.wait_for()
        yield from entries.all()
        page.keyboard.press("Escape")
        entries.first.wait_for(state="detached")


def visit(page: Page, title: str) -> None:
    """Go to a page by the top bar, in the same session."""
    next(entry for entry in menu(page) if entry.inner_text() == title).click()
    page.get_by_role("heading", name=title, exact=True).wait_for()


def choose(page: Page, label: str, option: str) -> None:
    page.get_by_role("combobox", name=re.compile(rf"{label}$")).click()
    page.get_by_role("option", name=option, exact=True).click()


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()


def click_point(page: Page, chart: str, trace: str, index: int) -> None:
    """Click, with the mouse, a point of the trace with this name."""
    plot = page.locator(f".st-key-chart-{chart}:not([data-retained]) .js-plotly-plot")
    plot.locator(".point").first.wait_for(state="attached")
    x, y = plot.evaluate(
        """(plot, [name, index]) => {
            const named = trace => trace.__data__[0].trace.name === name;
            const trace = [...plot.querySelectorAll(".scatterlayer .trace")].find(named);
            const box = [...trace.querySelectorAll(".point")].at(index).getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""",
        [trace, index],
    )
    _click(page, x, y)


def click_cell(page: Page, chart: str, across: float, down: float) -> None:
    """Click a heatmap this far across and down."""
    image = page.locator(f".st-key-chart-{chart}:not([data-retained]) .hm image")
    image.wait_for()
    box = image.bounding_box()
    assert box is not None
    _click(page, box["x"] + across * box["width"], box["y"] + down * box["height"])


def _click(page: Page, x: float, y: float) -> None:
    page.mouse.move(x - 1, y)
    page.mouse.click(x, y)
