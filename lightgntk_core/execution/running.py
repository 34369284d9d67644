"""Execute a run folder: every seed through the pipeline, with progress written as it goes."""

import platform
import time
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import torch

from lightgntk_core.errors import Cancelled
from lightgntk_core.evaluators.trial import Evaluation
from lightgntk_core.execution import devices, memory_limits
from lightgntk_core.execution.loading import load_task
from lightgntk_core.execution.outside_sets import kept_set
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.size_search import smallest_set
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.workspace import library, sets, weights
from lightgntk_core.workspace.result import (
    FEATURES_ONLY,
    UNTRAINED,
    UNTUNED,
    Result,
    SeedResult,
    basis,
    plug_in_versions,
)
from lightgntk_core.workspace.runs import Run

Listener = Callable[[dict[str, Any]], None]
REPORT_SECONDS = 0.1


def execute(run: Run, listener: Listener | None = None, cached: bool = True) -> Result:
    """Compute a queued run, and keep its result in its folder."""
    with run.executing():
        result = _compute(run, library.ready(Spec(**run.record["spec"])), listener, cached)
        run.write("result", result.model_dump(exclude={"spec"}))
    return result


def _compute(run: Run, spec: Spec, listener: Listener | None, cached: bool) -> Result:
    device, seeds = devices.resolve(spec.device), []
    with memory_limits.explained(), devices.PeakMemory(device) as peak:
        for index in range(spec.seeds):
            watcher, seed = Reporter(run, index, listener), spec.seed + index
            task, seconds = load_task(
                spec.dataset, spec.level, spec.split_for(seed), partial(watcher, "load"), keep=True
            )
            if not index:
                memory_limits.check(task, spec, device)
            seeds.append(
                _one_seed(run, pipeline_for(task, spec, seed, watcher, cached=cached), seconds)
            )
            metric = task.metric
            del task  # Before the next seed loads its own.
    entry = library.find(spec.dataset)
    versions = {
        **basis(entry),
        **plug_in_versions(spec),
        "torch": torch.__version__,
        "python": platform.python_version(),
    }
    return Result.model_construct(
        run=run.id,
        spec=spec,
        metric=metric,
        seeds=seeds,
        device=str(device),
        peak_memory=peak.bytes,
        versions=versions,
        source=library.origin(entry),
    )


def _one_seed(run: Run, pipeline: Pipeline, loading: float) -> SeedResult:
    spec, file, label = pipeline.spec, pipeline.spec.get("file"), pipeline.spec.label
    if spec.size == AUTO:
        distilled = smallest_set(pipeline)
        spec = pipeline.spec  # It now has the chosen size.
    else:
        distilled = pipeline.distill(kept_set(pipeline.task, file) if file else None)
    evaluation, references = pipeline.evaluate(distilled), {}
    if spec.method != "whole":  # That one is the dataset itself, and is rebuilt on export.
        sets.save(distilled, run.set_path(pipeline.seed))
    _keep_models(run, pipeline, evaluation)
    if distilled.fitted is not None and spec.get("use_validation"):
        twin = copy(pipeline)  # It shares the backbone and the embeddings.
        twin.spec, twin.seconds = spec.model_copy(update={"use_validation": False}), {}
        plain = twin.evaluate(twin.distill(), references=False)
        references[f"{spec.label}, training labels only"] = plain.score
    if evaluation.features_only is not None:
        references[f"{label}, {FEATURES_ONLY}"] = evaluation.features_only
    if evaluation.untuned is not None:
        references[UNTUNED] = evaluation.untuned
    if evaluation.untrained is not None:
        references[UNTRAINED] = evaluation.untrained
    task = pipeline.task
    for name, outputs in task.level.untrained_scores(task.test).items():
        references[name] = task.target.metric(outputs, task.test.y)
    trace = distilled.trace if "step" in distilled.trace else {}
    return SeedResult(
        seed=pipeline.seed,
        data=pipeline.task.fingerprint,
        score=evaluation.score,
        validation=evaluation.validation,
        size=len(distilled),
        training=len(task.train),
        extent=distilled.extent,
        selected=distilled.ids,
        seconds=pipeline.seconds | {"load": loading},
        labels_read=distilled.labels_read,
        notes=list(distilled.notes),
        references=references,
        details=evaluation.also | evaluation.details,
        curve={name: values.tolist() for name, values in trace.items()},
        learning_curve=None if file else distilled.learning_curve,
        by_label=evaluation.by_label,
        measured=evaluation.measured,
        predicted=evaluation.predicted,
    )


def _keep_models(run: Run, pipeline: Pipeline, evaluation: Evaluation) -> None:
    spec, seed = pipeline.spec, pipeline.seed
    if evaluation.weights and weights.stands_alone(evaluation.weights, spec.evaluator):
        facts = pipeline.origin | {"edge_columns": weights.edge_columns(pipeline.task.graph)}
        weights.keep(weights.Weights(evaluation.weights, facts), run, seed, "tuned")
    if spec.embeddings:
        return
    if spec.backbone or spec.get("pretrain_steps") is not None:
        weights.keep(weights.Weights.of(pipeline.encoder, pipeline.origin), run, seed, "pretrained")
    if evaluation.weights and "head" in evaluation.weights:
        weights.keep(weights.Weights(evaluation.weights, pipeline.origin), run, seed, "tuned")


class Reporter:
    """Writes one seed's progress to the run folder, and stops the run if it was cancelled."""

    def __init__(self, run: Run, seed_index: int, listener: Listener | None) -> None:
        self.run, self.index, self.listener = run, seed_index, listener
        self.curve: list[dict[str, float]] = []
        self.stage, self.time = "", 0.0

    def __call__(self, stage: str, done: float, /, **point: float) -> None:
        self.curve += [point] if point else []
        if stage == self.stage and time.monotonic() < self.time + REPORT_SECONDS:
            return
        if self.run.cancelled:
            raise Cancelled
        self.stage, self.time = stage, time.monotonic()
        status = {"stage": stage, "done": done, "seed": self.index, "curve": self.curve}
        self.run.report("running", **status)
        if self.listener:
            self.listener(status)
