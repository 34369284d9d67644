"""The kernels of a run: those that made its set, and its backbone's gradient kernel."""

from functools import partial

import streamlit as st

from lightgntk_app.explore import backbone_picker, cached, gallery
from lightgntk_app.explore import kernel_figures as figures
from lightgntk_app.explore.spectrum_figures import strategies
from lightgntk_app.explore.symbols import where
from lightgntk_app.shared import comparison, controls, pickers
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import CITATION, heading, plain, share
from lightgntk_core.encoders.base import PropagatingEncoder
from lightgntk_core.inspection import whose
from lightgntk_core.inspection.lesson import STRATEGIES
from lightgntk_core.inspection.similarity import SCORED_AGAINST
from lightgntk_core.inspection.worth import committee_measure
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.workspace.result import spec_of

FORMULAS = {
    "jacobian": (r"\Theta = h\cdot h' + 1", where("Θ", "h")),
    "loss": (r"\Theta = (h\cdot h' + 1)\,(q-y)\cdot(q'-y')", where("Θ", "h", "q", "y")),
}

heading("Kernel", "How alike two samples are to a model. Learning from one teaches it the other.")
runs = pickers.distilled_runs()
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    run = pickers.run(runs)
    seed = pickers.seed(run)
view, spec = backbone_picker.view(run, seed, toolbar), spec_of(run)
subject = cached.subject(view)
task, trace, grouping = subject.task, subject.distilled.trace, subject.grouping
offered = {
    "Committee": "merit" in trace,
    "Synthetic set": isinstance(subject.distilled, Synthetic),
    "Heatmap": True,
    "Exact and sampled": isinstance(subject.encoder, PropagatingEncoder),
    "Scores": True,
    "Alignment and shift": True,
}
tab = controls.tabs([name for name, suits in offered.items() if suits])
network = whose.network(run, seed, view.lender)


def gradient() -> str:
    """The run's own, unless the user chooses the other."""
    own = "loss" if spec.get("gradient") == "loss" else "jacobian"
    if tab == "Scores" and "scores" in trace:
        return own
    about = "The gradient of the network's output, or of its loss."
    return controls.segments(
        "Gradient", "of", [*FORMULAS], own, help=about, place=toolbar, width="content"
    )


if tab in ("Heatmap", "Scores"):
    kernel = cached.similarity(view, gradient())
    st.caption(plain(whose.kernel(spec, network, kernel.kind)))
elif tab in ("Exact and sampled", "Alignment and shift"):
    st.caption(plain(whose.embeddings(spec, network)))

if tab == "Heatmap":
    left, right = st.columns([11, 9], gap="medium")
    with right:
        st.markdown(
            "Bright means that learning from the training sample moves the validation sample's "
            "output the same way. **Click a cell** to see its two samples."
        )
        row, column = gallery.pair(view, kernel)
        formula, symbols = FORMULAS[kernel.kind]
        st.latex(f"{formula} = {kernel.between(row, column):.3f}")
        st.caption(symbols)
    with left:
        chart(figures.heatmap(kernel, row, column), "kernel", partial(gallery.typical_pair, kernel))
        if kernel.blocks.numel() < len(task.train) * len(task.valid):
            st.caption(
                f"{len(task.train):,} × {len(task.valid):,} samples, summarised as the means of "
                "{} × {} blocks of similar ones. A click shows a block's most typical two.".format(
                    *kernel.blocks.shape
                )
            )
elif tab == "Exact and sampled":
    fidelity = cached.fidelity(view)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        about = "The share of eigenpairs kept."
        p = controls.steps("Share kept, p", "keep", fidelity.rates, spec.p or 0.1, help=about)
        strategy = controls.strategy(STRATEGIES, st, spec.spectrum if spec.p else None)
    explained(
        figures.exact_and_sampled(fidelity, subject, strategy, p),
        "sampled",
        f"The two kernels correlate at **{fidelity.correlation(strategy, p):.2f}**. "
        f"They are computed on {len(fidelity.rows)} of the training and "
        f"{len(fidelity.columns)} of the validation samples. {' '.join(fidelity.notes)}",
        "",
        where("Θ", "Θ̃"),
    )
    curves = {s: [fidelity.correlation(s, rate) for rate in fidelity.rates] for s in STRATEGIES}
    explained(
        strategies(fidelity.rates, curves, p, "Correlation with exact"),
        "correlation",
        "A kernel compares samples, so it matters that all are treated alike. `bottom` has the "
        "largest error on the Spectrum page, but it gives like graphs like embeddings. `bernoulli` "
        "draws afresh for each, so its kernel mostly shows which samples were lucky. That is how "
        "`bottom` can beat it here.",
    )
    explained(
        figures.error_and_bound(fidelity, strategy, p),
        "bound",
        "The paper's Theorem 4.2 bounds the error of Bernoulli draws. Nobody knows L∇, so this is "
        f"the smallest that fits these gradients: {fidelity.bound(strategy, p)[1]:.2g}.",
        r"|\tilde\Theta-\Theta| \le L_\nabla(C_1\Delta_2+C_2\Delta_1)",
        where("Θ", "Θ̃", "L∇", "C", "Δ", "L", "X"),
    )
