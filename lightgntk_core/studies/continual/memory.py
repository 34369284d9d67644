"""A memory that learns task after task, and is all that remains of each."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.execution import devices
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.graphs.nested import moved
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.progress import Watcher, unwatched
from lightgntk_core.studies.continual import learner, memory_file
from lightgntk_core.studies.continual.embedder import Embedder
from lightgntk_core.studies.continual.memory_file import Items
from lightgntk_core.studies.continual.selector import ContinualRidge, Statistics
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.studies.continual.task_pipeline import TaskPipeline
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.tasks.task import Task

STREAM_OPTIONS = {
    "dataset",
    "level",
    "size",
    "seeds",
    "split_seed",
    "classes_per_task",
    "order",
    "split",
}
"""The fields of `ContinualSpec` that describe the tasks, and so are not a memory's options."""


class Memory:
    """A few embedded samples of each class, from which the classifier is retrained.

    Options are those of `ContinualSpec` that concern the method, such as `per_class` and `seed`.

    Attributes:
        embedder: Frozen at the first task.
        items: What each task left. The learner reads these and nothing else.
        statistics: What the `ridge` selector keeps. Other methods keep nothing.
    """

    def __init__(self, method: str | None = None, device: str = "auto", **options: Any) -> None:
        if fixed := options.keys() & STREAM_OPTIONS:
            raise UserError(
                f"A memory takes one task at a time, so no {min(fixed)}. Give it per_class, and "
                "make the tasks with load_tasks."
            )
        self.options = {"method": method, **options}
        self.device = devices.resolve(device)
        self.embedder: Embedder | None = None
        self.items: tuple[Items, ...] = ()
        self.statistics: Statistics | None = None

    def __len__(self) -> int:
        return sum(len(items.y) for items in self.items)

    def __repr__(self) -> str:
        return f"Memory({len(self)} items of {len(self.classes)} classes, {self.bytes:,} bytes)"

    @property
    def classes(self) -> tuple[str, ...]:
        """Every class so far, in the order learnt."""
        return tuple(name for items in self.items for name in items.classes)

    @property
    def bytes(self) -> int:
        """The size, as stored, of the items with their labels and ids, and of the statistics."""
        return memory_file.size(self.items, self.statistics)

    @standard_torch()
    def learn(self, task: Task, watcher: Watcher = unwatched) -> Distilled:
        """Distil a task of new classes into the memory, which keeps no reference to it.

        Returns the task's own distilled set. If this fails, the memory is as it was.
        """
        task = replace(task, graph=task.graph.without_summaries())  # Each import has its own.
        spec = self._spec(task)
        task = replace(task, target=Classes(task.classes, "accuracy"))
        task = moved(task, self.device)  # A copy, so that what is computed on it goes with it.
        embedder = self.embedder or Embedder.starting_with(
            pipeline_for(task, spec, spec.seed, watcher)
        )
        pipeline = TaskPipeline(
            task, spec, spec.seed, watcher, embedder=embedder, position=len(self.items)
        )
        h, method, statistics = pipeline.frozen[: len(task.train)], None, None
        if spec.method == "ridge":
            known = (self.statistics or Statistics.empty(h)).extended(h, task.train.y)
            method = ContinualRidge(
                statistics=known, pool=h, kept=self._by_class(), ridge=spec.get("ridge")
            )
            statistics = known.compressed()
        distilled = pipeline.run_method(method)
        if isinstance(distilled, Selection):
            kept, ids = h[distilled.picks], task.names(task.train.anchors[distilled.picks])
        else:
            kept, ids = embedder(*distilled.samples(task)), None
        self.options, self.embedder, self.statistics = options_of(spec), embedder, statistics
        self.items += (Items(task.classes, kept, distilled.y, ids),)
        return replace(distilled, ids=ids)

    def head(self) -> learner.Head:
        """The classifier, retrained from nothing on the items."""
        if not self.items:
            raise UserError("This memory is empty. Call learn(task) first.")
        h = torch.cat([items.h for items in self.items])
        return learner.fit(h, torch.block_diag(*(items.targets for items in self.items)))[0]

    def predict(self, task: Task, split: Split | None = None) -> list[str]:
        """A class, out of all those learnt, for each sample of a split: by default the test one."""
        classes = self.classes
        return [classes[label] for label in self._scores(task, split).argmax(1).tolist()]

    def score(self, task: Task) -> float:
        """Test accuracy from 0 to 100, with no hint of which task this is."""
        label = {name: index for index, name in enumerate(self.classes)}
        labels = torch.tensor([label.get(name, -1) for name in task.classes], device=self.device)
        return metric_named("accuracy")(self._scores(task), labels[task.test.y.to(self.device)])

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        memory_file.write(Path(path), (self.options, self.embedder, self.items, self.statistics))

    @staticmethod
    def load(path: str | Path, device: str = "auto") -> Memory:
        """Open what `save` wrote, to use it or to go on learning."""
        memory = Memory(device=device)
        state = memory_file.read(Path(path), memory.device)
        memory.options, memory.embedder, memory.items, memory.statistics = state
        return memory

    def _spec(self, task: Task) -> ContinualSpec:
        """The options for this task, once it is known to be one that the memory can learn."""
        device = str(self.device)
        spec = ContinualSpec(dataset=task.name, level=task.level, device=device, **self.options)
        if self.embedder:
            self.embedder.check(task)
        if known := [name for name in task.classes if name in self.classes]:
            raise UserError(
                f"The memory already holds class {', '.join(known)}. A task must bring new classes."
            )
        if empty := [c for c, n in zip(task.classes, task.stratum_sizes(), strict=True) if not n]:
            raise UserError(
                f"Class {', '.join(empty)} has no training sample, so the memory would leave it "
                "out. Give it one, or use split seeded."
            )
        if METHODS[spec.method].synthetic and len(task.classes) < 2:
            raise UserError(
                f"{spec.method} needs two classes in a task. Use more, or a selection method."
            )
        return spec

    @standard_torch()
    def _scores(self, task: Task, split: Split | None = None) -> Tensor:
        head = self.head()
        assert self.embedder is not None
        task = replace(task, graph=task.graph.without_summaries())
        self.embedder.check(task)
        task = moved(replace(task, test=task.test if split is None else split), self.device)
        return head(self.embedder(task.graph, task.test))

    def _by_class(self) -> list[Tensor]:
        return [each.h[each.y == c] for each in self.items for c in range(len(each.classes))]


def options_of(spec: ContinualSpec) -> dict[str, Any]:
    """What a memory needs of a spec once it has its embedder, with every default filled in."""
    return spec.model_dump(exclude={*STREAM_OPTIONS, "device", "backbone"}, exclude_none=True)
