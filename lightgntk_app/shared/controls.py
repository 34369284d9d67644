"""What all controls share: a help text, and their value in the URL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from lightgntk_core.pipeline.spec import Spec

COUNTED = "Whether the budget is for each class, or is shared among the classes."
_STRATEGIES = """- **bernoulli**: each eigenpair with probability p, as in the paper
- **top**, **bottom**: the largest or the smallest eigenvalues
- **weighted**: by chance, in proportion to energy"""


def bound(key: str, help: str | None = None) -> dict[str, Any]:
    """A widget's arguments. By default its help is that of the `Spec` field of this name."""
    return {"key": key, "bind": "query-params", "help": help or about(key)}


def about(option: str) -> str | None:
    return Spec.fields()[option].description


def describe(registry: Mapping[str, Any], names: Iterable[str]) -> str:
    return "\n".join(f"- **{name}**: {registry[name].about}" for name in names)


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
