"""The teaching page: one graph's spectrum, and what sampling it costs. It needs no run."""

import streamlit as st

from lightgntk_app.explore import cached
from lightgntk_app.explore import spectrum_figures as figures
from lightgntk_app.explore.symbols import where
from lightgntk_app.shared import controls
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import CITATION, PAPER, heading, share
from lightgntk_core.datasets import files
from lightgntk_core.inspection.lesson import RATES, STRATEGIES, TEXTBOOK
from lightgntk_core.inspection.spectra import Density
from lightgntk_core.kernels.embedding import LARGEST_DECOMPOSED
from lightgntk_core.workspace import library

heading(
    "Spectrum", "LightGNTK keeps a few of each graph's eigenpairs. See which, and at what cost."
)
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
tab = controls.tabs(["Eigenpairs", "Error", "Density"])
datasets = {entry.name: entry for entry in library.entries() if files.available(entry)}
name = controls.select(
    "Graph",
    "graph",
    [*TEXTBOOK, *datasets],
    help="A textbook graph, or a dataset that is on this machine.",
    place=toolbar,
    resets=("sample", "mode"),
    width=190,
)
if name in TEXTBOOK:
    about = "The graph's size."
    size = controls.slider("Nodes", "nodes", 24, 6, 100, help=about, place=toolbar, width=130)
    lesson, places = cached.lesson(name, size)
    notes = ["The features X are each node's place in the drawing, plus noise."]
else:
    source = cached.DatasetVersion.of(datasets[name], datasets[name].levels[0])
    population = cached.population(source)
    notes = [*population.notes]
    if tab != "Density":
        sample = controls.select(
            f"{population.task.level.item_noun.capitalize()} id",
            "sample",
            population.ids,
            population.ids[population.handy],
            help="A training graph, or the 2-hop subgraph of a training node or of a pair's end.",
            place=toolbar,
            resets=("mode",),
            width=170,
        )
        lesson, places = cached.lesson(source, population.ids.index(sample))
        notes.append(f"This sample has {lesson.nodes} nodes.")
        if lesson.nodes > LARGEST_DECOMPOSED:
            notes.append("At this size a run samples bands of the spectrum, and L is in blocks.")
if tab != "Density":
    about = "The share of eigenpairs to keep."
    p = controls.slider(
        "Share kept, p", "keep", 0.3, 0.05, 1.0, 0.05, help=about, place=toolbar, width=150
    )

if tab == "Eigenpairs":
    strategy = controls.strategy(STRATEGIES, toolbar, "weighted")
    if strategy not in ("top", "bottom"):  # Those leave nothing to chance.
        toolbar.button(
            "Draw again", on_click=controls.count_up, args=("draw",), help="Sample afresh."
        )
    kept = lesson.kept(strategy, p, controls.counter("draw"))
    left, middle, right = st.columns([7, 6, 6], gap="medium")
    with right:
        st.markdown(
            "Each eigenvector is a pattern on the nodes. Near λ = 1 neighbours agree; "
            "the lower λ, the more they alternate. **Click an eigenvalue** to paint its pattern."
        )
        mode = controls.number(
            "Painted eigenvector",
            "mode",
            min(2, lesson.nodes),
            1,
            lesson.nodes,
            help="Its number, counted from the smoothest.",
        )
        st.latex(r"L = D^{-\frac12}(A + I)D^{-\frac12}")
        st.caption(where("L", "A", "I", "D"))
    with left:
        chart(
            figures.eigenvalues(lesson, kept, mode),
            "eigenvalues",
            lambda point: {"mode": point["x"]},
        )
    with middle:
        chart(figures.painted(lesson, places, mode), "eigenvector")
    explained(
        figures.approximation(lesson, kept),
        "approximation",
        f"This draw keeps **{int(kept.sum())} of {lesson.nodes}** eigenpairs, and its error is "
        f"**{float(lesson.error(kept)):.0%}** of the signal LX. "
        "Equal eigenvalues stay or go together.",
        r"\tilde L = \sum_{i\ \mathrm{kept}} \lambda_i u_i u_i^\top",
        where("L̃", "λᵢ", "uᵢ", "X"),
    )
elif tab == "Error":
    explained(
        figures.theorem(lesson, p),
        "theorem",
        "Bernoulli sampling drops each eigenpair's energy with probability 1 − p, so the mean "
        f"error falls on a straight line. That is the core of Theorem 4.1 in {PAPER}. One draw can "
        "be far from it, because a few eigenpairs hold most of the energy.",
        r"\mathbb E\|(L-\tilde L)X\|^2 \\ = (1-p)\sum_i \lambda_i^2\|u_i^\top X\|^2",
        where("𝔼", "L", "L̃", "X", "p", "λᵢ", "uᵢ"),
    )
    explained(
        figures.strategies(RATES, lesson.normalised_errors, p, "Normalised error"),
        "strategies",
        "The error of the paper's Appendix F.4; lower is better. `top` keeps the smoothest "
        "eigenpairs, `bottom` the roughest, and `weighted` favours those with most energy. "
        "`bottom` loses most of the signal, but alike in every graph, so on the Kernel page it can "
        "still beat `bernoulli`.",
        r"\mathbb E\,\frac{\|(L-\tilde L)X\|}{\|LX\|}",
        where("𝔼", "L", "L̃", "X"),
    )
else:
    if name in TEXTBOOK:
        density = Density.of(lesson.sample)
        notes.append("Choose a dataset to see the density of all its samples.")
    else:
        with st.spinner("Decomposing the samples"):
            density = population.density
        notes.append(f"From {share(len(population.anchors), population.total)} training samples.")
    explained(
        figures.density(density),
        "density",
        "Where the eigenvalues lie, and where the signal's energy does. Uniform sampling follows "
        "the upper chart, while the error follows the lower. The further apart they are, the more "
        "there is to gain by choosing.",
        r"\text{energy}_i = \lambda_i^2\|u_i^\top X\|^2",
        where("λᵢ", "uᵢ", "L", "X"),
    )
st.caption(" ".join(notes))
st.caption(CITATION)
