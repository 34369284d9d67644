"""A button for each format that a run's distilled set can be exported in."""

from functools import partial

import streamlit as st

from lightgntk_core.experiments.result import spec_of
from lightgntk_core.experiments.stored import distilled_set, weights_of
from lightgntk_core.storage.export import FORMATS
from lightgntk_core.storage.runs import Run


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
        if run.weights_path(seed, "tuned").exists():
            st.download_button(
                "weights",
                lambda: weights_of(run, seed).to_bytes(),
                f"{spec.dataset}-{spec.method}-seed{seed}.safetensors",
                help="Download. The fine-tuned backbone and head, as safetensors.",
                on_click="ignore",
                key=f"download-{run.id}-weights",
            )


def _exported(run: Run, seed: int, suffix: str) -> bytes:
    return FORMATS[suffix].write(distilled_set(run, seed))
