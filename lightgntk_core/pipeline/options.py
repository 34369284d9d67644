"""Which options apply to a choice of level, method and evaluator, and what their defaults are."""

import re
from typing import Any

from pydantic import ValidationError

from lightgntk_core.component import ALL_LEVELS, Component
from lightgntk_core.component import value_type as value_type
from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError, cannot_propagate, known
from lightgntk_core.evaluators.registry import EVALUATORS, default_evaluator, evaluators_for
from lightgntk_core.methods.registry import METHODS, methods_at

DEFAULTS: dict[str, Any] = {
    "per_class": 10,
    "within": 2.0,
    "p": 0.1,
    "context": "small",
    "seed": 0,
    "seeds": 1,
    "device": "auto",
}
OWN = ("backbone", "embeddings")
"""The options that replace pretraining with the user's own model."""
ALWAYS = ("dataset", "level", "method", "evaluator", "seed", "seeds", "split_seed", "device")
BUDGET = ("per_class", "size", "within")
AUTO = "auto"
"""The size that asks for the smallest set that will do."""
LARGEST_SIZE = 10**6
COMMITTEE, RIDGE = "committee", "ridge"


def method_of(given: dict[str, Any]) -> str:
    """By default the committee. Ridge serves the other levels, and whoever gives its options."""
    if str(given.get("learner")).lower() == "finetune" and given.get("method") in (None, COMMITTEE):
        return RIDGE
    if given.get("method"):
        return METHODS.known(given["method"])
    for_ridge = (*OWN, "spectrum", "p", *METHODS[RIDGE].model_fields)
    if any(given.get(name) is not None for name in for_ridge):
        return RIDGE
    return COMMITTEE if given.get("level") in METHODS[COMMITTEE].levels else RIDGE


def all_components() -> list[type[Component]]:
    """Ours come first."""
    return sorted([PretrainedGin, *METHODS.values(), *EVALUATORS.values()], key=is_plug_in)


def owners(option: str) -> list[type[Component]]:
    return [each for each in all_components() if option in each.model_fields]


def is_plug_in(component: type[Component]) -> bool:
    ours = PretrainedGin, *METHODS.built_in.values(), *EVALUATORS.built_in.values()
    return component not in ours


def is_switch(option: str) -> bool:
    """Whether its flag takes no value. It must take one if any of its owners needs one."""
    return all(value_type(each.model_fields[option])[0] is bool for each in owners(option))


def settled(given: dict[str, Any]) -> dict[str, Any]:
    """`given` with the choices checked, or made, on which the other options depend."""
    level = known("level", given["level"], ALL_LEVELS)
    name = method_of(given | {"level": level})
    method, learner = METHODS[name], str(given.get("learner")).lower()
    if name == COMMITTEE and "learner" in given:
        given = given | {"learner": learner}
    if name == RIDGE and learner == "finetune":
        given = {option: value for option, value in given.items() if option != "learner"}
    if level not in method.levels:
        raise UserError(
            f"{name} works at {' or '.join(method.levels)} level, not {level}. "
            f"Choose from {', '.join(methods_at(level))}."
        )
    evaluator = given.get("evaluator") or default_evaluator(name, level)
    if name == COMMITTEE and "evaluator" not in given and learner in evaluators_for(name, level):
        evaluator = learner
    evaluator = EVALUATORS.known(evaluator)
    if shared := method.clashes(EVALUATORS[evaluator]):
        raise UserError(
            f"{name} and {evaluator} both have an option called {shared[0]}, and a run has one "
            "value for each option. Rename the plug-in's, or choose another evaluator."
        )
    if not EVALUATORS[evaluator].suits(level, method.synthetic):
        raise UserError(
            f"{evaluator} cannot evaluate {name} at {level} level. "
            f"Choose from {', '.join(evaluators_for(name, level))}."
        )
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", str(given.get("device", "auto"))):
        raise UserError(f"Unknown device {given['device']!r}. Use auto, cpu, cuda or cuda:N.")
    for one, other in (("per_class", "size"), OWN):
        if one in given and other in given:
            raise UserError(f"Give {one} or {other}, not both.")

    given = given | {"level": level, "method": name, "evaluator": evaluator}
    if str(given.get("size")).strip().lower() == AUTO:
        given["size"] = AUTO
    if spectra := method.spectra:
        implied = "bernoulli" if "p" in given and "bernoulli" in spectra else spectra[0]
        if given.setdefault("spectrum", implied) not in spectra:
            raise UserError(
                f"{name} has no spectrum {given['spectrum']!r}. Choose from {', '.join(spectra)}."
            )
    if not method.takes_budget:
        return {name: value for name, value in given.items() if name not in (*BUDGET, "context")}
    return given


