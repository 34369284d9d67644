"""What the command line prints for people: progress bars and tables."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from lightgntk_core.wording import counted, printable, printable_lines
from lightgntk_core.workspace.result import Result, score_text


class _PlainConsole(Console):
    """Shows the control characters in users' text, which a terminal would obey."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable_lines(text), **options)


# Wide enough for one line a row on any terminal, so that ids can be copied and rows searched.
out = _PlainConsole(markup=False, highlight=False, emoji=False, width=1000)
err = _PlainConsole(markup=False, highlight=False, emoji=False, stderr=True)


def escape_unencodable() -> None:
    """Spell out a character that the output's encoding lacks, as cp1252 lacks λ, and go on."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def progress_bars(seeds: int) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Bars for the seeds and the stage on a terminal; elsewhere a line for each stage."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bars:
        overall, current = bars.add_task("seeds", total=seeds), bars.add_task("load", total=1)
        last = None

        def show(status: dict[str, Any]) -> None:
            nonlocal last
            text = status["stage"]
            if (now := (status["seed"], text)) != last:
                last = now
                bars.reset(current)
                if not err.is_terminal:
                    err.print(f"seed {status['seed'] + 1}/{seeds}: {text}")
            if status["curve"] and text == "distill":
                text += " (loss {loss:.4f}, validation {validation:.1f})".format(
                    **status["curve"][-1]
                )
            bars.update(overall, completed=status["seed"])
            bars.update(current, completed=status["done"], description=text)

        yield show


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    table = Table(*map(printable, header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    out.print(table)


def print_source(source: str | None) -> None:
    if source:
        out.print(f"Data: {source}", soft_wrap=True)


def print_result(result: Result) -> None:
    spec = result.spec
    seeds = counted(spec.seeds, "seed")
    out.print(
        f"{spec.dataset}, {spec.level} level, {result.size_text} items, {seeds}", style="bold"
    )
    print_source(result.source)
    if result.extent:
        out.print(result.extent_text, soft_wrap=True)
    rows = {spec.label: result.scores, **result.references}
    header = ["method", f"test {result.metric} ({spec.evaluator})"]
    print_table(
        header, ([name, score_text(scores, result.metric)] for name, scores in rows.items())
    )
    for metric, scores in result.also.items():
        out.print(f"Test {metric}: {score_text(scores, metric)}")
    if by_label := result.by_label.items():
        each = ([name, score_text(scores, result.metric)] for name, scores in by_label)
        print_table(["label", f"test {result.metric}"], each)
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in result.seconds.items())
    lines = [f"Seconds a seed: {stages}", f"The method read {result.seeds[0].labels_read}."]
    for line in (*lines, *result.notes, f"Run {result.run}"):
        out.print(line, soft_wrap=True)
