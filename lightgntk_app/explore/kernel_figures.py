"""The Kernel page's figures."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app.shared import palette
from lightgntk_app.shared.charts import (
    HIDDEN,
    bars,
    colour_bar,
    figure,
    group_axis,
    group_borders,
    group_name,
    group_title,
    key,
    line,
    matrices,
    ring,
    scatter,
    strokes,
)
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.headline import ALL_THE_DATA
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.inspection.similarity import Alignment, Similarity
from lightgntk_core.methods.distilled import Selection

MOST_GROUPS = 12
"""The scores of only so many classes or ranges are drawn."""


def heatmap(kernel: Similarity, row: int, column: int) -> go.Figure:
    """The ring is on the block of this training and validation sample."""
    z, grouping = kernel.blocks.numpy(), kernel.subject.grouping
    low, high = np.quantile(z, [0.01, 0.99])
    colours = {"zmin": low, "zmax": high, "colorscale": palette.SEQUENTIAL}
    bar, hover = colour_bar("Similarity Θ"), "Θ = %{z:.3g}<extra></extra>"
    traces = [{"type": "heatmap", "z": z, "colorbar": bar, "hovertemplate": hover, **colours}]
    if isinstance(kernel.subject.distilled, Selection):
        blocks = kernel.rows.holding(kernel.subject.distilled.picks).unique()
        marker = {"symbol": "triangle-right", "size": 11, "color": palette.MARK}
        style: dict[str, Any] = {"marker": marker, "hoverinfo": "skip", "cliponaxis": False}
        traces.append(scatter([-1.3] * len(blocks), blocks, name="row with a pick", **style))
    y, x = kernel.rows.holding(torch.tensor(row)), kernel.columns.holding(torch.tensor(column))
    traces.append(ring([[int(x), int(y)]], 16, "the two samples shown", cliponaxis=False))
    borders = [*group_borders("x", kernel.columns.labels), *group_borders("y", kernel.rows.labels)]
    few = len({*kernel.columns.labels}) <= 3  # More names would collide. The other axis has them.
    across = group_axis(kernel.columns.labels, grouping, "Validation samples", named=few)
    down = group_axis(kernel.rows.labels, grouping, "Training samples")
    across["range"], down["range"] = [-2, z.shape[1] - 0.5], [len(z) - 0.5, -0.5]
    return figure(traces, 460, across, down, shapes=borders, showlegend=True)


def exact_and_sampled(
    fidelity: Fidelity, subject: RunEmbeddings, strategy: str, p: float
) -> go.Figure:
    rows, columns = subject.train_groups[fidelity.rows], subject.valid_groups[fidelity.columns]
    low, high = np.quantile(fidelity.exact, [0.01, 0.99])
    scale = {"colorscale": palette.SEQUENTIAL, "cmin": low, "cmax": high}
    return matrices(
        {"Exact, Θ": fidelity.exact, f"{strategy} at p = {p:g}, Θ̃": fidelity.sampled(strategy, p)},
        320,
        scale | {"colorbar": colour_bar("Similarity")},
        group_axis(columns.tolist(), subject.grouping, "Validation", named=False),
        group_axis(rows.tolist(), subject.grouping, "Training"),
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
    pairs = {"title": {"text": "Entries of the kernel, by rising bound"}, "tickformat": ".0%"}
    return figure(
        traces, 300, pairs, {"title": {"text": "Error |Θ̃ − Θ|"}, "type": "log", "dtick": 1}
    )


def scores(kernel: Similarity) -> go.Figure:
    """A ridge for each group, with the rule's cut and this run's picks."""
    subject, cuts, values = kernel.subject, kernel.cuts(), kernel.scores.numpy()
    grouping, y, distilled = subject.grouping, subject.train_groups, subject.distilled
    groups, edges = y.unique().tolist()[:MOST_GROUPS], _bins(values, 60 if len(y) > 500 else 25)
    traces = [key("training samples", "lines", fill="toself", line={"color": palette.MUTED})]
    for row, group in enumerate(groups):
        counts = np.histogram(values[y == group], edges)[0]
        heights = np.pad(0.75 * counts.repeat(2) / counts.max(), 1)
        outline = np.column_stack([edges.repeat(2), row + heights])
        colour = palette.group_colour(grouping, group)
        traces.append(strokes(outline, colour, fill="toself", legendgroup="training samples"))
    ends = [
        (cuts[group], row + height)
        for row, group in enumerate(groups)
        if group in cuts
        for height in (-0.1, 0.85, np.nan)
    ]
    if ends:
        traces.append(strokes(ends, palette.MUTED, 3, name="the rule's cut"))
    if isinstance(distilled, Selection):
        drawn = [distilled.picks[y[distilled.picks] == group][:200] for group in groups]
        below = np.repeat(np.arange(len(groups)) - 0.07, [*map(len, drawn)])
        marker = {"symbol": "triangle-up", "size": 10, "color": palette.MARK}
        picks = values[torch.cat(drawn).numpy()]
        traces.append(scatter(picks, below, name="this run's picks", marker=marker))
    names = [group_name(grouping, group) for group in groups]
    rows = {"tickvals": np.arange(len(groups)), "ticktext": names, "zeroline": False}
    rows["title"] = {"text": group_title(grouping)}
    height = max(340, 50 * len(groups) + 80)
    return figure(traces, height, "Score: the lowest similarity to validation", rows)


def alignment(found: Alignment) -> go.Figure:
    counts, edges = np.histogram(found.random, _bins(found.random.numpy(), 25))
    top, colour = 1.05 * counts.max(), palette.method_colour
    marker = {"color": colour("random"), "opacity": 0.6}
    traces = [bars((edges[1:] + edges[:-1]) / 2, counts, "random sets", marker=marker)]
    for at, name, ink in (
        (found.whole, ALL_THE_DATA, palette.MUTED),
        (found.distilled, "this set", palette.ACCENT),
    ):
        traces.append(line([at, at], [0, top], name, ink, mode="lines", line={"width": 4}))
    return figure(traces, 290, "GSNR with the validation set", "Random sets", bargap=0.05)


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


def set_kernels(found: SetKernels, grouping: Grouping, against_real: bool) -> go.Figure:
    items = group_axis(found.items.tolist(), grouping, "The set")
    real = group_axis(found.samples.tolist(), grouping, "Training samples")
    across = group_axis(found.items.tolist(), grouping, "The set", named=False)
    panels = {}
    for name, pair in found.kernels.items():
        low, high = np.quantile(pair[against_real], [0.01, 0.96])
        panels[name] = (pair[against_real] - low) / (high - low or 1)
    bar = colour_bar("Similarity, within a panel") | {
        "tickvals": [0, 1],
        "ticktext": ["low", "high"],
    }
    scale = {"colorscale": palette.SEQUENTIAL, "cmin": 0, "cmax": 1, "colorbar": bar}
    return matrices(panels, 340, scale, across, real if against_real else items)


def merit_by_pick(values: Tensor, measure: str) -> go.Figure:
    picks = np.arange(1, len(values) + 1)
    trace = line(picks, values, "mean over the committee's models", palette.ACCENT)
    return figure([trace], 260, "Picks so far", measure.capitalize(), showlegend=True)


def _bins(values: np.ndarray, count: int) -> np.ndarray:
    """Edges that have some width even if all the values are equal."""
    low, high = float(values.min()), float(values.max())
    margin = 1e-3 * max(abs(low), abs(high), 1e-3)
    return np.linspace(low - margin, high + margin, count + 1)
