"""Two sets of one task on the same map, and how closely each covers the data."""

import streamlit as st

from lightgntk_app.explore import cached
from lightgntk_app.explore import coreset_figures as figures
from lightgntk_app.explore.cached import View
from lightgntk_app.shared import address, comparison, controls, panels, pickers
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import plain
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.pipeline.options import BUDGET
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.tasks.scores import metric_name, score_text
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run

MOST_IDS = 20


def show(view: View, runs: list[Run], projection: str) -> None:
    rival = View.of(_rival(view, runs), view.seed)
    both = {view.run: cached.coverage(view, None), rival.run: cached.coverage(view, rival)}
    rows, (places, *sets) = cached.chart(view, projection, rival)
    distances = {}
    for side, column in enumerate(st.columns(2, gap="large")):
        run, coverage = [*both.items()][side]
        result = comparison.result_of(run)
        spec, metric = result.spec, result.metric
        score = score_text([result.seeds[view.seed - spec.seed].score], metric)
        distances[f"{spec.label} ({('left', 'right')[side]})"] = coverage.distances
        with column:
            facts = f"{spec.budget} · test {metric_name(metric)} {score} ({spec.evaluator})"
            st.markdown(f"**{plain(spec.label)}** · {plain(facts)}")
            chart(figures.dataset_map(coverage, rows, places, sets, side, None, 340), f"map-{side}")
    ours, theirs = both.values()
    shared = ours.shared(theirs)
    ids = ", ".join(ours.subject.ids(shared[:MOST_IDS])) + " …" * (len(shared) > MOST_IDS)
    told = f"**Overlap: {len(shared):,}** of {len(ours.h):,} and {len(theirs.h):,} samples"
    told += f" (ids {plain(ids)})." if shared else "."
    if None in (ours.distilled.ids, theirs.distilled.ids):
        told += " A synthetic one counts as the real sample nearest to it."
    explained(
        figures.cumulative("Distance from a validation sample to the set", distances),
        "distances",
        f"{told} The further left a curve lies, the more closely that set covers samples that "
        "neither could pick.",
    )


def _rival(view: View, runs: list[Run]) -> Run:
    """By default random's set of the same budget. If no set has that budget, one is offered."""
    spec = spec_of(view.run)
    data = comparison.result_of(view.run).seeds[view.seed - spec.seed].data
    others = [r for r in runs if r != view.run and comparison.shares(r, spec, view.seed, data)]
    if spec.embeddings:  # Synthetic samples have no precomputed embeddings.
        others = [r for r in others if comparison.result_of(r).seeds[0].selected]
    fair = [
        r for r in others if spec_of(r).budget == spec.budget and spec_of(r).label != spec.label
    ]
    by_id = {run.id: run for run in others}
    if not fair and address.get("beside") not in by_id:
        # Neither the run's method nor its evaluator need still be installed.
        protocol = spec.protocol() | spec.values(BUDGET)
        if spec.evaluator not in EVALUATORS:
            del protocol["evaluator"]
        rival = Spec(**protocol, method="herding" if spec.method == "random" else "random")
        message = "No other method has made a set with this one's data, seed and budget."
        pickers.offer(message, f"Run {rival.method} beside it", [rival], Run.all())

    def remoteness(run: Run) -> tuple[bool, bool]:
        return spec_of(run).protocol() != spec.protocol(), spec_of(run).method != "random"

    chosen = controls.select(
        "Beside",
        "beside",
        by_id,
        min(fair or others, key=remoteness).id,
        format_func=lambda id: panels.summary(by_id[id]),
        help="Another set from the same data and seed.",
    )
    address.put(beside=chosen)  # A later run must not change what a link shows.
    return by_id[chosen]
