"""The Spectrum page's figures."""

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_app import palette
from lightgntk_app.figures.common import (
    CLICKABLE,
    HIDDEN,
    band,
    figure,
    line,
    matrices,
    rule,
    scatter,
)
from lightgntk_core.inspection.lesson import RATES, Lesson
from lightgntk_core.inspection.spectra import EDGES, Density

MATRIX_CELLS = 128
"""A larger matrix is shown by the means of its blocks."""


def eigenvalues(lesson: Lesson, kept: Tensor, chosen: int) -> go.Figure:
    """Numbered from the largest, which is the smoothest. A point's custom data is its number."""
    values, lit = lesson.values.flip(0).numpy(), kept.flip(0).numpy()
    share = (lesson.energy / lesson.energy.sum().clamp(min=1e-30)).flip(0).numpy()
    numbers, size = np.arange(1, len(values) + 1), float(np.clip(420 / len(values), 5, 13))
    stems = np.column_stack([0 * values, values, np.nan * values])[lit].ravel()
    ring = {
        "symbol": "circle-open",
        "size": size + 11,
        "color": palette.COLOURS[5],
        "line": {"width": 2.5},
    }
    traces = [
        scatter(numbers[lit].repeat(3), stems, "lines", line={"color": palette.ACCENT}, hoverinfo="skip", showlegend=False),
        scatter([chosen], [values[chosen - 1]], name="painted", marker=ring, hoverinfo="skip"),
    ]  # fmt: skip
    for name, rows, colour, symbol in (
        ("kept", lit, palette.ACCENT, "circle"),
        ("dropped", ~lit, palette.MUTED, "circle-open"),
    ):
        traces.append(scatter(
            numbers[rows], values[rows], name=name, customdata=numbers[rows, None].tolist(),
            text=[f"{each:.1%}" for each in share[rows]], **CLICKABLE,
            marker={"color": colour, "symbol": symbol, "size": size, "line": {"width": 2, "color": colour}},
            hovertemplate="λ<sub>%{x}</sub> = %{y:.3f}<br>%{text} of the energy<extra></extra>",
        ))  # fmt: skip
    return figure(traces, 310, "Eigenvalue number, smoothest first", "λ")


def painted(lesson: Lesson, places: np.ndarray, chosen: int) -> go.Figure:
    vector, sample = lesson.vectors[:, lesson.nodes - chosen].numpy(), lesson.sample
    ends = np.pad(places[sample.graph.edges], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    limit, size = float(abs(vector).max()), float(np.clip(110 / lesson.nodes**0.5, 5, 22))
    marker = {
        "color": vector, "colorscale": palette.DIVERGING, "cmin": -limit, "cmax": limit,
        "size": size, "line": {"color": palette.MUTED, "width": 1},
        "colorbar": {"thickness": 12, "title": {"text": f"u<sub>{chosen}</sub>"}},
    }  # fmt: skip
    traces = [
        scatter(
            *ends.reshape(-1, 2).T,
            "lines",
            line={"color": palette.MUTED, "width": 1},
            hoverinfo="skip",
        ),
        scatter(*places.T, marker=marker, hovertemplate="%{marker.color:.3f}<extra></extra>"),
    ]
    if sample.anchors is not None:
        ring = {
            "symbol": "square-open",
            "size": size + 10,
            "color": palette.ACCENT,
            "line": {"width": 2.5},
        }
        traces.append(scatter(*places[sample.anchors.numpy()].T, marker=ring, hoverinfo="skip"))
    return figure(traces, 310, HIDDEN, HIDDEN | {"scaleanchor": "x"}, showlegend=False)


def approximation(lesson: Lesson, kept: Tensor) -> go.Figure:
    ours, block = lesson.approximation(kept), -(-lesson.nodes // MATRIX_CELLS)
    panels = F.avg_pool2d(torch.stack([lesson.matrix, ours, lesson.matrix - ours]), block)
    limit = float(panels[0].abs().max())
    colours = {"colorscale": palette.DIVERGING, "cmin": -limit, "cmax": limit}
    return matrices(dict(zip(("L", "Sampled", "Difference"), panels, strict=True)), 270, colours)


def theorem(lesson: Lesson, p: float) -> go.Figure:
    errors, colour = lesson.measured.numpy(), palette.STRATEGIES["bernoulli"]
    ends = [lesson.theorem(0), lesson.theorem(1)]
    traces = [
        band(
            RATES, *np.quantile(errors, [0.1, 0.9], 1), colour, name="80% of draws", showlegend=True
        ),
        line([0, 1], ends, "theorem", palette.COLOURS[5], mode="lines"),
        line(RATES, errors.mean(1), f"mean of {errors.shape[1]} draws", colour, mode="markers"),
    ]
    return figure(traces, 300, "p", "‖(L − L̃)X‖²", shapes=[rule("x", p)])


def strategies(
    rates: list[float], curves: dict[str, list[float]], p: float, title: str
) -> go.Figure:
    traces = [
        line(rates, values, name, palette.STRATEGIES[name], palette.SYMBOLS[index])
        for index, (name, values) in enumerate(curves.items())
    ]
    return figure(traces, 300, "p", title, shapes=[rule("x", p)])


def density(shares: Density) -> go.Figure:
    """Shares by bin, as bins near ±1 are too narrow for a density to be read."""
    edges = EDGES.numpy()
    traces = [
        line(
            edges,
            np.append(each, each[-1]),
            name,
            colour,
            mode="lines",
            line={"shape": "hv"},
            fill="tozeroy",
        )
        for name, each, colour in (
            ("eigenvalues", shares.eigenvalues.numpy(), palette.COLOURS[0]),
            ("energy", shares.energy.numpy(), palette.COLOURS[1]),
        )
    ]
    return figure(traces, 380, "λ", {"title": {"text": "Share in the bin"}, "tickformat": ".0%"})
