"""Open what a finished run kept: a seed's distilled set, its task and its weights."""

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.trial import Evaluation
from lightgntk_core.execution.loading import load_task
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import sets, weights
from lightgntk_core.workspace.export import graphslim
from lightgntk_core.workspace.result import FEATURES_ONLY, UNTRAINED, UNTUNED, Result, spec_of
from lightgntk_core.workspace.runs import Run


def distilled_set(run: Run, seed: int | None = None) -> Distilled:
    """By default the first seed's."""
    spec, seed = spec_of(run), _seed(run, seed)
    if spec.method != "whole":
        return sets.restore(run.set_path(seed))
    return Pipeline(task_of(run, seed), spec, seed).distill()


def task_of(run: Run, seed: int | None = None) -> Task:
    """The task, if its dataset is still as it was."""
    spec, seed = spec_of(run), _seed(run, seed)
    result = Result.of(run)
    as_released = result.load_version == 1
    task, _ = load_task(spec.dataset, spec.level, spec.split_for(seed), as_released=as_released)
    if task.fingerprint != result.seeds[seed - spec.seed].data:
        raise UserError(f"{spec.dataset} has changed since run {run.id}. Run it again.")
    return task


def evaluation_of(run: Run) -> Evaluation:
    """The first seed's."""
    result = Result.of(run)
    first = result.seeds[0]
    tuned = weights.kept(run, first.seed, "tuned")
    return Evaluation(
        result.spec.evaluator,
        result.metric,
        first.score,
        first.validation,
        details={name: value for name, value in first.details.items() if name not in result.also},
        untuned=first.references.get(UNTUNED),
        untrained=first.references.get(UNTRAINED),
        also={name: scores[0] for name, scores in result.also.items()},
        weights=tuned.tensors if tuned else None,
        run=run.id,
        by_label=first.by_label,
        measured=first.measured,
        predicted=first.predicted,
        features_only=first.references.get(f"{result.spec.label}, {FEATURES_ONLY}"),
    )


def graphslim_files(run: Run, seed: int | None = None) -> dict[str, bytes]:
    return graphslim.files(distilled_set(run, seed), len(task_of(run, seed).train))


def weights_of(run: Run, seed: int | None = None, stage: str = "tuned") -> weights.Weights:
    """The `tuned` model, or the `pretrained` backbone."""
    if found := weights.kept(run, _seed(run, seed), stage):
        return found
    if stage == "tuned":
        raise UserError(
            f"Run {run.id} holds no fine-tuned model. Run it again with the finetune or sft "
            "evaluator on LightGNTK's own backbone, or with forest, logistic, mlp or a GNN."
        )
    raise UserError(
        f"Run {run.id} holds no backbone. Run it again with LightGNTK's own backbone "
        "and the finetune or sft evaluator."
    )


def _seed(run: Run, seed: int | None) -> int:
    spec, state = spec_of(run), run.status()["state"]
    if state != "done":
        raise UserError(f"Run {run.id} is {state}; only a finished run has a distilled set.")
    seed = spec.seed if seed is None else seed
    if seed not in range(spec.seed, spec.seed + spec.seeds):
        raise UserError(
            f"Run {run.id} has seeds {spec.seed} to {spec.seed + spec.seeds - 1}, not {seed}."
        )
    return seed
