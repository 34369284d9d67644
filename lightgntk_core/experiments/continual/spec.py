"""One continual experiment: the options of `Spec` that fill a memory, and how the tasks arrive."""

import csv
import io
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, model_validator

from lightgntk_core.errors import UserError
from lightgntk_core.experiments.spec import Spec

DEFAULTS: dict[str, Any] = {"classes_per_task": 2, "damping": 0.9, "ridge": 0.1}
UNUSED = {"evaluator", "use_validation"}
"""Every memory has the same learner, and the ridge selector reads no validation label."""


class ContinualSpec(Spec):
    """A `Spec` whose method fills the memory, task after task."""

    classes_per_task: int = Field(
        DEFAULTS["classes_per_task"], description="New classes in each task", ge=1, le=10**6
    )
    order: str | None = Field(
        None, description="Class names to learn first, with commas between; the rest follow"
    )
    split: Literal["seeded", "official"] | None = Field(
        None, description="60/20/20, or the dataset's own; by default its own if that is complete"
    )
    damping: float | None = Field(
        None, description="How much of a node's embedding its neighbours give", ge=0, lt=1
    )

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        own = {name: given.pop(name) for name in OWN if name in given}
        if unused := UNUSED & given.keys():
            raise UserError(f"{min(unused)} does nothing in continual learning. Leave it out.")
        if given.get("level") == "edge" or (spec := Spec(**given)).level == "edge":
            raise UserError(
                "Continual learning needs at least 4 classes, and the edge level has only link "
                "and non-link. Choose a node or graph dataset, such as digits."
            )
        filled = spec.model_dump(exclude=UNUSED, exclude_none=True)
        if spec.method == "ridge":
            if spec.spectrum != "exact":
                raise UserError(
                    "In continual learning, ridge selects on the exact embeddings that the "
                    "learner reads. Leave out spectrum and p."
                )
            filled["ridge"] = given.get("ridge", DEFAULTS["ridge"])
        if spec.level == "node":
            own.setdefault("damping", DEFAULTS["damping"])
            if not spec.p:
                filled["pretrain_steps"] = None
                if "pretrain_steps" in given:
                    raise UserError(
                        f"{spec.method} pretrains nothing at node level. Leave out pretrain_steps."
                    )
        elif "damping" in own:
            raise UserError("damping does nothing at graph level. Leave it out.")
        if isinstance(own.get("order"), list | tuple | range):
            own["order"] = joined(own["order"]) or None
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
        chosen = [f"{name} {value}" for name, value in self._chosen().items() if name not in shared]
        return self.method + (f" ({', '.join(chosen)})" if chosen else "")

    def command(self) -> str:
        return super().command().replace("lightgntk run", "lightgntk continual", 1)

    def _chosen(self) -> dict[str, Any]:
        chosen = super()._chosen() | ({"ridge": self.ridge} if self.method == "ridge" else {})
        defaults = DEFAULTS | ({} if self.method == "ridge" else {"ridge": None})
        return {name: value for name, value in chosen.items() if value != defaults.get(name)}


OWN = [name for name in ContinualSpec.model_fields if name not in Spec.model_fields]


def joined(names: Sequence[object]) -> str:
    """Class names as the text of `order`."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")