elif tab == "Scores":
    with st.spinner("Scoring the training samples"):
        drawn = figures.scores(kernel)
    explained(
        drawn,
        "scores",
        "The paper's rule scores a training sample by its lowest similarity to any validation "
        "sample, and keeps the lowest scores. These tend to be outliers. "
        + (
            "These are the run's own scores."
            if "scores" in trace
            else "This run did not use the rule."
        ),
        r"s_i = \min_j \Theta_{ij}",
        where("sᵢ", "j", "Θ"),
    )
    if "scores" not in trace and len(task.valid) > SCORED_AGAINST:
        st.caption(f"Scored against {SCORED_AGAINST:,} of {len(task.valid):,} validation samples.")
    if len(grouping.names) > figures.MOST_GROUPS:
        st.caption(f"The first {figures.MOST_GROUPS} of {len(grouping.names)} classes.")
elif tab == "Alignment and shift":
    alignment, (valid, test, shift) = cached.alignment(view)
    explained(
        figures.alignment(alignment),
        "alignment",
        "The gradient signal-to-noise ratio (GSNR) of the paper's Appendix C.2 is "
        f"**{alignment.distilled:.3f}** for this set. The higher it is, the more a first step of "
        "training on the set lowers the validation loss.",
        r"\mathrm{GSNR} = \frac{g_S\cdot g_V}{\rho_S\,\rho_V}",
        where("g", "ρ", "S", "V"),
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
        "Does validation resemble the test set? Between their embeddings, the maximum mean "
        f"discrepancy MMD² is **{shift['mmd']:.4f}** and the KL divergence **{shift['kl']:.4f}**; "
        f"0 is no shift.{after} This uses {len(valid)} and {len(test)} samples, and never steers "
        "a run.",
        r"\mathrm{MMD}^2 = \|\mu_{\mathrm{valid}} - \mu_{\mathrm{test}}\|^2",
        where("μ"),
    )
else:
    found = cached.set_kernels(view)
    shown = (
        f"Shown are {share(len(found.samples), len(task.train))} training samples, and "
        f"{share(len(found.items), len(subject.distilled))} of the set."
    )
    if tab == "Committee":
        explained(
            figures.set_kernels(found, grouping, True),
            "real",
            "The committee uses no backbone. It chose by these kernels, each of which stands for a "
            "kind of model. A column is a pick, bright on the samples that it teaches most about.",
            "",
            f"{shown} Any GNN is untrained, and its random weights are drawn anew for this view.",
        )
        explained(
            figures.merit_by_pick(trace["merit"], committee_measure(subject.distilled)),
            "merit",
            "Each kernel has simple models that learn from the picks so far. The next pick is the "
            "one after which their predictions best follow the smoothed training labels. 1 is a "
            "perfect fit.",
        )
    else:
        st.caption(plain(whose.set_kernels(spec, network)))
        explained(
            figures.set_kernels(found, grouping, False),
            "own",
            "$K_{SS}$ compares the synthetic samples with one another. Bright blocks on the "
            "diagonal are classes.",
            r"\alpha = (K_{SS} + \lambda I)^{-1}Y_S",
            where("α", "K", "Y", "S", "λ", "I"),
        )
        explained(
            figures.set_kernels(found, grouping, True),
            "real",
            f"$K_{{TS}}$ compares real samples with them, and so predicts their labels. {shown}",
            r"\hat Y_T = K_{TS}\,\alpha",
            where("Ŷ", "T", "K", "S", "α"),
        )
if tab not in ("Committee", "Synthetic set"):
    st.caption(CITATION)
