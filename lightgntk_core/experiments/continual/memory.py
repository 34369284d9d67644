"""A memory that learns task after task, and is all that remains of each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.data import layouts
from lightgntk_core.data.metrics import measure
from lightgntk_core.data.task import Split, Task
from lightgntk_core.data.tree import moved
from lightgntk_core.errors import UserError
from lightgntk_core.experiments import devices
from lightgntk_core.experiments.continual import learner, selector
from lightgntk_core.experiments.continual.embedder import Embedder
from lightgntk_core.experiments.continual.selector import Statistics
from lightgntk_core.experiments.continual.spec import ContinualSpec
from lightgntk_core.experiments.pipeline import Pipeline, Watcher, unwatched
from lightgntk_core.kernels.embedding import Embedded, Sampling, embed
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.storage.atomic import write_atomically
from lightgntk_core.storage.codec import decode, encode

FORMAT = 1
STREAM_OPTIONS = {
    "dataset", "level", "size", "seeds", "split_seed", "classes_per_task", "order", "split",
}  # fmt: skip
"""The fields of `ContinualSpec` that describe the tasks, and so are not a memory's options."""


@dataclass(frozen=True, eq=False)
class Items:
    """What one task left: embeddings, and a class index or a row of soft labels for each.

    `ids` holds the user's ids of selected samples, and is None for synthetic ones.
    """

    classes: tuple[str, ...]
    h: Tensor
    y: Tensor
    ids: list[Any] | None

    @property
    def targets(self) -> Tensor:
        return (F.one_hot(self.y, len(self.classes)) if self.y.dim() == 1 else self.y).float()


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
        return len(encode((self.items, self.statistics)))

    @devices.standard_torch()
    def learn(self, task: Task, watcher: Watcher = unwatched) -> Distilled:
        """Distil a task of new classes into the memory, which keeps no reference to it.

        Returns the task's own distilled set. If this fails, the memory is as it was.
        """
        spec, task = self._spec(task), moved(task, task.device)
        pipeline = Pipeline(replace(task, metric="accuracy"), spec, spec.seed, watcher)
        task, embedder = pipeline.task, self.embedder or first_embedder(pipeline, spec.damping)
        visible, statistics = task.visible, None
        counts, notes = quota(task, spec.per_class, None, METHODS[spec.method])
        h = embedder(visible.graph, visible.train + visible.valid)
        embedded = Embedded(h[: len(task.train)], h[len(task.train) :])
        generator = torch.Generator().manual_seed(spec.seed << 20 | len(self.items))
        problem = Problem(
            visible, counts, embedded, partial(watcher, "distill"), embedder.backbone, generator
        )
        if spec.method == "ridge":
            known = self.statistics or Statistics.empty(h)
            known = known.extended(embedded.train, task.train.y)
            distilled = selector.select(problem, known, self._by_class(), spec.ridge or 0)
            statistics = known.compressed()
        else:
            distilled = _distil_alone(problem, pipeline)
        if distilled.picks is None:
            assert distilled.graph is not None
            kept, ids = embedder(distilled.graph, distilled.split), None
        else:
            kept, ids = h[distilled.picks], task.names(task.train.anchors[distilled.picks])
        self.options, self.embedder, self.statistics = options_of(spec), embedder, statistics
        self.items += (Items(task.classes, kept, distilled.y, ids),)
        return replace(distilled, ids=ids, notes=(*notes, *distilled.notes))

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
        return measure("accuracy", self._scores(task), labels[task.test.y.to(self.device)])

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        state = self.options, self.embedder, self.items, self.statistics
        write_atomically(Path(path), encode({"memory": FORMAT, "state": state}))

    @staticmethod
    def load(path: str | Path, device: str = "auto") -> Memory:
        memory = Memory(device=device)
        try:
            stored = decode(Path(path).read_bytes(), memory.device, (Embedder, Items, Statistics))
            if not (newer := stored["memory"] > FORMAT):
                memory.options, memory.embedder, memory.items, memory.statistics = stored["state"]
        except OSError as error:
            raise UserError(f"Could not read {path}: {error.strerror}. Check the path.") from error
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise UserError(
                f"{path} is damaged, is not a memory, or was made by a newer LightGNTK. "
                "Give a file that Memory.save wrote."
            ) from error
        if newer:
            raise UserError(f"{path} was made by a newer LightGNTK; upgrade to open it.")
        return memory

    def _spec(self, task: Task) -> ContinualSpec:
        """The options for this task, once it is known to be one that the memory can learn."""
        device = str(self.device)
        spec = ContinualSpec(dataset=task.name, level=task.level, device=device, **self.options)
        self._check_features(task)
        if known := [name for name in task.classes if name in self.classes]:
            raise UserError(
                f"The memory already holds class {', '.join(known)}. A task must bring new classes."
            )
        if empty := [c for c, n in zip(task.classes, task.class_sizes(), strict=True) if not n]:
            raise UserError(
                f"Class {', '.join(empty)} has no training sample, so the memory would leave it "
                "out. Give it one, or use split seeded."
            )
        if METHODS[spec.method].synthetic and len(task.classes) < 2:
            raise UserError(
                f"{spec.method} needs two classes in a task. Use more, or a selection method."
            )
        return spec

    def _check_features(self, task: Task) -> None:
        if self.embedder is None:
            return
        layouts.require_columns(self.embedder.columns, task.name, "The memory")
        if self.embedder.features != _features(task):
            raise UserError(
                f"The memory was made from {self.embedder.features}, and this task has "
                f"{_features(task)}. Give it the same features, encoded and scaled alike."
            )

    @devices.standard_torch()
    def _scores(self, task: Task, split: Split | None = None) -> Tensor:
        head = self.head()
        self._check_features(task)
        assert self.embedder is not None
        task = moved(replace(task, test=task.test if split is None else split), self.device)
        return head(self.embedder(task.graph, task.test))

    def _by_class(self) -> list[Tensor]:
        return [each.h[each.y == c] for each in self.items for c in range(len(each.classes))]


