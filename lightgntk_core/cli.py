"""The `lightgntk` command."""

import inspect
import json
import sys
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any

import typer

from lightgntk_core import terminal
from lightgntk_core.data import catalogue, files
from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.experiments.result import Result, score_text, spec_of
from lightgntk_core.experiments.spec import DEFAULTS, OVERRIDES, Spec, value_type
from lightgntk_core.storage.runs import Run, write_atomically

cli = typer.Typer(
    help="Shrink a graph dataset to a few samples per class.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@cli.command()
def app(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: Annotated[
        str, typer.Option(help="The address to listen on. There is no login.")
    ] = "127.0.0.1",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Show results; start nothing.")
    ] = False,
) -> None:
    """Serve the browser app."""
    # The app builds on the core, so the core finds it by an entry point and not by an import.
    [serve] = entry_points(group="lightgntk", name="serve")
    serve.load()(host, port, read_only)


def run(as_json: bool, **options: Any) -> None:
    """Distil a dataset and score the result."""
    spec = Spec(**options)
    from lightgntk_core import api

    with terminal.progress_bars(spec.seeds) as show:
        result = api.run(spec, show)
    if as_json:
        for note in result.notes:
            terminal.err.print(note, soft_wrap=True)
        print(json.dumps(result.summary()))
    else:
        terminal.print_result(result)


def _spec_options() -> list[inspect.Parameter]:
    """One command-line option for each field of `Spec`, which does the checking."""
    parameters, varied = [], {name for values in OVERRIDES.values() for name in values}
    for name, field in Spec.model_fields.items():
        kind, choices = value_type(name)
        default = "by method and level" if name in varied else DEFAULTS.get(name)
        option = typer.Option(
            help=field.description,
            metavar="|".join(choices) or None,
            show_default=default is not None and str(default),
        )
        parameters.append(
            _parameter(name, kind | None, option, ... if field.is_required() else None)
        )
    return [
        *parameters,
        _parameter("as_json", bool, typer.Option("--json", help="Print one JSON object"), False),
    ]


def _parameter(name: str, kind: Any, option: Any, default: Any) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])


run.__signature__ = inspect.Signature(_spec_options())  # type: ignore[attr-defined]
run.__annotations__ = {}
cli.command()(run)


@cli.command()
def export(
    run: Annotated[str, typer.Argument(help="A run's id, or a unique start or end of it")],
    out: Annotated[Path, typer.Option(help="The .npz file to write")],
    seed: Annotated[int | None, typer.Option(help="By default the run's first")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file")] = False,
) -> None:
    """Write a run's distilled set to a file."""
    if out.suffix.lower() != ".npz":
        raise UserError(f"Cannot export to {out.name}: the name must end in .npz.")
    found = Run.find(run)
    from lightgntk_core.experiments.running import distilled_set
    from lightgntk_core.storage.export import to_npz

    distilled = distilled_set(found, seed)
    if out.exists() and not force:
        raise UserError(
            f"{out} already exists. Choose another name, or pass --force to replace it."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, to_npz(distilled))
    terminal.out.print(f"Wrote {len(distilled)} items to {out}", soft_wrap=True)


@cli.command()
def runs() -> None:
    """List the stored runs, newest first."""

    def row(run: Run) -> list[str]:
        spec, state = spec_of(run), run.status()["state"]
        if state == "done":
            try:
                result = Result.of(run)
                state = f"{score_text(result.scores)} {result.metric}"
            except UserError:
                state = "damaged"
        return [run.id, spec.dataset, spec.level, spec.label, spec.budget, spec.evaluator, state]

    if stored := Run.all():
        header = ["run", "dataset", "level", "method", "budget", "evaluator", "result"]
        terminal.print_table(header, map(row, stored))
    else:
        terminal.out.print("No runs yet. Try: lightgntk run --dataset chembl")


@cli.command()
def datasets() -> None:
    """List the datasets."""

    def row(entry: catalogue.Entry) -> list[str]:
        place = (
            "built in" if not entry.urls else "on disk" if files.available(entry) else "download"
        )
        return [entry.name, ", ".join(entry.levels), entry.metric, place, entry.about]

    terminal.print_table(
        ["name", "levels", "metric", "files", "about"], map(row, catalogue.ENTRIES)
    )
    terminal.out.print(
        "\nAny classification set of the TU collection works by name, such as ENZYMES.\n"
        "Generated sets take a size, such as motifs-5000 or blocks-100000."
    )


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with status 2 and one plain message."""
    given = sys.argv[1:] if arguments is None else arguments
    try:
        cli(given or ["--help"], prog_name="lightgntk")
    except (UserError, OSError) as error:
        terminal.err.print(f"Error: {error}", soft_wrap=True)
        sys.exit(2)
    except Cancelled:
        terminal.err.print("The run was cancelled.")
        sys.exit(130)
