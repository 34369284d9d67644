"""Seconds that a class waits on a read-only app's Spectrum page, when all act at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.common import introduce, print_row, timed
from benchmarks.driving import server
from benchmarks.session import Session, session

METHOD = """Each student is a websocket client of a read-only app's Spectrum page, and all act at
the same instant. Times are in seconds."""
Step = Callable[[Session, int], Session]


def steps(dataset: str) -> dict[str, Step]:
    """What a student does, given their seat's number."""
    return {
        "Open the page": lambda own, _: own.open("spectrum"),
        "Move p": lambda own, seat: own.slide("Share kept, p", (seat % 20 + 1) / 20),
        "Draw again": lambda own, _: own.press("Draw again"),
        "Each choose another size": lambda own, seat: own.slide("Nodes", 10 + seat),
        "Open the Error tab": lambda own, _: own.open("spectrum", "tab=Error"),
        "Move p there": lambda own, seat: own.slide("Share kept, p", (seat % 10 + 1) / 10),
        f"Open the density of {dataset}": lambda own, _: own.open(
            "spectrum", f"graph={dataset}&tab=Density"
        ),
    }


def main(students: int = 40, dataset: str = "chembl") -> None:
    """A teacher has opened the page first, so the server has its imports."""
    with TemporaryDirectory() as home, ExitStack() as stack:
        os.environ["LIGHTGNTK_HOME"] = home
        url, process = stack.enter_context(server(Path(home), "--read-only"))
        teacher, *seats = (stack.enter_context(session(url)) for _ in range(students + 1))
        teacher.open("spectrum", "graph=path")
        pool = stack.enter_context(ThreadPoolExecutor(students))
        introduce("A class at once", METHOD)
        print_row([f"{students} at once", "Median", "Worst", "Server CPU", "Server MB"], True)
        for name, step in steps(dataset).items():
            before = sum(process.cpu_times()[:2])
            actions = [partial(step, own, seat) for seat, own in enumerate(seats)]
            waits = [seconds for _, seconds in pool.map(partial(timed, repeats=1), actions)]
            assert all(own.all("plotly_chart") for own in seats)
            seconds = median(waits), max(waits), sum(process.cpu_times()[:2]) - before
            megabytes = process.memory_info().rss // 2**20
            print_row([name, *(f"{each:.2f}" for each in seconds), megabytes])


if __name__ == "__main__":
    typer.run(main)
