"""One experiment. The CLI, the app's form, sweeps and stored runs all derive from this."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError, known
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline import options
from lightgntk_core.pipeline.options import ALWAYS, AUTO, BUDGET, OWN


def _option(description: str, **limits: Any) -> Any:
    return Field(None, description=description, **limits)


class Spec(BaseModel):
    """A dataset, a method, an evaluator, and their options, all as keywords.

    Some keywords suit any method. The others are the options of the method, of the evaluator and of
    the backbone. An option that applies holds its value or its default, and any other is None.
    Making a spec reads no dataset, so if `level` is left out, that and the defaults that depend on
    it are filled in when the spec is run.

    >>> spec = Spec(dataset="Cora", level="node", method="sntk", size="2.6%", lr=0.1)
    >>> spec.evaluator, spec.ridge, spec.label
    ('krr', 1.0, 'sntk (lr 0.1)')
    """

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    dataset: str = Field(description="A name from `lightgntk datasets`, in any letter case")
    level: Literal["graph", "node", "edge"] = _option("The task; by default the dataset's own")
    method: str = _option(
        "How to distil; committee for graphs, or ridge at other levels or with its options"
    )
    per_class: int | None = _option("Items per class; `whole` ignores the budget", ge=1, le=10**9)
    size: int | str | None = _option(
        "Items in all, a share such as 2.6%, or auto for the fewest that will do"
    )
    within: float | None = _option(
        "How many points below all the data a set of size auto may score; a point is 0.01 of R², "
        "or 1% of an error",
        ge=0,
        le=100,
    )
    context: Literal["small", "full", "induced"] | None = _option(
        "What a picked node or pair brings: about 10 nodes, all within 2 hops, or no other node"
    )
    spectrum: Literal["exact", "bernoulli", "top", "bottom", "weighted"] | None = _option(
        "Which eigenpairs the kernel keeps"
    )
    p: float | None = _option("The share of eigenpairs to keep, in (0, 1]", gt=0, le=1)
    evaluator: str = _option("What to train on the set")
    seed: int = _option("The first seed", ge=0, lt=2**31)
    seeds: int = _option("How many seeds to run", ge=1, le=100)
    device: str = _option("auto, cpu, cuda or cuda:N")
    split_seed: int | None = _option(
        "Fix the split; by default it follows the seed", ge=0, lt=2**31
    )
    backbone: str | None = _option("A saved .safetensors backbone, in place of pretraining")
    embeddings: str | None = _option("A file of embeddings, in place of a backbone")
    max_neighbours: int | None = _option(
        "Neighbour cap in subgraphs; by default automatic", ge=1, le=10**6
    )

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise UserError(options.explain(error)) from None

    def __hash__(self) -> int:
        return hash(frozenset(self.model_dump(exclude_none=True).items()))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """An option of another method reads as None."""
            if not name.startswith("_") and name not in self.model_extra and name in self.fields():
                return None
            return super().__getattr__(name)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        """With no level, fill in what holds at every level that the other options allow."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in ("evaluator", "learner"):
            if not isinstance(given.get(name, ""), str):
                raise UserError(
                    f"A spec's {name} is a name. Give a model of your own as "
                    "distill(task, learner=model) or evaluate(task, small, evaluator=model)."
                )
        if "level" in given:
            return cls.completed(given)
        completions, errors = [], []
        for level in METHODS[options.method_of(given)].levels:
            try:
                completions.append(cls.completed(given | {"level": level}))
            except UserError as error:
                errors.append(error)
        if not completions:
            raise errors[0]
        first, *others = completions
        differing = {name for other in others for name in first if other.get(name) != first[name]}
        left_open = differing - given.keys() | {"level"}
        return {name: value for name, value in first.items() if name not in left_open}

    @field_validator("size", mode="before")
    @classmethod
    def _read_size(cls, size: Any) -> Any:
        return None if size is None else options.read_size(size)

    @classmethod
    def completed(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`given`, which has a level, with the default of every other option that applies."""
        given = options.settled(given)
        for name in sorted(given.keys() - options.applicable(given)):
            known("option", name, cls.fields())
            raise UserError(f"{name} does nothing for {options.case(given, name)}. Leave it out.")
        return options.filled(given)

    @classmethod
    def fields(cls) -> dict[str, FieldInfo]:
        """This class's own options, and then those of every method and evaluator."""
        found = dict(cls.model_fields)
        for component in options.all_components():
            for name, field in component.model_fields.items():
                found.setdefault(name, field)
        return found

    @staticmethod
    def where_applicable(given: dict[str, Any]) -> Spec:
        """The spec with those of the options that have an effect. `given` must have a level."""
        given = options.settled({name: v for name, v in given.items() if v is not None})
        applicable = options.applicable(given)
        for name in given.keys() - applicable:
            known("option", name, Spec.fields())
        return Spec(**{name: value for name, value in given.items() if name in applicable})

    def get(self, name: str) -> Any:
        """The value of any option, or None if it does not apply."""
        return (self.model_extra or {}).get(name, vars(self).get(name))

    def values(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self.get(name) for name in names}

    @property
    def label(self) -> str:
        """The method, and whatever sets this run apart from the method's defaults."""
        shared = (*self.protocol(), "method", *BUDGET)
        chosen = [f"{name} {value}" for name, value in self.chosen().items() if name not in shared]
        method = self.method or "the default method"
        return f"{method} ({', '.join(chosen)})" if chosen else method

    @property
    def budget(self) -> str:
        if self.size == AUTO:
            return f"smallest within {self.within:g}"
        if self.size:
            return f"{self.size} in all"
        return f"{self.per_class} per class" if self.per_class else "all"

    @property
    def amount(self) -> float | None:
        """The number in the budget, to order and plot by: a count, or a share in percent."""
        if self.size == AUTO:
            return None
        if isinstance(self.size, str):
            return float(self.size.removesuffix("%"))
        return self.per_class or self.size

    def split_for(self, seed: int) -> int:
        return seed if self.split_seed is None else self.split_seed

    def command(self) -> str:
        """The shell command that reproduces this experiment."""
        words, chosen = ["lightgntk", "run"], self.chosen()
        if file := chosen.pop("file", None):  # The set was made elsewhere.
            words = ["lightgntk", "evaluate", file]
            del chosen["method"], chosen["size"]
        for name, value in chosen.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool) and options.is_switch(name):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += [f"--{flag}", str(value)]
        return shlex.join(words)

    def protocol(self) -> dict[str, Any]:
        """What runs must share, besides their budget, to stand in one table."""
        names = [name for name in ALWAYS if name != "method"]
        evaluator = EVALUATORS.get(self.evaluator or "")  # Its plug-in may be gone.
        if evaluator:
            names += evaluator.model_fields
            if evaluator.needs_encoder(self.level):
                names += [*PretrainedGin.model_fields, *OWN]
        return self.values(names)

    def baselines(self) -> list[Spec]:
        """The runs to compare with this one: the same protocol and budget, other methods."""
        if not self.level:
            raise UserError("Baselines depend on the level. Give one, or use a result's spec.")
        method = METHODS[METHODS.known(self.method)]
        evaluator = EVALUATORS[EVALUATORS.known(self.evaluator)]
        rivals: tuple[str, ...] = ("random", "herding")
        if method.starts_from_picks(self.level):
            default = options.method_of(self.values(("level", *OWN)))
            rivals = (default, "gntk" if self.embeddings else "lightgntk", "random")
        if self.size == AUTO:  # Each makes its own search, and this run has done most of random's.
            rivals = ("random",)
        shared = self.protocol() | self.values((*BUDGET, "context"))
        names = [name for name in (*rivals, "whole") if not METHODS[name].clashes(evaluator)]
        return [Spec(**shared, method=name) for name in names if name != self.method]

    def chosen(self) -> dict[str, Any]:
        """The options that a command must spell out."""
        defaults = options.defaults_for(self.level, self.method, self.evaluator)
        given = self.model_dump(exclude_none=True)
        spelt_out = ("method", "per_class", "seeds")
        return {n: v for n, v in given.items() if n in spelt_out or v != defaults.get(n)}
