"""The launch form. It derives from `Spec` and the registry, and keeps its state in the URL."""

from typing import Any

import streamlit as st

from lightgntk_app import services
from lightgntk_core.data import catalogue
from lightgntk_core.experiments.spec import DEFAULTS, Spec, defaults_for, options_for, value_type
from lightgntk_core.methods.registry import EVALUATORS, METHODS, evaluators_for, methods_at

_BOUND: dict[str, Any] = {"bind": "query-params"}
_LABELS = {
    "lr": "Learning rate", "ridge": "Ridge λ", "seed": "First seed", "inner": "Inner GNN",
    "rounds": "Rounds K", "depth": "Layers L", "mc_rounds": "Monte Carlo rounds",
    "mc_batch": "Monte Carlo batch", "pretrain_steps": "Pretraining steps",
}  # fmt: skip


def dataset() -> catalogue.Entry:
    name = st.selectbox(
        "Dataset",
        [entry.name for entry in catalogue.ENTRIES],
        accept_new_options=True,
        help="Or type any TU name, or a generated set with its size, such as motifs-5000.",
        key="dataset",
        on_change=_reset_level,
        **_BOUND,
    )
    return catalogue.find(name or catalogue.ENTRIES[0].name)


def experiment(entry: catalogue.Entry) -> dict[str, Any]:
    """The main controls. Those that do nothing for the chosen method are disabled."""
    left, right = st.columns(2)
    level = left.selectbox("Task level", entry.levels, key="level", **_BOUND)
    name = right.selectbox(
        "Method", methods_at(level), key="method", on_change=_follow_method, **_BOUND
    )
    method = METHODS[name]
    st.caption(method.about)
    choices: dict[str, Any] = {"dataset": entry.name, "level": level, "method": name}

    left, right = st.columns(2)
    unbudgeted = name == "whole"
    budget = left.number_input(
        "Budget", 1, value=DEFAULTS["per_class"], disabled=unbudgeted, key="budget", **_BOUND
    )
    unit = right.selectbox(
        "Counted", ["per class", "in all"], disabled=unbudgeted, key="counted", **_BOUND
    )
    choices["per_class" if unit == "per class" else "size"] = budget

    left, right = st.columns(2)
    choices["spectrum"] = left.selectbox(
        "Spectrum", method.spectra or ["not used"], disabled=len(method.spectra) < 2,
        help=_help("spectrum"), key="spectrum", **_BOUND,
    )  # fmt: skip
    choices["p"] = right.number_input(
        "p", value=DEFAULTS["p"], step=0.05, format="%g", help=_help("p"), key="p",
        disabled=not method.spectra or choices["spectrum"] == "exact", **_BOUND,
    )  # fmt: skip

    left, middle, right = st.columns([4, 3, 3])
    offered = sorted(evaluators_for(name, level), key=lambda each: each != method.evaluator)
    about = "\n".join(f"- **{each}**: {EVALUATORS[each].about}" for each in offered)
    choices["evaluator"] = left.selectbox(
        "Evaluator", offered, help=about, key="evaluator", **_BOUND
    )
    choices["seeds"] = middle.number_input(
        "Seeds", 1, value=DEFAULTS["seeds"], key="seeds", **_BOUND
    )
    choices["device"] = right.selectbox("Device", services.devices(), key="device", **_BOUND)
    return choices


def advanced(choices: dict[str, Any]) -> dict[str, Any]:
    """A control for each remaining field of `Spec`. Returns all the choices that have an effect."""
    choices, defaults = dict(choices), defaults_for(choices["level"], choices["method"])
    names = [name for name in Spec.model_fields if name not in (*choices, "per_class", "size")]
    live = options_for(choices | {"mc_rounds": 1})
    for index, name in enumerate(sorted(names, key=lambda name: name not in live)):
        if index % 2 == 0:
            columns = st.columns(2)
        with columns[index % 2]:
            choices[name] = _control(name, defaults.get(name), name not in options_for(choices))
    return {name: value for name, value in choices.items() if name in options_for(choices)}


def _control(name: str, default: Any, disabled: bool) -> Any:
    """Left empty, it shows its default and returns None."""
    kind, options = value_type(name)
    label = _LABELS.get(name, name.replace("_", " ").capitalize())
    shared = {"help": _help(name), "disabled": disabled, "key": name, **_BOUND}
    if kind is bool:
        return st.checkbox(label, default, **shared)
    shared["placeholder"] = "automatic" if default is None else str(default)
    if options:
        return st.selectbox(label, options, index=None, **shared)
    if kind is int:
        return st.number_input(label, value=None, step=1, **shared)
    return st.number_input(label, value=None, step=0.01, format="%g", **shared)


def _help(name: str) -> str | None:
    return Spec.model_fields[name].description


def _follow_method() -> None:
    method = METHODS[st.session_state["method"]]
    st.session_state["evaluator"] = method.evaluator
    st.session_state["spectrum"] = (*method.spectra, "not used")[0]


def _reset_level() -> None:
    st.session_state.pop("level", None)
