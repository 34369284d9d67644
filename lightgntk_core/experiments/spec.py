"""One experiment. The CLI, the app's form, cache keys and stored runs all derive from this."""

from __future__ import annotations

import re
import shlex
from difflib import get_close_matches
from functools import reduce
from operator import or_
from types import NoneType
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lightgntk_core.data import catalogue
from lightgntk_core.errors import UserError
from lightgntk_core.methods.registry import EVALUATORS, METHODS, evaluators_for, methods_at
from lightgntk_core.storage import shelf

DEFAULTS: dict[str, Any] = {
    "method": "ridge", "per_class": 10, "p": 0.1, "seed": 0, "seeds": 1, "device": "auto",
    "pretrain_steps": 200, "ridge": 0.3, "use_validation": True,
    "gradient": "jacobian", "mc_rounds": 0, "mc_batch": 8, "prototype": "mean",
    "variant": "x", "inner": "sgc", "kernel": "sntk", "rounds": 2, "depth": 2, "hops": 3,
}  # fmt: skip
OVERRIDES: dict[str, dict[str, Any]] = {
    "node": {"pretrain_steps": 100},
    "graph": {"ridge": 0.03},
    "ridge-synth": {"steps": 200, "lr": 0.03, "ridge": 0.003},
    "kidd": {"steps": 100, "lr": 0.01, "ridge": 1e-6},
    "sntk": {"steps": 200, "lr": 0.01, "ridge": 1.0},
    "sntk-guided": {"steps": 30, "lr": 0.05, "ridge": 1.0},
    "gcond": {"steps": 400, "lr": 0.05},
    "doscond": {"steps": 200, "lr": 0.05},
    "graph doscond": {"steps": 100, "lr": 0.01, "variant": "xa"},
}
"""Defaults that depend on the level, the method or both."""
OWN = ("backbone", "embeddings")
"""The options that replace pretraining. Each names a file in the workspace."""
_ALWAYS = ("dataset", "level", "method", "evaluator", "seed", "seeds", "split_seed", "device")


def _option(description: str, **limits: Any) -> Any:
    return Field(None, description=description, **limits)


