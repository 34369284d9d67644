"""The launch form. It derives from `Spec` and the registry, and keeps its state in the URL."""

from collections.abc import Iterator, Sequence
from typing import Any

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, address, controls
from lightgntk_app.shared.text import plain
from lightgntk_core.component import Component
from lightgntk_core.datasets import catalogue
from lightgntk_core.evaluators.registry import EVALUATORS, default_evaluator, evaluators_for
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.options import (
    AUTO,
    BUDGET,
    COMMITTEE,
    DEFAULTS,
    OWN,
    RIDGE,
    all_components,
    applicable,
    defaults_for,
    is_plug_in,
    owners,
    value_type,
)
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace import library, model_store

_LABELS = {
    "lr": "Learning rate",
    "ridge": "Ridge λ",
    "seed": "First seed",
    "inner": "Inner GNN",
    "rounds": "Rounds K",
    "depth": "Layers L",
    "mc_rounds": "Monte Carlo rounds",
    "mc_batch": "Monte Carlo batch",
    "pretrain_steps": "Pretraining steps",
}


def dataset() -> catalogue.Entry:
    name = controls.select(
        "Dataset",
        "dataset",
        [entry.name for entry in library.entries()],
        catalogue.ENTRIES[0].name,
        accept_new_options=True,
        resets=("level", *OWN),
        help="Or type any TU name, or a generated set with its size, such as motifs-5000.",
    )
    return library.choose(name)


def experiment(entry: catalogue.Entry) -> dict[str, Any]:
    """The main controls. Those that would do nothing for the chosen method are left out."""
    controls.warn_if_gone("method", METHODS)
    controls.warn_if_gone("evaluator", EVALUATORS)
    left, right = st.columns(2)
    level = controls.select("Task level", "level", entry.levels, place=left)
    about = controls.describe(METHODS, methods_at(level))
    name = controls.select("Method", "method", methods_at(level), help=about, place=right)
    method = METHODS[name]
    st.caption(plain(method.about))
    choices: dict[str, Any] = {"dataset": entry.name, "level": level, "method": name}
    if method.takes_budget:
        about = "How many items the distilled set has."
        choices |= controls.budget("Budget", about, controls.COUNTED, search=True)

    places = _two_abreast()
    if name == COMMITTEE:
        choices["learner"] = controls.select(
            "Picks for",
            "learner",
            value_type(method.model_fields["learner"])[1],
            help="The kind of model that you will train. `any` suits them all.",
            place=next(places),
        )
    if len(method.spectra) > 1:
        choices["spectrum"] = controls.select(
            "Spectrum", "spectrum", method.spectra, place=next(places)
        )
    if "p" in applicable(choices | {"evaluator": default_evaluator(name, level)}):
        choices["p"] = controls.number("p", "p", DEFAULTS["p"], step=0.05, place=next(places))
    choices["evaluator"] = _evaluator(choices, next(places))
    choices["seeds"] = controls.number("Seeds", "seeds", DEFAULTS["seeds"], place=next(places))
    choices["device"] = controls.device(place=next(places))
    return choices


def _evaluator(choices: dict[str, Any], place: Any) -> str:
    """One that the user chose stays. Until then it suits the method, and says when it moves."""
    method, level = choices["method"], choices["level"]
    offered = evaluators_for(method, level)
    learner = choices.get("learner")
    usual = learner if learner in offered else default_evaluator(method, level)
    before = address.current().widgets.get("evaluator")
    if before and before.value != usual and not address.get("evaluator"):
        st.toast(f"**Evaluator** is now {plain(usual)}, to suit {plain(method)}.")
    about = controls.describe(EVALUATORS, offered)
    return controls.select("Evaluator", "evaluator", offered, usual, help=about, place=place)


def _two_abreast() -> Iterator[Any]:
    while True:
        yield from st.columns(2)


