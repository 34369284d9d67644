"""The Coreset page's figures."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app.explore import drawings
from lightgntk_app.shared import palette
from lightgntk_app.shared.charts import (
    HIDDEN,
    LEGEND_ENTRIES,
    bars,
    colour_bar,
    figure,
    group_marker,
    group_name,
    group_title,
    key,
    line,
    ring,
    scatter,
    strokes,
)
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.grouping import Grouping

MOST_DRAWN = 500
"""Only the first so many samples of a set are on the map."""
RIVALS = ((palette.ACCENT, "solid"), (palette.MUTED, "dash"))
"""The colour and the dash of this set, and of what it is compared with, whatever their methods."""
_SET = "the set"


def dataset_map(
    coverage: Coverage,
    rows: Tensor,
    places: Tensor,
    sets: list[Tensor],
    which: int,
    chosen: int | None,
    height: int = 450,
) -> go.Figure:
    """The real samples, with one of the sets on top. Its custom data are positions in the set."""
    subject, spots = coverage.subject, sets[which]
    grouping, y, ours = subject.grouping, subject.samples.y[rows], coverage.distilled.y[:MOST_DRAWN]
    bold = {"size": 15 if len(ours) <= 100 else 10, "line": {"color": "white", "width": 1.5}}
    traces = [
        key(name, marker=look | {"color": palette.MUTED})
        for name, look in (("dataset", {"size": 5}), (_SET, {"size": 14, "symbol": "circle-open"}))
    ]
    if chosen is not None:
        training = rows < len(subject.train)
        followers = places[training][coverage.nearest[rows[training]] == chosen].numpy()
        spokes = np.full((len(followers), 3, 2), np.nan)
        spokes[:, 0], spokes[:, 1] = spots[chosen], followers
        traces.append(ring(spots[chosen : chosen + 1], 30, "chosen"))
        traces.append(strokes(spokes.reshape(-1, 2), palette.MUTED, opacity=0.5, name="stands for"))
    labels, few = grouping.texts(ours), len(grouping.names) <= LEGEND_ENTRIES
    for held, marker, name in _by_colour(grouping, ours, bold):
        trace = scatter(
            *spots[held].T,
            name=name,
            text=[escape(f"{coverage.ids[at]} · {labels[at]}") for at in held],
            marker=marker,
            customdata=held,
            hovertemplate="%{text}<extra></extra>",
        )
        traces.append(trace if name and few else trace | {"legendgroup": _SET, "showlegend": False})
    low, high = torch.cat([places, *sets]).aminmax(dim=0)
    ends = torch.stack([low.lerp(high, -0.04), high.lerp(low, -0.04)], 1).tolist()
    x_axis, y_axis = (HIDDEN | {"range": each} for each in ends)
    behind = _backdrop(places.numpy(), palette.label_colours(grouping, y), ends)
    drawn = figure(
        traces, height, x_axis, y_axis, coloraxis=_value_scale(grouping), images=[behind]
    )
    return drawn.update_legends(itemclick=False, itemdoubleclick=False)


def _backdrop(places: np.ndarray, colours: list[str], ends: list[list[float]]) -> dict[str, Any]:
    """The small dots as one picture. As markers, they would take most of the time of a click."""
    (left, right), (bottom, top) = ends
    width, height = right - left, top - bottom
    spots = 1000 * (places - [left, top]) / [width or 1, -height or 1]
    dots: dict[str, list[str]] = {}
    for (across, down), colour in zip(spots.tolist(), colours, strict=True):
        dots.setdefault(colour, []).append(f"M{across:.1f} {down:.1f}h.001")
    paths = "".join(
        f'<path d="{"".join(each)}" stroke="{colour}" vector-effect="non-scaling-stroke"/>'
        for colour, each in dots.items()
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 1000" stroke-width="5" '
        f'preserveAspectRatio="none" stroke-linecap="round" stroke-opacity="0.55">{paths}</svg>'
    )
    place = {"xref": "x", "yref": "y", "x": left, "y": top, "sizex": width, "sizey": height}
    return {"source": drawings.address(svg), "sizing": "stretch", "layer": "below", **place}


def _by_colour(
    grouping: Grouping, y: Tensor, look: dict[str, Any]
) -> list[tuple[list[int], dict[str, Any], str]]:
    """The rows, marker and name of each group. All measured numbers are one, on a scale."""
    groups, values, found = grouping.groups(y), grouping.values(y), []
    if grouping.span:
        measured = (~values.isnan()).nonzero()[:, 0].tolist()
        scaled = {"color": values[measured].numpy(), "coloraxis": "coloraxis"}
        found.append((measured, look | scaled, ""))
    for group in groups.unique().tolist():
        if grouping.is_gap(group) or not grouping.span:
            held = (groups == group).nonzero()[:, 0].tolist()
            found.append((held, group_marker(grouping, group, **look), group_name(grouping, group)))
    return found


def _value_scale(grouping: Grouping) -> dict[str, Any]:
    if grouping.span is None:
        return {}
    (low, high), bar = grouping.span, colour_bar(group_title(grouping))
    return {"colorscale": palette.VALUES, "cmin": low, "cmax": high, "colorbar": bar}


def group_shares(grouping: Grouping, sets: Mapping[str, Tensor]) -> go.Figure:
    """`sets` gives the groups of this set's samples, and then of another's."""
    present, traces = torch.cat([*sets.values()]).unique(), []
    names = [group_name(grouping, group) for group in present.tolist()]
    for (name, groups), (colour, _) in zip(sets.items(), RIVALS, strict=True):
        counts = groups.bincount(minlength=len(grouping.names))[present].numpy()
        labels = {"text": counts, "texttemplate": "%{text:,}", "textposition": "outside"}
        shares, marker = counts / len(groups), {"color": colour}
        traces.append(bars(names, shares, name, marker=marker, cliponaxis=False, **labels))
    x_axis = {"type": "category", "title": {"text": group_title(grouping)}}
    return figure(traces, 290, x_axis, {"title": {"text": "Share"}, "tickformat": ".0%"})


def cumulative(title: str, sets: Mapping[str, Tensor]) -> go.Figure:
    """The share of this set's values that are at most x, which needs no bins, and another's."""
    traces = []
    for (name, values), (colour, dash) in zip(sets.items(), RIVALS, strict=True):
        shares = np.linspace(0, 1, min(len(values), 200) + 1)
        x = np.quantile(values, shares, method="inverted_cdf")
        traces.append(
            line(x, shares, name, colour, mode="lines", line={"shape": "hv", "dash": dash})
        )
    y_axis = {"title": {"text": "Share at most this"}, "tickformat": ".0%"}
    return figure(traces, 290, {"title": {"text": title}, "type": "linear"}, y_axis)
