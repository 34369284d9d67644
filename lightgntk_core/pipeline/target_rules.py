"""What the kind of a task's labels means for its spec: which parts suit, and the budget."""

from typing import Any

from lightgntk_core.errors import Setting, UserError
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.base import Method
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import method_of

DEFAULT_SIZE = 100
WORDS = {"numbers": "labels that are numbers", "labels": "several labels"}


def require_target(component: type[Method] | type[Evaluator], kind: str, level: str) -> None:
    if kind in component.targets:
        return
    peers = (METHODS if issubclass(component, Method) else EVALUATORS).items()
    suited = [name for name, each in peers if kind in each.targets and level in each.levels]
    raise UserError(
        f"{component.name} cannot work with {WORDS.get(kind, kind)}. "
        f"Choose from {', '.join(suited)}."
    )


def with_total_budget(options: dict[str, Any], dataset: str) -> dict[str, Any]:
    """A spec's options for labels that have no classes, where a budget is a total."""
    if options.get("size") is not None or not METHODS[method_of(options)].takes_budget:
        return options
    if options.get("per_class") is not None:
        raise UserError(
            f"{dataset} has no classes, so its budget is a total. Give one with ",
            Setting("size=", "--size", "“In all”"),
            ".",
        )
    return options | {"per_class": None, "size": DEFAULT_SIZE}
