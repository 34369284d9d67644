"""The `lightgntk` command."""

import atexit
import gc
import sys

import typer

from lightgntk_core.cli import (
    continual,
    files,
    importing,
    ranking,
    running,
    serving,
    suggesting,
    sweeping,
    terminal,
)
from lightgntk_core.cli.options import Command, with_options
from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.continual.spec import UNUSED, ContinualSpec

YOUNG_OBJECTS = 50_000
"""Collecting after each 700 new objects, as Python does, slows the import of torch."""


def make_cli() -> typer.Typer:
    """Made when it is needed, so that it has the options of every plug-in that there is by then."""
    cli = typer.Typer(
        help="Shrink a graph dataset to a few samples per class.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    commands = (
        serving.app,
        importing.import_,
        with_options(running.run, Spec),
        with_options(running.evaluate, Spec, running.distilling_options()),
        with_options(ranking.rank, Spec, ranking.scoring_options()),
        suggesting.suggest,
        sweeping.sweep,
        with_options(continual.continual, ContinualSpec, UNUSED),
        files.export,
        files.predict,
        running.runs,
        files.datasets,
    )
    for command in commands:
        cli.command(cls=Command)(command)
    return cli


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with status 2 and one plain message."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # Collecting torch's modules at the exit takes half a second.
    terminal.escape_unencodable()
    given = sys.argv[1:] if arguments is None else arguments
    try:
        make_cli()(given or ["--help"], prog_name="lightgntk")
    except (UserError, OSError) as error:
        message = error.worded("flag") if isinstance(error, UserError) else error
        terminal.err.print(f"Error: {message}", soft_wrap=True)
        sys.exit(2)
    except Cancelled:
        terminal.err.print("The run was cancelled.")
        sys.exit(130)
