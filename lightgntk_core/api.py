"""The Python interface. Options are the fields of `Spec`."""

from typing import Any

from torch import nn

from lightgntk_core.data.task import Task
from lightgntk_core.data.tree import moved
from lightgntk_core.errors import UserError
from lightgntk_core.evaluation.trial import Evaluation
from lightgntk_core.experiments import devices, memory
from lightgntk_core.experiments.bringing import named
from lightgntk_core.experiments.loading import load_task
from lightgntk_core.experiments.pipeline import Pipeline
from lightgntk_core.experiments.result import Result
from lightgntk_core.experiments.running import Listener, execute
from lightgntk_core.experiments.spec import OWN, Spec, options_for
from lightgntk_core.importing.resolving import resolve
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.methods.registry import EVALUATORS
from lightgntk_core.storage.runs import Run
from lightgntk_core.storage.weights import Weights


@devices.standard_torch()
def load(dataset: Any, level: str | None = None, split_seed: int = 0, **mapping: Any) -> Task:
    """A dataset as a task, at `level` or else at its own.

    `dataset` is a name, which is downloaded if need be, or your own data: a path, PyG `Data` or a
    dataset or list of them, a NetworkX graph or a list of them, a DataFrame, or a dict of
    DataFrames called nodes, edges and graphs. Your data is imported into the workspace, and
    `task.name` stands for it from then on. `mapping` gives columns their roles, as in
    `label="pIC50", threshold=7`, and may give the `name`. What an import drops or fills in is
    logged as a warning.
    """
    spec = Spec(dataset=resolve(dataset, **mapping), level=level, split_seed=split_seed)
    return load_task(spec.dataset, spec.level, split_seed)[0]


@memory.explained()
@devices.standard_torch()
def pretrain(task: Task, **options: Any) -> Weights:
    """A backbone fitted to the task without labels, to `save` or to pass as `backbone=`."""
    if given := options.keys() & OWN:
        raise UserError(f"pretrain makes a backbone, so it takes no {min(given)}.")
    pipeline = _pipeline(_as_it_is_now(task), {}, options, "pretrain")
    return Weights.of(pipeline.backbone, pipeline.origin)


@memory.explained()
@devices.standard_torch()
def distill(task: Task, method: str | None = None, **options: Any) -> Distilled:
    """Distil the task's training split, with one seed.

    `backbone` may be your own `torch.nn.Module`, the result of `pretrain`, or a saved one's path.
    `embeddings` may be a matrix or a file, with a row for each graph or node.
    """
    return _pipeline(_as_it_is_now(task), {"method": method}, options, "distill").distill()


@memory.explained()
@devices.standard_torch()
def evaluate(
    task: Task, distilled: Distilled, evaluator: str | None = None, **options: Any
) -> Evaluation:
    """Train on `distilled` and score on the task's test split; by default as its method says.

    A set that your own module chose needs it again, as `backbone`. A copy is fine-tuned.
    """
    task = _as_it_is_now(task)
    if not isinstance(distilled, Distilled):
        raise UserError(f"Give the set that distill returned, not a {type(distilled).__name__}.")
    if distilled.origin["data"] != task.visible.fingerprint:
        raise UserError(
            "This set was distilled from another dataset, level or split; load that task."
        )
    made = distilled.origin["spec"]
    chosen = {"evaluator": str(evaluator or made["evaluator"]).lower()}
    if chosen["evaluator"] in EVALUATORS:
        if any(options.get(name) is not None for name in OWN):
            made = made | dict.fromkeys(("pretrain_steps", *OWN))
        elif distilled.origin.get("module") and EVALUATORS[chosen["evaluator"]].backbone:
            raise UserError("Your own module chose this set. Pass it here too, as backbone=.")
        inherited = options_for(made | chosen)
        made = {name: value for name, value in made.items() if name in inherited}
    pipeline = _pipeline(
        task, made | chosen | {"seed": distilled.origin["seed"]}, options, "evaluate"
    )
    return pipeline.evaluate(moved(distilled, pipeline.device))


@devices.standard_torch()
def run(spec: Spec, listener: Listener | None = None) -> Result:
    """Run every seed of an experiment, and keep it in a run folder.

    `listener` is called with the stage, its finished fraction, the seed's index and the curve.
    """
    if not isinstance(spec, Spec):
        raise UserError(f"Give a Spec, not a {type(spec).__name__}.")
    devices.resolve(spec.device)
    return execute(Run.create(spec.model_dump()), listener)


def _as_it_is_now(task: Task) -> Task:
    """Its tensors may have been edited in place, so nothing that was derived from them is kept."""
    if not isinstance(task, Task):
        raise UserError(f"Give the task that load returned, not a {type(task).__name__}.")
    return moved(task, task.device)


def _pipeline(task: Task, known: dict[str, Any], options: dict[str, Any], stage: str) -> Pipeline:
    if fixed := options.keys() & {"dataset", "level", "split_seed", "seeds"}:
        raise UserError(
            f"This step has one task and one seed, so no {min(fixed)}. Use load or run."
        )
    module = options.pop("backbone") if isinstance(options.get("backbone"), nn.Module) else None
    if module is not None and (idle := options.keys() & {"embeddings", "pretrain_steps"}):
        raise UserError(f"{min(idle)} does nothing with your own module. Leave it out.")
    spec = Spec(**named(known | options | {"dataset": task.name, "level": task.level}))
    memory.check(task, spec, devices.resolve(spec.device), (stage,))
    return Pipeline(task, spec, spec.seed, module=module)
