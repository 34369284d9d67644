"""The page's URL, which is the only truth about what a view shows.

The browser sends its URL with every request, but learns of a change only with the reply, so after
two quick actions it sends an old one. The session therefore holds the current address, and takes
the browser's only when the user has gone somewhere: to another page, along a link, or back.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

Query = dict[str, list[str]]
OF_A_RUN = ("of_seed", "curve_seed", "of", "item", "row", "column", "beside", "matrix")
"""The keys that mean nothing once another run is shown."""


@dataclass
class Widget:
    """A control as it was last drawn. `echo` says that the browser must be told its value."""

    shape: object
    value: Any
    resets: Iterable[str]
    echo: bool = False


@dataclass
class Address:
    """A visit to a page: its query, and what the session must know to draw it again."""

    page: str = ""
    query: Query = field(default_factory=dict)
    sent: list[Query] = field(default_factory=list)
    """What the browser has been given since it arrived, and so may still send."""
    widgets: dict[str, Widget] = field(default_factory=dict)
    dialog: Callable[[], None] | None = None
    drawn: set[object] = field(default_factory=set)


def arrive(page: str) -> None:
    """Settle the address before a page is drawn. From the menu, a page opens as it was left."""
    address, given, context = current(), _in_browser(), get_script_run_ctx()
    went_back = bool(context and context.is_history_navigation)
    if page == address.page and given in address.sent and not went_back:
        address.drawn.clear()
        _take_edits(address)
    else:
        left = st.session_state.setdefault("addresses", {})
        left[address.page] = _without(address.query, ("run", "memory", *OF_A_RUN))
        from_menu = page != address.page and not given and not went_back
        query = left.get(page, {}) if from_menu else given
        st.session_state["address"] = Address(page, query, [given])
    _publish()


def current() -> Address:
    return st.session_state.setdefault("address", Address())


def get(key: str) -> str | None:
    return next(reversed(get_all(key)), None)


def get_all(key: str) -> list[str]:
    return current().query.get(key, [])


def put(**values: Any) -> None:
    """Change the view, from a callback or before its controls are drawn. None clears a key."""
    _change(current(), values)
    _publish()


def first_drawn(thing: object) -> bool:
    """Whether no other part of the page has drawn this yet."""
    drawn = current().drawn
    is_new = thing not in drawn
    drawn.add(thing)
    return is_new


def spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _take_edits(address: Address) -> None:
    """Streamlit would abandon an `on_change` if another action followed at once, so we compare."""
    for key, widget in address.widgets.items():
        value = st.session_state.get(key, widget.value)
        if value != widget.value:
            widget.value, widget.echo = value, True
            _change(address, dict.fromkeys(widget.resets) | {key: value})


def _publish() -> None:
    """Show the address in the browser. A callback leaves that to `arrive`, which follows it."""
    address, context = current(), get_script_run_ctx()
    known = address.sent[-1:] == [address.query] == [_in_browser()]
    if context and context.has_script_started and not known:
        address.sent.append(address.query)
        st.query_params.from_dict(address.query)


def _change(address: Address, values: dict[str, Any]) -> None:
    query = address.query | {
        key: [*map(spelt, value if isinstance(value, list) else [value])] or [""]
        for key, value in values.items()
    }
    address.query = _without(query, [key for key, value in values.items() if value is None])


def _without(query: Query, keys: Iterable[str]) -> Query:
    return {key: texts for key, texts in query.items() if key not in keys}


def _in_browser() -> Query:
    return {key: st.query_params.get_all(key) for key in st.query_params}
