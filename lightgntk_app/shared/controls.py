"""What all controls share: a help text, and their value in the URL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from lightgntk_app.shared.text import plain
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import AUTO, DEFAULTS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.registry import Registry

COUNTED = "Whether the budget is for each class, or is shared among the classes."
SHARE = "A share of the training graph's nodes at node level, and otherwise of the training set."
SMALLEST = "smallest"
WITHIN = "Finds the smallest set within this many points of all the data, on validation."
_STRATEGIES = """- **bernoulli**: each eigenpair with probability p, as in the paper
- **top**, **bottom**: the largest or the smallest eigenvalues
- **weighted**: by chance, in proportion to energy"""


def bound(key: str, help: str | None = None) -> dict[str, Any]:
    """A widget's arguments. By default its help is that of the `Spec` field of this name."""
    return {"key": key, "bind": "query-params", "help": help or about(key)}


def about(option: str) -> str | None:
    return Spec.fields()[option].description


def describe(registry: Mapping[str, Any], names: Iterable[str]) -> str:
    return "\n".join(f"- **{name}**: {plain(registry[name].about)}" for name in names)


def warn_if_gone(key: str, registry: Registry[Any]) -> None:
    """Call this before a picker, which would silently replace a name that it does not offer."""
    for name in filter(None, st.query_params.get_all(key)):
        try:
            registry.known(name)
        except UserError as error:
            st.warning(f"{plain(error)} The form shows another in its place.")


def budget(
    label: str, help: str, counted: str, disabled: bool = False, search: bool = False
) -> dict[str, Any]:
    """A number and its unit, as the options that they stand for. `search` offers size auto."""
    left, right = st.columns(2)
    units = ["per class", "in all", "percent"]
    unit = right.selectbox(
        "Counted",
        [*units, SMALLEST] if search else units,
        disabled=disabled,
        **bound("counted", counted),
    )
    if unit == SMALLEST:
        within = left.number_input(
            "Within (points)",
            0.0,
            100.0,
            DEFAULTS["within"],
            0.5,
            "%g",
            disabled=disabled,
            **bound("within", WITHIN),
        )
        return {"size": AUTO, "within": within}
    if unit == "percent":
        share = left.number_input(
            f"{label} (%)",
            value=1.0,
            step=0.1,
            format="%g",
            disabled=disabled,
            **bound("budget_share", SHARE),
        )
        return {"size": f"{share:.8f}".rstrip("0").removesuffix(".") + "%"}
    count = left.number_input(
        label, 1, value=DEFAULTS["per_class"], disabled=disabled, **bound("budget", help)
    )
    return {"per_class" if unit == "per class" else "size": count}


def put(key: str, value: Any) -> None:
    st.session_state[key] = value


def forget(*keys: str) -> None:
    for key in keys:
        st.session_state.pop(key, None)


def strategy(names: Sequence[str], place: Any) -> str:
    arguments = bound("strategy", _STRATEGIES) | {"required": True, "width": "stretch"}
    return place.segmented_control("Strategy", names, default=names[0], **arguments)


def counter(key: str) -> int:
    """A number in the URL that no widget shows."""
    text = st.query_params.get(key, "")
    return int(text[:9]) if text.isdecimal() else 0


def count_up(key: str) -> None:
    st.query_params[key] = str(counter(key) + 1)
