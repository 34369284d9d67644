"""A distilled set among the samples that it stands for."""

import pandas as pd
import streamlit as st

from lightgntk_app.explore import backbone_picker, cached, gallery, side_by_side
from lightgntk_app.explore import coreset_figures as figures
from lightgntk_app.shared import address, comparison, controls, pickers
from lightgntk_app.shared.exports import download_buttons
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import heading, plain, share
from lightgntk_core.inspection import whose
from lightgntk_core.inspection.coverage import PROJECTIONS, stands_for
from lightgntk_core.inspection.headline import ALL_THE_DATA
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run

heading("Coreset", "The small set on a map of the dataset, one sample at a time.")
memories = [run for run in Run.all("continual") if comparison.done(run)]
in_memory = address.get("memory") in [run.id for run in memories]
if not in_memory and address.get("memory"):
    address.put(memory=None)
    st.toast("The memory in this link is gone. This is another set.")
runs = memories if in_memory else pickers.distilled_runs()
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    if in_memory:
        run = pickers.run(
            runs, "memory", "Memory", "What a continual run kept after its last task."
        )
    else:
        run = pickers.run(runs)
    seed = pickers.seed(run)
view = backbone_picker.view(run, seed, toolbar)
ours = cached.coverage(view, None)
subject, distilled, task = ours.subject, ours.distilled, ours.subject.task
grouping = subject.grouping
tab = controls.tabs(["Map and gallery", "List", "Coverage", *["Side by side"] * (not in_memory)])
if tab in ("Map and gallery", "Side by side"):
    projection = controls.segments(
        "Map",
        "map",
        PROJECTIONS,
        help="The embeddings along the directions that part the labels, along their principal "
        "components, or by t-SNE, which takes a few seconds.",
        place=toolbar,
        width="content",
    )
if in_memory and tab != "Coverage":
    st.caption("Places and distances come from the memory's own embeddings.")
elif tab != "Coverage":
    st.caption(plain(whose.embeddings(spec_of(run), whose.network(run, seed, view.lender))))

if tab == "Map and gallery":
    left, right = st.columns([11, 9], gap="medium")
    with right:
        item = gallery.detail(view, ours)
    with left:
        rows, (places, *sets) = cached.chart(view, projection, None)
        chart(
            figures.dataset_map(ours, rows, places, sets, 0, item),
            "map",
            lambda point: {"item": ours.ids[point["customdata"]]},
        )
        st.caption(
            f"**Click a large dot** to see what it stands for. The map holds "
            f"{share(min(figures.MOST_DRAWN, len(distilled)), len(distilled))} of the set, and "
            f"{share(len(rows), len(subject.h))} samples outside the test set."
        )
    if distilled.ids is not None or distilled.anchors is None:
        gallery.strip(view, ours, item)
elif tab == "List":
    labels = grouping.values(distilled.y).tolist() if grouping.span else grouping.texts(distilled.y)
    st.caption("In the order of picking.")
    table = {
        "Id": ours.ids,
        "Label": labels,
        "Stands for": ours.stands_for.tolist(),
        task.level.size_name: ours.sizes.tolist(),
    }
    if credit := cached.credit(view):
        table[credit.name] = credit.values.tolist()
    st.dataframe(pd.DataFrame(table), hide_index=True, height=380)
elif tab == "Coverage":
    groups = {"this set": ours.groups, ALL_THE_DATA: subject.train_groups}
    told = "Each range holds about as many training samples, so an even set has level bars."
    if grouping.of_classes:
        told = (
            f"The set holds **{len(ours.groups.unique())} of {task.target.width}** classes. A "
            "budget per class gives a rare class as many samples as a common one."
        )
    elif not grouping.span:
        told = (
            "How often this label is yes, no or not measured, in the set and in the training data."
        )
    explained(figures.group_shares(grouping, groups), "classes", told)
    real = task.level.sizes(task.graph, task.train)
    explained(
        figures.cumulative(task.level.size_name, {"this set": ours.sizes, ALL_THE_DATA: real}),
        "sizes",
        f"The median is **{int(ours.sizes.median())}** in the set, and **{int(real.median())}** in "
        "all the training samples. A curve that lies further right favours larger samples.",
    )
else:
    side_by_side.show(view, runs, projection)
if tab in ("Map and gallery", "List"):
    credit = cached.credit(view)
    st.caption(f"{stands_for(grouping.of_classes)} {credit.meaning if credit else ''}")
if not in_memory:
    download_buttons(run, view.seed)
