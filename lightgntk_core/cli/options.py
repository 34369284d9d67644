"""Command-line options that derive from a pydantic model, which does the checking."""

import inspect
from collections.abc import Callable, Collection, Iterable
from copy import copy
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand, TyperOption

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import DEFAULTS, is_plug_in, is_switch, owners, value_type
from lightgntk_core.pipeline.spec import Spec

_NAMES: dict[str, Iterable[str]] = {"method": METHODS, "evaluator": EVALUATORS}
_METAVARS = {int: "INTEGER", float: "FLOAT"}
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object")]


class Command(TyperCommand):
    """Refuses an option that is given twice with different values, where Typer takes the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        gathering = copy(self)
        gathering.params = list(map(copy, self.params))
        single = [p for p in gathering.params if isinstance(p, TyperOption) and not p.multiple]
        for option in single:
            option.multiple = True
        given = gathering.make_parser(ctx).parse_args(list(args))[0]
        for option in single:
            if len(set(given.get(option.name or "") or ())) > 1:
                flag = option.opts[0]
                raise UserError(f"{flag} is given more than once, with different values. Keep one.")
        return super().parse_args(ctx, args)


def with_options(
    command: Callable[..., None], model: type[Spec], unused: Collection[str] = ()
) -> Callable[..., None]:
    """The command with the model's options in place of its `**options`. One left out is None."""
    *own, _ = inspect.signature(command).parameters.values()
    fields = [_parameter(name, each) for name, each in model.fields().items() if name not in unused]

    @wraps(command)
    def complete(**options: Any) -> None:
        command(**options)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in (*fields, *own)]
    complete.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    complete.__annotations__ = {}
    return complete


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Its value reaches the model as it was typed, as two methods may read one option apart."""
    kind, choices = value_type(field)
    about, default = field.description or "", _default(name, field)
    if name in _NAMES:
        about += f": {', '.join(_NAMES[name])}"
    metavar = "|".join(map(str, choices)) or _METAVARS.get(kind)
    if plug_ins := [each for each in owners(name) if is_plug_in(each)]:
        parts = [] if is_plug_in(owners(name)[0]) else [about]
        for each in plug_ins:
            own = each.model_fields[name]
            parts.append(f"For {each.name}: {own.description or name.replace('_', ' ')}")
            if value_type(own) != (kind, choices):
                metavar = "VALUE"
        about = ". ".join(parts)
    option = typer.Option(
        help=about,
        metavar=metavar,
        show_default=default is not None and str(default),
    )
    switch = kind is bool and is_switch(name)
    annotation: Any = Annotated[bool | None, option] if switch else Annotated[str | None, option]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=... if field.is_required() else None,
        annotation=annotation,
    )


def _default(name: str, field: FieldInfo) -> Any:
    if len({each.defaults(level)[name] for each in owners(name) for level in each.levels}) > 1:
        return "by method and level"
    return None if field.is_required() else DEFAULTS.get(name, field.default)
