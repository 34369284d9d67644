"""Execute a continual run folder: the method and its references, task by task, for every seed."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from lightgntk_core.datasets import files
from lightgntk_core.execution import devices
from lightgntk_core.execution.memory_limits import explained
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.execution.running import Listener, Reporter
from lightgntk_core.methods.budget import total_size
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.progress import Watcher
from lightgntk_core.studies.continual import baselines, stored
from lightgntk_core.studies.continual.baselines import Step
from lightgntk_core.studies.continual.embedder import Embedder
from lightgntk_core.studies.continual.memory import Memory, options_of
from lightgntk_core.studies.continual.result import (
    CLOSED_FORM,
    EQUAL_BYTES,
    JOINT,
    NO_MEMORY,
    ContinualResult,
    Course,
    Row,
)
from lightgntk_core.studies.continual.schedule import per_class
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.studies.continual.stream import Stream
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import basis
from lightgntk_core.workspace.runs import Run

BASELINES = ("random", "herding")
WRITES = 10
"""The stored result grows with the square of the tasks, so a long course stores about this many."""


def execute(run: Run, listener: Listener | None = None) -> ContinualResult:
    """Compute a queued run. Its folder holds the result so far as it goes."""
    with run.executing(), explained():
        spec = library.ready(ContinualSpec(**run.record["spec"]))
        entry = library.find(spec.dataset)
        if not files.available(entry):
            files.download(entry, partial(Reporter(run, 0, listener), "load"))
        result = ContinualResult.model_construct(
            run=run.id,
            spec=spec,
            tasks=[],
            rows={},
            data=[],
            notes=[],
            device=str(devices.resolve(spec.device)),
            versions={**basis(entry), "torch": torch.__version__},
            source=library.origin(entry),
        )
        for index in range(spec.seeds):
            watcher = Reporter(run, index, listener)
            _Seed(run, result, spec.seed + index, watcher).compute()
    return result


class _Seed:
    """Adds one seed's courses to `result`. They share the tasks, the embedder and the learner."""

    def __init__(self, run: Run, result: ContinualResult, seed: int, watcher: Watcher) -> None:
        self.run, self.result, self.seed, self.watcher = run, result, seed, watcher
        watcher("load", 0)
        self.stream = Stream.load(result.spec, seed)
        whole = self.stream.whole
        size = total_size(whole, result.spec.size)
        self.budget = per_class(result.spec, size, whole.target.width)
        self.tasks = [task.to(result.device) for task in self.stream.tasks]
        result.tasks[:] = [list(task.classes) for task in self.tasks]
        result.data.append(self.stream.whole.fingerprint)
        pipeline = pipeline_for(self.tasks[0], result.spec, seed, watcher)
        self.embedder = Embedder.starting_with(pipeline)
        self.pretraining = pipeline.seconds["pretrain"]
        self.tests = [test for [test] in baselines.embedded(self.embedder, self.tasks, "test")]

    def compute(self) -> None:
        spec = self.result.spec
        memory, sets = self.remember(spec.method, **options_of(spec) | {"per_class": self.budget})
        stored.save(self.run, self.seed, self.stream, memory, sets)
        if self.seed == spec.seed:
            self.result.notes.extend(dict.fromkeys(note for each in sets for note in each.notes))
        for name in BASELINES:
            if name != spec.method:
                self.remember(name, method=name, per_class=self.budget)
        if memory.statistics is not None:
            one_each = len(memory.classes) * memory.items[0].h[0].nbytes
            self.remember(
                EQUAL_BYTES, method="herding", per_class=math.ceil(memory.bytes / one_each)
            )
        bounds: dict[str, Callable[..., Iterator[Step]]] = {
            CLOSED_FORM: baselines.closed_form,
            NO_MEMORY: baselines.no_memory,
            JOINT: baselines.joint,
        }
        for name, bound in bounds.items():
            self.follow(name, bound(self.embedder, self.tasks))

    def remember(self, name: str, **options: Any) -> tuple[Memory, list[Distilled]]:
        """Take a new memory through the tasks. Returns it, and each task's distilled set."""
        options |= {"seed": self.seed, "device": self.result.device}
        memory = Memory(**options)
        memory.embedder = self.embedder
        sets: list[Distilled] = []

        def step(task: Task) -> Step:
            sets.append(memory.learn(task, partial(self.report, name, len(sets))))
            return Step(memory.head(), len(memory), lambda: memory.bytes)

        self.follow(name, map(step, self.tasks))
        return memory, sets

    def follow(self, name: str, steps: Iterator[Step]) -> None:
        """Score each step on the test sets so far, and store it. Only learning is timed."""
        matrix, seconds = [], self.pretraining
        done = self.result.rows.setdefault(name, Row(courses=[])).courses
        for index in range(len(self.tasks)):
            self.report(name, index, "learn", 0)
            start, step = time.perf_counter(), next(steps)
            step.head.weights.cpu()  # Waits for a GPU.
            seconds += time.perf_counter() - start
            matrix.append(step.accuracies(self.tests[: index + 1]))
            if (len(self.tasks) - 1 - index) % max(len(self.tasks) // WRITES, 1):
                continue
            course = Course(matrix=matrix, items=step.items, bytes=step.bytes(), seconds=seconds)
            done[self.seed - self.result.spec.seed :] = [course]
            self.run.write("result", self.result.model_dump(exclude={"spec"}))

    def report(self, name: str, task: int, stage: str, done: float, /, **point: float) -> None:
        share = 0.9 * done if stage == "distill" else 0  # The rest is the learner's.
        self.watcher(name, (task + share) / len(self.tasks))
