"""The `lightgntk` command."""

import atexit
import gc
import sys

import typer

from lightgntk_core import terminal
from lightgntk_core.cli import continual, files, running, serving, sweeping
from lightgntk_core.errors import Cancelled, UserError

cli = typer.Typer(
    help="Shrink a graph dataset to a few samples per class.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serving.app, running.run, sweeping.sweep, continual.continual,
    files.export, files.predict, running.runs, files.datasets,
):  # fmt: skip
    cli.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with status 2 and one plain message."""
    atexit.register(gc.freeze)  # Collecting torch's modules at the exit takes half a second.
    terminal.escape_unencodable()
    given = sys.argv[1:] if arguments is None else arguments
    try:
        cli(given or ["--help"], prog_name="lightgntk")
    except (UserError, OSError) as error:
        terminal.err.print(f"Error: {error}", soft_wrap=True)
        sys.exit(2)
    except Cancelled:
        terminal.err.print("The run was cancelled.")
        sys.exit(130)
