"""The fast paths against dense float64 formulas."""

from dataclasses import replace

import pytest
import torch
from scipy.sparse import csr_array

from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.studies.suggestions import campaign, choosing, curves, posterior
from lightgntk_core.studies.suggestions.campaign import Campaign
from lightgntk_core.studies.suggestions.features import Features, of_embeddings
from lightgntk_core.studies.suggestions.measurements import Measurements
from lightgntk_core.studies.suggestions.posterior import BIAS, Fit, Posterior

COUNT, NOISE = 80, 0.05
ALL = torch.arange(COUNT)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    for module in (posterior, campaign):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 7)


def sample(seed=0):
    """Features, their kernel, and a smooth function of them."""
    generator = torch.Generator().manual_seed(seed)
    points = torch.randn(COUNT, 3, generator=generator) / 2
    counts = (torch.rand(COUNT, 30, generator=generator) * 5 - 3).ceil().clamp(min=0)
    shared = (counts @ counts.T).double()
    tanimoto = shared / (shared.diag() + shared.diag()[:, None] - shared)
    K = (tanimoto + (-torch.cdist(points.double(), points.double()).square()).exp()) / 2
    features = Features(points, Sparse.from_scipy(csr_array(counts.numpy())), NOISE)
    return features, K, (3 * points[:, :1] + points[:, 1:2].square()).double()


def residual(K, known):
    K = K + BIAS
    ridged = K[known][:, known] + NOISE * torch.eye(len(known))
    return K - K[:, known] @ torch.linalg.solve(ridged, K[known])


def predicted(K, known, y, centre):
    ridged = K[known][:, known] + BIAS + NOISE * torch.eye(len(known))
    return centre + (K[:, known] + BIAS) @ torch.linalg.solve(ridged, y[known] - centre)


def campaign_of(features, y, **options):
    nothing = torch.zeros(COUNT, dtype=torch.bool)
    return Campaign(features, ALL, Measurements(("y",), (), y, nothing.long(), nothing), **options)


@pytest.mark.parametrize(("seed", "known"), [(0, 0), (1, 1), (2, 15)])
def test_each_pick_lowers_the_summed_variance_most(seed, known):
    features, K, _ = sample(seed)
    candidates, judged, seen = ALL[20:], ALL[::2], ALL[:known].tolist()
    picks = Posterior(features, ALL[:known]).most_informative(candidates, judged, 25).tolist()
    for pick in picks:
        left = {i: residual(K, [*seen, i]).diag()[judged].sum() for i in candidates.tolist()}
        assert left[pick] <= min(v for i, v in left.items() if i not in seen) + 1e-4
        assert pick not in seen
        seen.append(pick)


def test_a_fit_is_kernel_ridge_with_its_variance_and_its_left_out_errors():
    features, K, y = sample()
    known = ALL[:20]
    fit, centre = Fit.of(features, known, y[known]), y[known].mean()
    assert torch.allclose(fit.mean(ALL), predicted(K, known, y, centre), atol=1e-3)
    variance = (residual(K, known).diag() + NOISE) * fit.scale
    assert torch.allclose(fit.deviation(ALL, noisy=True)[:, 0], variance.sqrt(), atol=1e-3)
    others = [y[i] - predicted(K, known[known != i], y, centre)[i] for i in known]
    assert torch.allclose(fit.left_out_errors(), torch.stack(others), atol=1e-3)


def test_the_uncertainty_is_right_for_labels_drawn_from_the_prior():
    features, K, _ = sample()
    root = torch.linalg.cholesky(K + NOISE * torch.eye(COUNT))
    y = 100 + 7 * root @ torch.randn(COUNT, 200, dtype=torch.float64)
    fit = Fit.of(features, ALL[:40], y[:40])
    surprise = (y[40:] - fit.mean(ALL[40:])) / fit.deviation(ALL[40:], noisy=True)
    assert 0.9 < surprise.std() < 1.15


def test_the_best_are_ranked_by_prediction_plus_deviation_and_low_mirrors_high():
    features, K, y = sample()
    known = ALL[:15]
    scale = Fit.of(features, known, y[known]).scale
    bound = (
        predicted(K, known, y, y[known].mean())[:, 0] + (residual(K, known).diag() * scale).sqrt()
    )
    shown = y.where((ALL < 15)[:, None], torch.nan)
    picks = campaign_of(features, shown, goal="high").choose(10)
    assert torch.allclose(bound[picks], bound[15:].topk(10).values, atol=1e-3)
    assert torch.equal(campaign_of(features, -shown, goal="low").choose(10), picks)


def test_the_nearest_labelled_item_is_found_across_tiles():
    features, K, y = sample()
    found = campaign_of(features, y.where((ALL < 30)[:, None], torch.nan))
    neighbours, likeness = found.nearest(ALL[30:])
    assert torch.allclose(K[ALL[30:], neighbours], K[30:, :30].amax(1), atol=1e-5)
    assert likeness == pytest.approx(K[30:, :30].amax(1).numpy(), abs=1e-4)


def test_a_batch_of_several_rounds_takes_every_item_once(monkeypatch):
    for name, value in {"CANDIDATES": 16, "ROUND_PICKS": 9, "JUDGED": 20, "MOST_KNOWN": 12}.items():
        monkeypatch.setattr(choosing, name, value)
    features, _, y = sample()
    for goal in ("learn", "high"):
        picks = campaign_of(features, y.where((ALL < 20)[:, None], torch.nan), goal=goal).choose(
            999
        )
        assert sorted(picks.tolist()) == ALL[20:].tolist()


def test_every_batch_is_scored_on_the_same_items_without_their_own_labels():
    features, K, y = sample()
    found = campaign_of(features, y.where((ALL < 40)[:, None], torch.nan))
    found = replace(found, measured=replace(found.measured, batches=(ALL >= 10).long()))
    expected = {}
    for count in (10, 40):
        known, centre = ALL[:count], y[:count].mean()
        errors = [y[i] - predicted(K, known[known != i], y, centre)[i] for i in range(40)]
        expected[count] = float(torch.stack(errors).square().mean().sqrt())
    assert curves.errors_by_batch(found) == pytest.approx(expected, abs=1e-3)


def test_a_replay_finds_the_best_sooner_than_random():
    features, _, y = sample()
    made = curves.replay(campaign_of(features, y, goal="high"), 5, 4)
    assert made.labels == [5, 10, 15, 20] and made.measure.endswith("best 4")
    assert made.ours[-1] >= 3 > torch.tensor(made.random)[:, -1].mean()


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_the_unit_of_embeddings_does_not_matter(unit):
    matrix = torch.randn(20, 4)
    ours, plain = of_embeddings(matrix * unit), of_embeddings(matrix)
    assert torch.allclose(ours.kernel(ours), plain.kernel(plain), atol=1e-4)
