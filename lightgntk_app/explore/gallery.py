"""Pictures of samples on a page, each with its id and label."""

from typing import Any

import streamlit as st

from lightgntk_app.explore import cached
from lightgntk_app.explore.cached import View
from lightgntk_app.shared import address, controls, palette
from lightgntk_app.shared.text import class_name, plain
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.similarity import Similarity
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.wording import counted

PER_PAGE, NEIGHBOURS = 6, 3


def label(view: View, index: int) -> str:
    """A class's name in Markdown, after a square of its colour."""
    name = cached.subject(view).task.target.names[index]
    return f':color[■]{{foreground="{palette.class_colour(index)}"}} {plain(class_name(name))}'


def real(view: View, row: int) -> None:
    subject, (picture, part) = cached.subject(view), cached.real_picture(view, row)
    st.image(picture, width="stretch")
    facts = f"id {plain(subject.name(row))}", label(view, int(subject.samples.y[row])), part
    st.caption(" · ".join(filter(None, facts)), text_alignment="center")


def pair(view: View, kernel: Similarity) -> tuple[int, int]:
    """Choose and show a training and a validation sample. They start at the first pick."""
    task, distilled = kernel.subject.task, kernel.subject.distilled
    first_pick = int(distilled.picks[0]) if isinstance(distilled, Selection) else 0
    sides = (
        ("row", "Training", len(task.train), first_pick, 0),
        ("column", "Validation", len(task.valid), kernel.columns.typical[0], len(task.train)),
    )
    chosen = []
    for side, (key, split, count, first, offset) in zip(st.columns(2), sides, strict=True):
        with side:
            about = f"Its position in the {split.lower()} split. A click on the heatmap sets it."
            number = controls.number(f"{split} sample", key, first + 1, 1, count, help=about)
            real(view, offset + number - 1)
            chosen.append(number - 1)
    return chosen[0], chosen[1]


def typical_pair(kernel: Similarity, cell: dict[str, Any]) -> dict[str, int]:
    """The values of `pair`'s controls for a cell of the heatmap."""
    row, column = kernel.rows.typical[cell["y"]], kernel.columns.typical[cell["x"]]
    return {"row": row + 1, "column": column + 1}


def detail(view: View, coverage: Coverage, item: int) -> None:
    """One item, its facts, and the real samples nearest to it."""
    distilled, (picture, part) = coverage.distilled, cached.item_picture(view, item)
    left, right = st.columns([3, 2], vertical_alignment="center")
    left.image(picture, width="stretch")
    facts = {
        "Id": plain(coverage.subject.name(coverage.rows[item])) if distilled.ids else "synthetic",
        "Label": label(view, int(coverage.y[item])),
        "Order": f"{item + 1} of {len(distilled):,}",
        coverage.score_name: f"{float(coverage.scores[item]):.3g}",
        "Stands for": counted(int(coverage.stands_for[item]), "sample"),
    }
    right.markdown("  \n".join(f":gray[{name}] **{fact}**" for name, fact in facts.items()))
    right.caption(part)
    near = coverage.neighbours(item, NEIGHBOURS)
    if isinstance(distilled, Synthetic):
        st.markdown("**The nearest real samples**")
    else:
        st.markdown("**The nearest that it stands for**" if near else "It stands for itself alone.")
    for column, row in zip(st.columns(NEIGHBOURS), near, strict=False):
        with column:
            real(view, row)


def strip(view: View, coverage: Coverage, chosen: int) -> None:
    """The page of items that holds the chosen one. Their buttons choose another."""
    count, first = len(coverage.y), chosen // PER_PAGE * PER_PAGE
    back, *cards, forward = st.columns(
        [1, *[5] * PER_PAGE, 1], gap="xsmall", vertical_alignment="center"
    )
    for column, text, item in ((back, "‹", first - PER_PAGE), (forward, "›", first + PER_PAGE)):
        column.button(
            text,
            on_click=address.put,
            kwargs={"item": item + 1},
            disabled=not 0 <= item < count,
            help="Earlier items" if item < first else "Later items",
            type="tertiary",
            width="stretch",
        )
    for column, item in zip(cards, range(first, count), strict=False):
        column.image(cached.item_picture(view, item)[0], width="stretch")
        column.button(
            f"No. {item + 1} · {label(view, int(coverage.y[item]))}",
            key=f"card-{item - first}",
            on_click=address.put,
            kwargs={"item": item + 1},
            width="stretch",
            type="secondary" if item == chosen else "tertiary",
            help="Show it on the map.",
        )
