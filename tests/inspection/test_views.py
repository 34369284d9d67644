import shutil
from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.graphs.samples import Samples
from lightgntk_core.inspection import coverage, sketch, spectra
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.lesson import RATES, STRATEGIES, TEXTBOOK, Lesson
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, spread_over
from lightgntk_core.inspection.similarity import Alignment, Similarity, validation_and_test
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.embedding import Sampling, embed
from lightgntk_core.workspace.runs import Run
from tests.helpers import DATASET, LEVELS, assert_close, dense_laplacian, random_graph, task_at


def subject(level, **options):
    options = {
        "dataset": DATASET[level],
        "level": level,
        "per_class": 3,
        "pretrain_steps": 5,
    } | options
    return RunEmbeddings.of(Run.find(lg.run(lg.Spec(**options)).run), 0)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_lesson_shows_what_the_matrices_give(name):
    lesson = Lesson.textbook(name, 20)
    L, x = dense_laplacian(lesson.sample.graph), lesson.sample.graph.x.double()
    assert_close(lesson.vectors.double() * lesson.values @ lesson.vectors.double().T, L)
    for strategy in STRATEGIES:
        kept = lesson.kept(strategy, 0.4, seed=1)
        error = ((L - lesson.approximation(kept)) @ x).norm() / (L @ x).norm()
        assert float(lesson.error(kept)) == pytest.approx(float(error), abs=1e-4)
        assert lesson.normalised_errors[strategy][-1] == 0 < lesson.normalised_errors[strategy][0]
    assert not lesson.approximation(torch.zeros_like(kept)).any()
    assert_close(lesson.measured.mean(1), torch.tensor([*map(lesson.theorem, RATES)]), 0.12)


@pytest.mark.parametrize("level", LEVELS)
def test_the_density_covers_every_training_sample(level):
    population = spectra.Population(task_at(level))
    assert len(population.anchors) == population.total
    values = torch.cat([Lesson(population[at]).values for at in range(0, population.total, 5)])
    expected = values.clamp(-1, 1).histc(spectra.BINS, -1, 1) / len(values)
    assert (population.density.eigenvalues.cumsum(0) - expected.cumsum(0)).abs().max() < 0.12


def test_a_large_graph_has_nearly_the_density_of_its_decomposition():
    sample = Samples.whole(random_graph([400], degree=6))
    exact = Lesson(sample).values.clamp(-1, 1).histc(spectra.BINS, -1, 1) / 400
    assert_close(spectra.Density.of(sample).eigenvalues.cumsum(0), exact.cumsum(0), 0.06)


@pytest.mark.parametrize("kind", ["jacobian", "loss"])
def test_blocks_are_the_means_of_the_full_kernel(kind):
    kernel = Similarity(subject("node"), kind)
    full = gradient.kernel(kernel.train, kernel.valid).double()
    means = [[full[r][:, c].mean() for c in kernel.columns.members] for r in kernel.rows.members]
    assert kernel.blocks.numel() < full.numel()
    assert_close(kernel.blocks, torch.tensor(means))
    assert kernel.rows.labels == sorted(kernel.rows.labels)
    assert kernel.rows.holding(torch.tensor(kernel.rows.typical)).tolist() == [*range(len(means))]


def test_the_cut_parts_the_rule_s_picks_from_the_rest():
    kernel = Similarity(found := subject("graph", method="gntk"), "jacobian")
    cuts = torch.tensor([*kernel.cuts().values()])[found.task.train.y]
    assert (
        sorted(found.distilled.picks.tolist()) == (kernel.scores <= cuts).nonzero()[:, 0].tolist()
    )


@pytest.mark.parametrize("level", ["graph", "edge"])
def test_the_sampled_kernel_is_a_run_s_and_meets_the_exact_one(level):
    found = subject(
        level, method="lightgntk", **({"max_neighbours": 999} if level == "edge" else {})
    )
    fidelity, task = Fidelity(found), found.task
    for strategy in STRATEGIES:
        assert fidelity.correlation(strategy, 1.0) > 0.999 > fidelity.correlation(strategy, 0.1)
    bound, _ = fidelity.bound("bernoulli", 0.5)
    assert (
        (fidelity.sampled("bernoulli", 0.5) - fidelity.exact).abs() <= bound
    ).float().mean() > 0.99
    some = replace(task, train=task.train[fidelity.rows], valid=task.valid[fidelity.columns])
    h = embed(found.encoder, some, Sampling("top", 0.3, 0, 999))
    assert_close(fidelity.sampled("top", 0.3), h.train @ h.valid.T + 1, 1e-3)


