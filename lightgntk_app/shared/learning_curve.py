"""What a search for the smallest set found: each seed's outcome, and a learning curve."""

import plotly.graph_objects as go
import streamlit as st

from lightgntk_app.shared import charts, controls, palette
from lightgntk_app.shared.frames import chart
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.workspace.result import Result, metric_name


def show(result: Result) -> None:
    """Nothing if the size was given."""
    if not result.learning_curves:
        return
    curves = dict(zip((seed.seed for seed in result.seeds), result.learning_curves, strict=True))
    st.markdown("**How small can it be?**")
    seed = result.seeds[0].seed
    if len(curves) > 1:
        seed = controls.select(
            "Curve of seed",
            "curve_seed",
            curves,
            format_func=lambda each: f"{each} ({curves[each].size:,} items)",
            width=240,
            help="Each seed chooses its own size.",
        )
    curve = curves[seed]
    (st.success if curve.found else st.warning)(curve.verdict)
    chart(figure(curve, result.spec.method, metric_name(result.metric)), "learning-curve")


def figure(curve: LearningCurve, method: str, metric: str) -> go.Figure:
    """The method's curve beside random's, under the line of all the data."""
    ends, lowest = [curve.sizes[0], curve.sizes[-1]], curve.whole - curve.within
    near = {"name": f"within {curve.within:g}", "showlegend": True}
    traces = [
        charts.band(ends, [lowest] * 2, [curve.whole] * 2, palette.MUTED, **near),
        charts.line(
            ends,
            [curve.whole] * 2,
            "all the data",
            palette.MUTED,
            mode="lines",
            line={"dash": "dot"},
        ),
    ]
    for name, scores in {"random": curve.random, method: curve.scores}.items():
        look = palette.method_colour(name), palette.method_symbol(name)
        traces.append(charts.line(curve.sizes[: len(scores)], scores, name, *look))
    kept = curve.size, curve.scores[curve.sizes.index(curve.size)]
    traces.append(charts.ring([kept], 16, name="kept", showlegend=True))
    x = {"title": {"text": "Items in all"}, "type": "log", "tickvals": curve.sizes}
    return charts.figure(traces, 320, x, f"Validation {metric}")
