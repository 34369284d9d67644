"""A button for each format that a run's distilled set can be exported in."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import controls
from lightgntk_app.shared.comparison import result_of
from lightgntk_app.shared.downloads import button
from lightgntk_core.execution.reopening import graphslim_files, weights_of
from lightgntk_core.inspection.exporting import REPORT, contents, described
from lightgntk_core.workspace.export import graphslim, tables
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


def download_set(run: Run, seed: int) -> None:
    """One button for the set: rows if its samples are real, and arrays if they are synthetic."""
    spec = spec_of(run)
    if spec.method == "whole":  # That set is the dataset.
        return
    suffix = ".csv" if result_of(run).seeds[0].selected else ".npz"
    button(
        "Download the set",
        partial(_exported, run, seed, suffix, False),
        f"{spec.dataset}-{spec.method}-seed{seed}{suffix}",
        run,
        help=f"{FORMATS[suffix].about}, as {suffix}. Results and Coreset have other formats.",
        type="primary",
        icon=":material/download:",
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
