"""`lightgntk app`."""

from importlib.metadata import entry_points
from typing import Annotated

import typer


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
