"""Download buttons, and one for each format that a run's distilled set can be exported in."""

import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import controls
from lightgntk_app.shared.text import plain
from lightgntk_core.disk import space
from lightgntk_core.errors import UserError
from lightgntk_core.execution.reopening import graphslim_files, weights_of
from lightgntk_core.inspection.exporting import REPORT, contents, described
from lightgntk_core.wording import counted
from lightgntk_core.workspace.export import graphslim, spreadsheets, tables
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run

_WEIGHTS = {
    "tuned": ("weights", "The trained model, as safetensors"),
    "pretrained": (
        "backbone",
        "The backbone before fine-tuning, to reuse on another dataset, as safetensors",
    ),
}


def button(
    label: str, content: Callable[[], bytes], name: str, run: Run | None = None, **more: Any
) -> None:
    """The file is made when the button is pressed. A notice says if that failed, or altered text.

    Streamlit makes the file apart from the page, where no notice can be shown, so the click's
    callback asks for the same file too.
    """
    making, remembered = threading.Lock(), cache(content)

    def made() -> bytes:
        if run and not run.folder.exists():
            raise UserError(f"Run {run.id} has been deleted. Launch it again.")
        with making:
            return remembered()

    def tell() -> None:
        try:
            guarded = spreadsheets.guarded_cells(name, made())
        except (UserError, OSError) as error:
            notice = f"{name} could not be made. {space.explain(error)}"
            st.toast(plain(notice), icon="⚠️", duration="infinite")
            return
        if guarded:
            notice = (
                f"In {name}, an apostrophe was put before {counted(guarded, 'cell')}, so that no "
                "spreadsheet runs text as a formula. An import takes it off again."
            )
            st.toast(plain(notice), duration="infinite")

    st.download_button(label, made, name, on_click=tell, **more)


def download_buttons(run: Run, seed: int) -> None:
    spec = spec_of(run)
    offers: list[tuple[str, str, str, Callable[[], bytes]]] = []
    if not (spec.method == "whole" and services.read_only()):  # That set is the dataset.
        splits = controls.switch(
            "With the validation and test ids",
            "with_splits",
            help="Adds them to the set's files. For a .csv they are a file of their own.",
        )
        for suffix, form in FORMATS.items():
            offers.append(
                (suffix, suffix, form.about, partial(_exported, run, seed, suffix, splits))
            )
        if splits:
            about = "The validation and test ids, as CSV"
            offers.append(("splits", "-splits.csv", about, partial(_splits, run, seed)))
        about = "One page with the data, scores, curve, picks and command"
        offers.append(("report", REPORT, about, partial(_exported, run, seed, REPORT, False)))
    if offers and spec.level == "node":
        about = "GraphSlim's adj, feat and label files, in a zip"
        offers.append(("GraphSlim", "-graphslim.zip", about, partial(_graphslim, run, seed)))
    offers += [
        (label, f"-{stage}.safetensors", about, partial(_weights, run, seed, stage))
        for stage, (label, about) in _WEIGHTS.items()
        if run.weights_path(seed, stage).exists()
    ]
    if not offers:
        return
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.markdown(":material/download:", width="content")
        for label, ending, about, content in offers:
            button(
                label,
                content,
                f"{spec.dataset}-{spec.method}-seed{seed}{ending}",
                run,
                help=f"Download. {about}.",
                key=f"download-{run.id}{ending}",
            )


def _graphslim(run: Run, seed: int) -> bytes:
    return graphslim.zipped(graphslim_files(run, seed))


def _weights(run: Run, seed: int, stage: str) -> bytes:
    return weights_of(run, seed, stage).to_bytes()


def _exported(run: Run, seed: int, suffix: str, splits: bool) -> bytes:
    name = Path(f"set{suffix}")
    return contents(run, name, seed, splits)[1][name]


def _splits(run: Run, seed: int) -> bytes:
    return tables.csv(tables.split_rows(described(run, seed, splits=True)))