class Spec(BaseModel):
    """Once made, an option that applies holds its value or default, and any other is None."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    dataset: str = Field(description="A name from `lightgntk datasets`, in any letter case")
    level: Literal["graph", "node", "edge"] = _option("The task; by default the dataset's own")
    method: str = _option(", ".join(METHODS))
    per_class: int | None = _option("Items per class; `whole` ignores the budget", ge=1, le=10**9)
    size: int | None = _option("Items in all, shared among the classes", ge=1, le=10**6)
    spectrum: Literal["exact", "bernoulli", "top", "bottom", "weighted"] | None = _option(
        "Which eigenpairs the kernel keeps"
    )
    p: float | None = _option("The share of eigenpairs to keep, in (0, 1]", gt=0, le=1)
    evaluator: str = _option(", ".join(EVALUATORS))
    seed: int = _option("The first seed", ge=0, lt=2**31)
    seeds: int = _option("How many seeds to run", ge=1, le=100)
    device: str = _option("auto, cpu, cuda or cuda:N")
    split_seed: int | None = _option(
        "Fix the split; by default it follows the seed", ge=0, lt=2**31
    )
    pretrain_steps: int | None = _option("Pretraining steps for the backbone", ge=0, le=10**5)
    backbone: str | None = _option("A saved .safetensors backbone, in place of pretraining")
    embeddings: str | None = _option("A file of embeddings, in place of a backbone")
    max_neighbours: int | None = _option(
        "Neighbour cap in subgraphs; by default automatic", ge=1, le=10**6
    )
    ridge: float | None = _option("The ridge strength λ", ge=1e-6, le=1e6)
    use_validation: bool | None = _option("Fit part of validation, for a tiny pool or Hits@K")
    gradient: Literal["jacobian", "loss"] | None = _option("Which gradient the kernel compares")
    mc_rounds: int | None = _option("Monte Carlo batchings to average; 0 for none", ge=0, le=1000)
    mc_batch: int | None = _option("Samples in a Monte Carlo batch", ge=1, le=10**6)
    prototype: Literal["mean", "one-hot"] | None = _option("What a class's prototype is")
    steps: int | None = _option("Optimisation steps", ge=1, le=10**5)
    lr: float | None = _option("The learning rate", gt=0)
    variant: Literal["x", "xa"] | None = _option("Learn features (x), or features and edges (xa)")
    inner: Literal["sgc", "gcn", "appnp", "sage"] | None = _option("The GNN that is matched")
    kernel: Literal["sntk", "ntk", "dot"] | None = _option("The kernel for ridge regression")
    rounds: int | None = _option("K, the kernel's aggregation rounds", ge=1, le=5)
    depth: int | None = _option("L, the kernel's ReLU layers in each round", ge=1, le=5)
    hops: int | None = _option("Hops of feature propagation before the kernel", ge=0, le=10)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise UserError(_explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = _settled(given)
        applicable = options_for(given)
        if given.keys() >= {*OWN}:
            raise UserError("Give backbone or embeddings, not both.")
        for kind in given.keys() & OWN:
            shelf.find(kind, given[kind])
        if "embeddings" in given and "embeddings" in applicable:
            refuse_if_it_propagates(given, "precomputed embeddings")
        for name in given:
            if name not in applicable:
                raise UserError(f"{name} does nothing for {_setting(given, name)}. Leave it out.")
        defaults = defaults_for(given["level"], given["method"])
        defaults |= {"per_class": None} if "size" in given else {}
        return {name: defaults.get(name) for name in applicable} | given

    @staticmethod
    def where_applicable(given: dict[str, Any]) -> Spec:
        """The spec with those of the options that have an effect on its method and evaluator."""
        given = _settled(given)
        return Spec(**{name: given[name] for name in given.keys() & options_for(given)})

    def values(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @property
    def label(self) -> str:
        """The method, and whatever sets this run apart from the method's defaults."""
        shared = (*self.protocol(), "method", "per_class", "size")
        chosen = [f"{name} {value}" for name, value in self.chosen().items() if name not in shared]
        return self.method + (f" ({', '.join(chosen)})" if chosen else "")

    @property
    def budget(self) -> str:
        if self.size:
            return f"{self.size} in all"
        return f"{self.per_class} per class" if self.per_class else "all"

    def split_for(self, seed: int) -> int:
        return seed if self.split_seed is None else self.split_seed

    def command(self) -> str:
        """The shell command that reproduces this experiment."""
        words = ["lightgntk", "run"]
        for name, value in self.chosen().items():
            flag = name.replace("_", "-")
            words += [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
        return shlex.join(words)

    def protocol(self) -> dict[str, Any]:
        """What runs must share, besides their budget, to stand in one table."""
        names = [name for name in _ALWAYS if name != "method"]
        if evaluator := EVALUATORS.get(self.evaluator):  # Another version may have stored the run.
            if evaluator.backbone:
                names += ["pretrain_steps", *OWN]
            names += evaluator.options
        return self.values(tuple(names))

    def baselines(self) -> list[Spec]:
        """The runs to compare with this one: the same protocol and budget, other methods."""
        rivals: tuple[str, ...] = "ridge", "gntk" if self.embeddings else "lightgntk", "random"
        if METHODS[known("method", self.method, list(METHODS))].synthetic and self.level == "node":
            rivals = "random", "herding"
        shared = self.protocol() | self.values(("per_class", "size"))
        return [
            Spec(**shared, method=method) for method in (*rivals, "whole") if method != self.method
        ]

    def chosen(self) -> dict[str, Any]:
        """The options that a command must spell out."""
        defaults = defaults_for(self.level, self.method)
        method = METHODS.get(self.method)  # Another version may have stored the run.
        defaults |= {"spectrum": method.spectra[0] if method and method.spectra else None}
        for name in ("method", "per_class", "seeds"):
            del defaults[name]
        return {n: v for n, v in self.model_dump(exclude_none=True).items() if v != defaults.get(n)}


def defaults_for(level: str, method: str) -> dict[str, Any]:
    layers = (OVERRIDES.get(key, {}) for key in (level, method, f"{level} {method}"))
    return reduce(or_, layers, DEFAULTS)


def value_type(name: str, model: type[BaseModel] = Spec) -> tuple[type, tuple[str, ...]]:
    """A field's plain type, and its choices if it has a fixed few."""
    kind: Any = model.model_fields[name].annotation
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    return (str, get_args(kind)) if get_args(kind) else (kind, ())


def options_for(choices: dict[str, Any]) -> set[str]:
    """The options that have an effect, given the level, method, evaluator and other choices."""
    method, evaluator = METHODS[choices["method"]], EVALUATORS[choices["evaluator"]]
    names = {*_ALWAYS, *method.options, *evaluator.options}
    if choices["method"] != "whole":
        names |= {"per_class", "size"}
    if method.backbone(choices["level"]) or evaluator.backbone:
        names |= {*OWN} if any(map(choices.get, OWN)) else {*OWN, "pretrain_steps"}
    if method.spectra:
        names.add("spectrum")
        if choices.get("spectrum", method.spectra[0]) != "exact":
            names |= {"p"} if choices["level"] == "graph" else {"p", "max_neighbours"}
    if not choices.get("mc_rounds"):
        names.discard("mc_batch")
    if choices["method"] == "sntk" and choices.get("kernel") in ("ntk", "dot"):
        names.discard("variant")
    if choices["level"] == "edge":
        names -= {"prototype", "variant"}
    return names


def _settled(given: dict[str, Any]) -> dict[str, Any]:
    """`given` with the choices checked, or made, on which the other options depend."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        known("option", name, list(Spec.model_fields))
    entry = catalogue.choose(str(given.get("dataset", "")))
    level = entry.level(given.get("level"))
    method = known("method", given.get("method", DEFAULTS["method"]), list(METHODS))
    if method not in methods_at(level):
        raise UserError(
            f"{method} works at {' or '.join(METHODS[method].levels)} level, not {level}. "
            f"Choose from {', '.join(methods_at(level))}."
        )
    usual = METHODS[method].default_evaluator(level)
    evaluator = known("evaluator", given.get("evaluator", usual), list(EVALUATORS))
    if evaluator not in (suitable := evaluators_for(method, level)):
        raise UserError(
            f"{evaluator} cannot evaluate {method} at {level} level. "
            f"Choose from {', '.join(suitable)}."
        )
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", str(given.get("device", "auto"))):
        raise UserError(f"Unknown device {given['device']!r}. Use auto, cpu, cuda or cuda:N.")
    if "per_class" in given and "size" in given:
        raise UserError("Give per_class or size, not both.")

    given |= {"dataset": entry.name, "level": level, "method": method, "evaluator": evaluator}
    if spectra := METHODS[method].spectra:
        implied = "bernoulli" if "p" in given and "bernoulli" in spectra else spectra[0]
        if given.setdefault("spectrum", implied) not in spectra:
            raise UserError(
                f"{method} has no spectrum {given['spectrum']!r}. Choose from {', '.join(spectra)}."
            )
    if method == "whole":
        given = {name: value for name, value in given.items() if name not in ("per_class", "size")}
    return given


def refuse_if_it_propagates(choices: dict[str, Any], instead: str) -> None:
    """Sampled spectra and synthetic samples pass through our backbone's own propagation step."""
    method, level = METHODS[choices["method"]], choices["level"]
    if choices.get("spectrum") not in (None, "exact"):
        what = f"The {choices['spectrum']} spectrum"
    elif method.synthetic and (method.backbone(level) or EVALUATORS[choices["evaluator"]].backbone):
        what = choices["method"]
    else:
        return
    raise UserError(
        f"{what} needs LightGNTK's own backbone, so it cannot use {instead}. "
        "Use ridge, gntk, herding or k-center, with the exact spectrum."
    )


def _setting(given: dict[str, Any], name: str) -> str:
    if name == "pretrain_steps" and given.keys() & OWN:
        return "a model that is already trained"
    if name in ("p", "max_neighbours") and given.get("spectrum") == "exact":
        return f"{given['method']} with the exact spectrum"
    if name == "variant" and given["method"] == "sntk":
        return f"the {given['kernel']} kernel, which reads no edges"
    if name == "mc_batch" and name in METHODS[given["method"]].options:
        return f"{given['method']} without mc_rounds"
    return f"{given['method']} with the {given['evaluator']} evaluator at {given['level']} level"


def known(kind: str, name: Any, names: list[str]) -> str:
    if (key := str(name).lower()) in names:
        return key
    close = get_close_matches(key, names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(names)}."
    raise UserError(f"Unknown {kind} {name!r}. {hint}")


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return str(first["ctx"]["error"])
    if first["loc"] == ("p",):
        return f"p must be in (0, 1], not {first['input']}."
    rule = first["msg"].replace("Input should", "must")
    return f"{first['loc'][0]} {rule}, not {first['input']!r}."
