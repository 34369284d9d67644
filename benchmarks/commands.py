"""Seconds to import each format, to suggest a batch and to write a report, in each interface."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from playwright.sync_api import Page

import lightgntk_core as lg
from benchmarks import formats
from benchmarks.common import introduce, print_row, timed
from benchmarks.driving import COMMAND, browsing, press, serving
from lightgntk_core.home import cache_root, home
from lightgntk_core.workspace import imported

METHOD = """Each is timed once, with an empty cache. The library's seconds leave out its imports,
the command line's are the whole process's, and the browser's run from the upload, the visit or the
click to the result. The molecules are Enamine10k's, and the graphs are generated, with 32 features
and 6 edges a node. No default was chosen on either."""
SIZES = {"small": (1000, 1000), "large": (10_000, 20_000)}
"""The numbers of molecules and of nodes."""


@dataclass(frozen=True)
class Work:
    """One thing that a user does: as a call, as a command's words, and on a page."""

    title: str
    call: Callable[[], object]
    words: list[str]
    act: Callable[[Page, str], None]
    prepare: Callable[[], object] = lambda: None


def importing(title: str, path: Path) -> Work:
    def upload(page: Page, url: str) -> None:
        page.locator("input[type=file]").set_input_files(path)
        save = page.get_by_role("button", name="Save dataset")
        check = page.get_by_role("button", name="Check in the background")
        save.or_(check).first.wait_for()
        if check.count():
            check.click()
        save.click()
        page.get_by_text("Saved as").wait_for()

    forget = partial(shutil.rmtree, imported.root(), ignore_errors=True)
    return Work(f"Import {title}", partial(lg.load, path), ["import", str(path)], upload, forget)


def suggesting(title: str, dataset: str) -> Work:
    def visit(page: Page, url: str) -> None:
        page.goto(f"{url}/suggest?dataset={dataset}&size=100&tab=Next+batch")
        page.get_by_role("button", name="Download the sheet").wait_for()

    words = ["suggest", "--dataset", dataset, "--size", "100", "--label", ""]
    call = partial(lg.suggest, dataset, 100, label="")
    return Work(f"Suggest 100 of {title}", call, words, visit)


def reporting(title: str, dataset: str) -> Work:
    run, out = lg.run(lg.Spec(dataset=dataset)).run, home() / "report.html"

    def download(page: Page, url: str) -> None:
        page.goto(f"{url}/results?run={run}")
        with page.expect_download() as file:
            press(page, "report")
        file.value.path()

    call = partial(lg.export, run, out, force=True)
    words = ["export", run, "--out", str(out), "--force"]
    return Work(f"Report on {title}", call, words, download)


def works(folder: Path, molecules: int, nodes: int) -> Iterator[Work]:
    written = {
        f"{molecules:,} molecules": formats.of_molecules(folder, molecules),
        f"{nodes:,} nodes": formats.of_graph(folder, nodes),
    }
    for title, files in written.items():
        yield from (importing(f"{title}, {kind}", path) for kind, path in files.items())
        dataset = lg.load(files["CSV"]).name
        yield suggesting(title, dataset)
        yield reporting(title, dataset)


def measure(work: Work, page: Page, url: str) -> Iterator[float]:
    command = partial(subprocess.run, [*COMMAND, *work.words], capture_output=True, check=True)
    page.goto(f"{url}/data")
    page.get_by_text("Your files").wait_for()
    for way in (work.call, command, partial(work.act, page, url)):
        work.prepare()
        shutil.rmtree(cache_root(), ignore_errors=True)
        yield timed(way, repeats=1)[1]


def main(sizes: Annotated[list[str] | None, typer.Argument(help="small, large")] = None) -> None:
    introduce("Imports, suggestions and reports", METHOD)
    print_row(["Work", "Library", "CLI", "Browser"], header=True)
    with TemporaryDirectory() as folder:
        os.environ["LIGHTGNTK_HOME"] = folder
        lg.load(formats.of_molecules(Path(folder), 100)["CSV"])  # This loads the libraries.
        with serving(Path(folder)) as url, browsing() as page:
            for size in sizes or SIZES:
                for work in works(Path(folder), *SIZES[size]):
                    print_row([work.title, *(f"{s:.1f}" for s in measure(work, page, url))])


if __name__ == "__main__":
    typer.run(main)
