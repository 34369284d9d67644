"""The Coreset page's figures."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app.shared import charts, palette
from lightgntk_app.shared.charts import (
    HIDDEN,
    bars,
    class_marker,
    figure,
    line,
    ring,
    scatter,
    strokes,
)
from lightgntk_core.inspection.coverage import Coverage

MOST_ITEMS = 500
"""Only the first so many items of a set are on the map."""


def dataset_map(
    coverage: Coverage,
    rows: Tensor,
    places: Tensor,
    sets: list[Tensor],
    which: int,
    chosen: int | None,
    height: int = 430,
) -> go.Figure:
    """The real samples, with one of the sets on top. An item's custom data is its number."""
    items = sets[which]
    subject, classes = coverage.subject, coverage.subject.task.target.names
    y, ours, traces = subject.samples.y[rows], coverage.y[:MOST_ITEMS], []
    for label in y.unique().tolist():
        marker = class_marker(label, size=5, opacity=0.55)
        traces.append(
            scatter(*places[y == label].T, marker=marker, hoverinfo="skip", showlegend=False)
        )
    if chosen is not None:
        training = rows < len(subject.train)
        followers = places[training][coverage.nearest[1][rows[training]] == chosen - 1].numpy()
        spokes = np.full((len(followers), 3, 2), np.nan)
        spokes[:, 0], spokes[:, 1] = items[chosen - 1], followers
        colour = palette.class_colour(int(coverage.y[chosen - 1]))
        traces.append(strokes(spokes.reshape(-1, 2), colour, opacity=0.45))
        traces.append(ring(items[chosen - 1 : chosen], 30))
    ids, size = coverage.distilled.ids, 15 if len(ours) <= 100 else 10
    for label in ours.unique().tolist():
        held = (ours == label).nonzero()[:, 0].tolist()
        trace = scatter(
            *items[held].T,
            name=charts.class_name(classes, label),
            text=[escape(f"id {ids[at]}") if ids else "synthetic" for at in held],
            marker=class_marker(label, size=size, line={"color": "white", "width": 1.5}),
            hovertemplate="No. %{customdata}, %{text}<extra></extra>",
        )
        traces.append(trace | {"customdata": [at + 1 for at in held]})
    low, high = torch.cat([places, *sets]).aminmax(dim=0)
    ends = torch.stack([low.lerp(high, -0.04), high.lerp(low, -0.04)], 1).tolist()
    x_axis, y_axis = (HIDDEN | {"range": each} for each in ends)
    return figure(traces, height, x_axis, y_axis, showlegend=len(classes) <= charts.LEGEND_ENTRIES)


def class_shares(classes: Sequence[str], sets: Mapping[str, tuple[str, Tensor]]) -> go.Figure:
    """`sets` gives each name its method and its labels."""
    names, traces = [charts.class_name(classes, label) for label in range(len(classes))], []
    for name, (method, y) in sets.items():
        counts = y.bincount(minlength=len(classes)).numpy()
        labels = {"text": counts, "texttemplate": "%{text:,}", "textposition": "outside"}
        marker = {"color": palette.method_colour(method)}
        traces.append(bars(names, counts / len(y), name, marker=marker, cliponaxis=False, **labels))
    return figure(
        traces, 290, {"type": "category"}, {"title": {"text": "Share"}, "tickformat": ".0%"}
    )


def cumulative(title: str, sets: Mapping[str, tuple[str, Tensor]]) -> go.Figure:
    """The share of each set that is at most x, which needs no bins."""
    traces = []
    for index, (name, (method, values)) in enumerate(sets.items()):
        shares = np.linspace(0, 1, min(len(values), 200) + 1)
        x = np.quantile(values, shares, method="inverted_cdf")
        stroke = {"shape": "hv", "dash": ("solid", "solid", "dash")[index]}
        traces.append(
            line(x, shares, name, palette.method_colour(method), mode="lines", line=stroke)
        )
    x_axis = {"title": {"text": title}, "type": "linear"}
    return figure(
        traces,
        290,
        x_axis,
        {"title": {"text": "Share at most this"}, "tickformat": ".0%"},
        showlegend=True,
    )
