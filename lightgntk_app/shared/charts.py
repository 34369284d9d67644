"""The look that all figures share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from lightgntk_app.shared import palette

if TYPE_CHECKING:
    from lightgntk_core.inspection.grouping import Grouping

Trace = dict[str, Any]
HIDDEN = {"visible": False}
LEGEND_ENTRIES = 16


def figure(
    traces: Sequence[Trace], height: int, x: Any = None, y: Any = None, **layout: Any
) -> go.Figure:
    """`x` and `y` are each axis's title, or its settings."""
    axes = {
        name: {"automargin": True, "tickfont": {"size": 13}}
        | ({"title": {"text": axis}} if isinstance(axis, str) else axis or {})
        for name, axis in (("xaxis", x), ("yaxis", y))
    }
    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"size": 13}}
    usual = {
        "height": height,
        "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
        "font": {"size": 14},
        "legend": legend | {"traceorder": "normal"},
        "hovermode": "closest",
        **axes,
    }
    return go.Figure({"data": [*traces], "layout": usual | layout})


def scatter(x: Any, y: Any, mode: str = "markers", **style: Any) -> Trace:
    return {"type": "scatter", "x": np.asarray(x), "y": np.asarray(y), "mode": mode, **style}


def line(x: Any, y: Any, name: str, colour: str, symbol: str = "circle", **style: Any) -> Trace:
    marker = {"symbol": symbol, "size": 7}
    stroke = {"color": colour, "width": 2.5} | style.pop("line", {})
    return scatter(
        x,
        y,
        style.pop("mode", "lines+markers"),
        name=escape(name),
        line=stroke,
        marker=marker,
        **style,
    )


def bars(x: Any, y: Any, name: str, **style: Any) -> Trace:
    return {"type": "bar", "x": x, "y": y, "name": escape(name), **style}


def strokes(points: Any, colour: str, width: float = 1, **style: Any) -> Trace:
    """Lines through `points` [n, 2], broken wherever one is NaN. A `name` is in the legend."""
    x, y = np.asarray(points).T
    stroke = {"color": colour, "width": width}
    return scatter(
        x, y, "lines", line=stroke, hoverinfo="skip", showlegend="name" in style, **style
    )


def ring(points: Any, size: float, name: str, **style: Any) -> Trace:
    """Marks the chosen point."""
    x, y = np.asarray(points).T
    marker = {"symbol": "circle-open", "size": size, "color": palette.MARK, "line": {"width": 2.5}}
    return scatter(x, y, name=escape(name), marker=marker, hoverinfo="skip") | style


def key(name: str, mode: str = "markers", **style: Any) -> Trace:
    """A legend's entry for marks of many colours, or for the traces of its `legendgroup`."""
    return scatter([None], [None], mode, name=escape(name), legendgroup=name, **style)


def band(x: Any, low: Any, high: Any, colour: str, **style: Any) -> Trace:
    around = np.concatenate([x, np.asarray(x)[::-1]]), np.concatenate([low, np.asarray(high)[::-1]])
    look = {"fill": "toself", "fillcolor": colour, "opacity": 0.18, "line": {"width": 0}}
    return scatter(*around, "lines", hoverinfo="skip", **{"showlegend": False, **look, **style})


def rule(axis: str, at: float, name: str, colour: str = palette.MUTED) -> dict[str, Any]:
    """A dashed line across the whole plot where `axis` has this value."""
    across = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{across}0": 0, f"{across}1": 1}
    stroke = {"color": colour, "dash": "dash", "width": 1.5}
    named = {"name": escape(name), "showlegend": True}
    return {"type": "line", f"{across}ref": f"{across} domain", "line": stroke, **named, **ends}


def group_marker(grouping: Grouping, group: int, **style: Any) -> dict[str, Any]:
    colour = palette.group_colour(grouping, group)
    return {"color": colour, "symbol": palette.class_symbol(group), **style}


def group_title(grouping: Grouping) -> str:
    return escape(grouping.title[:30])


def group_name(grouping: Grouping, group: int, longest: int = 40) -> str:
    return escape(grouping.names[group][:longest])


def group_axis(
    groups: Sequence[int], grouping: Grouping, title: str, named: bool = True
) -> dict[str, Any]:
    """An axis over cells that are ordered by group, with each group named beside its colour."""
    runs = [(group, [*cells]) for group, cells in groupby(range(len(groups)), groups.__getitem__)]
    square = '<span style="color:{}">■</span> '.format
    names = [
        square(palette.group_colour(grouping, group)) + group_name(grouping, group, 18 * named)
        for group, _ in runs
    ]
    if named and not grouping.of_classes:
        title += f", by {group_title(grouping)}"
    return {
        "title": {"text": title, "standoff": 10},
        "showgrid": False,
        "zeroline": False,
        "tickvals": [(cells[0] + cells[-1]) / 2 for _, cells in runs],
        "ticktext": names,
        "showticklabels": len(runs) <= 40,
        "tickangle": None if named else 0,
        "automargin": True,
        "tickfont": {"size": 13},
    }


def group_borders(axis: str, groups: Sequence[int]) -> list[dict[str, Any]]:
    """Lines between the groups that `group_axis` names."""
    look = {"line": {"color": "rgba(255,255,255,0.7)", "width": 1.5}, "showlegend": False}
    return [rule(axis, cut, "") | look for cut in np.flatnonzero(np.diff(groups))[:40] + 0.5]


def colour_bar(title: str) -> dict[str, Any]:
    return {"thickness": 12, "title": {"text": title, "side": "right"}}


def matrices(
    panels: Mapping[str, Any],
    height: int,
    colours: Mapping[str, Any],
    x: Mapping[str, Any] = HIDDEN,
    y: Mapping[str, Any] = HIDDEN,
) -> go.Figure:
    """Heatmaps side by side. They share the scale `colours`."""
    traces, titles, axes = [], [], {}
    for index, (title, matrix) in enumerate(panels.items()):
        n, z = str(index + 1) * bool(index), np.asarray(matrix, np.float32)
        left, right = index / len(panels), (index + 0.95) / len(panels)
        traces.append(
            {
                "type": "heatmap",
                "z": z,
                "xaxis": f"x{n}",
                "yaxis": f"y{n}",
                "hovertemplate": "%{z:.3g}<extra></extra>",
                "coloraxis": "coloraxis",
            }
        )
        axes[f"xaxis{n}"] = {**x, "domain": [left, right], "anchor": f"y{n}"}
        axes[f"yaxis{n}"] = {**(HIDDEN if index else y), "anchor": f"x{n}", "autorange": "reversed"}
        place = {"x": (left + right) / 2, "y": 1, "xref": "paper", "yref": "paper"}
        titles.append(
            {"text": title, "showarrow": False, "xanchor": "center", "yanchor": "bottom", **place}
        )
    return figure(traces, height, annotations=titles, coloraxis=colours, **axes)
