"""What a search for the smallest set found: each seed's outcome, and a learning curve."""

import plotly.graph_objects as go
import streamlit as st

from lightgntk_app.shared import charts, controls, palette
from lightgntk_app.shared.frames import chart
from lightgntk_core.inspection.headline import ALL_THE_DATA
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.tasks.scores import merit, metric_title, points
from lightgntk_core.workspace.result import Result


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
            format_func=lambda each: f"{each} ({curves[each].size:,} samples)",
            width=240,
            help="Each seed chooses its own size.",
        )
    curve = curves[seed]
    (st.success if curve.found else st.warning)(curve.verdict)
    chart(figure(curve, result.spec.method), "learning-curve")


def figure(curve: LearningCurve, method: str) -> go.Figure:
    """The method's curve beside random's, under the line of all the data."""
    ends, metric = [curve.sizes[0], curve.sizes[-1]], curve.metric
    worst = curve.whole - merit(points(curve.within, curve.whole, metric), metric)
    near = {"name": "close enough", "showlegend": True}
    traces = [
        charts.band(ends, [worst] * 2, [curve.whole] * 2, palette.MUTED, **near),
        charts.line(
            ends,
            [curve.whole] * 2,
            ALL_THE_DATA,
            palette.MUTED,
            mode="lines",
            line={"dash": "dot"},
        ),
    ]
    for name, scores in {"random": curve.random, method: curve.scores}.items():
        look = palette.method_colour(name), palette.method_symbol(name)
        traces.append(charts.line(curve.sizes[: len(scores)], scores, name, *look))
    kept = curve.size, curve.scores[curve.sizes.index(curve.size)]
    traces.append(charts.ring([kept], 16, "kept"))
    x = {"title": {"text": "Samples in the set"}, "type": "log", "tickvals": curve.sizes}
    return charts.figure(traces, 320, x, f"Validation {metric_title(metric)}")
