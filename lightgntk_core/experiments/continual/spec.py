"""One continual experiment: the options of `Spec` that fill a memory, and how the tasks arrive."""

import csv
import io
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, model_validator

from lightgntk_core.errors import UserError
from lightgntk_core.experiments.spec import Spec

DEFAULTS: dict[str, Any] = {"classes_per_task": 2, "damping": 0.9, "ridge": 0.1}
UNUSED = {"evaluator", "embeddings", "use_validation"}
"""Every memory has the same learner and embedder, and the selector reads no validation label."""


class ContinualSpec(Spec):
    """A `Spec` whose method fills the memory, task after task."""

    classes_per_task: int = Field(
        DEFAULTS["classes_per_task"], description="New classes in each task", ge=1, le=10**6
    )
    order: str | None = Field(
        None, description="Class names to learn first, with commas between; the rest follow"
    )
    split: Literal["seeded", "official"] | None = Field(
        None,
        description="60/20/20, or the dataset's own; by default its own, if complete or imported",
    )
    damping: float | None = Field(
        None, description="How much of a node's embedding its neighbours give", ge=0, lt=1
    )

    def __init__(self, **given: Any) -> None:
        """Spelt out, so that type checkers accept what the validator does."""
        super().__init__(**given)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        own = {name: given.pop(name) for name in ADDED if name in given}
        if unused := UNUSED & given.keys():
            raise UserError(f"{min(unused)} does nothing in continual learning. Leave it out.")
        spec = Spec(**given)
        _refuse_contradictions(spec, {*given, *own})
        filled = spec.model_dump(exclude=UNUSED, exclude_none=True)
        if spec.method == "ridge":
            filled["ridge"] = given.get("ridge", DEFAULTS["ridge"])
        if spec.level == "node":
            filled["damping"] = DEFAULTS["damping"]
            filled["pretrain_steps"] = spec.pretrain_steps if spec.p else None
        if isinstance(own.get("order"), list | tuple | range):
            own["order"] = _joined(own["order"]) or None
        return filled | own

    @property
    def first_classes(self) -> list[str]:
        """The names in `order`. One that holds a comma is in double quotes."""
        rows = csv.reader(io.StringIO(self.order or ""), skipinitialspace=True)
        return [name for row in rows for name in row]

    @property
    def label(self) -> str:
        """The method, and whatever sets this run apart from the method's defaults."""
        shared = "dataset", "level", "method", "per_class", "size", "seed", "seeds", "device"
        chosen = [f"{name} {value}" for name, value in self.chosen().items() if name not in shared]
        return self.method + (f" ({', '.join(chosen)})" if chosen else "")

    def command(self) -> str:
        return super().command().replace("lightgntk run", "lightgntk continual", 1)

    def chosen(self) -> dict[str, Any]:
        chosen = super().chosen() | ({"ridge": self.ridge} if self.method == "ridge" else {})
        defaults = DEFAULTS | ({} if self.method == "ridge" else {"ridge": None})
        return {name: value for name, value in chosen.items() if value != defaults.get(name)}


ADDED = [name for name in ContinualSpec.model_fields if name not in Spec.model_fields]


def _refuse_contradictions(spec: Spec, given: set[str]) -> None:
    if spec.level == "edge":
        raise UserError(
            "Continual learning needs at least 4 classes, and the edge level has only link and "
            "non-link. Choose a node or graph dataset, such as digits."
        )
    if spec.method == "whole":
        raise UserError("whole is joint training, which every run reports. Choose another method.")
    if spec.method == "ridge" and spec.spectrum != "exact":
        raise UserError(
            "In continual learning, ridge selects on the exact embeddings that the learner reads. "
            "Leave out spectrum and p."
        )
    idle = {"damping"} if spec.level == "graph" else {"backbone", "pretrain_steps"}
    if names := given & idle - ({"pretrain_steps"} if spec.p else set()):
        raise UserError(
            f"{min(names)} does nothing for {spec.method} at {spec.level} level, in continual "
            "learning. Leave it out."
        )


def _joined(names: Sequence[object]) -> str:
    """Class names as the text of `order`."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")