def options_of(spec: ContinualSpec) -> dict[str, Any]:
    """What a memory needs of a spec once it has its embedder, with every default filled in."""
    return spec.model_dump(exclude={*STREAM_OPTIONS, "device", "backbone"}, exclude_none=True)


def first_embedder(pipeline: Pipeline, damping: float | None) -> Embedder:
    """The embedder for a stream that starts with the pipeline's task."""
    task = pipeline.task
    weights = dict(pipeline.backbone.state_dict()) if task.level == "graph" else None
    columns = layouts.columns(layouts.of(task.name))
    return Embedder(task.level, _features(task), damping, weights, columns)


def _features(task: Task) -> str:
    return f"{task.level}s with {task.graph.x.shape[1]:,} feature columns ({task.encoding})"


def _distil_alone(problem: Problem, pipeline: Pipeline) -> Distilled:
    """Run a method of the registry on one task."""
    spec, method, h = pipeline.spec, METHODS[pipeline.spec.method], problem.embeddings
    if spec.spectrum and spec.p:
        # Spectra are sampled inside a backbone. For nodes, one is pretrained on this task.
        sampling = Sampling(spec.spectrum, spec.p, spec.seed, spec.max_neighbours)
        h = embed(problem.backbone or pipeline.backbone, problem.task, sampling, problem.progress)
    elif not method.synthetic:
        centre = h.train.mean(0)
        scale = (h.train - centre).square().sum(1).mean().sqrt().clamp(min=1e-12)
        h = Embedded((h.train - centre) / scale, (h.valid - centre) / scale)
    function = resolve_name(f"lightgntk_core.methods.{method.function}")
    distilled = function(replace(problem, embedded=h), **spec.values(method.options))
    return replace(distilled, notes=(*h.notes, *distilled.notes))
