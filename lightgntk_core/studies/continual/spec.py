"""One continual experiment: the options of `Spec` that fill a memory, and how the tasks arrive."""

import csv
import io
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec

DEFAULTS: dict[str, Any] = {"classes_per_task": 2, "damping": 0.9, "ridge": 0.1}
UNUSED = {"evaluator", "embeddings", "use_validation", "within", "context"}
"""Every memory has the same learner and embedder, and the selector reads no validation label."""


class ContinualSpec(Spec):
    """A `Spec` whose method fills the memory, task after task."""

    classes_per_task: int = Field(
        default=DEFAULTS["classes_per_task"], description="New classes in each task", ge=1, le=10**6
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

    @classmethod
    def completed(cls, given: dict[str, Any]) -> dict[str, Any]:
        if str(given.get("size")).strip().lower() == AUTO:
            raise UserError(
                "Continual learning cannot search for a size, as a memory's budget is fixed before "
                "the tasks arrive. Give a number or a share in place of auto."
            )
        if unused := UNUSED & given.keys():
            raise UserError(f"{min(unused)} does nothing in continual learning. Leave it out.")
        own = {name: given[name] for name in ADDED if name in given}
        shared = Spec.completed(
            {"method": "ridge"} | {name: given[name] for name in given if name not in ADDED}
        )
        _refuse_contradictions(shared)
        idle = _idle(shared)
        if names := given.keys() & idle:
            raise UserError(
                f"{min(names)} does nothing for {shared['method']} at {shared['level']} level, in "
                "continual learning. Leave it out."
            )
        values = shared | {"damping": DEFAULTS["damping"]} | own
        if shared["method"] == "ridge" and "ridge" not in given:
            values["ridge"] = DEFAULTS["ridge"]
        if isinstance(own.get("order"), list | tuple | range):
            values["order"] = _joined(own["order"]) or None
        return {name: value for name, value in values.items() if name not in idle | UNUSED}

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
        chosen, defaults = super().chosen(), DEFAULTS | {"ridge": None}
        if self.method == "ridge":
            chosen["ridge"], defaults = self.get("ridge"), DEFAULTS
        return {name: value for name, value in chosen.items() if value != defaults.get(name)}


ADDED = [name for name in ContinualSpec.model_fields if name not in Spec.model_fields]


def _refuse_contradictions(options: dict[str, Any]) -> None:
    if options["method"] == "whole":
        raise UserError("whole is joint training, which every run reports. Choose another method.")
    if options["level"] == "edge":
        raise UserError(
            "Continual learning needs at least 4 classes, and the edge level has only link and "
            "non-link. Choose a node or graph dataset, such as digits."
        )
    if options["method"] == "ridge" and options["spectrum"] != "exact":
        raise UserError(
            "In continual learning, ridge selects on the exact embeddings that the learner reads. "
            "Leave out spectrum and p."
        )


def _idle(options: dict[str, Any]) -> set[str]:
    """Graphs are embedded by a backbone. Nodes need one only to sample spectra in."""
    if options["level"] == "graph":
        return {"damping"}
    if "p" in options:
        return {"backbone"}
    return {"backbone", *PretrainedGin.model_fields}


def _joined(names: Sequence[object]) -> str:
    """Class names as the text of `order`."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")
