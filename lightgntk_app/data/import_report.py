"""What an import made of the user's files, and the last step: saving it."""

from collections.abc import Callable
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, palette
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_core.datasets.importing.record import MOST_LISTED, ImportRecord
from lightgntk_core.tasks.scores import metric_name
from lightgntk_core.workspace.imports import saving

MOST_BARS = 15


def report(record: ImportRecord, remarks: list[dict[str, Any]], key: str) -> None:
    facts = {"level": record.levels[0]} | {n: f"{c:,}" for n, c in record.sizes.items()}
    for column, (name, value) in zip(st.columns(len(facts)), facts.items(), strict=True):
        column.markdown(f":gray[:small[{name.capitalize()}]]  \n**{value}**")
    scored = f" Scored by {metric_name(record.metric)}." if record.metric else ""
    st.caption(f"{plain(record.split)}.{scored}")
    if record.classes:
        chart(class_sizes(record.classes), f"classes-{key}")
    elif len(record.labels) > 1 and record.kind != "none":
        chart(_bars(record.labels, record.rows, "labels", "Rows with each label"), f"labels-{key}")
    notes = [*record.roles(), *(record.notes or ["Nothing was dropped or filled in."])]
    st.markdown("\n".join(f"- {plain(note)}" for note in notes))
    lists = {"features": list(record.encoder.get("columns", ())), "unused": record.unused}
    for what, names in lists.items():
        if len(names) > MOST_LISTED:
            with st.popover(f"All {len(names):,} {what}", help="The whole list."):
                st.dataframe({what: names}, hide_index=True, width=320)
    if remarks:
        with st.popover(
            f"All {len(remarks):,} of these rows", help="Each row that is dropped or a duplicate."
        ):
            st.dataframe(pd.DataFrame(remarks).astype({"id": str}), hide_index=True, width=640)


def offer_to_save(record: ImportRecord, save: Callable[[str | None], str], key: str) -> bool:
    """Whether the user has just saved it. The page then announces its name."""
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    name = left.text_input(
        "Name",
        placeholder=saving.name_for(record),
        help="How pickers and commands call it. A name that is taken gets a number.",
        key=f"name-{key}",
    )
    pressed = right.button(
        "Save dataset",
        type="primary",
        width="stretch",
        disabled=services.read_only(),
        help="Keep it in the workspace. Nothing is saved until you do.",
        key=f"save-{key}",
    )
    if saved := pressed and actions.guarded(save)(name.strip() or None):
        st.session_state["saved"] = saved
    return bool(saved)


def class_sizes(classes: dict[str, int]) -> go.Figure:
    return _bars(classes, sum(classes.values()), "classes", "Classes")


def _bars(counts: dict[str, int], total: int, noun: str, title: str) -> go.Figure:
    """A bar for each count or, of many, for the largest."""
    names, sizes = list(counts), list(counts.values())
    shown = sorted(sorted(range(len(sizes)), key=lambda at: -sizes[at])[:MOST_BARS])
    rows = list(range(len(shown)))
    bars = go.Bar(
        x=[sizes[at] for at in shown],
        y=rows,
        orientation="h",
        hoverinfo="skip",
        cliponaxis=False,
        text=[f"{sizes[at]:,} ({sizes[at] / total:.0%})" for at in shown],
        textposition="outside",
        marker_color=[palette.class_colour(at) for at in shown],
    )
    ticks = [escape(names[at][:40], quote=False) for at in shown]
    title = title if len(shown) == len(sizes) else f"The largest of {len(sizes):,} {noun}"
    return go.Figure(bars).update_layout(
        title={"text": title, "font": {"size": 14}},
        xaxis={"visible": False, "range": [0, 1.25 * max(sizes)], "fixedrange": True},
        yaxis={
            "tickvals": rows,
            "ticktext": ticks,
            "autorange": "reversed",
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
        height=36 + 26 * len(shown),
        margin={"l": 0, "r": 0, "t": 30, "b": 0},
    )
