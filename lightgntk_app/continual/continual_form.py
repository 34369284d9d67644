"""The Continual page's form. It keeps its state in the URL."""

from typing import Any

import streamlit as st

from lightgntk_app.launch import launch_form
from lightgntk_app.shared import controls
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets import catalogue, files
from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.options import DEFAULTS, value_type
from lightgntk_core.studies.continual import spec as continual
from lightgntk_core.studies.continual.schedule import per_class, schedule
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.workspace import library

EXAMPLE, EXAMPLE_BUDGET = "digits", 2
"""A built-in dataset with enough classes. It is so easy that with 10 a class all rows tie."""
PREVIEWED = 8


def choices() -> dict[str, Any]:
    """The main controls."""
    names = [entry.name for entry in library.entries() if entry.levels[0] != "edge"]
    name = controls.select(
        "Dataset",
        "dataset",
        names,
        EXAMPLE,
        accept_new_options=True,
        resets=("order",),
        help="Any dataset with at least four classes. Or type a TU name.",
    )
    entry = library.choose(name)
    offered = [method for method in methods_at(entry.levels[0]) if METHODS[method].takes_budget]
    offered.sort(key=lambda method: method != "ridge")
    controls.warn_if_gone("method", METHODS)
    about = controls.describe(METHODS, offered)
    chosen: dict[str, Any] = {"dataset": entry.name, "level": entry.levels[0]}
    left, right = st.columns(2)
    chosen["method"] = controls.select("Method", "method", offered, help=about, place=left)
    chosen["classes_per_task"] = controls.number(
        "Classes per task",
        "classes_per_task",
        continual.DEFAULTS["classes_per_task"],
        help="A single class that is left over joins the last task.",
        place=right,
    )

    chosen |= controls.budget(
        "Memory budget",
        "Items that stay in the memory once their task has ended.",
        "A total, or a percentage, is shared equally among all the classes.",
        EXAMPLE_BUDGET if entry.name == EXAMPLE else DEFAULTS["per_class"],
    )

    if files.available(entry):
        chosen["order"] = controls.several(
            "Class order",
            "order",
            _classes(entry, library.checksum(entry)),
            placeholder="The dataset's own",
            help="Pick the classes to learn first. The others follow in their own order.",
        )
    left, right = st.columns(2)
    chosen["seeds"] = controls.number(
        "Seeds", "seeds", DEFAULTS["seeds"], help=_about("seeds"), place=left
    )
    chosen["device"] = controls.device(place=right)
    return chosen


def advanced(chosen: dict[str, Any]) -> dict[str, Any]:
    """The protocol's other options, and the method's own."""
    spec, given = (
        ContinualSpec(dataset=chosen["dataset"], level=chosen["level"], method=chosen["method"]),
        {},
    )
    left, right = st.columns(2)
    given["split"] = controls.optional(
        "Split",
        "split",
        value_type(ContinualSpec.model_fields["split"])[1],
        placeholder="automatic",
        help=_about("split"),
        place=left,
    )
    if spec.damping is not None:
        given["damping"] = controls.number(
            "Damping",
            "damping",
            None,
            step=0.1,
            placeholder=str(spec.damping),
            help=_about("damping"),
            place=right,
        )
    method = METHODS[spec.method]
    names = [
        name for name in ("seed", "p", *PretrainedGin.model_fields) if spec.get(name) is not None
    ]
    idle = continual.UNUSED | method.idle(spec.level, spec.model_dump()).keys()
    names += [name for name in method.model_fields if name not in idle]
    for index, name in enumerate(names):
        if index % 2 == 0:
            columns = st.columns(2)
        with columns[index % 2]:
            given[name] = launch_form.control(name, spec.get(name), [method])
    return chosen | given


def preview(spec: ContinualSpec) -> None:
    """Show the tasks that the spec makes. One that cannot be run raises its `UserError` here."""
    if not files.available(entry := library.find(spec.dataset)):
        st.caption("Not on this machine yet. It is downloaded when you start.")
        return
    classes = _classes(entry, library.checksum(entry))
    tasks = [f"({', '.join(names)})" for names in schedule(spec, classes)]
    shown = " → ".join(tasks[:PREVIEWED] + ["…"] * (len(tasks) > PREVIEWED))
    kept = spec.budget
    if not isinstance(spec.size, str):  # A share is counted once the data are split.
        kept = f"{per_class(spec, spec.size, len(classes))} per class"
    st.caption(f"**{len(tasks)} tasks**, keeping {kept}: {plain(shown)}")


@st.cache_data(show_spinner="Reading the dataset", max_entries=64)
def _classes(entry: catalogue.Entry, checksum: str) -> tuple[str, ...]:
    return library.read(entry).classes


def _about(option: str) -> str | None:
    return ContinualSpec.fields()[option].description
