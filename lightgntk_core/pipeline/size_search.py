"""Find the smallest set that scores nearly as well as all the data, on validation only."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.trial import judged_validation
from lightgntk_core.methods.base import Method
from lightgntk_core.methods.budget import ladder, quota
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.methods.selection.random import Random
from lightgntk_core.methods.selection.whole import Whole
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.scores import merit, points

IN_A_ROW = 3
"""So many sizes in a row must reach a score. One alone may be lucky.

On validation samples that the search had not seen, fewer left the mean gap above the one asked for.
"""
AHEAD, LEAST_AHEAD = 8, 512
"""A method that picks in order is asked for up to so many times the size, or so many items."""


def smallest_set(pipeline: Pipeline) -> Distilled:
    """The set for a spec whose size is "auto", with its `learning_curve`.

    Afterwards the pipeline's spec has the chosen size, and the search counts as distilling time.
    """
    origin, within, method = pipeline.origin, pipeline.spec.within, METHODS[pipeline.spec.method]
    assert within is not None
    search, metric = _Search(pipeline), pipeline.task.metric
    sets: list[Distilled] = []
    scores: list[float] = []
    for size in ladder(pipeline.task, method):
        sets.append(search.set_of(size))
        if not scores:
            whole = search.score_of_all(sets[0])
            goal = whole - points(within, merit(whole, metric), metric)
        scores.append(search.score(sets[-1], size))
        if _held(scores, goal):
            break
    reached = _reached(scores, goal)
    chosen = scores.index(max(scores)) if reached is None else reached

    # A score that was chosen for being high flatters its set, unless the next sizes repeat it.
    level, random = min(scores[chosen : chosen + IN_A_ROW]), scores
    sizes = ladder(pipeline.task, Random)
    worth: int | None = sizes[chosen]
    if method is not Random:
        random = []
        for size in sizes:
            random.append(search.score_of_random(size))
            if len(random) >= len(scores) and _held(random, level):
                break
        worth = _size_at(sizes, random, level)

    curve = LearningCurve(
        within=within,
        sizes=sizes[: len(random)],
        metric=metric,
        scores=[merit(score, metric) for score in scores],
        random=[merit(score, metric) for score in random],
        whole=merit(whole, metric),
        samples=len(pipeline.task.train),
        validated_on=len(judged_validation(pipeline.task, search.fitted)),
        found=reached is not None,
        size=sizes[chosen],
        worth=worth,
    )
    search.resize(curve.size)
    pipeline.seconds["distill"] = search.seconds
    kept = pipeline.distill(sets[chosen])
    return replace(kept, origin=origin | {"learning_curve": curve.model_dump()})


def _held(scores: list[float], level: float) -> bool:
    """Whether `level` is reached, whatever larger sizes score."""
    at = _reached(scores, level)
    return at is not None and at + IN_A_ROW <= len(scores)


def _reached(scores: list[float], level: float) -> int | None:
    """The first index from which `IN_A_ROW` scores, or all that are left, reach `level`.

    >>> _reached([60, 80, 70, 81, 82], 80), _reached([60, 80, 70], 80)
    (3, None)
    """
    return next((at for at in range(len(scores)) if min(scores[at : at + IN_A_ROW]) >= level), None)


def _size_at(sizes: list[int], scores: list[float], level: float) -> int | None:
    """Where the curve reaches `level`, between two sizes on a logarithmic scale.

    >>> _size_at([10, 40, 160], [60, 80, 90], 70)
    20
    """
    at = _reached(scores, level)
    if at is None:
        return None
    if at == 0:
        return sizes[0]
    share = (level - scores[at - 1]) / (scores[at] - scores[at - 1])
    return round(sizes[at - 1] * (sizes[at] / sizes[at - 1]) ** share)


class _Search:
    """Makes and scores sets with one pipeline, so that they share its backbone and embeddings.

    Its scores are merits, of which the higher is better.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.seconds = pipeline, 0.0
        self.larger: Distilled | None = None
        self.fitted: torch.Tensor | None = None

    def resize(self, size: int) -> None:
        self.pipeline.spec = self.pipeline.spec.model_copy(update={"size": size, "within": None})

    def set_of(self, size: int) -> Distilled:
        """The method's set. If it picks in order, one larger set serves several sizes."""
        task, method = self.pipeline.task, METHODS[self.pipeline.spec.method]
        if size > method.in_order_up_to:
            return self._make(size)
        if self.larger is None or len(self.larger) < size:
            most = min(max(AHEAD * size, LEAST_AHEAD), method.in_order_up_to)
            self.larger = self._make(max(each for each in ladder(task, method) if each <= most))
        assert isinstance(self.larger, Selection)
        picks, counts = self.larger.picks, quota(task, None, size, method)[0]
        kept = torch.zeros_like(picks, dtype=torch.bool)
        for members, count in zip(task.target.strata(task.train.y), counts, strict=True):
            kept[torch.isin(picks, members).nonzero()[:count, 0]] = True
        trace = {n: v[kept] for n, v in self.larger.trace.items() if len(v) == len(picks)}
        return replace(self.larger, picks=picks[kept], y=self.larger.y[kept], trace=trace)

    def score_of_all(self, first: Distilled) -> float:
        """Every score leaves out the validation samples that the method's `first` set fitted."""
        self.fitted, size = first.fitted, len(self.pipeline.task.train)
        return self.score(replace(self._make(size, Whole()), fitted=self.fitted), size, "full")

    def score_of_random(self, size: int) -> float:
        return self.score(replace(self._make(size, Random()), fitted=self.fitted), size)

    def score(self, made: Distilled, size: int, context: str | None = None) -> float:
        if _positions(made.fitted) != _positions(self.fitted):
            raise UserError(
                f"{self.pipeline.spec.method} fits other validation samples at each size, so its "
                "sizes cannot be compared. Give a number as the size."
            )
        with self._step("evaluate", size):
            evaluation = self.pipeline.evaluate(
                self.pipeline.attach(made, context), references=False
            )
        return merit(evaluation.validation, evaluation.metric)

    def _make(self, size: int, method: Method | None = None) -> Distilled:
        self.resize(size)
        with self._step("distill", size):
            return self.pipeline.run_method(method)

    @contextmanager
    def _step(self, stage: str, size: int) -> Iterator[None]:
        """Count a stage's seconds, and report it as part of the search."""
        watcher = self.pipeline.watcher

        def watch(name: str, done: float, /, **point: float) -> None:
            watcher(f"size search, {size:,} items" if name == stage else name, done)

        self.pipeline.watcher = watch
        try:
            yield
        finally:
            self.pipeline.watcher = watcher
        self.seconds += self.pipeline.seconds[stage]


def _positions(fitted: torch.Tensor | None) -> set[int]:
    return set() if fitted is None else set(fitted.tolist())
