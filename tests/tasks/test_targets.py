"""Numbers and several labels against scikit-learn, and their fast paths against plain solves."""

import numpy as np
import pytest
import torch
from sklearn import metrics

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.heads import closed_form_heads
from lightgntk_core.kernels.greedy import FitOfValues, objective
from lightgntk_core.kernels.least_squares import LeastSquares, WithIntercept
from lightgntk_core.kernels.ridge import solve, with_bias
from lightgntk_core.kernels.views import View
from lightgntk_core.tasks.scores import score_text
from lightgntk_core.tasks.targets import Labels, Numbers


def sample(kind, metric="rmse", rows=80):
    generator = torch.Generator().manual_seed(0)
    outputs, y, gaps = torch.randn(3, rows, 3, generator=generator)
    y = (y > 0.5).float() if kind is Labels else y * torch.tensor([1, 50, 0.01]) + 7
    y = y.masked_fill(gaps > 0.8, torch.nan)
    return kind.of(tuple("abc"), metric, y), outputs, y


@pytest.mark.parametrize(
    ("kind", "metric", "oracle", "scale"),
    [
        (Numbers, "rmse", metrics.root_mean_squared_error, 1),
        (Numbers, "mae", metrics.mean_absolute_error, 1),
        (Numbers, "r2", metrics.r2_score, 1),
        (Labels, "roc-auc", metrics.roc_auc_score, 100),
        (Labels, "pr-auc", metrics.average_precision_score, 100),
    ],
)
def test_scores_are_scikit_learns_without_the_gaps(kind, metric, oracle, scale):
    target, outputs, y = sample(kind, metric)
    truth = y.double().numpy()
    predicted = outputs.numpy() * np.nanstd(truth, 0) + np.nanmean(truth, 0)
    each = [scale * oracle(t[t == t], p[t == t]) for t, p in zip(truth.T, predicted.T, strict=True)]
    assert [*target.label_scores(outputs, y).values()] == pytest.approx(each)
    assert target.score(outputs, y) == pytest.approx(np.mean(each))


def test_a_label_that_cannot_be_scored_is_left_out():
    target, outputs, y = sample(Labels, "roc-auc")
    y[:, 0], y[:, 1] = 0, torch.nan
    assert target.label_scores(outputs, y) == {"c": target.score(outputs, y)}
    with pytest.raises(UserError, match="labels that differ"):
        target.score(outputs, torch.zeros_like(y))


@pytest.mark.parametrize("kind", [Numbers, Labels])
def test_a_gap_has_no_gradient_and_no_say_in_a_head(kind):
    target, outputs, y = sample(kind, "roc-auc" if kind is Labels else "rmse")
    target.loss(outputs.requires_grad_(), y).sum().backward()
    assert torch.equal(outputs.grad == 0, y.isnan()) and outputs.grad.isfinite().all()
    h = with_bias(outputs.detach()).double()
    head = closed_form_heads(target, outputs.detach(), y)[0.3]
    for at, known in enumerate(target.known(y).T):
        plain = solve(h[known].T @ h[known], h[known].T @ target.matrix(y)[known, at], 0.3)
        torch.testing.assert_close(head[:, at], plain.float())


def test_ridge_selection_foresees_each_picks_effect():
    target, h, y = sample(Numbers, rows=20)
    h, targets = h.double(), target.matrix(y)
    fit = FitOfValues([h], targets, *objective(h, y, target), 0.3)

    def error(picks):
        head = solve(h[picks].T @ h[picks], h[picks].T @ targets[picks], 0.3)
        return (h @ head - targets).square().sum(1).mean()

    for index in (0, 1):
        fit.changes(0)
        fit.update(0, torch.tensor([index]), 1)
    plain = torch.stack([error([0, 1, index]) - error([0, 1]) for index in range(2, 20)])
    torch.testing.assert_close(fit.changes(0)[2:], plain)


def test_the_committee_foresees_each_picks_squared_error():
    target, x, y = sample(Numbers, rows=20)
    y, every = target.matrix(y), torch.arange(20)
    view = WithIntercept(View(x.double(), every, torch.full([20], 1 / 20).double()), 3)
    committee, goal, kernel = LeastSquares([view], 0.1, every[:12], y, y / 2, 2), y / 2, view(every)

    def explained(picks):
        fit = kernel[:, picks] @ solve(kernel[picks][:, picks], y[picks], 0.1)
        return 1 - (fit - goal)[:12].square().sum() / goal[:12].square().sum()

    committee.add(every[:1])
    committee.add(every[1:2])
    plain = torch.stack([explained([0, 1, index]) for index in range(2, 20)])
    torch.testing.assert_close(committee.merits()[2:], plain)


def test_an_error_keeps_its_digits_in_any_unit():
    written = [score_text([score], "rmse") for score in (0.0, 2e-9, 0.01234, 1234.5)]
    assert written == ["0.00", "2.00e-09", "0.0123", "1234"]
