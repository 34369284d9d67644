import pytest
import torch
from sklearn.metrics import average_precision_score, balanced_accuracy_score

from lightgntk_core.tasks.metrics import metric_named


@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_balanced_accuracy_is_scikit_learns_with_a_class_absent():
    logits, y = torch.randn(200, 4), torch.tensor([0] * 170 + [1] * 25 + [3] * 5)
    expected = 100 * balanced_accuracy_score(y, logits.argmax(1))
    assert metric_named("balanced-accuracy")(logits, y) == pytest.approx(expected)


def test_pr_auc_is_scikit_learns_with_ties():
    logits, y = torch.randn(200, 2).round(), (torch.rand(200) < 0.1).long()
    expected = 100 * average_precision_score(y, logits[:, 1] - logits[:, 0])
    assert metric_named("pr-auc")(logits, y) == pytest.approx(expected)


def test_accuracy_and_roc_auc_never_stand_alone():
    companions = [metric_named(name).companions for name in ("accuracy", "roc-auc", "hits@20")]
    assert companions == [("balanced-accuracy",), ("pr-auc",), ()]
