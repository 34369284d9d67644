"""The Spectrum page's figures."""

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor
from torch.nn import functional as F

from lightgntk_app.shared import palette
from lightgntk_app.shared.charts import (
    HIDDEN,
    Trace,
    band,
    bars,
    colour_bar,
    figure,
    line,
    matrices,
    ring,
    rule,
    scatter,
    strokes,
)
from lightgntk_core.inspection.lesson import RATES, Lesson
from lightgntk_core.inspection.spectra import EDGES, Density

SHARE_KEPT = "p, the share of eigenpairs kept"
MATRIX_CELLS = 128
"""A larger matrix is shown by the means of its blocks."""


def eigenvalues(lesson: Lesson, kept: Tensor, chosen: int) -> go.Figure:
    """Numbered from the largest, which is the smoothest."""
    values, lit = lesson.values.flip(0).numpy(), kept.flip(0).numpy()
    share = (lesson.energy / lesson.energy.sum().clamp(min=1e-30)).flip(0).numpy()
    numbers, size = np.arange(1, len(values) + 1), float(np.clip(420 / len(values), 5, 13))
    stems = np.column_stack([0 * values, values, np.nan * values])[lit].ravel()
    traces = [
        strokes(
            np.column_stack([numbers[lit].repeat(3), stems]), palette.ACCENT, 2, legendgroup="kept"
        ),
        ring([[chosen, values[chosen - 1]]], size + 11, "painted"),
    ]
    looks = ("kept", lit, palette.ACCENT, "circle"), ("dropped", ~lit, palette.MUTED, "circle-open")
    for name, rows, colour, symbol in looks:
        outline = {"width": 2, "color": colour}
        trace = scatter(
            numbers[rows],
            values[rows],
            name=name,
            legendgroup=name,
            text=[f"{each:.1%}" for each in share[rows]],
            marker={"color": colour, "symbol": symbol, "size": size, "line": outline},
            hovertemplate="λ<sub>%{x}</sub> = %{y:.3f}<br>%{text} of the energy<extra></extra>",
        )
        traces.append(trace)
    return figure(traces, 310, "Eigenpair, smoothest first", "Eigenvalue λ")


def painted(lesson: Lesson, places: np.ndarray, chosen: int) -> go.Figure:
    vector, sample = lesson.vectors[:, lesson.nodes - chosen].numpy(), lesson.sample
    edges = np.pad(places[sample.graph.edges], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    limit, size = float(abs(vector).max()), float(np.clip(85 / lesson.nodes**0.5, 5, 20))
    marker = {
        "color": vector,
        "colorscale": palette.DIVERGING,
        "cmin": -limit,
        "cmax": limit,
        "size": size,
        "line": {"color": palette.MUTED, "width": 1},
        "colorbar": colour_bar(f"Eigenvector u<sub>{chosen}</sub>"),
    }
    traces = [
        strokes(edges.reshape(-1, 2), palette.MUTED, name="edge"),
        scatter(*places.T, name="node", marker=marker, hovertemplate="%{marker.color:.3f}"),
    ]
    if sample.anchors is not None:
        traces.append(ring(places[sample.anchors.numpy()], size + 10, "the chosen node"))
    return figure(traces, 310, HIDDEN, HIDDEN | {"scaleanchor": "x"})


def approximation(lesson: Lesson, kept: Tensor) -> go.Figure:
    ours, block = lesson.approximation(kept), -(-lesson.nodes // MATRIX_CELLS)
    panels = F.avg_pool2d(torch.stack([lesson.matrix, ours, lesson.matrix - ours]), block)
    limit = float(panels[0].abs().max())
    colours = {"colorscale": palette.DIVERGING, "cmin": -limit, "cmax": limit}
    titled = dict(zip(("Exact, L", "Sampled, L̃", "L − L̃"), panels, strict=True))
    return matrices(titled, 270, colours | {"colorbar": colour_bar("Entry")})


def theorem(lesson: Lesson, p: float) -> go.Figure:
    errors, colour = lesson.measured.numpy(), palette.STRATEGIES["bernoulli"]
    ends, (low, high) = [lesson.theorem(0), lesson.theorem(1)], np.quantile(errors, [0.1, 0.9], 1)
    traces = [
        band(RATES, low, high, colour, name="80% of draws", showlegend=True),
        line([0, 1], ends, "theorem", palette.COLOURS[5], mode="lines"),
        line(RATES, errors.mean(1), f"mean of {errors.shape[1]} draws", colour, mode="markers"),
    ]
    return figure(traces, 300, SHARE_KEPT, "Error ‖(L − L̃)X‖²", shapes=[rule("x", p, "chosen p")])


def strategies(
    rates: list[float], curves: dict[str, list[float]], p: float, title: str
) -> go.Figure:
    traces = [
        line(rates, values, name, palette.STRATEGIES[name], palette.SYMBOLS[index])
        for index, (name, values) in enumerate(curves.items())
    ]
    return figure(traces, 300, SHARE_KEPT, title, shapes=[rule("x", p, "chosen p")])


def density(shares: Density) -> go.Figure:
    centres = ((EDGES[1:] + EDGES[:-1]) / 2).numpy()
    traces: list[Trace] = []
    for name, each, axis in (
        ("eigenvalues", shares.eigenvalues, "y"),
        ("energy", shares.energy, "y2"),
    ):
        marker = {"color": palette.COLOURS[len(traces)]}
        traces.append(bars(centres, each.numpy(), name, marker=marker, yaxis=axis))
    upper, lower = (
        {"title": {"text": f"Share of {name}"}, "tickformat": ".0%", "domain": domain}
        for name, domain in (("eigenvalues", [0.54, 1]), ("energy", [0, 0.46]))
    )
    x = {"title": {"text": "Eigenvalue λ"}, "anchor": "y2"}
    return figure(traces, 480, x, upper, yaxis2=lower, bargap=0.08)
