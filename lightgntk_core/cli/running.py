"""`lightgntk run`, `lightgntk evaluate` and `lightgntk runs`."""

import json
from typing import Annotated, Any

import typer

from lightgntk_core.cli import comparing, learning_curves, terminal
from lightgntk_core.cli.comparing import Compare
from lightgntk_core.cli.options import Json
from lightgntk_core.cli.own_data import importing
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.execution.own_models import with_stored_models
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import BUDGET
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies import other_models
from lightgntk_core.studies.continual import result as continual
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, score_text, spec_of
from lightgntk_core.workspace.runs import Run


@importing
def run(as_json: Json = False, compare: Compare = False, **options: Any) -> None:
    """Distil a dataset and score the result. The dataset is a name, or the path of your data."""
    _execute(Spec(**library.located(with_stored_models(options))), as_json, compare)


@importing
def evaluate(
    set_file: Annotated[
        str, typer.Argument(metavar="FILE", help="An export, a list of ids, or GraphSlim's files")
    ],
    as_json: Json = False,
    compare: Compare = False,
    **options: Any,
) -> None:
    """Score a set that was made elsewhere, as a stored run."""
    from lightgntk_core.execution.outside_sets import spec_for

    _execute(spec_for(set_file, **options), as_json, compare)


def distilling_options() -> set[str]:
    """The options that only making a set reads."""
    making = {name for method in METHODS.values() for name in method.model_fields}
    scoring = {name for evaluator in EVALUATORS.values() for name in evaluator.model_fields}
    return making - scoring | {"method", *BUDGET, "spectrum", "p", "max_neighbours"}


def _execute(spec: Spec, as_json: bool, compare: bool) -> None:
    from lightgntk_core import api

    if compare:
        other_models.plan(spec)  # It refuses a baseline before anything is computed.
    with terminal.progress_bars(spec.seeds) as show:
        result = api.run(spec, show)
    if as_json:
        for note in result.notes:
            terminal.err.print(note, soft_wrap=True)
        more = {"comparison": comparing.computed(result).summary()} if compare else {}
        print(json.dumps(result.summary() | more))
    else:
        terminal.print_result(result)
        learning_curves.print_curves(result)
        if compare:
            comparing.show(result)


def runs() -> None:
    """List the stored runs, newest first, and then the continual ones."""

    def row(run: Run) -> list[str]:
        spec, state = spec_of(run), run.status()["state"]
        if state == "done":
            try:
                result = Result.of(run)
                state = f"{score_text(result.scores, result.metric)} {result.metric}"
            except UserError:
                state = "damaged"
        return [run.id, spec.dataset, spec.level, spec.label, spec.budget, spec.evaluator, state]

    def course(run: Run) -> list[str]:
        spec, state = continual.spec_of(run), run.status()["state"]
        return [run.id, spec.dataset, spec.level, spec.label, spec.budget, "continual", state]

    if rows := [*map(row, Run.all()), *map(course, Run.all(continual.KIND))]:
        header = ["run", "dataset", "level", "method", "budget", "evaluator", "result"]
        terminal.print_table(header, rows)
    else:
        terminal.out.print("No runs yet. Try: lightgntk run --dataset chembl")
    for fault in (*Run.faults(), *Run.faults(continual.KIND)):
        terminal.err.print(fault, soft_wrap=True)
