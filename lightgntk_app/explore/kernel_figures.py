"""The Kernel page's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app.shared import charts, palette
from lightgntk_app.shared.charts import (
    HIDDEN,
    bars,
    class_axis,
    figure,
    line,
    matrices,
    scatter,
    strokes,
)
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.inspection.similarity import Alignment, Similarity
from lightgntk_core.methods.distilled import Selection

MOST_CLASSES = 12
"""The scores of only so many classes are drawn."""


def heatmap(kernel: Similarity, row: int, column: int) -> go.Figure:
    """The frame is around the block of this training and validation sample."""
    z, classes = kernel.blocks.numpy(), kernel.subject.task.target.names
    low, high = np.quantile(z, [0.01, 0.99])
    [y], [x] = (
        kernel.rows.holding(torch.tensor([row])),
        kernel.columns.holding(torch.tensor([column])),
    )
    colours = {"zmin": low, "zmax": high, "colorscale": palette.SEQUENTIAL}
    bar = {"thickness": 12, "title": {"text": "Θ"}}
    hover = "Θ = %{z:.3g}<extra></extra>"
    traces = [{"type": "heatmap", "z": z, "colorbar": bar, "hovertemplate": hover, **colours}]
    if isinstance(kernel.subject.distilled, Selection):
        blocks = kernel.rows.holding(kernel.subject.distilled.picks).unique()
        marker = {"symbol": "triangle-right", "size": 11, "color": palette.MARK}
        style: dict[str, Any] = {"marker": marker, "hoverinfo": "skip", "showlegend": True}
        traces.append(scatter([-1.3] * len(blocks), blocks, name="holds a pick", **style))
    frame = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
    shapes = [
        *charts.class_borders("x", kernel.columns.labels),
        *charts.class_borders("y", kernel.rows.labels),
        {
            "type": "rect",
            "line": {"color": palette.MARK, "width": 3},
            **{k: float(v) for k, v in frame.items()},
        },
    ]
    across = class_axis(kernel.columns.labels, classes, "Validation")
    down = class_axis(kernel.rows.labels, classes, "Training")
    across["range"], down["range"] = [-2, z.shape[1] - 0.5], [len(z) - 0.5, -0.5]
    return figure(traces, 500, across, down, shapes=shapes)


def exact_and_sampled(
    fidelity: Fidelity, subject: RunEmbeddings, strategy: str, p: float
) -> go.Figure:
    task, ours = subject.task, fidelity.sampled(strategy, p)
    low, high = np.quantile(fidelity.exact, [0.01, 0.99])
    return matrices(
        {"Exact": fidelity.exact, f"Sampled: {strategy}, p = {p:g}": ours},
        320,
        {"colorscale": palette.SEQUENTIAL, "cmin": low, "cmax": high},
        class_axis(task.valid.y[fidelity.columns].tolist(), task.target.names, "Validation", False),
        class_axis(task.train.y[fidelity.rows].tolist(), task.target.names, "Training"),
    )


def error_and_bound(fidelity: Fidelity, strategy: str, p: float) -> go.Figure:
    """The pairs are sorted by their bound; each of 40 groups shows its mean and largest error."""
    bound, order = fidelity.bound(strategy, p)[0].flatten().sort()
    errors = (fidelity.sampled(strategy, p) - fidelity.exact).abs().flatten()[order]
    groups = min(40, len(errors))
    bounds, parts = (each.tensor_split(groups) for each in (bound, errors))
    x, colour = np.linspace(0, 1, groups), palette.STRATEGIES[strategy]
    traces = [
        line(x, [each.max() for each in bounds], "bound", palette.COLOURS[5], mode="lines"),
        line(x, [each.max() for each in parts], "largest error", colour, "x", mode="markers"),
        line(x, [each.mean() for each in parts], "mean error", colour, mode="lines"),
    ]
    pairs = {"title": {"text": "Pairs, by rising bound"}, "tickformat": ".0%"}
    return figure(traces, 300, pairs, {"title": {"text": "|Θ̃ − Θ|"}, "type": "log", "dtick": 1})


def scores(kernel: Similarity) -> go.Figure:
    """A ridge for each class, with the rule's cut and this run's picks."""
    task, distilled, cuts = kernel.subject.task, kernel.subject.distilled, kernel.cuts()
    labels, values = [*cuts][:MOST_CLASSES], kernel.scores.numpy()
    edges, traces = _bins(values, 60 if len(values) > 500 else 25), []
    for row, label in enumerate(labels):
        counts = np.histogram(values[task.train.y == label], edges)[0]
        heights = np.pad(0.75 * counts.repeat(2) / counts.max(), 1)
        outline, first = np.column_stack([edges.repeat(2), row + heights]), row == 0
        cut = line([cuts[label]] * 2, [row - 0.1, row + 0.85], "the rule's cut", palette.MUTED)
        traces.append(strokes(outline, palette.class_colour(label), fill="toself"))
        traces.append(cut | {"mode": "lines", "showlegend": first})
        if isinstance(distilled, Selection):
            picks = distilled.picks
            own = values[picks[task.train.y[picks] == label][:200].numpy()]
            marker = {"symbol": "triangle-up", "size": 10, "color": palette.MARK}
            traces.append(
                scatter(
                    own,
                    [row - 0.07] * len(own),
                    name="this run's picks",
                    marker=marker,
                    showlegend=first,
                )
            )
    names = [charts.class_name(task.target.names, label) for label in labels]
    rows = {"tickvals": np.arange(len(labels)), "ticktext": names, "zeroline": False}
    return figure(
        traces, max(340, 50 * len(labels) + 80), "Score: the lowest Θ over validation", rows
    )


def alignment(found: Alignment, method: str) -> go.Figure:
    counts, edges = np.histogram(found.random, _bins(found.random.numpy(), 25))
    top, colour = 1.05 * counts.max(), palette.method_colour
    marker = {"color": colour("random"), "opacity": 0.6}
    traces = [bars((edges[1:] + edges[:-1]) / 2, counts, "random sets", marker=marker)]
    for at, name, owner in (
        (found.whole, "all training samples", "whole"),
        (found.distilled, f"this set ({method})", method),
    ):
        traces.append(
            line([at, at], [0, top], name, colour(owner), mode="lines", line={"width": 4})
        )
    return figure(traces, 290, "GSNR with the validation set", "Sets", bargap=0.05)


def validation_and_test(valid: Tensor, test: Tensor) -> go.Figure:
    traces = [
        scatter(
            *places.T,
            name=name,
            hoverinfo="skip",
            marker={"color": colour, "symbol": symbol, "size": 6, "opacity": 0.7},
        )
        for name, places, colour, symbol in (
            ("validation", valid, palette.COLOURS[10], "circle"),
            ("test", test, palette.COLOURS[6], "x"),
        )
    ]
    return figure(traces, 290, HIDDEN, HIDDEN)


def set_kernels(found: SetKernels, classes: Sequence[str], against_real: bool) -> go.Figure:
    items = class_axis(found.items.tolist(), classes, "Synthetic")
    real = class_axis(found.samples.tolist(), classes, "Training")
    across = class_axis(found.items.tolist(), classes, "Synthetic", named=False)
    panels = {name: pair[against_real] for name, pair in found.kernels.items()}
    return matrices(panels, 320, None, across, real if against_real else items)


def _bins(values: np.ndarray, count: int) -> np.ndarray:
    """Edges that have some width even if all the values are equal."""
    low, high = float(values.min()), float(values.max())
    margin = 1e-3 * max(abs(low), abs(high), 1e-3)
    return np.linspace(low - margin, high + margin, count + 1)
