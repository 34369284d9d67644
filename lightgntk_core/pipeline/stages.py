"""pretrain → kernel → distill → evaluate, in memory, each stage cached by all that it reads."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import torch
from torch import Generator, Tensor

from lightgntk_core.component import Component
from lightgntk_core.encoders.base import Encoder
from lightgntk_core.encoders.gin import HopGin
from lightgntk_core.encoders.randomness import seeded_globally
from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.evaluators.references import with_references
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.graphs.nested import moved
from lightgntk_core.graphs.records import summary_rows
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.kernels import weighing
from lightgntk_core.kernels.embedding import Embedded, Sampling, embed
from lightgntk_core.kernels.spectrum import Spectra, decompose
from lightgntk_core.methods.base import Method
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.distilled import Distilled, Selection, Synthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.cache import StageCache
from lightgntk_core.pipeline.plug_in_checks import blamed, check_evaluation, check_set
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.target_rules import require_target
from lightgntk_core.progress import Progress, Watcher, silent, unwatched
from lightgntk_core.tasks.task import Task
from lightgntk_core.version import STAGE_VERSIONS, STAGES, VERSION

T = TypeVar("T")
C = TypeVar("C", bound=Component)
PAIRS_READ_ALL = (
    "Built-in evaluators read these pairs in the whole graph, not only in the set's own context."
)


@dataclass
class Pipeline:
    """The stages after loading, for one task and one seed. Each runs only if it is needed.

    Attributes:
        task: On the device that is to compute.
        own_encoder: The user's model, in place of pretraining.
        cached: Whether to use the cache. A plug-in's stage never does, as its code has no key.
        notes: What to tell the user beside any set that is made.
        seconds: What each stage took when it was first computed.
    """

    task: Task
    spec: Spec
    seed: int
    watcher: Watcher = unwatched
    own_encoder: Encoder | None = None
    cached: bool = True
    notes: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))

    def __post_init__(self) -> None:
        self.cache = StageCache(self.task.device)
        self._own_key = None
        if self.own_encoder is not None:
            self._own_key = self.own_encoder.content_hash()
            self.cached = self.cached and self._own_key is not None

    @cached_property
    def backbone(self) -> Encoder:
        """The encoder before any label has weighed its parts."""
        if self.own_encoder is None:
            recipe = self._configured(PretrainedGin)
            weights = self._stage(
                "pretrain", lambda: self._encoder_key, partial(recipe.fit, self.task.visible)
            )
            return recipe.restore(self.task.level, weights)
        graph, anchors = self.inputs.visible.training_graph
        encoder = deepcopy(self.own_encoder).to(self.task.device)
        return encoder.calibrate(graph, replace(self.task.train, anchors=anchors))

    @cached_property
    def encoder(self) -> Encoder:
        """What methods read. Training labels weigh its parts; an evaluator weighs them afresh."""
        backbone = self.backbone
        if not isinstance(backbone, HopGin):
            return backbone
        weigh = partial(weighing.by_training, backbone, self.task.visible)
        if self.cached:
            key = "shares", VERSION, self.task.device.type, self.seed, self._encoder_key
            shares, seconds = self.cache.get(key, weigh, silent)
        else:
            shares, seconds = self.cache.time(weigh)
        self.seconds["pretrain"] += seconds
        return backbone.mixed(shares)

    @cached_property
    def inputs(self) -> Task:
        """The task as the encoder reads it."""
        return self.task if self.own_encoder is None else self.own_encoder.view(self.task)

    @cached_property
    def embedded(self) -> Embedded:
        spec, encoder, sampling = self.spec, self.encoder, None
        if spec.spectrum and spec.p:
            sampling = Sampling(spec.spectrum, spec.p, self.seed, spec.max_neighbours, self.spectra)

        def compute(generator: Generator, progress: Progress) -> Embedded:
            return embed(encoder, self.inputs.visible, sampling, progress)

        return self._stage("kernel", lambda: self._kernel_key, compute)

    def distill(self, outside: Distilled | None = None) -> Distilled:
        """The spec's set, or the one made `outside`, with its samples and its origin."""
        made = self.run_method() if outside is None else moved(outside, self.task.device)
        distilled = self.attach(made)
        distilled = replace(distilled, overlap=distilled.samples(self.task)[1].overlap)
        notes = (*distilled.notes, *self.notes)
        if self.task.level.of_pairs and self.spec.context:
            notes += (PAIRS_READ_ALL,)
        return replace(distilled, notes=notes, origin=self.origin, own_encoder=self.own_encoder)

    def attach(self, made: Distilled, context: str | None = None) -> Distilled:
        """By default with the spec's context. That of `whole`, or of a run in format 1, is full."""
        return made.attach(self.task, context or self.spec.context or "full")

    def run_method(self, method: Method | None = None) -> Distilled:
        """Only what the spec's method returns. A study may give its own instance instead."""
        spec, task = self.spec, self.task
        ours = spec.method in METHODS.built_in
        chosen = method or self._configured(METHODS[spec.method])
        counts, notes = quota(task, spec.per_class, spec.size, type(chosen))
        embedded, encoder = None, None
        if chosen.needs_encoder(task.level):
            embedded, encoder = self.embedded, self.encoder
            notes += embedded.notes

        def key() -> Any:
            source = task.visible.content if encoder is None else self._kernel_key
            return source, chosen.name, counts, chosen.model_dump()

        def compute(generator: Generator, progress: Progress) -> Distilled:
            if ours:
                problem = Problem(task.visible, counts, generator, progress, embedded, encoder)
                return _checked(chosen.distill(problem), chosen, sum(counts))
            # Another's code might edit its inputs, and later stages read them too.
            given = deepcopy((task.visible, counts, embedded, encoder))
            with blamed(chosen.name, chosen.distill):
                made = chosen.distill(Problem(*given[:2], generator, progress, *given[2:]))
                _checked(made, chosen, sum(counts))
                check_set(chosen.name, made, task, sum(counts) if chosen.takes_budget else math.inf)
            return made

        made = self._stage("distill", key, compute, ours)
        return replace(made, notes=(*notes, *made.notes))

    def evaluate(self, distilled: Distilled, references: bool = True) -> Evaluation:
        """Without `references`, the scores that stand beside the set's own are left out."""
        evaluator = self._configured(EVALUATORS[self.spec.evaluator])
        ours = evaluator.name in EVALUATORS.built_in
        task, encoder = self.task, None
        references &= task.level.shares_graph  # Graphs have none, so one cached result serves both.
        if evaluator.needs_encoder(task.level):
            task, encoder = self.inputs, self.backbone
        # An evaluator is given only what its key covers.
        bare = replace(distilled, ids=None, trace={}, notes=(), origin={}, own_encoder=None)
        bare = replace(bare, extras={})
        if isinstance(bare, Selection):
            bare = replace(bare, node_ids=None)

        def compute(generator: Generator, progress: Progress) -> Evaluation:
            given = (task, bare) if ours else deepcopy((task, bare))
            trial = Trial(evaluator.name, *given, generator, progress, encoder)
            trial, weighed = _with_parts_weighed(trial)
            with nullcontext() if ours else blamed(evaluator.name, evaluator.evaluate):
                evaluation = evaluator.evaluate(trial)
            if not isinstance(evaluation, Evaluation):
                raise UserError(f"{evaluator.name} must return what `trial.conclude` gives.")
            if not ours:
                check_evaluation(evaluator.name, evaluation)
            evaluation = replace(evaluation, details=evaluation.details | weighed)
            return with_references(evaluation, trial, self.task) if references else evaluation

        def key() -> Any:
            source = None if encoder is None else self._encoder_key
            how = evaluator.name, evaluator.model_dump(), references
            return self.task.content, source, how, bare

        return self._stage("evaluate", key, compute, ours)

    def spectra(self, adjacency: Sparse, degree: Tensor, ptr: Tensor) -> Spectra:
        """`decompose`, through the cache."""
        compute = partial(decompose, adjacency, degree, ptr)
        if not self.cached:
            return compute()
        key = "spectra", STAGE_VERSIONS["spectra"], ptr.device.type, adjacency, degree, ptr
        return self.cache.get(key, compute, partial(self.watcher, "kernel"))[0]

    def seed_for(self, stage: str) -> int:
        return self.seed * len(STAGES) + STAGES.index(stage)

    @property
    def origin(self) -> dict[str, Any]:
        """The facts that go with whatever this pipeline makes."""
        sizes = self.task.statistics()
        return {
            "spec": self.spec.model_dump(),
            "seed": self.seed,
            "classes": self.task.target.names,
            "target": self.task.target.kind,
            "encoding": self.task.encoding,
            "columns": self.task.graph.schema.inputs(),
            "summaries": summary_rows(self.task.graph.schema),
            "data": self.task.visible.fingerprint,
            "extent": {"nodes": sizes["nodes"], "edges": sizes["edges"]},
        }

    @property
    def _encoder_key(self) -> tuple[Any, ...]:
        source = self._own_key or (PretrainedGin.name, self.spec.values(PretrainedGin.model_fields))
        return self.task.visible.content, STAGE_VERSIONS["pretrain"], source

    @property
    def _kernel_key(self) -> tuple[Any, ...]:
        sampling = self.spec.spectrum or "exact", self.spec.p, self.spec.max_neighbours
        return self._encoder_key, STAGE_VERSIONS["spectra"], STAGE_VERSIONS["kernel"], sampling

    def _configured(self, component: type[C]) -> C:
        if issubclass(component, Method | Evaluator):
            require_target(component, self.task.target.kind, self.task.level)
        return component.configured(self.task.level, self.spec.model_dump())

    def _stage(
        self,
        stage: str,
        key: Callable[[], Any],
        compute: Callable[[Generator, Progress], T],
        ours: bool = True,
    ) -> T:
        progress, device = partial(self.watcher, stage), self.task.device
        seed = self.seed_for(stage)
        work = partial(compute, torch.Generator().manual_seed(seed), progress)
        progress(0)
        if not ours:
            with seeded_globally(seed, device):
                value, self.seconds[stage] = self.cache.time(work)
        elif self.cached:
            whole_key = stage, STAGE_VERSIONS[stage], VERSION, device.type, self.seed, key()
            value, self.seconds[stage] = self.cache.get(whole_key, work, progress)
        else:
            value, self.seconds[stage] = self.cache.time(work)
        progress(1)
        return value


def _with_parts_weighed(trial: Trial) -> tuple[Trial, dict[str, float]]:
    """The trial with any parts of its encoder weighed for its set, and that choice as a detail."""
    encoder = trial.encoder
    if not isinstance(encoder, HopGin):
        return trial, {}
    shares = weighing.by_validation(encoder, trial.task, trial.graph, trial.train, trial.valid)
    return replace(trial, encoder=encoder.mixed(shares)), {"own_share": float(shares[1])}


def _checked(made: Distilled, method: Method, budget: int) -> Distilled:
    """Scores are compared by budget, so no method may exceed its own."""
    kind = Synthetic if method.synthetic else Selection
    if not isinstance(made, kind):
        raise UserError(
            f"{method.name} must return a {kind.__name__}, not a {type(made).__name__}."
        )
    if method.takes_budget and len(made) > budget:
        raise UserError(f"{method.name} made {len(made):,} items, over its budget of {budget:,}.")
    return made
