"""`--compare`: after a run's own result, its set with other models."""

from typing import Annotated

import typer

from lightgntk_core.cli import terminal
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies import other_models
from lightgntk_core.workspace.result import Result

Compare = Annotated[
    bool,
    typer.Option("--compare", help="Then score it with other models, beside random and all data"),
]


def computed(result: Result) -> other_models.Comparison:
    def starting(spec: Spec) -> None:
        terminal.err.print(f"Comparing: {spec.method} with {spec.evaluator}")

    return other_models.compare(result, starting)


def show(result: Result) -> None:
    found = computed(result)
    terminal.out.print(f"\n{found.sentence}", style="bold", soft_wrap=True)
    terminal.print_table(other_models.HEADER, found.table())
    for error in found.errors:
        terminal.err.print(error, soft_wrap=True)
