"""How scores are compared and written, by their metric's name. This needs no torch.

A metric of classes runs from 0 to 100. RMSE and MAE are in the label's units, and R² is at most 1.
"""

import math
from statistics import fmean, stdev

OF_CLASSES = ("roc-auc", "pr-auc", "balanced-accuracy", "accuracy")
OF_NUMBERS = ("rmse", "mae", "r2")
ERRORS = ("rmse", "mae")


def lower_is_better(metric: str) -> bool:
    return metric in ERRORS


def merit(score: float, metric: str) -> float:
    """The score, negated if it is an error, so that higher is better. It is its own inverse.

    >>> max([0.9, 0.7], key=lambda score: merit(score, "rmse"))
    0.7
    """
    return -score if lower_is_better(metric) else score


def points(amount: float, reference: float, metric: str) -> float:
    """So many points in the metric's units. A point of an error is 1% of the `reference` score."""
    if metric not in OF_NUMBERS:
        return amount
    return amount / 100 * (reference if lower_is_better(metric) else 1)


def spread(scores: list[float]) -> float:
    return stdev(scores) if len(scores) > 1 else 0.0


def number_format(score: float, metric: str) -> str:
    """The format for scores of about this size. An error keeps three significant digits."""
    if not lower_is_better(metric):
        return ".3f" if metric in OF_NUMBERS else ".1f"
    magnitude = math.floor(math.log10(score)) if score > 0 else 0
    return f".{max(2 - magnitude, 0)}f" if -4 <= magnitude < 7 else ".2e"


def score_text(scores: list[float], metric: str = "accuracy") -> str:
    """The mean, and the standard deviation if there are several.

    >>> score_text([71.0, 73.0]), score_text([0.8, 0.9], "rmse")
    ('72.0 ± 1.4', '0.850 ± 0.071')
    """
    form = number_format(fmean(scores), metric)
    return f"{fmean(scores):{form}}" + (f" ± {spread(scores):{form}}" if len(scores) > 1 else "")


def metric_name(metric: str) -> str:
    if metric.endswith("auc") or metric in ERRORS:
        return metric.upper()
    if metric == "r2":
        return "R²"
    return metric.capitalize() if metric.startswith("hits") else metric.replace("-", " ")


def direction(metric: str) -> str:
    """What to add to a score that a reader might take the wrong way round."""
    return " (lower is better)" if lower_is_better(metric) else ""


def metric_title(metric: str) -> str:
    return f"{metric_name(metric)}{direction(metric)}"
