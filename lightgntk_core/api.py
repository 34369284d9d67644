"""The Python interface. Options are the fields of `Spec`."""

from typing import Any

from lightgntk_core.data.task import Task
from lightgntk_core.data.tree import moved
from lightgntk_core.errors import UserError
from lightgntk_core.evaluation.trial import Evaluation
from lightgntk_core.experiments import devices
from lightgntk_core.experiments.pipeline import Pipeline, load_task
from lightgntk_core.experiments.result import Result
from lightgntk_core.experiments.running import Listener, execute
from lightgntk_core.experiments.spec import Spec, options_for
from lightgntk_core.importing.resolving import resolve
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.methods.registry import EVALUATORS
from lightgntk_core.storage.runs import Run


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


def distill(task: Task, method: str | None = None, **options: Any) -> Distilled:
    """Distil the task's training split, with one seed."""
    _refuse_run_options(options)
    spec = Spec(dataset=task.name, level=task.level, method=method, **options)
    return Pipeline(task, spec, spec.seed).distill()


def evaluate(
    task: Task, distilled: Distilled, evaluator: str | None = None, **options: Any
) -> Evaluation:
    """Train on `distilled` and score on the task's test split; by default as its method says."""
    _refuse_run_options(options)
    if distilled.origin["data"] != task.visible.fingerprint:
        raise UserError(
            "This set was distilled from another dataset, level or split; load that task."
        )
    made = distilled.origin["spec"]
    chosen = {"evaluator": (evaluator or made["evaluator"]).lower()}
    if chosen["evaluator"] in EVALUATORS:
        inherited = options_for(made | chosen)
        made = {name: value for name, value in made.items() if name in inherited}
    spec = Spec(**(made | chosen | {"seed": distilled.origin["seed"]} | options))
    pipeline = Pipeline(task, spec, spec.seed)
    return pipeline.evaluate(moved(distilled, pipeline.device))


def run(spec: Spec, listener: Listener | None = None) -> Result:
    """Run every seed of an experiment, and keep it in a run folder.

    `listener` is called with the stage, its finished fraction, the seed's index and the curve.
    """
    devices.resolve(spec.device)
    return execute(Run.create(spec.model_dump()), listener)


def _refuse_run_options(options: dict[str, Any]) -> None:
    if fixed := options.keys() & {"dataset", "level", "split_seed", "seeds"}:
        raise UserError(
            f"This step has one task and one seed, so no {min(fixed)}. Use load or run."
        )
