"""The look that all figures share."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lightgntk_app.shared import palette, text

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
    """Lines through `points` [n, 2], broken wherever one is NaN."""
    x, y = np.asarray(points).T
    stroke = {"color": colour, "width": width}
    return scatter(x, y, "lines", line=stroke, hoverinfo="skip", showlegend=False, **style)


def ring(points: Any, size: float, **style: Any) -> Trace:
    """Marks the chosen point."""
    x, y = np.asarray(points).T
    marker = {"symbol": "circle-open", "size": size, "color": palette.MARK, "line": {"width": 2.5}}
    return scatter(x, y, marker=marker, hoverinfo="skip", showlegend=False) | style


def band(x: Any, low: Any, high: Any, colour: str, **style: Any) -> Trace:
    around = np.concatenate([x, np.asarray(x)[::-1]]), np.concatenate([low, np.asarray(high)[::-1]])
    look = {"fill": "toself", "fillcolor": colour, "opacity": 0.18, "line": {"width": 0}}
    return scatter(*around, "lines", hoverinfo="skip", **{"showlegend": False, **look, **style})


def rule(axis: str, at: float, colour: str = palette.MUTED, dash: str = "dash") -> dict[str, Any]:
    """A shape that crosses the whole plot where `axis` has this value."""
    across = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{across}0": 0, f"{across}1": 1}
    stroke = {"color": colour, "dash": dash, "width": 1.5}
    return {"type": "line", f"{across}ref": f"{across} domain", "line": stroke, **ends}


def class_marker(label: int, **style: Any) -> dict[str, Any]:
    return {"color": palette.class_colour(label), "symbol": palette.class_symbol(label), **style}


def class_name(classes: Sequence[str], label: int, longest: int = 40) -> str:
    return escape(text.class_name(classes[label])[:longest])


def class_axis(
    labels: Sequence[int], classes: Sequence[str], title: str, named: bool = True
) -> dict[str, Any]:
    """An axis over cells that are ordered by class, with each class named in its colour."""
    runs = [(label, [*cells]) for label, cells in groupby(range(len(labels)), labels.__getitem__)]
    square = '<span style="color:{}">■</span> '.format
    names = [square(palette.class_colour(c)) + class_name(classes, c, 14 * named) for c, _ in runs]
    return {
        "title": {"text": title, "standoff": 6},
        "showgrid": False,
        "zeroline": False,
        "tickvals": [(cells[0] + cells[-1]) / 2 for _, cells in runs],
        "ticktext": names,
        "showticklabels": len(runs) <= 40,
        "tickangle": None if named else 0,
        "automargin": True,
        "tickfont": {"size": 13},
    }


def class_borders(axis: str, labels: Sequence[int]) -> list[dict[str, Any]]:
    cuts = np.flatnonzero(np.diff(labels))[:40] + 0.5
    return [rule(axis, cut, "rgba(255,255,255,0.7)", "solid") for cut in cuts]


def matrices(
    panels: Mapping[str, Any],
    height: int,
    colours: Mapping[str, Any] | None = None,
    x: Mapping[str, Any] = HIDDEN,
    y: Mapping[str, Any] = HIDDEN,
) -> go.Figure:
    """Heatmaps side by side. They share the scale `colours`; without one, each has its own."""
    traces, titles, axes = [], [], {}
    for index, (title, matrix) in enumerate(panels.items()):
        n, z = str(index + 1) * bool(index), np.asarray(matrix, np.float32)
        left, right = index / len(panels), (index + 0.95) / len(panels)
        low, high = np.quantile(z, [0.01, 0.96])
        own = {"colorscale": palette.SEQUENTIAL, "showscale": False, "zmin": low, "zmax": high}
        traces.append(
            {
                "type": "heatmap",
                "z": z,
                "xaxis": f"x{n}",
                "yaxis": f"y{n}",
                "hovertemplate": "%{z:.3g}<extra></extra>",
            }
            | ({"coloraxis": "coloraxis"} if colours else own)
        )
        axes[f"xaxis{n}"] = {**x, "domain": [left, right], "anchor": f"y{n}"}
        axes[f"yaxis{n}"] = {**(HIDDEN if index else y), "anchor": f"x{n}", "autorange": "reversed"}
        place = {"x": (left + right) / 2, "y": 1, "xref": "paper", "yref": "paper"}
        titles.append(
            {"text": title, "showarrow": False, "xanchor": "center", "yanchor": "bottom", **place}
        )
    scale = {"colorbar": {"thickness": 12}, **(colours or {})}
    return figure(traces, height, annotations=titles, coloraxis=scale, **axes)
