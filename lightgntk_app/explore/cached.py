"""The explorer's computations, done once and shared by every session."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import streamlit as st
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from lightgntk_app.explore import drawings
from lightgntk_app.server import services
from lightgntk_core.datasets import catalogue
from lightgntk_core.execution.loading import load_task
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.inspection import coverage as coverages
from lightgntk_core.inspection import similarity as similarities
from lightgntk_core.inspection import sketch, worth
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.lesson import Lesson
from lightgntk_core.inspection.molecule_drawing import molecule
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.inspection.spectra import Population
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.studies.continual.stored import final_memory
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.smiles import smiles_of
from lightgntk_core.workspace.runs import Run

# Each session is a thread already. On matrices this small, more threads cost more than they give.
threadpool_limits(1, "blas")
if services.read_only():
    torch.set_num_threads(1)


@dataclass(frozen=True)
class View:
    """One seed of a finished run, or of a continual run's memory.

    `checksum` is of its dataset's files as they are now. `lender` keeps a backbone, if it has none.
    `label` is the one to colour by, if there are several.
    """

    run: Run
    seed: int
    checksum: str
    lender: Run | None = None
    label: int = 0

    @staticmethod
    def of(run: Run, seed: int, lender: Run | None = None) -> "View":
        return View(
            run, seed, library.checksum(library.find(run.record["spec"]["dataset"])), lender
        )


def _cache(entries: int, doing: str | bool = False) -> Any:
    return st.cache_resource(
        max_entries=entries,
        show_spinner=doing,
        hash_funcs={View: repr},
    )


@dataclass(frozen=True)
class DatasetVersion:
    """A dataset's name and level, and a hash of its files."""

    name: str
    level: str
    checksum: str

    @staticmethod
    def of(entry: catalogue.Entry, level: str) -> "DatasetVersion":
        return DatasetVersion(entry.name, level, library.checksum(entry))


@_cache(4, "Reading the dataset")
def population(source: DatasetVersion) -> Population:
    return Population(load_task(source.name, source.level, 0)[0])


@_cache(64, "Decomposing the graph")
def lesson(source: DatasetVersion | str, number: int) -> tuple[Lesson, np.ndarray]:
    """Of a dataset's sample or of a textbook graph of that many nodes; and its nodes' places."""
    if isinstance(source, str):
        found = Lesson.textbook(source, number)
    else:
        found = Lesson(population(source)[number])
    return found, drawings.layout(sketch.network(found.sample.graph))


@_cache(4, "Embedding the dataset")
def subject(view: View) -> RunEmbeddings:
    if view.label:
        return replace(subject(replace(view, label=0)), label=view.label)
    if view.run.kind == "continual":
        return RunEmbeddings(*final_memory(view.run, view.seed))
    return RunEmbeddings.of(view.run, view.seed, view.lender)


@_cache(4, "Computing the kernel")
def similarity(view: View, kind: str) -> similarities.Similarity:
    return similarities.Similarity(subject(view), kind)


@_cache(16, "Sampling spectra, with each strategy at each p")
def fidelity(view: View) -> Fidelity:
    return Fidelity(subject(view))


@_cache(16, "Comparing gradients")
def alignment(view: View) -> tuple[similarities.Alignment, tuple[Tensor, Tensor, dict[str, float]]]:
    found = subject(view)
    return similarities.Alignment.of(found), similarities.validation_and_test(found)


@_cache(16, "Computing the kernels")
def set_kernels(view: View) -> SetKernels:
    return SetKernels.of(subject(view))


@_cache(6, "Matching samples to the set")
def coverage(view: View, other: View | None) -> coverages.Coverage:
    """Of the view's set or, through the same embeddings, of another's."""
    found = subject(view)
    return coverages.Coverage(
        found, distilled_set(other.run, other.seed) if other else found.distilled
    )


@_cache(16, "Weighing each sample")
def credit(view: View) -> worth.Credit | None:
    return worth.credit(subject(view))


@_cache(32, "Drawing the map")
def chart(view: View, projection: str, other: View | None) -> tuple[Tensor, list[Tensor]]:
    sets = [coverage(view, None), *([coverage(view, other)] if other else [])]
    return coverages.chart(subject(view), projection, *(each.h for each in sets))


class Picture(NamedTuple):
    """`caption` is about this sample, and `legend` about the marks in any such picture."""

    svg: str
    caption: str = ""
    legend: str = ""


@_cache(1024)
def real_picture(view: View, row: int) -> Picture:
    """Of a training or validation sample."""
    found = subject(view)
    anchor = found.samples.anchors[row]
    if (smiles := _smiles(view)) and (picture := molecule(smiles[int(anchor)])):
        return Picture(picture)
    return _picture(view, sketch.real(found.task, anchor, found.grouping))


@_cache(1024)
def item_picture(view: View, item: int) -> Picture:
    found = subject(view)
    if isinstance(found.distilled, Selection):
        return real_picture(view, int(found.distilled.picks[item]))
    assert isinstance(found.distilled, Synthetic)
    return _picture(view, sketch.synthetic(found.task, found.distilled, item, found.grouping))


@_cache(4)
def _smiles(view: View) -> list[str] | None:
    return smiles_of(subject(view).task.name)


def _picture(view: View, drawn: sketch.Sketch) -> Picture:
    svg = drawings.network(drawn, subject(view).grouping)
    return Picture(svg, drawn.caption, drawings.legend(drawn))
