"""The Compare page's figures."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from statistics import fmean
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lightgntk_app.shared import palette
from lightgntk_app.shared.charts import Trace, band, colour_bar, figure, line
from lightgntk_core.studies.sweeps.caption import MARKS
from lightgntk_core.studies.sweeps.table import ScoreTable
from lightgntk_core.tasks.scores import OF_NUMBERS, lower_is_better, metric_title
from lightgntk_core.workspace.result import PHASES, Result

Series = Mapping[str, Sequence[Result]]
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
PHASE_COLOURS = {phase: palette.STAGES[stages[-1]] for phase, stages in PHASES.items()}


def curves(series: Series, x: Callable[[Result], float | None], title: str) -> go.Figure:
    """Mean scores with a band of one standard deviation. A series with no x is a level line."""
    everything = [result for results in series.values() for result in results]
    known = [at for result in everything if (at := x(result)) is not None] or [1]
    metric = everything[0].metric
    limits = (-np.inf, np.inf) if metric in OF_NUMBERS else (0, 100)
    traces: list[Trace] = []
    methods: list[str] = []
    for name, results in series.items():
        method = results[0].spec.method
        points = sorted((at, r.mean, r.std) for r in results if (at := x(r)) is not None)
        level = [(at, results[-1].mean, results[-1].std) for at in (min(known), max(known))]
        at, mean, std = np.array(points or level).T
        colour, dash = palette.method_colour(method), DASHES[methods.count(method) % len(DASHES)]
        mark = MARKS.get(results[0].seeds[0].labels_read, "")
        style: dict[str, Any] = {"legendgroup": name, "line": {"dash": dash if points else "dot"}}
        if len({*at}) == 1:
            style["error_y"] = {"array": std, "color": colour, "width": 0}
        elif not points:
            style["mode"] = "lines"
        low, high = np.clip([mean - std, mean + std], *limits)
        traces.append(band(at, low, high, colour, legendgroup=name))
        traces.append(line(at, mean, name + mark, colour, palette.method_symbol(method), **style))
        methods.append(method)
    ticks = sorted({*known})
    axis: dict[str, Any] = {"title": {"text": title}, "type": "log"}
    if all(float(f"{tick:.2g}") == tick for tick in ticks):
        axis |= {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}
    return figure(traces, 400, axis, f"Test {metric_title(metric)}")


def phases(results: Mapping[str, Result]) -> go.Figure:
    names = [escape(name) for name in results]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": phase,
            "y": names,
            "marker": {"color": colour},
            "x": [fmean(result.measured(phase)) for result in results.values()],
            "hovertemplate": "%{x:.2f} s",
        }
        for phase, colour in PHASE_COLOURS.items()
    ]
    rows = {"autorange": "reversed", "type": "category"}
    return figure(traces, 110 + 32 * len(names), "Seconds a seed", rows, barmode="stack")


def matrix(table: ScoreTable, x: str, y: str) -> go.Figure:
    """A table of scores as a heatmap, the better the brighter. Its last axis names its rows."""
    lines = [each for each in table.lines if not each.published]
    columns = [column for column in table.columns if "," not in column]
    cells = [[each.cells.get(column) for column in columns] for each in lines]
    metric = next((cell.metric for row in cells for cell in row if cell and cell.values), "")
    trace = {
        "type": "heatmap",
        "x": [*map(escape, columns)],
        "y": [escape(each.key[-1]) for each in lines],
        "z": [[cell and cell.mean for cell in row] for row in cells],
        "text": [[c.text("score") if c and c.values else "" for c in row] for row in cells],
        "texttemplate": "%{text}",
        "textfont": {"size": 14},
        "colorscale": palette.SEQUENTIAL,
        "reversescale": lower_is_better(metric),
        "xgap": 2,
        "ygap": 2,
        "colorbar": colour_bar(f"Test {metric_title(metric)}"),
        "hoverinfo": "skip",
    }
    axis = {"type": "category", "showgrid": False}
    rows = axis | {"title": {"text": y}, "autorange": "reversed"}
    return figure([trace], 130 + 52 * len(lines), axis | {"title": {"text": x}}, rows)
