"""The Kernel page's figures."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app import palette
from lightgntk_app.figures import common
from lightgntk_app.figures.common import HIDDEN, class_axis, figure, line, matrices, scatter
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.similarity import Alignment, Similarity
from lightgntk_core.inspection.subject import Subject

MOST_CLASSES = 12
"""The scores of only so many classes are drawn."""


def heatmap(kernel: Similarity, row: int, column: int) -> go.Figure:
    """A point's custom data is the numbers of its block's typical samples."""
    z, classes = kernel.blocks.numpy(), kernel.subject.task.classes
    low, high = np.quantile(z, [0.01, 0.99])
    cells = np.indices(z.shape, np.int16).reshape(2, -1)
    pairs = [
        [row + 1, column + 1] for row in kernel.rows.typical for column in kernel.columns.typical
    ]
    [y], [x] = (
        kernel.rows.holding(torch.tensor([row])),
        kernel.columns.holding(torch.tensor([column])),
    )
    traces = [
        {"type": "heatmap", "z": z, "zmin": low, "zmax": high, "colorscale": palette.SEQUENTIAL,
         "colorbar": {"thickness": 12, "title": {"text": "Θ"}},
         "hoverinfo": "skip"},
        # A heatmap reports no clicks, so an unseen point lies on each cell.
        scatter(*cells[::-1], customdata=pairs, marker={"color": z.ravel(), "opacity": 0},
                hovertemplate="Θ = %{marker.color:.3g}<extra></extra>", showlegend=False,
                **{state: {"marker": {"opacity": 0}} for state in ("selected", "unselected")}),
    ]  # fmt: skip
    if (picks := kernel.subject.distilled.picks) is not None:
        blocks, counts = kernel.rows.holding(picks).unique(return_counts=True)
        marker = {"symbol": "triangle-right", "size": 11, "color": palette.COLOURS[5]}
        traces.append(scatter(
            [-1.3] * len(blocks), blocks, name="holds a pick", marker=marker, text=counts.tolist(),
            hovertemplate="picks in this row: %{text}<extra></extra>", showlegend=True,
        ))  # fmt: skip
    frame = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
    shapes = [
        *common.class_borders("x", kernel.columns.labels),
        *common.class_borders("y", kernel.rows.labels),
        {
            "type": "rect",
            "line": {"color": "#ff3b30", "width": 3},
            **{k: float(v) for k, v in frame.items()},
        },
    ]
    return figure(
        traces, 500, shapes=shapes,
        x=class_axis(kernel.columns.labels, classes, "Validation") | {"range": [-2, z.shape[1] - 0.5]},
        y=class_axis(kernel.rows.labels, classes, "Training") | {"range": [len(z) - 0.5, -0.5]},
    )  # fmt: skip


def exact_and_sampled(fidelity: Fidelity, subject: Subject, strategy: str, p: float) -> go.Figure:
    task, ours = subject.task, fidelity.sampled(strategy, p)
    low, high = np.quantile(fidelity.exact, [0.01, 0.99])
    return matrices(
        {"Exact": fidelity.exact, f"Sampled: {strategy}, p = {p:g}": ours}, 320,
        {"colorscale": palette.SEQUENTIAL, "cmin": low, "cmax": high},
        class_axis(task.valid.y[fidelity.columns].tolist(), task.classes, "Validation"),
        class_axis(task.train.y[fidelity.rows].tolist(), task.classes, "Training"),
    )  # fmt: skip


def error_and_bound(fidelity: Fidelity, strategy: str, p: float) -> go.Figure:
    """The pairs are sorted by their bound; each of 40 groups shows its mean and largest error."""
    bound, order = fidelity.bound(strategy, p)[0].flatten().sort()
    errors = (fidelity.sampled(strategy, p) - fidelity.exact).abs().flatten()[order]
    groups = min(40, len(errors))
    bounds, errors = (each.tensor_split(groups) for each in (bound, errors))
    x, colour = np.linspace(0, 1, groups), palette.STRATEGIES[strategy]
    traces = [
        line(x, [each.max() for each in bounds], "bound", palette.COLOURS[5], mode="lines"),
        line(
            x,
            [each.max() for each in errors],
            "largest error",
            colour,
            "triangle-up",
            mode="markers",
        ),
        line(x, [each.mean() for each in errors], "mean error", colour, mode="lines"),
    ]
    pairs = {"title": {"text": "Pairs, by rising bound"}, "tickformat": ".0%"}
    return figure(traces, 300, pairs, {"title": {"text": "|Θ̃ − Θ|"}, "type": "log", "dtick": 1})


def scores(kernel: Similarity) -> go.Figure:
    """A ridge for each class, with the rule's cut and this run's picks."""
    task, picks, cuts = kernel.subject.task, kernel.subject.distilled.picks, kernel.cuts()
    labels, values = [*cuts][:MOST_CLASSES], kernel.scores.numpy()
    edges, traces = np.histogram_bin_edges(values, 60), []
    for row, label in enumerate(labels):
        counts = np.histogram(values[task.train.y == label], edges)[0]
        heights = np.pad(0.75 * counts.repeat(2) / counts.max(), 1)
        colour, first = palette.class_colour(label), row == 0
        traces += [
            scatter(edges.repeat(2), row + heights, "lines", fill="toself", line={"color": colour, "width": 1}, hoverinfo="skip", showlegend=False),
            line([cuts[label]] * 2, [row, row + 0.85], "the rule's cut", palette.MUTED, mode="lines", line={"dash": "dash"}, showlegend=first),
        ]  # fmt: skip
        if picks is not None:
            own = values[picks[task.train.y[picks] == label][:200].numpy()]
            marker = {"symbol": "triangle-up", "size": 10, "color": palette.COLOURS[5]}
            traces.append(
                scatter(
                    own,
                    [row - 0.07] * len(own),
                    name="this run's picks",
                    marker=marker,
                    showlegend=first,
                )
            )
    names = [common.class_name(task.classes, label) for label in labels]
    rows = {"tickvals": np.arange(len(labels)), "ticktext": names, "zeroline": False}
    return figure(
        traces, max(340, 50 * len(labels) + 80), "Score: the lowest Θ over validation", rows
    )


def alignment(found: Alignment, method: str) -> go.Figure:
    counts, edges = np.histogram(found.random, 25)
    top, colour = 1.05 * counts.max(), palette.method_colour
    traces = [
        {"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": counts, "name": f"{len(found.random)} random sets",
         "marker": {"color": colour("random"), "opacity": 0.6}},
        line([found.whole] * 2, [0, top], "all training samples", palette.MUTED, mode="lines", line={"dash": "dash"}),
        line([found.distilled] * 2, [0, top], f"this set ({method})", colour(method), mode="lines", line={"width": 4}),
    ]  # fmt: skip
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
    panels = {name: pair[against_real] for name, pair in found.kernels.items()}
    return matrices(panels, 340, None, items, real if against_real else items)
