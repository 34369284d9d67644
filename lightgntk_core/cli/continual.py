"""`lightgntk continual`."""

import json
from typing import Any

from lightgntk_core.cli import terminal
from lightgntk_core.cli.options import Json
from lightgntk_core.cli.own_data import importing
from lightgntk_core.execution.own_models import with_stored_models
from lightgntk_core.studies.continual.result import HEADER, ContinualResult
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library


@importing
def continual(as_json: Json = False, **options: Any) -> None:
    """Learn task after task from a distilled memory. The dataset is a name or a path."""
    spec = ContinualSpec(**library.located(with_stored_models(options)))
    from lightgntk_core.studies.continual.api import run_continual

    with terminal.progress_bars(spec.seeds) as show:
        result = run_continual(spec, show)
    if as_json:
        for note in result.notes:
            terminal.err.print(note, soft_wrap=True)
        print(json.dumps(result.summary()))
    else:
        _print(result)


def _print(result: ContinualResult) -> None:
    spec, numbers = result.spec, [str(index + 1) for index in range(len(result.tasks))]
    seeds = counted(spec.seeds, "seed")
    terminal.out.print(f"{spec.dataset}, {spec.label}, {spec.budget}, {seeds}", style="bold")
    terminal.print_source(result.source)
    rows = zip(numbers, result.tasks, result.matrix, strict=True)
    terminal.print_table(
        ["After task", "New classes", *(f"On {number}" for number in numbers)],
        ([number, ", ".join(names), *(f"{a:.1f}" for a in row)] for number, names, row in rows),
    )
    terminal.out.print()
    terminal.print_table(HEADER, ([name, *row.cells()] for name, row in result.rows.items()))
    legend = "AP is the mean test accuracy at the end. AF is its mean change since each task."
    for line in (legend, *result.notes, f"Run {result.run}"):
        terminal.out.print(line, soft_wrap=True)
