"""The library's map, the error after each batch, and a replay beside random."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from lightgntk_app.shared import charts, palette
from lightgntk_app.suggest.cached import Map
from lightgntk_core.studies.suggestions.campaign import Campaign
from lightgntk_core.studies.suggestions.curves import Replay
from lightgntk_core.studies.suggestions.stock import Library


def library_map(library: Library, campaign: Campaign, drawn: Map, picks: Tensor) -> go.Figure:
    """What is measured has the colour of its class, or of the value that is sought."""
    measured, items = campaign.measured, drawn.items

    def points(name: str, chosen: Tensor, **marker: Any) -> charts.Trace:
        ids = [escape(id) for id in library.id_texts[items[chosen].numpy()]]
        hover: dict[str, Any] = {"text": ids, "hovertemplate": "id %{text}<extra></extra>"}
        return charts.scatter(*drawn.places[chosen].T, name=escape(name), marker=marker, **hover)

    labelled, y = measured.labelled[items], measured.y[items]
    traces = [points("Not measured", ~labelled, color=palette.MUTED, size=4, opacity=0.45)]
    if 0 < len(measured.classes) <= len(palette.COLOURS):
        traces += [
            points(f"Measured: {name[:24]}", y[:, at] == 1, color=palette.class_colour(at), size=8)
            for at, name in enumerate(measured.classes)
        ]
    elif measured.classes:
        traces.append(points("Measured", labelled, color=palette.ACCENT, size=8))
    elif labelled.any():
        name = campaign.of or measured.columns[0]
        bar = charts.colour_bar(escape(name[:30]))
        values = y[labelled, measured.columns.index(name)].numpy()
        traces.append(
            points(
                "Measured", labelled, color=values, colorscale=palette.VALUES, colorbar=bar, size=8
            )
        )
    look = {"symbol": "diamond-open", "size": 10, "color": palette.MARK, "line": {"width": 2}}
    traces.append(points("Suggested", torch.isin(items, picks), **look))
    return charts.figure(traces, 300, charts.HIDDEN, charts.HIDDEN)


def errors(by_labels: dict[int, float], measure: str) -> go.Figure:
    curve = charts.line([*by_labels], [*by_labels.values()], "cross-validated", palette.ACCENT)
    x = {"title": {"text": "Labels after each batch"}, "tickvals": [*by_labels]}
    return charts.figure([curve], 260, x, measure)


def replay(made: Replay) -> go.Figure:
    """The band is one standard deviation of the random runs."""
    mean, spread = np.mean(made.random, 0), np.std(made.random, 0)
    colour = palette.method_colour("random")
    traces = [
        charts.band(made.labels, mean - spread, mean + spread, colour),
        charts.line(made.labels, made.ours, "suggest", palette.ACCENT),
        charts.line(made.labels, mean, "random", colour, "square"),
    ]
    return charts.figure(traces, 360, "Labels", made.measure)
