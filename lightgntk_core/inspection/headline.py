"""A result in plain words, for the app and the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lightgntk_core.tasks.scores import (
    direction,
    merit,
    metric_name,
    score_text,
)
from lightgntk_core.wording import counted
from lightgntk_core.workspace.result import Result

if TYPE_CHECKING:
    from lightgntk_core.tasks.task import Task

ALL_THE_DATA = "all the data"
GAP = (
    "Gap closed is how far this set gets from a random one of its size (0%) to all the data (100%)."
)


def headline(result: Result, rivals: Sequence[Result]) -> str:
    """How many samples, what share of the data, and their score beside all of it and random.

    `rivals` share the result's data, budget and evaluator.
    """
    others = {each.spec.method: each for each in rivals if each.spec.method != result.spec.method}
    whole, random = others.get("whole"), others.get("random")

    def score(each: Result) -> str:
        return score_text([each.mean], each.metric)

    against = [f"{score(whole)} on {ALL_THE_DATA}"] if whole else []
    if random:
        against.append(f"{score(random)} on {random.size_text} random samples")
    samples = _samples(result, result.seeds[0].training or (whole.size if whole else None))
    name = metric_name(result.metric)
    sentence = f"Trained on {samples}, the model's test {name} is {score(result)}"
    if against:
        sentence += f", against {' and '.join(against)}"
    return " ".join(filter(None, [f"{sentence}{direction(result.metric)}.", *_small_print(result)]))


def task_facts(task: Task) -> dict[str, int]:
    """Its statistics, in which a model's outputs are not called classes unless they are."""
    outputs = "classes" if task.target.has_classes else "labels"
    return {outputs if name == "classes" else name: n for name, n in task.statistics().items()}


def best_sets(results: Sequence[Result]) -> list[str]:
    """The runs whose small sets have the best mean score, if there are several to compare."""
    merits = {r.run: merit(r.mean, r.metric) for r in results if r.spec.method != "whole"}
    if len(merits) < 2:
        return []
    return [run for run, each in merits.items() if each == max(merits.values())]


def label_rows(results: Sequence[Result]) -> list[list[str]]:
    """Each of the first result's labels, followed by every result's score on it."""
    scores, metric = [result.by_label for result in results], results[0].metric
    return [
        [label, *(score_text(each[label], metric) if label in each else "" for each in scores)]
        for label in scores[0]
    ]


def row_name(result: Result, lead: Result | None) -> str:
    """A run's name in a table, which says what `whole` is and which row is the reader's own."""
    name = result.spec.label
    if result.spec.method == "whole":
        name = f"{name} ({ALL_THE_DATA})"
    return f"{name} · this run" if result is lead else name


def _small_print(result: Result) -> list[str]:
    """Picked nodes and pairs bring others with them, so their count alone would mislead."""
    return [result.extent_text if result.spec.context else "", result.caveat]


def _samples(result: Result, training: int | None) -> str:
    """Older runs did not record the size of the training split."""
    if result.spec.method == "whole":
        return f"all {counted(result.size, 'sample')}"
    noun = "sample" if result.seeds[0].selected else "synthetic sample"
    sizes = [seed.size for seed in result.seeds]
    samples = f"{result.size_text} {noun}{'s' * (max(sizes) > 1)}"
    if training is None:
        return samples
    percent = 100 * sum(sizes) / len(sizes) / training
    share = f"{percent:.2g}" if percent < 10 else f"{percent:.0f}"
    return f"{samples} ({share}% of the {training:,} for training)"
