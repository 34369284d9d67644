"""The gradient kernel that a run's samples were chosen by."""

from functools import partial

import streamlit as st

from lightgntk_app.explore import backbone_picker, cached, gallery
from lightgntk_app.explore import kernel_figures as figures
from lightgntk_app.explore.spectrum_figures import strategies
from lightgntk_app.shared import comparison, controls, pickers
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import heading, share
from lightgntk_core.inspection.fidelity import RATES
from lightgntk_core.inspection.lesson import STRATEGIES
from lightgntk_core.inspection.similarity import SCORED_AGAINST
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.workspace.result import spec_of

FORMULAS = {
    "jacobian": r"\Theta = h\cdot h' + 1",
    "loss": r"\Theta = (h\cdot h' + 1)\,(q-y)\cdot(q'-y')",
}

heading("Kernel", "How alike two samples are to the network: the product of their gradients.")
runs = pickers.distilled_runs()
toolbar = st.columns([8, 2, 3], vertical_alignment="bottom")
with toolbar[0]:
    run = pickers.run(runs)
with toolbar[1]:
    seed = pickers.seed(run)
view, spec = backbone_picker.view(run, seed), spec_of(run)
subject = cached.subject(view)
task, synthetic = subject.task, isinstance(subject.distilled, Synthetic)
names = ["Heatmap", "Exact and sampled", "Scores", "Alignment and shift"]
tab = controls.tabs(["Synthetic set", *names] if synthetic else names)
gradient = "loss" if spec.get("gradient") == "loss" else "jacobian"
kind = controls.segments(
    "Gradient",
    "of",
    ["jacobian", "loss"],
    gradient,
    disabled=tab != "Heatmap" and (tab != "Scores" or "scores" in subject.distilled.trace),
    help="The gradient of the network's output, or of its loss.",
    place=toolbar[2],
)

if tab == "Heatmap":
    kernel, (left, right) = cached.similarity(view, kind), st.columns([11, 9], gap="medium")
    with right:
        st.markdown(
            "Bright means that learning from the training sample moves the validation sample's "
            "output the same way. **Click a cell** to see its two samples."
        )
        st.latex(FORMULAS[kind])
        row, column = gallery.pair(view, kernel)
        st.markdown(f"For these two, Θ = **{kernel.between(row, column):.3f}**.")
    with left:
        chart(figures.heatmap(kernel, row, column), "kernel", partial(gallery.typical_pair, kernel))
        if kernel.blocks.numel() < len(task.train) * len(task.valid):
            st.caption(
                f"{len(task.train):,} × {len(task.valid):,} samples, summarised as the means of "
                "{} × {} blocks of similar ones. A click shows a block's most typical pair.".format(
                    *kernel.blocks.shape
                )
            )
elif tab == "Exact and sampled":
    fidelity = cached.fidelity(view)
    left, right = st.columns([3, 2], gap="large")
    p = controls.steps("p", "keep", RATES, 0.1, help="The share of eigenpairs kept.", place=left)
    strategy = controls.strategy(STRATEGIES, right)
    explained(
        figures.exact_and_sampled(fidelity, subject, strategy, p),
        "sampled",
        f"The two kernels correlate at **{fidelity.correlation(strategy, p):.2f}**. "
        f"They are computed on a subsample of {len(fidelity.rows)} training and "
        f"{len(fidelity.columns)} validation samples. {' '.join(fidelity.notes)}",
        r"\tilde\Theta = \tilde h\cdot\tilde h' + 1",
    )
    left, right = st.columns(2, gap="large")
    with left:
        curves = {s: [fidelity.correlation(s, rate) for rate in RATES] for s in STRATEGIES}
        chart(strategies([*RATES], curves, p, "Correlation with exact"), "correlation")
        st.caption("A strategy that keeps the eigenpairs with most energy stays close at a low p.")
    with right:
        chart(figures.error_and_bound(fidelity, strategy, p), "bound")
        st.caption(
            r"Theorem 4.2, for Bernoulli draws: $|\tilde\Theta-\Theta|\le "
            r"L_\nabla(C_1\Delta_2+C_2\Delta_1)$, where $C$ is a gradient's norm and "
            r"$\Delta=\sqrt{1-p}\,\|LX\|$. Nobody knows $L_\nabla$, so this is the smallest that "
            f"fits these gradients: {fidelity.bound(strategy, p)[1]:.2g}."
        )
elif tab == "Scores":
    kernel = cached.similarity(view, kind)
    with st.spinner("Scoring the training samples"):
        drawn = figures.scores(kernel)
    explained(
        drawn,
        "scores",
        "The published rule scores a training sample by its lowest similarity to any validation "
        "sample, and keeps those left of the cut. These tend to be outliers. See where this run's "
        "picks fall.",
        r"s_i = \min_{j\,\in\,\mathrm{valid}} \Theta_{ij}",
    )
    if "scores" in subject.distilled.trace:
        st.caption("These are the run's own scores, with its spectrum and gradient.")
    elif len(task.valid) > SCORED_AGAINST:
        st.caption(f"Scored against {SCORED_AGAINST:,} of {len(task.valid):,} validation samples.")
    if task.target.width > figures.MOST_CLASSES:
        st.caption(f"The first {figures.MOST_CLASSES} of {task.target.width} classes.")
elif tab == "Alignment and shift":
    alignment, (valid, test, shift) = cached.alignment(view)
    explained(
        figures.alignment(alignment, spec.method),
        "alignment",
        f"Appendix C.2's gradient signal-to-noise ratio is **{alignment.distilled:.3f}** for this "
        "set. The higher it is, the more a first step of training on the set lowers the validation "
        "loss. At a fresh head, ḡ is the mean loss gradient and ρ its spread.",
        r"\mathrm{GSNR} = \frac{\bar g_S\cdot\bar g_V}{\rho_S\,\rho_V}",
    )
    tuned = comparison.result_of(run).seeds[view.seed - spec.seed].details
    after = (
        " After fine-tuning they are {mmd:.4f} and {kl:.4f}.".format(**tuned)
        if "mmd" in tuned
        else ""
    )
    explained(
        figures.validation_and_test(valid, test),
        "shift",
        "The rule trusts validation to resemble the test set. Between their embeddings, MMD² is "
        f"**{shift['mmd']:.4f}** and KL is **{shift['kl']:.4f}**; 0 is no shift.{after} "
        f"This uses {len(valid)} and {len(test)} samples, and never steers a run.",
        r"\mathrm{MMD}^2 = \|\bar\phi_{\mathrm{valid}} - \bar\phi_{\mathrm{test}}\|^2",
    )
else:
    found = cached.set_kernels(view)
    explained(
        figures.set_kernels(found, task.target.names, False),
        "own",
        "$K_{SS}$ compares the synthetic items with one another. Bright blocks on the diagonal "
        "are classes. Entries are scaled to a unit diagonal, and each panel has its own colours.",
        r"\alpha = (K_{SS} + \lambda I)^{-1}Y_S",
    )
    explained(
        figures.set_kernels(found, task.target.names, True),
        "real",
        "$K_{TS}$ compares real samples with them, and so predicts their labels. Shown are "
        f"{share(len(found.samples), len(task.train))} training samples, and "
        f"{share(len(found.items), len(subject.distilled))} items.",
        r"\hat Y_T = K_{TS}\,\alpha",
    )