def components(choices: dict[str, Any]) -> list[type[Component]]:
    """The method, the evaluator and, if an encoder must be made, its recipe."""
    found: list[type[Component]] = [METHODS[choices["method"]], EVALUATORS[choices["evaluator"]]]
    if _needs_encoder(choices) and not any(map(choices.get, OWN)):
        found.append(PretrainedGin)
    return found


def applicable(choices: dict[str, Any]) -> set[str]:
    """The options that have an effect, given the level, method, evaluator and other choices."""
    method, level, names = METHODS[choices["method"]], choices["level"], set(ALWAYS)
    for component in components(choices):
        names |= component.model_fields.keys() - component.idle(level, choices).keys()
    if method.takes_budget:
        names |= {"per_class", "size"}
        if choices.get("size") == AUTO:
            names.add("within")
        if level != "graph" and not method.synthetic:
            names.add("context")
    if _needs_encoder(choices):
        names |= set(OWN)
    if method.spectra:
        names.add("spectrum")
        if choices.get("spectrum", method.spectra[0]) != "exact":
            names |= {"p"} if level == "graph" else {"p", "max_neighbours"}
    return names


def filled(given: dict[str, Any]) -> dict[str, Any]:
    """Each option that applies, checked by its owner. A shared one has the method's default."""
    if "embeddings" in given and (user := needs_propagation(given)):
        raise cannot_propagate(user, "precomputed embeddings")
    values = DEFAULTS | given
    if "size" in given:
        del values["per_class"]
    for component in components(given):
        try:
            own = component.configured(given["level"], values).model_dump()
        except ValidationError as error:
            raise UserError(explain(error)) from None
        values = {name: value for name, value in values.items() if name not in own} | own
    names = applicable(values)
    return {name: value for name, value in values.items() if name in names and value is not None}


def defaults_for(level: str, method: str, evaluator: str | None = None) -> dict[str, Any]:
    """A name whose plug-in is gone adds none."""
    defaults = DEFAULTS | PretrainedGin.defaults(level)
    if evaluator and evaluator in EVALUATORS:
        defaults |= EVALUATORS[evaluator].defaults(level)
    if method in METHODS:
        defaults |= METHODS[method].defaults(level)
        defaults["spectrum"] = next(iter(METHODS[method].spectra), None)
    return defaults


def needs_propagation(choices: dict[str, Any]) -> str | None:
    """What passes through the encoder's own propagation: a sampled spectrum, or a new sample."""
    if choices.get("spectrum") not in (None, "exact"):
        return f"The {choices['spectrum']} spectrum"
    if METHODS[choices["method"]].synthetic and _needs_encoder(choices):
        return choices["method"]
    return None


def case(given: dict[str, Any], name: str) -> str:
    """In words, the choices beside which an option does nothing."""
    method, level = given["method"], given["level"]
    for component in components(given):
        idle = component.idle(level, given)
        if name in idle:
            return idle[name]
    if name in PretrainedGin.model_fields and given.keys() & OWN:
        return "a model that is already trained"
    if name == "within":
        return "a size other than auto"
    if name in ("p", "max_neighbours") and given.get("spectrum") == "exact":
        return f"{method} with the exact spectrum"
    return f"{method} with the {given['evaluator']} evaluator at {level} level"


def read_size(size: Any) -> int | str:
    """A count, "auto", or a share in its shortest spelling.

    >>> read_size("70"), read_size("2.60 %")
    (70, '2.6%')
    """
    text = str(size).strip()
    if text == AUTO:
        return AUTO
    if re.fullmatch(r"\d{1,7}(\.0)?", text) and 1 <= float(text) <= LARGEST_SIZE:
        return int(float(text))
    share = re.fullmatch(r"(\d*\.?\d+) ?%", text)
    if share and 1e-6 <= float(share[1]) <= 100:
        return f"{float(share[1]):.8f}".rstrip("0").removesuffix(".") + "%"
    raise UserError(
        f"size must be auto, a whole number from 1 to {LARGEST_SIZE:,}, or a share such as 2.6%, "
        f"not {size!r}."
    )


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "missing":
        return f"Give a {first['loc'][0]}."
    if first["loc"] == ("p",):
        return f"p must be in (0, 1], not {first['input']}."
    rule = first["msg"].replace("Input should", "must")
    return f"{first['loc'][0]} {rule}, not {first['input']!r}."


def _needs_encoder(choices: dict[str, Any]) -> bool:
    users = METHODS[choices["method"]], EVALUATORS[choices["evaluator"]]
    return any(user.needs_encoder(choices["level"]) for user in users)
