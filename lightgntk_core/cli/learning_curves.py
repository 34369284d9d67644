"""Print what a search for the smallest set found."""

from itertools import zip_longest

from lightgntk_core.cli import terminal
from lightgntk_core.tasks.scores import score_text
from lightgntk_core.workspace.result import Result


def print_curves(result: Result) -> None:
    """The first seed's curve, and each seed's outcome. Nothing if the size was given."""
    if not (curves := result.learning_curves):
        return
    first, rows = curves[0], []
    for size, *scores in zip_longest(first.sizes, first.scores, first.random):
        cells = ["" if score is None else score_text([score], result.metric) for score in scores]
        rows.append([f"{size:,}", *cells, "kept" if size == first.size else ""])
    rows.append(
        [f"{first.samples:,}", *[score_text([first.whole], result.metric)] * 2, "all the data"]
    )
    terminal.out.print(f"\nValidation {result.metric} by size, seed {result.seeds[0].seed}")
    terminal.print_table(["items", result.spec.method, "random", ""], rows)
    for seed, curve in zip(result.seeds, curves, strict=True):
        terminal.out.print(f"Seed {seed.seed}: {curve.verdict}", soft_wrap=True)
