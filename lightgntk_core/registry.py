"""The methods or evaluators that can be named: our own, and plug-ins.

A plug-in comes from an entry point of an installed package, or from a call. A page or a stored run
holds only its name, never anything to import.
"""

import hashlib
import inspect
import logging
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple, TypeVar

from lightgntk_core.component import ALL_LEVELS, Component, value_type
from lightgntk_core.errors import UserError, known

C = TypeVar("C", bound=Component)
TAKEN_OPTIONS = """
    dataset level method per_class size spectrum p max_neighbours evaluator seed seeds device
    split_seed backbone embeddings pretrain_steps width layers cache label threshold column file
    unlabelled ignore keep categorical scale metric name json help task distilled title grid rows
    show budget counted compare launch classes_per_task order split damping context
    budget_share within run matrix launches navigated model_file embed embed_options as_json self
    header bipartite split_number directed undirected weight time edge_type node_time node_type
"""
"""What specs, commands, sweep files and the app's form already use."""


class PlugIn(NamedTuple):
    """`code` is a hash of the file that defines it, so that a sweep notices an edit."""

    component: type[Component]
    code: str


class Registry(Mapping[str, type[C]]):
    """Classes by name. Installed packages are read only when a name is not one of ours.

    The `unlisted` ones can be looked up, but are not among those to choose from.
    """

    def __init__(
        self,
        base: type[C],
        group: str,
        built_in: Iterable[type[C]],
        unlisted: Iterable[type[C]] = (),
    ) -> None:
        self.base, self.group = base, group
        self.built_in = {component.name: component for component in built_in}
        self.listed = [*self.built_in]
        self.built_in |= {component.name: component for component in unlisted}
        self.registered: dict[str, PlugIn] = {}

    def __getitem__(self, name: str) -> type[C]:
        return self.built_in.get(name) or self.plug_ins[name].component  # type: ignore[return-value]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.listed, *self.plug_ins])

    def __len__(self) -> int:
        return len(self.listed) + len(self.plug_ins)

    @property
    def plug_ins(self) -> dict[str, PlugIn]:
        return self._installed | self.registered

    def known(self, name: object) -> str:
        """`name` in lower case, if it is here. A stored run may name a plug-in that is gone."""
        if str(name).lower() in self.built_in:
            return str(name).lower()
        try:
            return known(self.base.__name__.lower(), name, self)
        except UserError as error:
            raise UserError(f"{error} If it is a plug-in, install or register it.") from None

    def register(self, component: type[C]) -> None:
        plug_in = self._checked(component)
        self.registered[component.name] = plug_in

    @cached_property
    def _installed(self) -> dict[str, PlugIn]:
        found: dict[str, PlugIn] = {}
        for entry in entry_points(group=self.group):
            try:
                plug_in = self._checked(entry.load())
                if found.get(plug_in.component.name, plug_in) != plug_in:
                    raise UserError(f"Another is called {plug_in.component.name}. Rename one.")
            except Exception as error:  # One broken package must not stop every command.
                logging.getLogger(__name__).warning("Skipped the plug-in %s: %s", entry.name, error)
            else:
                found[plug_in.component.name] = plug_in
        return found

    def _checked(self, component: type[C]) -> PlugIn:
        if not (inspect.isclass(component) and issubclass(component, self.base)):
            raise UserError(f"{component!r} is not a subclass of {self.base.__name__}.")
        name, title = getattr(component, "name", ""), component.__name__
        if not (re.fullmatch(r"[a-z][a-z0-9-]*", name) and hasattr(component, "about")):
            raise UserError(f"{title} needs an `about`, and a `name` of a-z, digits and hyphens.")
        if name in self.built_in:
            raise UserError(f"{title} cannot be called {name}, which is built in.")
        if name == "joint":
            raise UserError(f"{title} cannot be called joint, which is a row of continual runs.")
        if inspect.isabstract(component):
            raise UserError(f"{title} must define {', '.join(component.__abstractmethods__)}.")
        if not component.levels or not set(component.levels) <= set(ALL_LEVELS):
            raise UserError(f"The levels of {title} must be a tuple of {', '.join(ALL_LEVELS)}.")
        for option, field in component.model_fields.items():
            if option in TAKEN_OPTIONS.split():
                raise UserError(f"{title} cannot have an option called {option}, which is taken.")
            if not re.fullmatch(r"[a-z][a-z0-9_]*", option):
                raise UserError(f"{title}.{option} needs a name of a-z, digits and underscores.")
            kind = value_type(field)[0]
            if kind not in (bool, int, float, str):
                raise UserError(f"{title}.{option} must be a bool, int, float, str or Literal.")
            if option == "use_validation" and kind is not bool:
                raise UserError(f"{title}.{option} must be a bool, as its flag takes no value.")
            if not isinstance(field.default, bool | int | float | str | None):
                raise UserError(f"{title}.{option} needs a default: a number, a bool or a text.")
        return PlugIn(component, _code_hash(component))


def _code_hash(component: type) -> str:
    try:
        return hashlib.sha256(Path(inspect.getfile(component)).read_bytes()).hexdigest()[:12]
    except (OSError, TypeError):  # A notebook has no file, so each definition counts as new.
        return secrets.token_hex(6)
