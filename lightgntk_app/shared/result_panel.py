"""A finished run beside its rivals, as Launch and Results show it."""

import pandas as pd
import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import comparison, controls, learning_curve, other_models
from lightgntk_app.shared import run_figures as figures
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.inspection.headline import (
    best_sets,
    headline,
    label_rows,
    row_name,
)
from lightgntk_core.tasks.scores import direction, metric_name, metric_title, score_text
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run

_PAGES = {
    "results": "Details, command and export",
    "coreset": "See the set",
    "kernel": "See the kernel",
}


def show(results: list[Result], run: Run, seed: int) -> None:
    """`results` share an evaluator. The user's `run` comes first in them, once it has finished."""
    from lightgntk_app.shared.exports import download_set  # The first page needs no torch.

    lead = results[0] if results[0].run == run.id else None
    if lead:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", border=True):
            st.markdown(f"**{plain(headline(lead, results))}**", width="stretch")
            download_set(run, seed)
    _compare(results, lead)
    if lead:
        _predictions(lead, seed)
        _labels(results, lead)
        other_models.show(lead, run)
        learning_curve.show(lead)
        if curve := lead.seeds[seed - lead.spec.seed].curve:
            chart(figures.curves(curve), "curve")


def notes(results: list[Result]) -> None:
    """What the runs noted on their way. It belongs under details."""
    for result in results:
        if result.notes:
            st.caption(f"**{plain(result.spec.label)}**: {plain(' '.join(result.notes))}")


def links(result: Result, *pages: str) -> None:
    """To these pages, and to those that explore the run's set."""
    with st.container(horizontal=True):
        for page in (*pages, *("coreset", "kernel") * (result.spec.method != "whole")):
            st.page_link(
                services.page(page),
                label=_PAGES[page],
                icon=":material/arrow_forward:",
                query_params={"run": result.run},
                help=f"Opens this run on the {page.capitalize()} page.",
            )


def _compare(results: list[Result], lead: Result | None) -> None:
    rows, first = comparison.rows(results, lead), results[0]
    metric, evaluator = first.metric, first.spec.evaluator
    best, table = best_sets(results), []
    for row in rows:
        score = plain(score_text(row.scores, metric))
        table.append(
            {
                "Method": plain(row.label),
                f"Test {metric_name(metric)}": f"**{score}**" if row.run in best else score,
                **{metric_name(other): plain(_also(other, row)) for other in first.also},
                "Samples": plain(row.size),
            }
        )
    st.table(pd.DataFrame(table), border="horizontal", hide_index=True)
    about = f": {EVALUATORS[evaluator].about}" if evaluator in EVALUATORS else ""
    remarks = [f"Every set is scored by the evaluator {evaluator}{about}."]
    if best:
        remarks.append(f"Bold is the best small set{direction(metric)}.")
    if len(first.seeds) > 1:
        remarks.append(f"± is the standard deviation over {len(first.seeds)} seeds.")
    if lead and lead.extent and not lead.spec.context:  # With a context, the headline says it.
        remarks.append(lead.extent_text)
    for result in results:
        if "validation" in (read := result.seeds[0].labels_read):
            remarks.append(f"{result.spec.label} read {read}.")
    st.caption(plain(" ".join(remarks)))
    chart(figures.score_and_time(rows, metric), "comparison")
    if sum(bool(row.seconds.get("pretrain")) for row in rows) > 1:
        st.caption("The runs share one backbone. Its time is in each bar, but was spent only once.")


def _predictions(result: Result, seed: int) -> None:
    """Nothing unless the labels are numbers."""
    kept = result.seeds[seed - result.spec.seed]
    names = [name for name, values in kept.measured.items() if values]
    if not names:
        return
    st.markdown(f"**Predicted against measured**, on test samples with seed {seed}")
    name = names[0]
    if len(names) > 1:
        name = controls.select("Label", "by_label", names, help="The label to plot.", width=240)
    chart(figures.predictions(kept.measured[name], kept.predicted[name], name), "predictions")


def _labels(results: list[Result], lead: Result) -> None:
    """Nothing unless there are several labels."""
    if not lead.by_label:
        return
    st.markdown(f"**Each label's test {metric_title(lead.metric)}**")
    header = ["Label", *(plain(row_name(result, lead)) for result in results)]
    table = pd.DataFrame(label_rows(results), columns=header).map(plain)
    st.table(table, border="horizontal", hide_index=True)


def _also(metric: str, row: comparison.Row) -> str:
    return score_text(row.also[metric], metric) if metric in row.also else ""
