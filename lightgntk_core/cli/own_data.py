"""The options that let a command's `--dataset` be the path of the user's own data."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any

import typer

from lightgntk_core.cli import terminal
from lightgntk_core.datasets.importing.mapping import FILE_ROLES, NAMES, Mapping
from lightgntk_core.errors import UserError
from lightgntk_core.progress import Progress
from lightgntk_core.workspace.imports.resolving import resolve


def _option(field: str, metavar: str | None = None) -> Any:
    return typer.Option(help=Mapping.model_fields[field].description, metavar=metavar)


_COLUMN = f"Give a column a role, or none after the =. The roles are {', '.join(NAMES)}"
Columns = Annotated[list[str] | None, typer.Option(help=_COLUMN, metavar="ROLE=COLUMN")]
_FILE = f"Give a file or an array a role, or none after the =: {', '.join(FILE_ROLES)}"
OPTIONS: dict[str, Any] = {
    "label": Annotated[list[str] | None, _option("label", "COLUMN")],
    "threshold": Annotated[float | None, _option("threshold")],
    "column": Columns,
    "file": Annotated[list[str] | None, typer.Option(help=_FILE, metavar="ROLE=NAME")],
    "header": Annotated[bool | None, _option("header")],
    "bipartite": Annotated[bool | None, _option("bipartite")],
    "directed": Annotated[
        bool | None,
        typer.Option("--directed/--undirected", help=Mapping.model_fields["directed"].description),
    ],
    "weight": Annotated[str | None, _option("weight", "COLUMN")],
    "time": Annotated[str | None, _option("time", "COLUMN")],
    "edge_type": Annotated[str | None, _option("edge_type", "COLUMN")],
    "edge_split": Annotated[str | None, _option("edge_split", "COLUMN")],
    "node_time": Annotated[str | None, _option("node_time", "COLUMN")],
    "node_type": Annotated[str | None, _option("node_type", "COLUMN")],
    "summaries": Annotated[bool | None, _option("summaries")],
    "split_by": Annotated[str | None, _option("split_by", "time|random")],
    "inductive": Annotated[bool | None, _option("inductive")],
    "split_number": Annotated[int | None, _option("split_number")],
    "unlabelled": Annotated[list[str] | None, _option("unlabelled", "LABEL")],
    "ignore": Annotated[list[str] | None, _option("ignore", "COLUMN")],
    "keep": Annotated[list[str] | None, _option("keep", "COLUMN")],
    "categorical": Annotated[list[str] | None, _option("categorical", "COLUMN")],
    "scale": Annotated[bool | None, _option("scale")],
    "metric": Annotated[str | None, _option("metric")],
    "name": Annotated[str | None, typer.Option(help="The name to import the data under")],
}


def roles(
    pairs: list[str] | None, flag: str = "--column", known: Collection[str] = NAMES
) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for pair in pairs or ():
        role, equals, name = pair.partition("=")
        if not equals or role.lower() not in known:
            form = "ROLE=COLUMN" if flag == "--column" else "ROLE=NAME"
            raise UserError(f"{flag} takes {form}, not {pair!r}. The roles are {', '.join(known)}.")
        if mapping.setdefault(role.lower(), name) != name:
            raise UserError(f"{flag} {role}= is given twice, with different values. Keep one.")
    return mapping


def take_mapping(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the import options from a command's, and return them as Python takes them."""
    mapping = {name: options.pop(name) for name in OPTIONS}
    columns = roles(mapping.pop("column"))
    mapping["label"] = mapping["label"] or None
    if mapping["label"] and "label" in columns and {columns["label"]} != set(mapping["label"]):
        raise UserError("--label and --column label= name different columns. Keep one.")
    files = roles(mapping.pop("file"), "--file", FILE_ROLES)
    return mapping | columns | {"files": files}


@contextmanager
def shown_progress() -> Iterator[Progress]:
    shown = terminal.err.status("Reading the data") if terminal.err.is_terminal else None

    def progress(done: float, /, **point: float) -> None:
        if shown:
            shown.update(f"Reading the data: {done:.0%}")

    with shown or nullcontext():
        yield progress


def importing(command: Callable[..., None]) -> Callable[..., None]:
    """Add the import options to a command with `**options`, which then gets `dataset` as a name."""

    def wrapper(**options: Any) -> None:
        mapping = take_mapping(options)
        with shown_progress() as progress:
            name = resolve(options["dataset"], progress=progress, **mapping)
        command(**options | {"dataset": name})

    *own, rest = inspect.signature(command).parameters.values()
    wrapper.__signature__ = inspect.Signature([*own, *parameters(), rest])  # type: ignore[attr-defined]
    wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
    return wrapper


def parameters() -> list[inspect.Parameter]:
    return [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in OPTIONS.items()
    ]
