"""`lightgntk app`."""

import os
import secrets
from importlib.metadata import entry_points
from typing import Annotated

import typer

from lightgntk_core.errors import UserError
from lightgntk_core.execution import cluster

LOOPBACK = ("127.0.0.1", "localhost", "::1")
TOKEN_VARIABLE = "LIGHTGNTK_TOKEN"
SHORTEST_TOKEN = 16
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", envvar=cluster.ADDRESS, help="Compute on the Ray cluster at HOST:PORT."
    ),
]


def app(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs the token.")
    ] = LOOPBACK[0],
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Show results; start, upload and delete nothing.")
    ] = False,
    token: Annotated[
        bool, typer.Option("--token", help="Ask for an access token on loopback too.")
    ] = False,
    ray: Ray = None,
) -> None:
    """Serve the browser app. The access token is $LIGHTGNTK_TOKEN, or else a fresh one."""
    secret = os.environ.get(TOKEN_VARIABLE, "")
    if 0 < len(secret) < SHORTEST_TOKEN:
        raise UserError(f"{TOKEN_VARIABLE} must have at least {SHORTEST_TOKEN} characters.")
    if not secret and (token or host not in LOOPBACK):
        secret = secrets.token_urlsafe(24)
    if ray:
        cluster.join(ray).close()  # A cluster that cannot serve is reported before any page opens.
        os.environ[cluster.ADDRESS] = ray
    # The app builds on the core, so the core finds it by an entry point and not by an import.
    [serve] = entry_points(group="lightgntk", name="serve")
    serve.load()(host, port, read_only, secret)
