"""The Python interface."""

from collections.abc import Sequence
from typing import Any

from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError, known
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.evaluators.trial import Evaluation
from lightgntk_core.execution import devices, memory_limits, outside_sets, own_evaluators
from lightgntk_core.execution.loading import load_task
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.execution.reopening import evaluation_of
from lightgntk_core.execution.running import Listener, execute
from lightgntk_core.graphs.nested import moved
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.pipeline.options import AUTO, OWN, applicable, needs_propagation
from lightgntk_core.pipeline.size_search import smallest_set
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.pipeline.target_rules import with_total_budget
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.export.molecules import with_smiles
from lightgntk_core.workspace.imports.resolving import read_in_memory, resolve
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from lightgntk_core.workspace.weights import Weights

FIXED = {"dataset", "level", "split_seed", "seeds"}
"""The options of a spec that a task has settled already."""


@standard_torch()
def load(
    dataset: Any,
    level: str | None = None,
    split_seed: int = 0,
    *,
    label: str | Sequence[str] | None = None,
    threshold: float | None = None,
    files: dict[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    metric: str | None = None,
    name: str | None = None,
    in_memory: bool = False,
    **mapping: Any,
) -> Task:
    """Read a dataset, and split it for training, validation and test.

    Your own data is imported into the workspace, and `task.name` stands for it from then on. What
    an import drops or fills in is logged as a warning.

    Args:
        dataset: A name, which is downloaded if need be, or your own data: a path, PyG `Data` or a
            dataset or list of them, a NetworkX graph or a list of them, a DataFrame, or a dict of
            DataFrames and arrays with names such as nodes and edges.
        level: "graph", "node" or "edge"; by default the dataset's own.
        split_seed: Decides whatever the dataset's split leaves open.
        label: The column to predict, or a list of them. "" makes a graph a link task.
        threshold: Cuts a numeric label: values from this one up are class 1.
        files: The file, sheet or array that has a role, such as `{"labels": "groups.csv"}`.
        ignore: Node columns that are not features.
        metric: What to score by; by default whatever suits the labels.
        name: The name to import the data under.
        in_memory: Keep nothing in the workspace or the cache. The task then has no name for `run`.
        **mapping: The other import options, such as `id`, `split` and `categorical`.

    >>> load("blocks-200", in_memory=True)
    Task(blocks-200, 160 nodes to train on)
    """
    mapping |= {"label": label, "threshold": threshold, "ignore": ignore, "metric": metric}
    mapping["files"] = files
    split_seed = Spec(dataset="", split_seed=split_seed).split_for(0)  # The spec checks it.
    if in_memory:
        entry, read = read_in_memory(dataset, name, **mapping)
        return make_task(read, entry.name, entry.level(level), split_seed)
    return load_task(resolve(dataset, name, **mapping), level, split_seed)[0]


@memory_limits.explained()
@standard_torch()
def pretrain(
    task: Task,
    *,
    pretrain_steps: int | None = None,
    width: int | None = None,
    layers: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    cache: bool = True,
) -> Weights:
    """Fit a backbone to the task without its labels, to `save` or to pass as `backbone=`.

    Args:
        task: What `load` returned.
        pretrain_steps: By default 200, or 100 at node level.
        width: Of each layer; by default 64.
        layers: By default 3 at graph level, and otherwise 2.
        seed: By default 0.
        device: "auto", "cpu", "cuda" or "cuda:N".
        cache: Whether to read and write the stage cache.

    >>> pretrain(load("motifs-100", in_memory=True), pretrain_steps=2, width=16, cache=False)
    Weights(pretrained on motifs-100)
    """
    task = _as_it_is_now(task)
    if pretrain_steps is None and not task.level.shares_graph:
        pretrain_steps = PretrainedGin().pretrain_steps  # A run on graphs takes none by default.
    options: dict[str, Any] = {"pretrain_steps": pretrain_steps, "width": width, "layers": layers}
    options |= {"seed": seed, "device": device}
    pipeline = _pipeline(task, options, "pretrain", cache)
    return Weights.of(pipeline.backbone, pipeline.origin)


@memory_limits.explained()
@standard_torch()
def distill(
    task: Task,
    method: str | None = None,
    *,
    per_class: int | None = None,
    size: int | str | None = None,
    within: float | None = None,
    spectrum: str | None = None,
    p: float | None = None,
    backbone: Any = None,
    embeddings: Any = None,
    seed: int | None = None,
    device: str | None = None,
    cache: bool = True,
    **options: Any,
) -> Distilled:
    """Distil the task's training split, with one seed.

    Args:
        task: What `load` returned.
        method: By default "committee" for graphs, and otherwise "ridge".
        per_class: Items for each class; by default 10.
        size: Items in all, or a share such as "2.6%", in place of `per_class`. It is 100 by
            default if the labels are numbers, or several. "auto" finds the smallest set that will
            do for the `evaluator`, and gives it a `learning_curve`.
        within: How many points below all the data that set may score; by default 2.
        spectrum: Which eigenpairs the embeddings keep; by default the method's own choice.
        p: The share of eigenpairs that a sampled spectrum keeps.
        backbone: Your own `torch.nn.Module`, the result of `pretrain`, or a saved one's path.
        embeddings: A matrix or a file with a row for each graph or node, in place of a backbone.
        seed: By default 0.
        device: "auto", "cpu", "cuda" or "cuda:N".
        cache: Whether to read and write the stage cache.
        **options: The method's own, such as `ridge` or `steps`, and the backbone's, such as
            `pretrain_steps`. `learner` is a name, or a model of your own as for `evaluate`, which
            chooses among a few sets.

    Returns:
        A `Selection` or a `Synthetic` set. Its `to_pyg()` gives stock PyG objects.

    >>> distill(load("blocks-200", in_memory=True), "random", size="5%", cache=False)
    Selection(10 items)
    """
    options |= {
        "method": method,
        "per_class": per_class,
        "size": size,
        "within": within,
        "spectrum": spectrum,
        "p": p,
    }
    options |= {"backbone": backbone, "embeddings": embeddings, "seed": seed, "device": device}
    task = _as_it_is_now(task)
    if own_evaluators.is_own(options.get("learner")):
        made = own_evaluators.distill(task, options, lambda o: _pipeline(task, o, "distill", cache))
    else:
        pipeline = _pipeline(task, options, "distill", cache)
        made = smallest_set(pipeline) if pipeline.spec.size == AUTO else pipeline.distill()
    return with_smiles(made, task)


@memory_limits.explained()
@standard_torch()
def evaluate(
    task: Task,
    distilled: Any,
    evaluator: Any = None,
    *,
    backbone: Any = None,
    embeddings: Any = None,
    seed: int | None = None,
    device: str | None = None,
    cache: bool = True,
    **options: Any,
) -> Evaluation:
    """Train on a distilled set, and score on the task's test split.

    Args:
        task: The task that the set was made for.
        distilled: What `distill` returned, or a set made elsewhere: a path, a PyG `Data` or a list
            of them, or a list of ids. Such a set is scored as a stored run, whose id is the
            evaluation's `run`, if the workspace can hold the task and the backbone.
        evaluator: A name; by default that of the set's method. Or a scikit-learn classifier, a PyG
            module, or a function `fit(train)` that returns `predict`. A copy is trained.
        backbone, embeddings: As for `distill`; by default those that made the set. A copy is
            fine-tuned.
        seed, device: By default those that made the set.
        cache: Whether to read and write the stage cache.
        **options: The evaluator's own, such as `rounds`, and the backbone's.

    >>> task = load("blocks-200", in_memory=True)
    >>> evaluate(task, distill(task, "random", cache=False), "sgc", cache=False).score > 50
    True
    """
    task = _as_it_is_now(task)
    options |= {"backbone": backbone, "embeddings": embeddings, "seed": seed, "device": device}
    options = {name: value for name, value in options.items() if value is not None}
    model = evaluator if own_evaluators.is_own(evaluator) else None
    if model is not None:
        evaluator = own_evaluators.stand_in(task)
    if not isinstance(distilled, Distilled):
        if fixed := options.keys() & FIXED:
            raise UserError(f"This step has one task and one seed, so no {min(fixed)}.")
        if evaluator:
            options["evaluator"] = evaluator
        if model is None and outside_sets.can_store(task, backbone):
            place = {"dataset": task.name, "level": str(task.level), "split_seed": task.split_seed}
            spec = outside_sets.spec_for(distilled, **place, **options)
            devices.resolve(spec.device)
            stored = Run.create(spec.model_dump())
            execute(stored, cached=cache)
            return evaluation_of(stored)
        parts = outside_sets.read(distilled)[1]
        outside = outside_sets.fitted_to(task, parts)
        chosen = outside_sets.options_for(task, outside, outside_sets.recorded(parts), options)
        chosen = {name: value for name, value in chosen.items() if name not in FIXED}
        pipeline = _pipeline(task, chosen, "evaluate", cache)
        return own_evaluators.evaluate(pipeline, pipeline.distill(outside), model)
    if distilled.origin.get("data") != task.visible.fingerprint:
        raise UserError(
            "This set was distilled from another dataset, level or split; load that task."
        )
    made = distilled.origin["spec"] | {"seed": distilled.origin["seed"]}
    made["evaluator"] = known("evaluator", evaluator or made["evaluator"], EVALUATORS)
    encoder = distilled.own_encoder
    if options.keys() & OWN:
        made, encoder = made | dict.fromkeys((*OWN, *PretrainedGin.model_fields)), None
    inherited = {name: made.get(name) for name in applicable(made) - FIXED}
    pipeline = _pipeline(task, inherited | options, "evaluate", cache, encoder)
    distilled = moved(distilled, pipeline.task.device)
    if "context" in options:
        distilled = pipeline.attach(distilled)
    return own_evaluators.evaluate(pipeline, distilled, model)


@standard_torch()
def run(spec: Spec, listener: Listener | None = None) -> Result:
    """Run every seed of an experiment, and keep it in a run folder.

    Args:
        spec: The experiment.
        listener: Is called with a dict of the stage, its finished fraction, the seed's index and
            the curve.

    >>> len(run(Spec(dataset="blocks-200", method="random", evaluator="sgc", seeds=2)).scores)
    2
    """
    if not isinstance(spec, Spec):
        raise UserError(f"Give a Spec, not a {type(spec).__name__}.")
    spec = library.ready(spec)
    devices.resolve(spec.device)
    return execute(Run.create(spec.model_dump()), listener)


def _as_it_is_now(task: Task) -> Task:
    """Its tensors may have been edited in place, so nothing that was derived from them is kept."""
    if not isinstance(task, Task):
        raise UserError(f"Give the task that load returned, not a {type(task).__name__}.")
    return moved(task, task.device)


def _pipeline(
    task: Task, options: dict[str, Any], stage: str, cache: bool, model: Any = None
) -> Pipeline:
    if fixed := options.keys() & FIXED:
        raise UserError(
            f"This step has one task and one seed, so no {min(fixed)}. Use load or run."
        )
    given = {kind: options[kind] for kind in OWN if options.get(kind) is not None}
    titles = {
        kind: each if isinstance(each, str) else f"your own {type(each).__name__}"
        for kind, each in given.items()
    }
    options = options | titles | {"level": task.level}
    if not task.target.has_classes:
        options = with_total_budget(options, task.name)
    spec = Spec(**options, dataset=task.name)
    memory_limits.check(task, spec, devices.resolve(spec.device), (stage,))
    if model is None or not given:
        model = next(iter(given.values()), None)
    pipeline = pipeline_for(task, spec, spec.seed, model=model, cached=cache)
    if pipeline.own_encoder is not None and (user := needs_propagation(spec.model_dump())):
        pipeline.own_encoder.propagating(user)
    return pipeline
