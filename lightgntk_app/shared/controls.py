"""Controls whose value is in the URL, under their `key`. Pages use these, never Streamlit's own.

Each returns what the URL holds, or else its default, and makes its widget show just that. So a
default may depend on other controls, and a value that is not on offer is replaced, with a notice.
All take these keywords, and pass any other to the widget:

    help: By default, that of the `Spec` field called `key`.
    place: The column or container to draw in.
    resets: The keys that return to their defaults when the user changes this control.

To change a control from code, call `address.put`. None may be drawn inside a fragment.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import address
from lightgntk_app.shared.text import plain
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import AUTO, DEFAULTS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.registry import Registry

T = TypeVar("T")
COUNTED = "Whether the budget is for each class, or is shared among the classes."
SHARE = "A share of the training graph's nodes at node level, and otherwise of the training set."
SMALLEST = "smallest"
WITHIN = "Finds the smallest set within this many points of all the data, on validation."
_STRATEGIES = """- **bernoulli**: each eigenpair with probability p, as in the paper
- **top**, **bottom**: the largest or the smallest eigenvalues
- **weighted**: by chance, in proportion to energy"""
_LARGEST = 2**53 - 1
"""A browser holds no larger whole number."""


def select(label: str, key: str, options: Iterable[T], default: T | None = None, **more: Any) -> T:
    """One of the options, by default the first. With `accept_new_options`, any text."""
    options = [*options]
    if more.get("accept_new_options"):
        options += [text for text in address.get_all(key)[-1:] if text and text not in options]  # type: ignore[misc]
    value = _chosen(label, key, options, options[0] if default is None else default)
    return _draw("selectbox", key, value, label, options, **more)


def optional(label: str, key: str, options: Iterable[T], **more: Any) -> T | None:
    """One of the options, or None."""
    options = [*options]
    value = _chosen(label, key, options, None)
    return _draw("selectbox", key, value, label, options, index=None, **more)


def segments(
    label: str, key: str, options: Sequence[T], default: T | None = None, **more: Any
) -> T:
    value = _chosen(label, key, options, options[0] if default is None else default)
    more = {"required": True, "width": "stretch"} | more
    return _draw("segmented_control", key, value, label, options, **more)


def steps(label: str, key: str, options: Sequence[T], default: T, **more: Any) -> T:
    """A slider over these options."""
    value = _chosen(label, key, options, default)
    return _draw("select_slider", key, value, label, options, **more)


def switch(label: str, key: str, default: bool = False, **more: Any) -> bool:
    return _draw("checkbox", key, _chosen(label, key, (True, False), default), label, **more)


def several(
    label: str, key: str, options: Sequence[str], default: Sequence[str] = (), **more: Any
) -> list[str]:
    asked = [text for text in dict.fromkeys(address.get_all(key) or default) if text]
    if more.get("accept_new_options"):
        options = [*dict.fromkeys([*options, *asked])]
    value = [text for text in asked if text in options]
    if value != asked and address.get_all(key):
        _replace(label, key, ", ".join(text for text in asked if text not in options), value)
    return _draw("multiselect", key, value, label, options, select_all=False, **more)


def text(label: str, key: str, **more: Any) -> str:
    return _draw("text_input", key, address.get(key) or "", label, **more)


def number(
    label: str,
    key: str,
    default: float | None,
    low: float = -_LARGEST,
    high: float = _LARGEST,
    step: float = 1,
    **more: Any,
) -> Any:
    """A number of the type of `step`, moved into its range. With no default it may be None.

    The widget is not told the range: it would keep a number outside it to itself, and go on showing
    it. Give a form's numbers no range, so that its spec refuses them and nothing is launched.
    """
    value = _number(label, key, default, low, high, type(step))
    more |= {"value": None} if default is None else {}
    more |= {"format": "%g"} if isinstance(step, float) else {}
    return _draw("number_input", key, value, label, step=step, **more)


def slider(
    label: str, key: str, default: float, low: float, high: float, step: float = 1, **more: Any
) -> Any:
    value = _number(label, key, default, low, high, type(step))
    return _draw("slider", key, value, label, low, high, step=step, **more)


def page_number(pages: int, **more: Any) -> int:
    value = _number("Page", "page", 1, 1, pages, int)
    _prepare("page", value, pages)
    st.pagination(pages, key="page", persist_state="session", **more)
    return value


def tabs(names: list[str]) -> str:
    """The open tab's name. Only its content is computed."""
    name = _chosen("Tab", "tab", names, names[0])
    _prepare("tab", name, names)
    st.tabs(names, key="tab", on_change="rerun")
    return name


