"""The teaching page: one graph's spectrum, and what sampling it costs. It needs no run."""

import streamlit as st

from lightgntk_app.explore import cached
from lightgntk_app.explore import spectrum_figures as figures
from lightgntk_app.shared import controls
from lightgntk_app.shared.frames import chart, explained
from lightgntk_app.shared.text import heading, plain, share
from lightgntk_core.datasets import files
from lightgntk_core.inspection.lesson import RATES, STRATEGIES, TEXTBOOK
from lightgntk_core.inspection.spectra import Density
from lightgntk_core.kernels.embedding import LARGEST_DECOMPOSED
from lightgntk_core.workspace import library

heading(
    "Spectrum", "LightGNTK keeps a few of each graph's eigenpairs. See which, and at what cost."
)
toolbar = st.columns([3, 3, 3, 5, 2], vertical_alignment="bottom")
datasets = {entry.name: entry for entry in library.entries() if files.available(entry)}
name = controls.select(
    "Graph",
    "graph",
    [*TEXTBOOK, *datasets],
    help="A textbook graph, or a dataset that is on this machine.",
    place=toolbar[0],
    resets=("sample", "mode"),
)
population, notes = None, []
with toolbar[1]:
    if name in TEXTBOOK:
        size = controls.slider("Nodes", "nodes", 24, 6, 100, help="The graph's size.")
        lesson, places = cached.lesson(name, size)
    else:
        source = cached.DatasetVersion.of(datasets[name], datasets[name].levels[0])
        population = cached.population(source)
        about = "A training graph, or the 2-hop subgraph of a training node or of a pair's end."
        number = controls.number(
            "Sample", "sample", population.handy + 1, 1, len(population.anchors), help=about
        )
p = controls.slider(
    "p", "keep", 0.3, 0.05, 1.0, 0.05, help="The share of eigenpairs to keep.", place=toolbar[2]
)
strategy = controls.strategy(STRATEGIES, toolbar[3])
draw = controls.counter("draw")
toolbar[4].button(
    "Draw again",
    on_click=controls.count_up,
    args=("draw",),
    width="stretch",
    disabled=strategy in ("top", "bottom"),
    help="Sample afresh. Top and bottom leave nothing to chance.",
)

if population:
    lesson, places = cached.lesson(source, number - 1)
    [sample] = population.task.names(population.anchors[number - 1 : number])
    noun = population.task.level.item_noun
    notes = [f"The sample of {noun} {plain(sample)} has {lesson.nodes} nodes.", *population.notes]
    if lesson.nodes > LARGEST_DECOMPOSED:
        notes.append("At this size a run samples bands of the spectrum, and L is shown in blocks.")
kept = lesson.kept(strategy, p, draw)
tab = controls.tabs(["Eigenpairs", "Error", "Density"])

if tab == "Eigenpairs":
    left, middle, right = st.columns([8, 7, 5], gap="medium")
    with right:
        st.markdown(
            "Each eigenvector is a pattern on the nodes. Near λ = 1 neighbours agree; "
            "the lower λ, the more they alternate. **Click an eigenvalue** to paint its pattern."
        )
        st.latex(r"L = \tilde D^{-\frac12}(A + I)\tilde D^{-\frac12} = U\Lambda U^\top")
        mode = controls.number(
            "Painted eigenvector",
            "mode",
            min(2, lesson.nodes),
            1,
            lesson.nodes,
            help="Its number, counted from the smoothest.",
        )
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
    )
elif tab == "Error":
    explained(
        figures.theorem(lesson, p),
        "theorem",
        "Bernoulli sampling drops each eigenpair's energy with probability 1 − p, so the mean "
        "error falls on a straight line. That is the core of Theorem 4.1. One draw can be far from "
        "it, because a few eigenpairs hold most of the energy.",
        r"\mathbb E\|(L-\tilde L)X\|^2 \\ = (1-p)\sum_i \lambda_i^2\|u_i^\top X\|^2",
    )
    explained(
        figures.strategies(RATES, lesson.normalised_errors, p, "Normalised error"),
        "strategies",
        "Appendix F.4's error, for each strategy. `top` keeps the smoothest eigenpairs and "
        "`bottom` the roughest. `weighted` favours those with most energy. Lower is better.",
        r"\mathbb E\,\frac{\|(L-\tilde L)X\|}{\|LX\|}",
    )
else:
    with st.spinner("Decomposing the samples"):
        density = population.density if population else Density.of(lesson.sample)
    notes = ["This graph alone. Choose a dataset to see the density of all its samples."]
    if population:
        shown, total = len(population.anchors), population.total
        notes = [f"From {share(shown, total)} training samples.", *population.notes]
    explained(
        figures.density(density),
        "density",
        "Where the eigenvalues lie, and where the signal's energy does. Uniform sampling follows "
        "the upper chart, while the error follows the lower. The further apart they are, the more "
        "there is to gain by choosing.",
        r"\text{energy}_i = \lambda_i^2\|u_i^\top X\|^2",
    )
if name in TEXTBOOK and tab != "Density":
    notes = ["The features X are each node's place in the drawing, plus noise."]
st.caption(" ".join(notes))
