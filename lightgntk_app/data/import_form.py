"""A control for each field of `Mapping`, chosen by the field's type.

A control that is left empty leaves its role to the importer, as an option left out of a command
does. So the page asks what a terminal would ask, and never takes a proposal for an answer.
"""

from dataclasses import dataclass
from typing import Any, get_origin

import streamlit as st

from lightgntk_app.data.import_reading import Reading
from lightgntk_core.datasets.importing.mapping import FILE_ROLES, Mapping, control
from lightgntk_core.pipeline.options import value_type

_MORE_LABELS = "more_labels"
"""The one control that is no field: its columns join the label's."""
_ALWAYS_OPEN = ("label", _MORE_LABELS, "threshold", "split")
_OF_FEATURES = ("ignore", "keep", "categorical")
_EMPTY = {"threshold": "none", "unlabelled": "Type each spelling"}
"""What an empty control says, if it is not automatic."""


@dataclass(frozen=True)
class Control:
    """`upload` stands for the files, so that new ones start afresh. `role` is that of a file."""

    upload: str
    option: str
    role: str = ""

    @property
    def title(self) -> str:
        return "More labels" if self.option == _MORE_LABELS else control(self.option, self.role)

    @property
    def key(self) -> str:
        return f"{self.upload}-{self.option}-{self.role}"

    @property
    def answer(self) -> Any:
        return st.session_state.get(self.key)


def mapping(key: str) -> Mapping:
    """What the user has answered. It is known before the form is drawn."""
    files = {each.role: each.answer for each in _of_files(key) if each.answer is not None}
    answers = {each.option: each.answer for each in _of_options(key)}
    more = answers.pop(_MORE_LABELS)
    if answers["label"] and more:
        answers["label"] = [answers["label"], *more]
    return Mapping(files=files, **answers)


def show(key: str, reading: Reading, refusal: str) -> None:
    """The controls that a refusal names come first, and stay there once they are answered."""
    files, options = _of_files(key), _of_options(key)
    asked = st.session_state.setdefault(f"asked-{key}", set())
    asked.update(each.key for each in (*files, *options) if f"“{each.title}”" in refusal)
    first = [each for each in (*files, *options) if each.key in asked]
    first += [each for each in options if each not in first and _is_in_use(each.option, reading)]
    _grid(first, reading)
    with st.expander("Files and arrays"):
        _grid([each for each in files if each not in first], reading)
    with st.expander("More options"):
        _grid([each for each in options if each not in first], reading)


def spelt(value: Any) -> str:
    """An answer, as its control shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(value)
    return "(none)" if value == "" else str(value)


def _of_files(key: str) -> list[Control]:
    return [Control(key, "files", role) for role in FILE_ROLES]


def _of_options(key: str) -> list[Control]:
    options = [option for option in Mapping.model_fields if option != "files"]
    options.insert(options.index("label") + 1, _MORE_LABELS)
    return [Control(key, option) for option in options]


def _is_in_use(option: str, reading: Reading) -> bool:
    """Whether it belongs outside the folds: it is about the label, or a column has its role."""
    if option in _ALWAYS_OPEN:
        return True
    is_column = value_type(Mapping.model_fields[option]) == (str, ())
    return is_column and bool(getattr(reading.proposed, option))


def _grid(controls: list[Control], reading: Reading) -> None:
    for index, each in enumerate(controls):
        if index % 2 == 0:
            columns = st.columns(2, vertical_alignment="bottom")
        with columns[index % 2]:
            _draw(each, reading)


def _draw(each: Control, reading: Reading) -> None:
    if each.option == _MORE_LABELS:
        _more_labels(each, reading)
        return
    field = Mapping.model_fields[each.option]
    kind, choices = value_type(field)
    empty = _EMPTY.get(each.option, "automatic")
    shared: dict[str, Any] = {"help": f"{field.description}.", "key": each.key}
    if each.role:
        _select(each, ["", *reading.names], reading.files.get(each.role), shared)
    elif get_origin(kind) is tuple:
        is_typed = each.option == "unlabelled"
        offered = [] if is_typed else _columns(each.option, reading)
        st.multiselect(
            each.title,
            list(dict.fromkeys([*offered, *(each.answer or ())])),
            placeholder=_EMPTY.get(each.option, "none"),
            accept_new_options=is_typed,
            select_all=False,
            **shared,
        )
    elif kind is bool and field.default is not None:
        st.checkbox(each.title, field.default, **shared)
    elif kind is bool:
        _select(each, [True, False], None, shared)
    elif kind is int:
        st.number_input(each.title, min_value=0, value=None, placeholder=empty, **shared)
    elif kind is float:
        st.number_input(each.title, value=None, format="%g", placeholder=empty, **shared)
    elif choices:
        _select(each, list(choices), None, shared)
    else:
        columns = ["", *_columns(each.option, reading)]
        _select(each, columns, getattr(reading.proposed, each.option), shared)


def _more_labels(each: Control, reading: Reading) -> None:
    first = Control(each.upload, "label").answer
    offered = [column for column in _columns("label", reading) if column != first]
    st.multiselect(
        each.title,
        list(dict.fromkeys([*offered, *(each.answer or ())])),
        placeholder="none" if first else "Choose the label first",
        disabled=not first,
        help="Other columns to predict beside it: all numbers, or all yes or no. Gaps are fine.",
        key=each.key,
    )


def _select(each: Control, offered: list[Any], proposed: Any, shared: dict[str, Any]) -> None:
    if each.answer is not None:  # It stays in view, even if another answer has made it wrong.
        offered = [*offered, each.answer]
    st.selectbox(
        each.title,
        list(dict.fromkeys(offered)),
        index=None,
        format_func=spelt,
        placeholder=f"{spelt(proposed)} (automatic)" if proposed else "automatic",
        **shared,
    )


def _columns(option: str, reading: Reading) -> list[str]:
    """The columns that could have a role: those of every table, unless it is known which."""
    source = reading.source
    if source is None:
        tables = list(reading.tables.values())
    elif option in _OF_FEATURES:
        return [*(source.nodes.columns if source.nodes is not None else ()), *source.x_columns]
    elif option in ("source", "target") and source.edges is not None:
        tables = [source.edges]
    elif option in ("label", "split"):
        own_file = reading.files.get("labels" if option == "label" else "split")
        tables = [table for name, table in reading.tables.items() if name == own_file]
        tables.append(source.items)
    else:
        tables = list(source.tables.values())
    return [column for table in tables for column in table.columns]
