"""What a page's views sit in: charts, tabs, and the message that takes their place."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from lightgntk_app.shared import address
from lightgntk_app.shared.text import plain
from lightgntk_core.disk import space
from lightgntk_core.errors import UserError

Click = Callable[[dict[str, Any]], dict[str, int]]
"""From a point's `x`, `y` and `customdata` to new values for the page's controls."""

# Streamlit's own selections ignore heatmaps, and restyle every point before they report one.
_LISTENER = """export default ({data, setTriggerValue}) => {
    const report = ({points: [{x, y, customdata}]}) => setTriggerValue("point", {x, y, customdata});
    const listen = ({target}) => {
        const plot = target.closest?.(`.st-key-${data} .js-plotly-plot`);
        plot?.removeAllListeners("plotly_click");
        plot?.on("plotly_click", report);
    };
    document.addEventListener("pointerdown", listen, true);
    return () => document.removeEventListener("pointerdown", listen, true);
}"""


def chart(figure: go.Figure, key: str, on_click: Click | None = None) -> None:
    """Its toolbar saves an SVG."""
    config = {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": key},
    }
    st.plotly_chart(figure, key=f"chart-{key}", config=config)
    if on_click:

        def clicked() -> None:
            address.put(**on_click(st.session_state[f"click-{key}"]["point"]))

        listener = st.components.v2.component("chart_clicks", js=_LISTENER)
        listener(data=f"chart-{key}", key=f"click-{key}", on_point_change=clicked)


def explained(figure: go.Figure, key: str, text: str, formula: str = "") -> None:
    left, right = st.columns([3, 1], gap="medium", vertical_alignment="center")
    with left:
        chart(figure, key)
    right.markdown(text)
    if formula:
        right.latex(formula)


@contextmanager
def kindly() -> Iterator[None]:
    """Bad input, or a file that cannot be read, ends the page with its message."""
    try:
        yield
    except (UserError, OSError) as error:
        st.error(plain(space.explain(error)))
        st.stop()
