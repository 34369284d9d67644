"""The figures of the Launch and Results pages."""

from collections.abc import Mapping, Sequence
from html import escape
from textwrap import shorten

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from lightgntk_app.shared import charts
from lightgntk_app.shared.comparison import Row
from lightgntk_app.shared.palette import ACCENT, MUTED, STAGES, method_colour, method_symbol
from lightgntk_core.inspection.headline import ALL_THE_DATA
from lightgntk_core.tasks.scores import metric_title, score_text

LONGEST_LABEL = 36
"""A longer one leaves no room for the plot. The table above it has them in full."""


def score_and_time(rows: list[Row], metric: str) -> go.Figure:
    """Each method's mean score with its spread, beside its seconds by stage."""
    figure = make_subplots(cols=2, shared_yaxes=True, horizontal_spacing=0.05)
    labels = [escape(row.label) for row in rows]
    figure.add_scatter(
        x=[row.mean for row in rows],
        y=labels,
        mode="markers+text",
        name="score",
        legendgroup="score",
        showlegend=False,
        text=[score_text([row.mean], metric) for row in rows],
        textposition="top center",
        cliponaxis=False,
        error_x={"array": [row.std for row in rows], "color": MUTED, "width": 0},
        marker={"size": 11, "color": [method_colour(row.method) for row in rows]},
        marker_symbol=[method_symbol(row.method) for row in rows],
        hovertemplate="%{y}: %{text}<extra></extra>",
    )
    spread = " ± deviation" if any(row.std for row in rows) else ""
    figure.add_trace(
        charts.key(f"score{spread}", marker={"color": MUTED}) | {"legendgroup": "score"}
    )
    for whole in (row for row in rows if row.method == "whole"):
        figure.add_shape(charts.rule("x", whole.mean, ALL_THE_DATA))
    for stage, colour in STAGES.items():
        if not any(row.seconds.get(stage) for row in rows):
            continue
        figure.add_bar(
            x=[row.seconds.get(stage) for row in rows],
            y=labels,
            name=stage,
            orientation="h",
            marker_color=colour,
            width=0.5,
            hovertemplate="%{x:.2f} s",
            row=1,
            col=2,
        )
    figure.update_xaxes(title=f"Test {metric_title(metric)}", showgrid=True, col=1)
    figure.update_xaxes(title="Seconds a seed", col=2)
    ticks = [escape(shorten(row.label, LONGEST_LABEL, placeholder=" …")) for row in rows]
    figure.update_yaxes(range=[len(rows) - 0.5, -0.7], tickvals=labels, ticktext=ticks)
    return _compact(figure.update_layout(barmode="stack"), 150 + 42 * len(rows))


def predictions(measured: list[float], predicted: list[float], label: str) -> go.Figure:
    ends, name = [min(measured), max(measured)], escape(label[:LONGEST_LABEL])
    marker = {"color": ACCENT, "size": 6, "opacity": 0.6}
    hover = "measured %{x:.4g}, predicted %{y:.4g}<extra></extra>"
    traces = [
        charts.scatter(measured, predicted, name="test sample", marker=marker, hovertemplate=hover),
        charts.line(ends, ends, "a perfect prediction", MUTED, mode="lines", line={"dash": "dash"}),
    ]
    return charts.figure(traces, 340, f"Measured {name}", "Predicted")


def curves(curve: Mapping[str, Sequence[float]]) -> go.Figure:
    """A condenser's loss and validation accuracy, by step."""
    figure = make_subplots(cols=2, horizontal_spacing=0.12)
    for column, (name, title) in enumerate(
        {"loss": "Loss", "validation": "Validation accuracy"}.items(), 1
    ):
        figure.add_scatter(
            x=curve.get("step"),
            y=curve.get(name),
            name=title,
            mode="lines+markers",
            line_color=ACCENT,
            showlegend=False,
            row=1,
            col=column,
        )
        figure.update_yaxes(title=title, col=column)
    return _compact(figure.update_xaxes(title="Step"), 230)


def _compact(figure: go.Figure, height: int) -> go.Figure:
    legend = {
        "orientation": "h",
        "x": 1,
        "xanchor": "right",
        "y": 1,
        "yanchor": "bottom",
        "traceorder": "normal",
    }
    return figure.update_layout(
        height=height, margin={"l": 0, "r": 10, "t": 25, "b": 0}, legend=legend
    )
