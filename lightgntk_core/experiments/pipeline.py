"""load → pretrain → kernel → distill → evaluate, each stage cached by all that it depends on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor, nn

from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import Task
from lightgntk_core.evaluation.prototype import untuned
from lightgntk_core.evaluation.trial import Evaluation, Trial
from lightgntk_core.experiments import devices
from lightgntk_core.experiments.result import STAGES
from lightgntk_core.experiments.spec import Spec, refuse_if_it_propagates
from lightgntk_core.kernels.embedding import Embedded, Sampling, embed
from lightgntk_core.kernels.spectrum import Spectra, decompose
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.distilled import Distilled, Problem
from lightgntk_core.methods.registry import EVALUATORS, METHODS
from lightgntk_core.models.backbone import Backbone, Encoder
from lightgntk_core.models.own import Lookup, Wrapped, with_embeddings
from lightgntk_core.models.pretraining import pretrain
from lightgntk_core.progress import Progress
from lightgntk_core.storage import shelf
from lightgntk_core.storage.cache import StageCache
from lightgntk_core.storage.weights import Weights, shelved_embeddings
from lightgntk_core.version import STAGE_VERSIONS, VERSION

T = TypeVar("T")


class Watcher(Protocol):
    """A `Progress` that is also told the stage."""

    def __call__(self, stage: str, done: float, /, **point: float) -> None: ...


def unwatched(stage: str, done: float, /, **point: float) -> None:
    """Ignore progress."""


class Pipeline:
    """The stages after loading, for one task and one seed. Each runs only if it is needed.

    A user's own `module` may stand in for the backbone. Its code has no key, so then nothing is
    cached.
    """

    def __init__(
        self, task: Task, spec: Spec, seed: int,
        watcher: Watcher = unwatched, module: nn.Module | None = None,
    ) -> None:  # fmt: skip
        self.device, self.module = devices.resolve(spec.device), module
        self.task, self.spec, self.seed, self.watcher = task.to(self.device), spec, seed, watcher
        self.cache, self.seconds = StageCache(self.device), dict.fromkeys(STAGES, 0.0)
        if module is not None:
            refuse_if_it_propagates(spec.model_dump(), "your own module")

    @cached_property
    def inputs(self) -> Task:
        """The task as the backbone reads it."""
        if not self.spec.embeddings:
            return self.task
        return with_embeddings(
            self.task, shelved_embeddings(self.spec.embeddings, self.task.name).to(self.device)
        )

    @cached_property
    def backbone(self) -> Encoder:
        def compute(generator: torch.Generator, progress: Progress) -> dict[str, Tensor]:
            return pretrain(
                self.task.visible, self.spec.pretrain_steps or 0, generator, progress
            ).state_dict()

        level = self.task.level
        given: Encoder
        if self.module is not None:
            given = Wrapped(level, self.module)
        elif self.spec.embeddings:
            given = Lookup(level)
        elif self._saved:
            given = self._saved.backbone_for(self.task)
        else:
            return Backbone.restore(level, self._stage("pretrain", self._backbone_key, compute))
        graph, anchors = self.inputs.visible.training_graph
        return given.to(self.device).calibrate(graph, replace(self.task.train, anchors=anchors))

    @cached_property
    def _saved(self) -> Weights | None:
        name = self.spec.backbone
        return Weights.parse(shelf.find("backbone", name).read_bytes(), name) if name else None

    @property
    def origin(self) -> dict[str, Any]:
        """The facts that go with whatever this pipeline makes."""
        return {
            "spec": self.spec.model_dump(),
            "seed": self.seed,
            "classes": self.task.classes,
            "encoding": self.task.encoding,
            "data": self.task.visible.fingerprint,
            **({} if self.module is None else {"module": type(self.module).__name__}),
        }

    @cached_property
    def embedded(self) -> Embedded:
        spec, backbone, sampling = self.spec, self.backbone, None
        if spec.spectrum and spec.p:
            sampling = Sampling(spec.spectrum, spec.p, self.seed, spec.max_neighbours, self.spectra)
        return self._stage(
            "kernel",
            self._kernel_key,
            lambda _, progress: embed(backbone, self.inputs.visible, sampling, progress),
        )

    def distill(self) -> Distilled:
        spec, method, task = self.spec, METHODS[self.spec.method], self.task
        counts, notes = quota(task, spec.per_class, spec.size, method)
        backbone = self.backbone if method.backbone(task.level) else None
        embedded = None if backbone is None else self.embedded
        function, options = (
            resolve_name(f"lightgntk_core.methods.{method.function}"),
            spec.values(method.options),
        )

        def compute(generator: torch.Generator, progress: Progress) -> Distilled:
            return function(
                Problem(task.visible, counts, embedded, progress, backbone, generator), **options
            )

        source = self._kernel_key if embedded else self._data_key
        distilled = self._stage("distill", (source, method.function, counts, options), compute)
        origin, notes = self.origin, notes + (self._saved.caveats(task) if self._saved else ())
        notes += (
            *(embedded.notes if embedded else ()),
            *distilled.notes,
            *devices.notes(spec.device),
        )
        return replace(distilled.with_samples(task), notes=notes, origin=origin)

    def evaluate(self, distilled: Distilled) -> Evaluation:
        evaluator = EVALUATORS[self.spec.evaluator]
        task, backbone = (self.inputs, self.backbone) if evaluator.backbone else (self.task, None)
        function, options = (
            resolve_name(f"lightgntk_core.evaluation.{evaluator.function}"),
            self.spec.values(evaluator.options),
        )

        def compute(generator: torch.Generator, progress: Progress) -> Evaluation:
            evaluation = function(Trial(task, distilled, backbone, progress, generator), **options)
            if isinstance(backbone, Backbone) and task.level == "edge":
                return replace(evaluation, untuned=untuned(backbone, task))
            return evaluation

        content = (
            replace(distilled, ids=None, trace={}, notes=(), origin={}),
            distilled.origin["spec"]["ridge"],
        )
        source = self._backbone_key if backbone else None
        key = task.fingerprint, source, evaluator.function, options, content
        return self._stage("evaluate", key, compute)

    @property
    def _data_key(self) -> tuple[Any, ...]:
        return (self.task.visible.fingerprint,)

    @property
    def _backbone_key(self) -> tuple[Any, ...]:
        source = self.spec.backbone or self.spec.embeddings or self.spec.pretrain_steps
        return self._data_key, STAGE_VERSIONS["pretrain"], source

    @property
    def _kernel_key(self) -> tuple[Any, ...]:
        return (
            self._backbone_key,
            STAGE_VERSIONS["spectra"],
            STAGE_VERSIONS["kernel"],
            self.spec.values(("p", "max_neighbours")) | {"spectrum": self.spec.spectrum or "exact"},
        )

    def spectra(self, adjacency: Sparse, degree: Tensor, ptr: Tensor) -> Spectra:
        """`decompose`, through the cache."""
        key = "spectra", STAGE_VERSIONS["spectra"], self.device.type, adjacency, degree, ptr
        compute = partial(decompose, adjacency, degree, ptr)
        return self.cache.get(key, compute, partial(self.watcher, "kernel"))[0]

    def _stage(
        self, stage: str, key: tuple[Any, ...], compute: Callable[[torch.Generator, Progress], T]
    ) -> T:
        progress = partial(self.watcher, stage)
        progress(0)
        # Each stage has its own stream of random numbers.
        generator = torch.Generator().manual_seed(self.seed * len(STAGES) + STAGES.index(stage))
        if self.module is not None:
            return compute(generator, progress)
        key = stage, STAGE_VERSIONS[stage], VERSION, self.device.type, self.seed, key
        value, self.seconds[stage] = self.cache.get(
            key, partial(compute, generator, progress), progress
        )
        progress(1)
        return value
