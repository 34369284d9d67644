"""A distilled set among the samples that it stands for."""

import pandas as pd
import streamlit as st

from lightgntk_app.explore import backbone_picker, cached, gallery
from lightgntk_app.explore import coreset_figures as figures
from lightgntk_app.shared import address, comparison, controls, pickers
from lightgntk_app.shared.downloads import download_buttons
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import heading, plain, share
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.inspection.coverage import PROJECTIONS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run

heading("Coreset", "The distilled set on a map of the dataset, one item at a time.")
memories = [run for run in Run.all("continual") if comparison.done(run)]
in_memory = address.get("memory") in [run.id for run in memories]
if not in_memory and address.get("memory"):
    address.put(memory=None)
    st.toast("The memory in this link is gone. This is another set.")
runs = memories if in_memory else pickers.distilled_runs()
toolbar = st.columns([8, 2, 4], vertical_alignment="bottom")
with toolbar[0]:
    if in_memory:
        run = pickers.run(
            runs, "memory", "Memory", "What a continual run kept after its last task."
        )
    else:
        run = pickers.run(runs)
with toolbar[1]:
    seed = pickers.seed(run)
projection = controls.segments(
    "Map",
    "map",
    PROJECTIONS,
    help="The embeddings along the directions that part the classes, along their principal "
    "components, or by t-SNE, which takes a few seconds.",
    place=toolbar[2],
)
view, spec = backbone_picker.view(run, seed), spec_of(run)
ours = cached.coverage(view, None)
subject, distilled, task = ours.subject, ours.distilled, ours.subject.task
tab = controls.tabs(["Map and gallery", "List", "Coverage", *["Side by side"] * (not in_memory)])

if tab == "Map and gallery":
    left, right = st.columns([11, 9], gap="medium")
    with right:
        about = "Its place in the order of picking. A click on the map or in the gallery sets it."
        number = controls.number("Item", "item", 1, 1, len(distilled), help=about)
        gallery.detail(view, ours, number - 1)
    with left:
        rows, (places, *sets) = cached.chart(view, projection, None)
        chart(
            figures.dataset_map(ours, rows, places, sets, 0, number),
            "map",
            lambda point: {"item": point["customdata"]},
        )
        first = f" The first {figures.MOST_ITEMS} are drawn." * (
            len(distilled) > figures.MOST_ITEMS
        )
        st.caption(
            f"Small dots are {share(len(rows), len(subject.h))} samples outside the test set. "
            f"Large ones are the set: **click one** to see what it stands for.{first}"
        )
    if distilled.ids is not None or distilled.anchors is None:
        gallery.strip(view, ours, number - 1)
elif tab == "List":
    table = {
        "Order": range(1, len(distilled) + 1),
        "Id": [subject.name(row) for row in ours.rows] if distilled.ids else "synthetic",
        "Label": [task.target.names[label] for label in ours.y.tolist()],
        ours.score_name: ours.scores.tolist(),
        "Stands for": ours.stands_for.tolist(),
        task.level.size_name: ours.sizes.tolist(),
    }
    st.dataframe(pd.DataFrame(table), hide_index=True, height=420)
    st.caption(
        "An item stands for the training samples of its class that are nearer to it than to any "
        "other item. Its score is the published rule's if that chose it; otherwise its worth, "
        "which is how much ridge selection's error J rises without it, or what it added to a "
        "committee's correlation."
    )
elif tab == "Coverage":
    whole, name = "all training samples", f"this set ({spec.method})"
    labels = {whole: ("whole", task.train.y), name: (spec.method, ours.y)}
    explained(
        figures.class_shares(task.target.names, labels),
        "classes",
        f"The set holds **{len(ours.y.unique())} of {task.target.width}** classes. A budget per "
        "class gives a rare class as many items as a common one.",
    )
    real = task.level.sizes(task.graph, task.train)
    both_sizes = {whole: ("whole", real), name: (spec.method, ours.sizes)}
    explained(
        figures.cumulative(task.level.size_name, both_sizes),
        "sizes",
        f"The median is **{int(ours.sizes.median())}** in the set, and **{int(real.median())}** in "
        "all the training samples. A curve that lies further right favours larger samples.",
    )
else:
    data = comparison.result_of(run).seeds[view.seed - spec.seed].data
    others = [r for r in runs if r != run and comparison.shares(r, spec, view.seed, data)]
    if spec.embeddings:  # Synthetic samples have no precomputed embeddings.
        others = [r for r in others if comparison.result_of(r).seeds[0].selected]
    if not others:
        # Neither the run's method nor its evaluator need still be installed.
        protocol = spec.protocol() | spec.values(("per_class", "size", "within"))
        if spec.evaluator not in EVALUATORS:
            del protocol["evaluator"]
        rival = Spec(**protocol, method="herding" if spec.method == "random" else "random")
        message = "No other distilled set shares this one's data, split and seed."
        pickers.offer(message, f"Run {rival.method} beside it", [rival], Run.all())
    rival_run = pickers.run(others, "beside", "Beside", "Another set from the same data and seed.")
    other = cached.View.of(rival_run, view.seed)
    both = {run: ours, rival_run: cached.coverage(view, other)}
    rows, (places, *sets) = cached.chart(view, projection, other)
    columns = st.columns(2, gap="large")
    for side, (each, coverage) in enumerate(both.items()):
        result = comparison.result_of(each)
        made, score = result.spec, result.seeds[view.seed - result.spec.seed].score
        with columns[side]:
            st.markdown(
                f"**{plain(made.label)}** · {made.budget} · test {score:.1f} ({made.evaluator})"
            )
            chart(figures.dataset_map(coverage, rows, places, sets, side, None, 320), f"map-{side}")
    shared = ours.shared(both[rival_run])
    distances = {
        f"{spec_of(each).label} ({side})": (spec_of(each).method, coverage.nearest[0])
        for side, (each, coverage) in zip(("left", "right"), both.items(), strict=True)
    }
    ids = ", ".join(plain(subject.name(row)) for row in shared[:20]) + " …" * (len(shared) > 20)
    explained(
        figures.cumulative("Distance from a training sample to its nearest item", distances),
        "distances",
        f"**Overlap: {len(shared):,}** of {len(distilled):,} and {len(sets[1]):,} items"
        f"{f' (ids {ids})' if shared else ''}. A synthetic item counts as the real sample nearest "
        "to it. The further left a curve lies, the more closely that set covers the data.",
    )
if not in_memory:
    download_buttons(run, view.seed)
