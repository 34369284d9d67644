"""Figures of a continual run. Data in, Plotly figure out."""

from html import escape
from statistics import fmean
from textwrap import shorten

import plotly.graph_objects as go

from lightgntk_app.shared import palette
from lightgntk_core.studies.continual.result import (
    CLOSED_FORM,
    EQUAL_BYTES,
    JOINT,
    NO_MEMORY,
    Row,
)

HEIGHT = 370
NUMBERED = 10
"""With more tasks than this, cells are too small to hold their numbers."""
_REFERENCES = {
    EQUAL_BYTES: ("dot", "triangle-up-open"),
    CLOSED_FORM: ("dot", "diamond-open"),
    NO_MEMORY: ("dash", "x-open"),
    JOINT: ("solid", "square-open"),
}
"""The line and the marker of each row that is not a method at the run's budget."""
_DODGE = 0.09


def accuracy_matrix(matrix: list[list[float]], tasks: list[list[str]]) -> go.Figure:
    """A row for each task learnt so far. The rows still to come are blank."""
    count = len(tasks)
    numbers = list(range(1, count + 1))
    cells = [[*row, *[None] * (count - len(row))] for row in matrix]
    names = [escape(shorten(", ".join(classes), 60, placeholder=" …")) for classes in tasks]
    lowest = min(min(map(min, matrix)) // 10 * 10, 90)
    heatmap = go.Heatmap(
        z=cells,
        x=numbers,
        y=numbers[: len(cells)],
        zmin=lowest,
        zmax=100,
        xgap=2,
        ygap=2,
        colorscale=palette.SEQUENTIAL,
        colorbar={"thickness": 10, "outlinewidth": 0},
        text=[["" if cell is None else f"{cell:.1f}" for cell in row] for row in cells],
        texttemplate="%{text}" if count <= NUMBERED else None,
        textfont={"size": 11},
        customdata=[names] * len(cells),
        hoverongaps=False,
        hovertemplate="%{z:.1f} on task %{x} (%{customdata})<br>after task %{y}<extra></extra>",
    )
    figure = go.Figure(heatmap)
    figure.update_xaxes(title="Tested on task", range=[0.5, count + 0.5], **_ticks(count))
    figure.update_yaxes(
        title="After task", range=[count + 0.5, 0.5], showgrid=False, **_ticks(count)
    )
    return _sized(figure)


def average_so_far(rows: dict[str, Row], tasks: int) -> go.Figure:
    """Each row's mean accuracy over the tasks so far. The first is drawn boldest.

    The axis fits the rows that remember: with no memory, accuracy would flatten all the others.
    Rows often score alike, so each is moved a little sideways.
    """
    figure, shown = go.Figure(), []
    for index, (name, row) in enumerate(rows.items()):
        method, means = name.partition(",")[0], [fmean(cells) for cells in row.matrix]
        if name in (CLOSED_FORM, NO_MEMORY, JOINT):
            method = ""  # No method's, so grey.
        shown += means * (name != NO_MEMORY)
        label = f"{name} (to {means[-1]:.0f})" if name == NO_MEMORY else name
        dash, symbol = _REFERENCES.get(name, ("solid", palette.method_symbol(method)))
        aside = _DODGE * (index - (len(rows) - 1) / 2)
        figure.add_scatter(
            x=[task + aside for task in range(1, len(means) + 1)],
            y=means,
            name=escape(label),
            mode="lines+markers",
            zorder=int(not index),
            line={"color": palette.method_colour(method), "dash": dash},
            line_width=1 if index else 2.5,
            marker={"symbol": symbol, "size": 7},
            hovertemplate="%{y:.1f} after task %{x:.0f}",
        )
    margin = max(0.1 * (max(shown) - min(shown)), 0.5)
    figure.update_xaxes(title="After task", range=[0.6, tasks + 0.4], **_ticks(tasks))
    figure.update_yaxes(
        title="Mean accuracy",
        range=[min(shown) - margin, min(max(shown), 100 - margin / 2) + margin],
    )
    legend = {"orientation": "h", "y": -0.27, "yanchor": "top", "font": {"size": 11}}
    return _sized(figure.update_layout(legend=legend))


def _ticks(tasks: int) -> dict[str, int]:
    return {"tick0": 1, "dtick": -(-tasks // NUMBERED)}


def _sized(figure: go.Figure) -> go.Figure:
    return figure.update_layout(height=HEIGHT, margin={"l": 0, "r": 0, "t": 10, "b": 0})
