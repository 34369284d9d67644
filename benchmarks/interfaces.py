"""Run specs in turn through one interface, in processes of their own, and time each."""

import json
import shlex
import subprocess
import time
from collections.abc import Generator
from functools import partial
from urllib.parse import urlencode

from loky import ProcessPoolExecutor
from playwright import sync_api

import lightgntk_core as lg
from benchmarks.common import timed
from benchmarks.driving import COMMAND, browsing, launch, serving
from lightgntk_app.launch.launch_form import form_of
from lightgntk_core.home import home
from lightgntk_core.workspace.runs import Run

Timings = Generator[tuple[str, float], None, None]
"""Each run's id and its seconds. One that takes more than `cap` raises one of `TIMEOUTS`."""
TIMEOUTS = TimeoutError, subprocess.TimeoutExpired, sync_api.TimeoutError


def library(specs: list[lg.Spec], cap: float) -> Timings:
    """`lg.run`, with its imports done."""
    process = ProcessPoolExecutor(1)
    try:
        for spec in specs:
            result, seconds = process.submit(_call, spec).result(cap)
            yield result.run, seconds
    finally:
        process.shutdown(kill_workers=True)


def _call(spec: lg.Spec) -> tuple[lg.Result, float]:
    return timed(partial(lg.run, spec), repeats=1)


def cli(specs: list[lg.Spec], cap: float) -> Timings:
    """`lightgntk run`, from the start of Python to its exit."""
    for spec in specs:
        command = [*COMMAND, *shlex.split(spec.command())[1:], "--json"]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, timeout=cap)
        if done.returncode == 2:
            raise lg.UserError(done.stderr)
        done.check_returncode()
        yield json.loads(done.stdout)["run"], time.perf_counter() - start


def browser(specs: list[lg.Spec], cap: float) -> Timings:
    """From pressing Launch on a page that has loaded, until it shows the result."""
    with serving(home()) as url, browsing() as page:
        page.set_default_timeout(1000 * cap)
        for spec in specs:
            page.goto(f"{url}/?{urlencode(form_of(spec))}")
            page.get_by_text("validation and").first.wait_for()  # The dataset has been read.
            before, start = Run.all()[:1], time.perf_counter()
            launch(page)
            while (newest := Run.all()[:1]) == before:
                page.wait_for_timeout(20)
            [run] = newest
            link = page.locator(f"a[href*='{run.id}']").first
            link.or_(page.get_by_text("failed.")).wait_for()
            if error := run.status().get("error"):
                raise lg.UserError(error)
            yield run.id, time.perf_counter() - start


def starting() -> dict[str, float]:
    """Seconds until the command line and the app first answer."""
    ask = partial(subprocess.run, [*COMMAND, "--help"], capture_output=True, check=True)
    seconds = {"`lightgntk --help`": timed(ask)[1]}
    with browsing() as page:
        start = time.perf_counter()
        with serving(home()) as url:
            page.goto(url)
            page.get_by_role("button", name="Launch", exact=True).wait_for()
            seconds["`lightgntk app`, to the Launch button"] = time.perf_counter() - start
    return seconds


INTERFACES = {"library": library, "cli": cli, "browser": browser}
