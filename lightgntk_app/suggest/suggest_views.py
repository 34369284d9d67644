"""The Suggest page's two tabs."""

from functools import partial

import numpy as np
import streamlit as st

from lightgntk_app.shared import address, controls, downloads
from lightgntk_app.shared.frames import chart
from lightgntk_app.shared.text import plain
from lightgntk_app.suggest import cached, suggest_figures
from lightgntk_app.suggest.cached import Request
from lightgntk_core.datasets.importing.mapping import OURS
from lightgntk_core.inspection.molecule_drawing import molecule
from lightgntk_core.studies.suggestions import curves
from lightgntk_core.studies.suggestions.api import Suggestions
from lightgntk_core.studies.suggestions.measurements import EXCLUDE, ID
from lightgntk_core.studies.suggestions.stock import Library
from lightgntk_core.wording import counted, listed
from lightgntk_core.workspace.export import tables

PICTURES, SHOWN_COLUMNS = 4, 30


def next_batch(request: Request, size: int) -> None:
    library, campaign = cached.library_of(request), cached.campaign(request)
    picks, made, drawn = cached.batch(request, size)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{counted(len(made), library.noun)} to label next**, of {len(library):,}. "
            f"So far {made.labelled:,} {'has' if made.labelled == 1 else 'have'} a label."
        )
        downloads.button(
            "Download the sheet",
            partial(tables.csv, made.rows),
            f"{request.dataset}-batch-{len(request.sheets) + 1}.csv",
            type="primary",
            help=f"Fill in column {plain(listed(made.labels))}, and hand it back.",
        )
    for note in made.notes:
        st.info(plain(note))
    chart(suggest_figures.library_map(library, campaign, drawn, picks), "library")
    st.caption("The kernel's two main directions, so near points tend to be alike.")
    _table(library, made)
    if errors := cached.errors(request):
        st.subheader("Cross-validated error", anchor=False)
        chart(suggest_figures.errors(errors, curves.error_name(campaign)), "errors")
        st.caption("Every point predicts all that is labelled now, each without its own label.")


def replay(request: Request, size: int) -> None:
    st.markdown(
        "A replay hides the labels, and reveals only those that each round asks for. "
        "Random picks get as many."
    )
    if cached.campaign(request).measured.labelled.sum() < curves.FEWEST_TO_REPLAY:
        st.info(f"A replay needs {curves.FEWEST_TO_REPLAY} labels. The built-in sets have them.")
        return
    if not address.get("replay"):
        st.button(
            f"Replay the loop on {plain(request.dataset)}",
            type="primary",
            on_click=partial(address.put, replay=True),
            help="It takes a few seconds.",
        )
        return
    rounds = controls.slider("Rounds", "rounds", 6, 2, cached.MOST_ROUNDS, help="Batches in all.")
    made = cached.replay(request, size, rounds)
    chart(suggest_figures.replay(made), "replay")
    st.markdown(
        f"{plain(made.measure)}, after {counted(made.labels[-1], 'label')}: "
        f"**{made.ours[-1]:.3g}**, and {np.mean(made.random, 0)[-1]:.3g} at random."
    )
    st.caption(
        f"One run, on at most {curves.REPLAYED:,} labelled items. The band is one standard "
        f"deviation of {curves.RANDOM_REPEATS} random runs."
    )


def _table(library: Library, made: Suggestions) -> None:
    """The forecasts come first here. The sheet has them after the user's columns."""
    rows = made.rows
    if library.mapping.smiles:
        texts = rows[library.mapping.smiles].str.strip()
        for column, text, id in zip(st.columns(PICTURES), texts, made.ids, strict=False):
            if picture := molecule(text):
                column.image(picture, width="stretch")
            column.caption(f"id {plain(id)}", text_alignment="center")
    ours = [c for c in rows if c.startswith(OURS) and c not in (EXCLUDE, f"{OURS}order")]
    theirs = [c for c in rows if not c.startswith(OURS) and c not in made.labels]
    first = ID if ID in ours else library.mapping.id
    st.dataframe(
        rows[[*dict.fromkeys([first, *ours, *theirs[:SHOWN_COLUMNS]])]],
        column_config={column: column.removeprefix(OURS) for column in ours},
        hide_index=True,
        height=min(36 * len(rows) + 38, 290),
    )
