"""The launch form. It derives from `Spec` and the registry, and keeps its state in the URL."""

from typing import Any

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions
from lightgntk_app.shared.controls import COUNTED, bound, describe, forget, put
from lightgntk_core.datasets import catalogue
from lightgntk_core.evaluators.registry import EVALUATORS, default_evaluator, evaluators_for
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.options import DEFAULTS, OWN, applicable, defaults_for, value_type
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace import library, model_store

_LABELS = {
    "lr": "Learning rate", "ridge": "Ridge λ", "seed": "First seed", "inner": "Inner GNN",
    "rounds": "Rounds K", "depth": "Layers L", "mc_rounds": "Monte Carlo rounds",
    "mc_batch": "Monte Carlo batch", "pretrain_steps": "Pretraining steps",
}  # fmt: skip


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
    left, right = st.columns(2)
    level = left.selectbox("Task level", entry.levels, **bound("level"))
    name = right.selectbox(
        "Method",
        methods_at(level),
        on_change=_follow_method,
        **bound("method", describe(METHODS, methods_at(level))),
    )
    method = METHODS[name]
    st.caption(method.about)
    choices: dict[str, Any] = {"dataset": entry.name, "level": level, "method": name}

    left, right = st.columns(2)
    unbudgeted = name == "whole"
    budget = left.number_input(
        "Budget",
        1,
        value=DEFAULTS["per_class"],
        disabled=unbudgeted,
        **bound("budget", "How many items the distilled set has."),
    )
    unit = right.selectbox(
        "Counted", ["per class", "in all"], disabled=unbudgeted, **bound("counted", COUNTED)
    )
    choices["per_class" if unit == "per class" else "size"] = budget

    left, right = st.columns(2)
    choices["spectrum"] = left.selectbox(
        "Spectrum", method.spectra or ["not used"], disabled=len(method.spectra) < 2,
        **bound("spectrum"),
    )  # fmt: skip
    choices["p"] = right.number_input(
        "p", value=DEFAULTS["p"], step=0.05, format="%g",
        disabled=not method.spectra or choices["spectrum"] == "exact", **bound("p"),
    )  # fmt: skip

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
    """A control for each remaining field of `Spec`. Returns all the choices that have an effect."""
    choices, defaults = (
        dict(choices),
        defaults_for(choices["level"], choices["method"], choices["evaluator"]),
    )
    names = [name for name in Spec.fields() if name not in (*choices, "per_class", "size")]
    live = applicable(choices | {"mc_rounds": 1})
    for index, name in enumerate(sorted(names, key=lambda name: name not in live)):
        if index % 2 == 0:
            columns = st.columns(2)
        with columns[index % 2]:
            choices[name] = control(name, defaults.get(name), name not in applicable(choices))
    return {name: value for name, value in choices.items() if name in applicable(choices)}


def control(name: str, default: Any, disabled: bool) -> Any:
    """Left empty, it shows its default and returns None."""
    kind, options = (
        (str, (*model_store.names(name),)) if name in OWN else value_type(Spec.fields()[name])
    )
    label = _LABELS.get(name, name.replace("_", " ").capitalize())
    shared = {"disabled": disabled, **bound(name)}
    if kind is bool:
        return st.checkbox(label, default, **shared)
    shared["placeholder"] = (
        ("none" if name in OWN else "automatic") if default is None else str(default)
    )
    if kind is str:
        return st.selectbox(label, options, index=None, **shared)
    if kind is int:
        return st.number_input(label, value=None, step=1, **shared)
    return st.number_input(label, value=None, step=0.01, format="%g", **shared)


def form_of(spec: Spec) -> dict[str, str]:
    """The query parameters that fill the form with a spec."""
    values = spec.chosen() | {"budget": spec.per_class or spec.size or DEFAULTS["per_class"]}
    values |= {"counted": "in all" if spec.size else "per class", "compare": False}
    texts = {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in values.items()}
    return {name: text for name, text in texts.items() if name not in ("per_class", "size")}


def _follow_method() -> None:
    method = METHODS[st.session_state["method"]]
    put("evaluator", default_evaluator(method.name, st.session_state["level"]))
    put("spectrum", (*method.spectra, "not used")[0])


def own_model(dataset: str) -> None:
    """Upload a backbone or embeddings, and choose it."""

    def keep() -> None:
        from lightgntk_core.execution.own_models import store_model

        if upload := st.session_state["model_file"]:
            kind = "backbone" if upload.name.lower().endswith(".safetensors") else "embeddings"
            name = store_model(kind, dataset, (upload.name, upload.getvalue()))
            for each in OWN:
                put(each, name if each == kind else None)

    st.file_uploader(
        "Upload a backbone or embeddings",
        key="model_file",
        on_change=actions.guarded(keep),
        disabled=services.read_only(),
        help="A .safetensors backbone that a run exported; or a matrix with a row for each "
        "graph or node, as .npy, .npz, CSV or Parquet.",
    )
