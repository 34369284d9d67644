"""The launch form. It derives from `Spec` and the registry, and keeps its state in the URL."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions
from lightgntk_app.shared.controls import (
    COUNTED,
    SMALLEST,
    bound,
    budget,
    describe,
    forget,
    put,
    warn_if_gone,
)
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
    entries = library.entries()
    name = st.selectbox(
        "Dataset",
        [entry.name for entry in entries],
        entries.index(catalogue.ENTRIES[0]),
        accept_new_options=True,
        on_change=forget,
        args=("level",),
        **bound(
            "dataset", "Or type any TU name, or a generated set with its size, such as motifs-5000."
        ),
    )
    return library.choose(name or catalogue.ENTRIES[0].name)


def experiment(entry: catalogue.Entry) -> dict[str, Any]:
    """The main controls. Those that do nothing for the chosen method are disabled."""
    warn_if_gone("method", METHODS)
    warn_if_gone("evaluator", EVALUATORS)
    left, right = st.columns(2)
    level = left.selectbox("Task level", entry.levels, **bound("level"))
    name = right.selectbox(
        "Method",
        methods_at(level),
        on_change=_follow_method,
        **bound("method", describe(METHODS, methods_at(level))),
    )
    method = METHODS[name]
    st.caption(plain(method.about))
    choices: dict[str, Any] = {"dataset": entry.name, "level": level, "method": name}

    choices |= budget(
        "Budget",
        "How many items the distilled set has.",
        COUNTED,
        not method.takes_budget,
        search=True,
    )

    if name == COMMITTEE:
        learners = value_type(method.model_fields["learner"])[1]
        choices["learner"] = st.selectbox(
            "Picks for",
            learners,
            on_change=_follow_learner,
            **bound("learner", "The kind of model that you will train. `any` suits them all."),
        )
    left, right = st.columns(2)
    choices["spectrum"] = left.selectbox(
        "Spectrum",
        method.spectra or ["not used"],
        disabled=len(method.spectra) < 2,
        **bound("spectrum"),
    )
    choices["p"] = right.number_input(
        "p",
        value=DEFAULTS["p"],
        step=0.05,
        format="%g",
        disabled=not method.spectra or choices["spectrum"] == "exact",
        **bound("p"),
    )

    left, middle, right = st.columns([4, 3, 3])
    offered = sorted(
        evaluators_for(name, level), key=lambda each: each != default_evaluator(name, level)
    )
    choices["evaluator"] = left.selectbox(
        "Evaluator", offered, **bound("evaluator", describe(EVALUATORS, offered))
    )
    choices["seeds"] = middle.number_input("Seeds", 1, value=DEFAULTS["seeds"], **bound("seeds"))
    choices["device"] = right.selectbox("Device", services.devices(), **bound("device"))
    return choices


def advanced(choices: dict[str, Any]) -> dict[str, Any]:
    """A control for each remaining option. Returns all the choices that have an effect.

    A plug-in's options are shown only while it is chosen, and then come first.
    """
    choices = dict(choices)
    defaults = defaults_for(choices["level"], choices["method"], choices["evaluator"])
    chosen = METHODS[choices["method"]], EVALUATORS[choices["evaluator"]]
    ours = [each for each in all_components() if not is_plug_in(each)]
    offered = [*Spec.model_fields, *(n for each in (*ours, *chosen) for n in each.model_fields)]
    names = [n for n in dict.fromkeys(offered) if n not in (*choices, *BUDGET)]
    live = applicable(choices | {"mc_rounds": 1})
    names.sort(key=lambda name: (name not in live, not _plug_in_with(name, chosen)))
    for index, name in enumerate(names):
        if index % 2 == 0:
            columns = st.columns(2)
        with columns[index % 2]:
            unused = name not in applicable(choices)
            choices[name] = control(name, defaults.get(name), unused, chosen)
    return {name: value for name, value in choices.items() if name in applicable(choices)}


def control(name: str, default: Any, disabled: bool, chosen: Sequence[type[Component]]) -> Any:
    """An option as the `chosen` components declare it. Left empty, it returns None."""
    field, label = Spec.fields()[name], name.replace("_", " ").capitalize()
    if plug_in := _plug_in_with(name, chosen):
        field = plug_in.model_fields[name]
    else:
        label = _LABELS.get(name, label)
    kind, options = (str, model_store.names(name)) if name in OWN else value_type(field)
    shared = {"disabled": disabled, **bound(_key(name, chosen), plain(field.description or label))}
    if kind is bool and default is not None:
        return st.checkbox(label, default, **shared)
    shared["placeholder"] = "automatic" if default is None else str(default)
    if default is None and (name in OWN or plug_in):
        shared["placeholder"] = "none"
    if kind is bool:
        return st.selectbox(label, ["true", "false"], index=None, **shared)
    if options or name in OWN:
        return st.selectbox(label, options, index=None, **shared)
    if kind is str:
        return st.text_input(label, **shared) or None
    if kind is int:
        return st.number_input(label, value=None, step=1, **shared)
    return st.number_input(label, value=None, step=0.01, format="%g", **shared)


def form_of(spec: Spec) -> dict[str, str]:
    """The query parameters that fill the form with a spec."""
    found = METHODS.get(spec.method), EVALUATORS.get(spec.evaluator)
    chosen = [component for component in found if component]
    values = {_key(name, chosen): value for name, value in spec.chosen().items()}
    if spec.size == AUTO:
        values["counted"] = SMALLEST
    elif isinstance(spec.size, str):
        values |= {"counted": "percent", "budget_share": spec.amount}
    else:
        values["budget"] = spec.amount or DEFAULTS["per_class"]
        values["counted"] = "in all" if spec.size else "per class"
    values["compare"] = False
    texts = {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in values.items()}
    return {name: text for name, text in texts.items() if name not in ("per_class", "size")}


def _plug_in_with(name: str, chosen: Sequence[type[Component]]) -> type[Component] | None:
    return next((each for each in chosen if name in each.model_fields and is_plug_in(each)), None)


def _key(name: str, chosen: Sequence[type[Component]]) -> str:
    """A plug-in's option that shares its name has its own control, as its type may differ."""
    plug_in = _plug_in_with(name, chosen)
    return f"{plug_in.name}.{name}" if plug_in and len(owners(name)) > 1 else name


def _follow_method() -> None:
    method = METHODS[st.session_state["method"]]
    put("evaluator", default_evaluator(method.name, st.session_state["level"]))
    put("spectrum", (*method.spectra, "not used")[0])


def _follow_learner() -> None:
    learner, level = st.session_state["learner"], st.session_state["level"]
    scored_by_it = learner in evaluators_for(COMMITTEE, level)
    put("evaluator", learner if scored_by_it else default_evaluator(COMMITTEE, level))


def own_model(dataset: str) -> None:
    """Upload a backbone or embeddings, and choose it."""

    def keep() -> None:
        from lightgntk_core.execution.own_models import store_model

        if upload := st.session_state["model_file"]:
            kind = "backbone" if upload.name.lower().endswith(".safetensors") else "embeddings"
            name = store_model(kind, dataset, (upload.name, upload.getvalue()))
            for each in OWN:
                put(each, name if each == kind else None)
            if st.session_state["method"] == COMMITTEE:  # It would not read the model.
                put("method", RIDGE)
                _follow_method()

    st.file_uploader(
        "Upload a backbone or embeddings",
        key="model_file",
        on_change=actions.guarded(keep),
        disabled=services.read_only(),
        help="A .safetensors backbone that a run exported; or a matrix with a row for each "
        "graph or node, as .npy, .npz, CSV or Parquet.",
    )
