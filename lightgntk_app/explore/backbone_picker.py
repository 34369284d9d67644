"""The backbone that Kernel and Coreset see a run through. The page never trains one."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lightgntk_app.explore.cached import View, subject
from lightgntk_app.server import services
from lightgntk_app.shared import actions, comparison, controls, panels
from lightgntk_core.inspection.run_embeddings import has_backbone, lender_for
from lightgntk_core.pipeline.options import defaults_for
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import ACTIVE, Run


def view(run: Run, seed: int, toolbar: DeltaGenerator) -> View:
    """If the task has several labels, the `toolbar` gets a choice of the one to colour by."""
    found = _with_backbone(run, seed)
    target = subject(found).task.target
    if target.has_classes or target.width == 1:
        return found
    about = "The label that colours and orders the samples."
    name = controls.select(
        "Label",
        "by_label",
        target.names,
        help=about,
        place=toolbar,
        resets=("row", "column"),
        width=170,
    )
    return replace(found, label=target.names.index(name))


def _with_backbone(run: Run, seed: int) -> View:
    """A run that kept none borrows the pretrained one of another run on its data and seed."""
    if run.kind != "runs":
        return View.of(run, seed)
    spec, lender = spec_of(run), lender_for(run, seed)
    if lender or has_backbone(run, seed):
        return View.of(run, seed, lender)
    steps = spec.get("pretrain_steps") or defaults_for(spec.level, spec.method)["pretrain_steps"]
    if not steps:  # The default backbone has random weights too.
        return View.of(run, seed)
    alike = [
        other
        for other in Run.all()
        if (spec_of(other).dataset, spec_of(other).get("pretrain_steps")) == (spec.dataset, steps)
    ]
    found = View.of(run, seed)
    shared = spec.values(("dataset", "level", "split_seed")) | {"pretrain_steps": steps}
    _offer(
        Spec(**shared, method="random", seed=seed),
        [other for other in alike if comparison.state(other) in ACTIVE],
    )
    return found


def _offer(pretraining: Spec, under_way: list[Run]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("This run kept no backbone, and a trained one would show more.", width="content")
        st.button(
            "Pretrain one",
            on_click=actions.launch,
            args=([pretraining],),
            disabled=bool(under_way) or services.read_only(),
            help="Queues a small `random` run on this data and seed, and then uses its backbone.",
        )
    panels.follow(comparison.statuses(under_way))
