"""The best score of a link task that needs no training: one pair feature, chosen on validation."""

from torch.nn import functional as F

from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.task import Task


def best_untrained(task: Task) -> float | None:
    """That feature's test score. Samples that are not pairs have none."""
    if task.valid.overlap is None:
        return None

    def score(split: Split, column: int) -> float:
        assert split.overlap is not None
        return task.target.metric(F.pad(split.overlap[:, column, None], (1, 0)), split.y)

    best = max(range(task.valid.overlap.shape[1]), key=lambda column: score(task.valid, column))
    return score(task.test, best)