def counter(key: str) -> int:
    """A number in the URL that no widget shows."""
    digits = address.get(key) or ""
    return int(digits[:9]) if digits.isdecimal() else 0


def count_up(key: str) -> None:
    address.put(**{key: counter(key) + 1})


def about(option: str) -> str | None:
    return Spec.fields()[option].description


def describe(registry: Mapping[str, Any], names: Iterable[str]) -> str:
    return "\n".join(f"- **{name}**: {plain(registry[name].about)}" for name in names)


def warn_if_gone(key: str, registry: Registry[Any]) -> None:
    """Call this before a picker, to say why it does not offer a plug-in that a link names."""
    for name in filter(None, address.get_all(key)):
        try:
            registry.known(name)
        except UserError as error:
            st.warning(f"{plain(error)} The form shows another in its place.")


def budget(
    label: str, help: str, counted: str, default: int = DEFAULTS["per_class"], search: bool = False
) -> dict[str, Any]:
    """A number and its unit, as the options that they stand for. `search` offers size auto."""
    left, right = st.columns(2)
    units = ["per class", "in all", "percent"]
    unit = select(
        "Counted", "counted", [*units, SMALLEST] if search else units, help=counted, place=right
    )
    with left:
        if unit == SMALLEST:
            within = number("Within (points)", "within", DEFAULTS["within"], step=0.5, help=WITHIN)
            return {"size": AUTO, "within": within}
        if unit == "percent":
            share = number(f"{label} (%)", "budget_share", 1.0, step=0.1, help=SHARE)
            return {"size": f"{share:.8f}".rstrip("0").removesuffix(".") + "%"}
        count = number(label, "budget", default, help=help)
    return {"per_class" if unit == "per class" else "size": count}


def device(key: str = "device", **more: Any) -> str:
    """With no GPU there is nothing to choose, unless a link asks for a device."""
    devices = services.devices()
    if set(devices) <= {"auto", "cpu"} and not address.get(key):
        return DEFAULTS["device"]
    return select("Device", key, devices, help=about("device"), **more)


def strategy(names: Sequence[str], place: Any) -> str:
    return segments("Strategy", "strategy", names, help=_STRATEGIES, place=place)


def _chosen(label: str, key: str, options: Iterable[Any], default: Any) -> Any:
    by_text, asked = {address.spelt(option): option for option in options}, address.get(key)
    if asked and asked not in by_text:
        _replace(label, key, asked, None)
    return by_text.get(asked or "", default)


def _number(label: str, key: str, default: Any, low: float, high: float, kind: type) -> Any:
    if not (asked := address.get(key)):
        return default
    try:
        wanted = float(asked)
    except ValueError:
        wanted = math.nan
    value = kind(min(max(wanted, low), high)) if math.isfinite(wanted) else None
    if value != wanted:
        _replace(label, key, asked, value)
    return default if value is None else value


def _replace(label: str, key: str, asked: str, value: Any) -> None:
    address.put(**{key: value})
    st.toast(f"**{plain(label)}** cannot be {plain(asked)} here, so it has changed.")


def _draw(
    widget: str,
    key: str,
    value: T,
    /,
    *arguments: Any,
    help: str | None = None,
    place: Any = st,
    resets: Sequence[str] = (),
    **more: Any,
) -> T:
    _prepare(key, value, (widget, arguments), resets)
    # With `persist_state`, Streamlit repeats the value to a browser that does not have it yet.
    getattr(place, widget)(
        *arguments, key=key, help=help or about(key), persist_state="session", **more
    )
    return value


def _prepare(key: str, value: Any, shape: object, resets: Sequence[str] = ()) -> None:
    """Only a widget that may show something else is set, lest an edit under way be undone."""
    widgets, wanted = address.current().widgets, address.Widget(shape, value, resets)
    if widgets.get(key) != wanted or key not in st.session_state:
        st.session_state[key] = value
        widgets[key] = wanted