def advanced(choices: dict[str, Any]) -> dict[str, Any]:
    """A control for each remaining option that has an effect. Returns all such choices.

    A plug-in's options come first.
    """
    choices = dict(choices)
    defaults = defaults_for(choices["level"], choices["method"], choices["evaluator"])
    chosen = METHODS[choices["method"]], EVALUATORS[choices["evaluator"]]
    ours = [each for each in all_components() if not is_plug_in(each)]
    offered = [*Spec.model_fields, *(n for each in (*ours, *chosen) for n in each.model_fields)]
    names = [n for n in dict.fromkeys(offered) if n not in (*choices, *BUDGET, "spectrum")]
    places = _two_abreast()
    for name in sorted(names, key=lambda name: not _plug_in_with(name, chosen)):
        if name in applicable(choices) and (name not in OWN or model_store.names(name)):
            with next(places):
                choices[name] = control(name, defaults.get(name), chosen)
    return {name: value for name, value in choices.items() if name in applicable(choices)}


def control(name: str, default: Any, chosen: Sequence[type[Component]]) -> Any:
    """An option as the `chosen` components declare it. Left empty, it returns None."""
    field, label = Spec.fields()[name], name.replace("_", " ").capitalize()
    if plug_in := _plug_in_with(name, chosen):
        field = plug_in.model_fields[name]
    else:
        label = _LABELS.get(name, label)
    kind, options = (str, model_store.names(name)) if name in OWN else value_type(field)
    key = _key(name, chosen)
    shared: dict[str, Any] = {"help": plain(field.description or label)}
    if kind is bool and default is not None:
        return controls.switch(label, key, default, **shared)
    shared["placeholder"] = "automatic" if default is None else str(default)
    if default is None and (name in OWN or plug_in):
        shared["placeholder"] = "none"
    if kind is bool or options:
        return controls.optional(label, key, options or ["true", "false"], **shared)
    if kind is str:
        return controls.text(label, key, **shared) or None
    return controls.number(label, key, None, step=1 if kind is int else 0.01, **shared)


def form_of(spec: Spec) -> dict[str, str]:
    """The query parameters that fill the form with a spec."""
    found = METHODS.get(spec.method), EVALUATORS.get(spec.evaluator)
    chosen = [component for component in found if component]
    values = {_key(name, chosen): value for name, value in spec.chosen().items()}
    if spec.size == AUTO:
        values["counted"] = controls.SMALLEST
    elif isinstance(spec.size, str):
        values |= {"counted": "percent", "budget_share": spec.amount}
    else:
        values["budget"] = spec.amount or DEFAULTS["per_class"]
        values["counted"] = "in all" if spec.size else "per class"
    values["compare"] = False
    return {n: address.spelt(v) for n, v in values.items() if n not in ("per_class", "size")}


def _plug_in_with(name: str, chosen: Sequence[type[Component]]) -> type[Component] | None:
    return next((each for each in chosen if name in each.model_fields and is_plug_in(each)), None)


def _key(name: str, chosen: Sequence[type[Component]]) -> str:
    """A plug-in's option that shares its name has its own control, as its type may differ."""
    plug_in = _plug_in_with(name, chosen)
    return f"{plug_in.name}.{name}" if plug_in and len(owners(name)) > 1 else name


def own_model(dataset: str, method: str) -> None:
    """Upload a backbone or embeddings, and choose it."""

    def keep() -> None:
        from lightgntk_core.execution.own_models import store_model

        if upload := st.session_state["model_file"]:
            kind = "backbone" if upload.name.lower().endswith(".safetensors") else "embeddings"
            name = store_model(kind, dataset, (upload.name, upload.getvalue()))
            address.put(**dict.fromkeys(OWN) | {kind: name})
            if method == COMMITTEE:  # It would not read the model.
                address.put(method=RIDGE)

    st.file_uploader(
        "Upload a backbone or embeddings",
        key="model_file",
        on_change=actions.guarded(keep),
        disabled=services.read_only(),
        help="A .safetensors backbone that a run exported; or a matrix with a row for each "
        "graph or node, as .npy, .npz, CSV or Parquet.",
    )
