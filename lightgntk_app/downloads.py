"""A button for each format that a run's distilled set can be exported in."""

from functools import partial

import streamlit as st

from lightgntk_core.experiments.result import spec_of
from lightgntk_core.experiments.stored import distilled_set, weights_of
from lightgntk_core.storage.export import FORMATS
from lightgntk_core.storage.runs import Run

_WEIGHTS = {
    "tuned": ("weights", "The fine-tuned backbone and head"),
    "pretrained": ("backbone", "The backbone before fine-tuning, to reuse on another dataset"),
}


def download_buttons(run: Run, seed: int) -> None:
    """Each file is made when its button is pressed."""
    spec = spec_of(run)
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.markdown(":material/download:", width="content")
        for suffix, form in FORMATS.items():
            st.download_button(
                suffix,
                partial(_exported, run, seed, suffix),
                f"{spec.dataset}-{spec.method}-seed{seed}{suffix}",
                help=f"Download. {form.about}.",
                on_click="ignore",
                key=f"download-{run.id}{suffix}",
            )
        for stage, (label, about) in _WEIGHTS.items():
            if run.weights_path(seed, stage).exists():
                st.download_button(
                    label,
                    partial(_weights, run, seed, stage),
                    f"{spec.dataset}-{spec.method}-seed{seed}-{stage}.safetensors",
                    help=f"Download. {about}, as safetensors.",
                    on_click="ignore",
                    key=f"download-{run.id}-{stage}",
                )


def _weights(run: Run, seed: int, stage: str) -> bytes:
    return weights_of(run, seed, stage).to_bytes()


def _exported(run: Run, seed: int, suffix: str) -> bytes:
    return FORMATS[suffix].write(distilled_set(run, seed))