def test_gsnr_equals_autograd_s():
    found = subject("node")
    head = torch.zeros(found.h.shape[1] + 1, 5, dtype=torch.float64, requires_grad=True)

    def gradients(h, y):
        logits = torch.nn.functional.pad(h.double(), (0, 1), value=1) @ head
        losses = torch.nn.functional.cross_entropy(logits, y, reduction="none")
        return torch.stack(
            [torch.autograd.grad(x, head, retain_graph=True)[0].flatten() for x in losses]
        )

    ours = gradients(found.h[found.distilled.picks], found.distilled.y)
    theirs = gradients(found.valid, found.task.valid.y)
    noise = (ours.var(0, correction=0).sum() * theirs.var(0, correction=0).sum()).sqrt()
    expected = ours.mean(0) @ theirs.mean(0) / noise
    assert Alignment.of(found).distilled == pytest.approx(float(expected), rel=1e-3)


def test_each_training_sample_is_stood_for_within_its_class():
    found = subject("graph", ridge=0.1)
    covered, picks = coverage.Coverage(found, found.distilled), found.distilled.picks
    assert covered.stands_for.sum() == len(found.train)
    assert torch.equal(found.distilled.y[covered.nearest], found.task.train.y)
    assert covered.shared(covered) == sorted(picks.tolist())


@pytest.mark.parametrize(
    "level, method", [("graph", "ridge-synth"), ("node", "sntk"), ("edge", "doscond")]
)
def test_synthetic_sets_have_every_view_even_with_no_cache(level, method, home):
    options = {"pretrain_steps": None, "variant": "xa"} if level == "node" else {}
    run = lg.run(
        lg.Spec(
            **{"dataset": DATASET[level], "level": level, "pretrain_steps": 5} | options,
            method=method,
            per_class=2,
            steps=3,
        )
    ).run
    shutil.rmtree(home / "cache")
    found = RunEmbeddings.of(Run.find(run), 0)
    covered, kernels = coverage.Coverage(found, found.distilled), SetKernels.of(found).kernels
    assert len(kernels) == (3 if level == "node" else 1)
    for own, real in kernels.values():
        assert_close(own.diagonal(), torch.ones(len(covered.h)))
        assert real.abs().max() < 1.001 and real.shape[1] == len(covered.h)
    assert covered.rows == torch.cdist(covered.h, found.train).argmin(1).tolist()
    for projection in coverage.PROJECTIONS[: 3 if level == "graph" else 2]:
        rows, (places, items) = coverage.chart(found, projection, covered.h)
        assert places.shape == (len(rows), 2) and places.std(0).min() > 0 and items.isfinite().all()
    assert len(sketch.synthetic(found.task, found.distilled, 1, found.grouping).graph) > 1
    assert validation_and_test(found)[2]["mmd"] > 0


@pytest.mark.parametrize("level", LEVELS)
def test_a_sketch_is_part_of_its_sample(level):
    task = task_at(level)
    anchor = task.train.anchors[0]
    drawn = sketch.real(task, anchor, Grouping.of(task.target, task.train.y))
    if level == "graph":
        assert drawn.graph.number_of_edges() == len(task.graph.take(anchor[None]).edges)
    elif level == "node":
        assert drawn.groups[0] == task.train.y[0] and drawn.anchors == [0]
    else:
        assert drawn.caption.startswith(f"{int(task.train.overlap[0, 0].expm1().round())} of")


def test_a_subsample_keeps_a_rare_class():
    y = torch.tensor([0] * 5000 + [1] * 3 + [2] * 40)
    assert y[spread_over(y, 120)].bincount().tolist() == [118, 3, 10]
