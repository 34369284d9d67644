"""Add your own method or evaluator to this process."""

from typing import Any, TypeVar

from lightgntk_core.component import Component
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.registry import Registry

C = TypeVar("C", bound=type[Component])


def register(component: C) -> C:
    """Make a `Method` or an `Evaluator` available by its name. It also serves as a decorator.

    An installed package can name the class in an entry point instead, in the group
    `lightgntk.methods` or `lightgntk.evaluators`. Every process then finds it.

    Args:
        component: The class, with a `name`, an `about`, and a default for each of its options.
    """
    registry: Registry[Any] = METHODS
    if isinstance(component, type) and issubclass(component, Evaluator):
        registry = EVALUATORS
    registry.register(component)
    return component
