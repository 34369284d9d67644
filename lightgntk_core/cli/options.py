"""Command-line options that derive from a pydantic model, which does the checking."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel

from lightgntk_core.experiments.spec import DEFAULTS, OVERRIDES, value_type

Command = TypeVar("Command", bound=Callable[..., None])
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object")]


def with_options(
    model: type[BaseModel], names: Iterable[str] | None = None
) -> Callable[[Command], Command]:
    """Fill a command's `**options` with the model's fields; one that is left out is None."""

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        fields = [_parameter(model, name) for name in names or model.model_fields]
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in (*fields, *own)]
        command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        command.__annotations__ = {}
        return command

    return decorate


def _parameter(model: type[BaseModel], name: str) -> inspect.Parameter:
    field, (kind, choices) = model.model_fields[name], value_type(name, model)
    varies = any(name in values for values in OVERRIDES.values())
    default = "by method and level" if varies else DEFAULTS.get(name)
    if not field.is_required() and field.default is not None:
        default = field.default
    option = typer.Option(
        help=field.description,
        metavar="|".join(choices) or None,
        show_default=default is not None and str(default),
    )
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=... if field.is_required() else None,
        annotation=annotation,
    )
