"""The options that let a command's `--dataset` be the path of the user's own data."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from lightgntk_core.cli import terminal
from lightgntk_core.datasets.importing.mapping import NAMES, Mapping
from lightgntk_core.errors import UserError
from lightgntk_core.workspace.imports.resolving import resolve


def _option(field: str, metavar: str | None = None) -> Any:
    return typer.Option(help=Mapping.model_fields[field].description, metavar=metavar)


_COLUMN = f"Give a column a role, or none after the =. The roles are {', '.join(NAMES)}"
Columns = Annotated[list[str] | None, typer.Option(help=_COLUMN, metavar="ROLE=COLUMN")]
OPTIONS: dict[str, Any] = {
    "label": Annotated[str | None, _option("label", "COLUMN")],
    "threshold": Annotated[float | None, _option("threshold")],
    "column": Columns,
    "unlabelled": Annotated[str | None, _option("unlabelled", "LABEL")],
    "ignore": Annotated[list[str] | None, _option("ignore", "COLUMN")],
    "keep": Annotated[list[str] | None, _option("keep", "COLUMN")],
    "categorical": Annotated[list[str] | None, _option("categorical", "COLUMN")],
    "scale": Annotated[bool | None, _option("scale")],
    "metric": Annotated[str | None, _option("metric")],
    "name": Annotated[str | None, typer.Option(help="The name to import the data under")],
}


def roles(pairs: list[str] | None) -> dict[str, Any]:
    mapping = {}
    for pair in pairs or ():
        role, equals, column = pair.partition("=")
        if not equals or role.lower() not in NAMES:
            raise UserError(
                f"--column takes ROLE=COLUMN, not {pair!r}. The roles are {', '.join(NAMES)}."
            )
        mapping[role.lower()] = column
    return mapping


def importing(command: Callable[..., None]) -> Callable[..., None]:
    """Add the import options to a command with `**options`, which then gets `dataset` as a name."""

    def wrapper(**options: Any) -> None:
        mapping = {name: options.pop(name) for name in OPTIONS}
        mapping |= roles(mapping.pop("column"))
        shown = terminal.err.status("Reading the data") if terminal.err.is_terminal else None
        with shown or nullcontext():

            def progress(done: float, /, **point: float) -> None:
                if shown:
                    shown.update(f"Reading the data: {done:.0%}")

            name = resolve(options["dataset"], progress=progress, **mapping)
        command(**options | {"dataset": name})

    *own, rest = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature([*own, *added, rest])  # type: ignore[attr-defined]
    wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
    return wrapper
