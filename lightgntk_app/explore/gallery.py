"""Pictures of samples on a page. A sample goes by one number everywhere: the user's own id."""

from typing import Any

import streamlit as st
import torch
from torch import Tensor

from lightgntk_app.explore import cached, drawings
from lightgntk_app.explore.cached import View
from lightgntk_app.shared import address, controls, palette
from lightgntk_app.shared.text import plain
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.similarity import Similarity
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.wording import counted

PER_PAGE, NEIGHBOURS = 6, 3
# Streamlit keeps a picture in a button's label to the height of its text.
_CARDS = """<style>
[class*="st-key-card-"] button { padding: .25rem }
[class*="st-key-card-"] button * { white-space: normal; overflow-wrap: anywhere }
[class*="st-key-card-"] img { display: block; width: 100%; max-height: none !important }
</style>"""


def label(grouping: Grouping, y: Tensor) -> str:
    """One sample's label in Markdown, after a square of its colour. `y` has one row."""
    [colour] = palette.label_colours(grouping, y)
    [text] = grouping.texts(y)
    return f':color[■]{{foreground="{colour}"}}\N{NO-BREAK SPACE}{plain(text)}'


def real(view: View, row: int) -> None:
    subject, picture = cached.subject(view), cached.real_picture(view, row)
    st.image(picture.svg, width="stretch")
    [name], y = subject.ids([row]), subject.samples.y[row : row + 1]
    facts = plain(name), label(subject.grouping, y), picture.caption
    st.caption("  \n".join(filter(None, facts)), text_alignment="center")


def pair(view: View, kernel: Similarity) -> tuple[int, int]:
    """Choose and show a training and a validation sample. At first they are alike."""
    subject, chosen = kernel.subject, []
    picks = subject.distilled.picks.tolist() if isinstance(subject.distilled, Selection) else []
    rows = [*picks, *kernel.rows.typical]
    alike = kernel.blocks[kernel.rows.holding(torch.tensor(rows[0]))].argsort(descending=True)
    sides = (
        ("row", "Training", rows, 0),
        ("column", "Validation", [kernel.columns.typical[at] for at in alike], len(subject.train)),
    )
    for side, (key, split, offered, offset) in zip(st.columns(2), sides, strict=True):
        by_id = dict(zip(subject.ids([offset + row for row in offered]), offered, strict=True))
        about = "The list holds any picks, and each block's most typical sample."
        with side:
            chosen.append(by_id[controls.select(f"{split} sample's id", key, by_id, help=about)])
            real(view, offset + chosen[-1])
    st.caption(cached.real_picture(view, chosen[0]).legend)
    return chosen[0], chosen[1]


def typical_pair(kernel: Similarity, cell: dict[str, Any]) -> dict[str, str]:
    """The values of `pair`'s controls for a cell of the heatmap."""
    row, column = kernel.rows.typical[cell["y"]], kernel.columns.typical[cell["x"]]
    ids = kernel.subject.ids([row, len(kernel.subject.train) + column])
    return dict(zip(("row", "column"), ids, strict=True))


def detail(view: View, coverage: Coverage) -> int:
    """Choose a sample of the set, and show it with the real ones nearest to it."""
    about = "A click on the map or in the gallery chooses it too."
    item = coverage.ids.index(controls.select("Sample's id", "item", coverage.ids, help=about))
    distilled, picture = coverage.distilled, cached.item_picture(view, item)
    synthetic, grouping = isinstance(distilled, Synthetic), coverage.subject.grouping
    left, right = st.columns(2, vertical_alignment="center")
    left.image(picture.svg, width="stretch")
    facts = {
        plain(grouping.title): label(grouping, distilled.y[item : item + 1]),
        "Stands for": counted(int(coverage.stands_for[item]), "sample"),
    }
    if credit := cached.credit(view):
        facts[credit.name] = f"{float(credit.values[item]):.3g}"
    right.markdown("  \n".join(f":gray[{name}] **{fact}**" for name, fact in facts.items()))
    right.caption(picture.caption)
    near = coverage.neighbours(item, NEIGHBOURS)
    if synthetic:
        st.markdown("**The nearest real samples**")
    else:
        st.markdown("**The nearest that it stands for**" if near else "It stands for itself alone.")
    for column, row in zip(st.columns(NEIGHBOURS), near, strict=False):
        with column:
            real(view, row)
    st.caption(picture.legend)
    return item


def strip(view: View, coverage: Coverage, chosen: int) -> None:
    """The page of the set that holds the chosen sample. Each picture is a button."""
    ids, first = coverage.ids, chosen // PER_PAGE * PER_PAGE
    st.html(_CARDS)
    back, *cards, forward = st.columns(
        [1, *[5] * PER_PAGE, 1], gap="xsmall", vertical_alignment="center"
    )
    for column, text, item in ((back, "‹", first - PER_PAGE), (forward, "›", first + PER_PAGE)):
        if 0 <= item < len(ids):
            column.button(
                text,
                on_click=address.put,
                kwargs={"item": ids[item]},
                help="Earlier in the set" if item < first else "Later in the set",
                type="tertiary",
                width="stretch",
            )
    for column, item in zip(cards, range(first, len(ids)), strict=False):
        picture = drawings.address(cached.item_picture(view, item).svg)
        name = label(coverage.subject.grouping, coverage.distilled.y[item : item + 1])
        column.button(
            f"![]({picture}) {plain(ids[item])} {name}",
            key=f"card-{item - first}",
            on_click=address.put,
            kwargs={"item": ids[item]},
            width="stretch",
            type="secondary" if item == chosen else "tertiary",
            help="Show it on the map.",
        )
