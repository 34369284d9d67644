"""From a set that was made elsewhere to the spec of the run that scores it."""

import json
from dataclasses import replace
from typing import Any

from torch import Generator, Tensor, nn

from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.errors import UserError
from lightgntk_core.execution.loading import load_task
from lightgntk_core.execution.own_models import with_stored_models
from lightgntk_core.methods.base import FITTED_VALIDATION
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.methods.outside import STORE, OutsidePicks, OutsideSynthetic
from lightgntk_core.methods.problem import Problem
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.methods.selection.ridge import RidgeSelection
from lightgntk_core.pipeline.options import OWN, applicable, settled
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import imported, library, model_store, sets
from lightgntk_core.workspace.outside import fitting, reading
from lightgntk_core.workspace.outside.reading import Parts

NOT_INHERITED = ("dataset", "method", "per_class", "size", "seeds", "device", "file")
UNKNOWN_LABELS = "labels that the set does not record"
OTHER_SPLIT = (
    "This set was made from another dataset, level or split, so it may hold test samples of this "
    "one. Score it on {dataset} at {level} level, with split seed {split_seed}."
)


def spec_for(given: Any, **options: Any) -> Spec:
    """Check the set and keep it. `given` is a path, an object, or the name of a kept set.

    All seeds share one split: the one asked for, or else the set's own, or else the first seed's.
    """
    options = {name: value for name, value in options.items() if value is not None}
    title, parts = read(given)
    made = recorded(parts)
    first = {name: options.get(name, made.get(name)) for name in ("level", "seed", "split_seed")}
    place = library.ready(Spec(dataset=options["dataset"], method="whole", **first))
    split_seed = place.split_for(place.seed)
    task = load_task(place.dataset, place.level, split_seed)[0]
    distilled = fitted_to(task, parts)
    options |= {"dataset": place.dataset, "split_seed": split_seed}
    options = with_stored_models(options_for(task, distilled, made, options))
    Spec(**options)  # Bad options keep nothing.
    if "kept" not in parts:
        origin = {"data": task.visible.fingerprint, "split_seed": split_seed}
        origin |= {"dataset": task.name, "level": place.level}
        title = model_store.keep(STORE, title, sets.to_bytes(replace(distilled, origin=origin)))
    return Spec(**options, file=title)


def can_store(task: Task, backbone: Any) -> bool:
    """Whether a run could be made again: it names no code, and loads this very task."""
    if isinstance(backbone, nn.Module) or task.split_seed is None or not library.is_name(task.name):
        return False
    return load_task(task.name, task.level, task.split_seed)[0].fingerprint == task.fingerprint


def read(given: Any) -> tuple[str, Parts]:
    if model_store.holds(STORE, given):
        return given, {"kept": sets.from_bytes(model_store.find(STORE, given).read_bytes())}
    title, parts = reading.read(given)
    return title, {name: part for name, part in parts.items() if name != "kept"}


def kept_set(task: Task, name: str) -> Distilled:
    if not model_store.holds(STORE, name):
        raise UserError(f"The workspace no longer holds the set {name}. Evaluate its file again.")
    return fitted_to(task, read(name)[1])


def recorded(parts: Parts) -> dict[str, Any]:
    """The options that made a set of ours, with the seed of its split. Others have none."""
    if "kept" in parts:
        return {name: parts["kept"].origin[name] for name in ("dataset", "level", "split_seed")}
    if "spec" not in parts:
        return {}
    try:
        spec = json.loads(str(parts["spec"]))
        needed = {name: spec[name] for name in ("dataset", "level", "method")}
        return {"split_seed": spec["seed"]} | spec | needed
    except (ValueError, TypeError, KeyError) as error:
        raise UserError("The set's spec is damaged. Export it again.") from error


def options_for(
    task: Task, distilled: Distilled, made: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """The `given` options, over those with which the set was first scored."""
    method = OutsidePicks if isinstance(distilled, Selection) else OutsideSynthetic
    quota(task, None, len(distilled), method)  # It refuses a set that is too large.
    own = {"method": method.name, "size": len(distilled), "level": str(task.level)}
    if taken := given.keys() & {"method", "size", "per_class", "file"}:
        raise UserError(f"The set is already made, so leave out {min(taken)}.")
    dropped = [*NOT_INHERITED, *(k for k in OWN if not model_store.holds(k, made.get(k)))]
    if given.keys() & {*OWN, *PretrainedGin.model_fields}:
        dropped += OWN
    inherited = {name: value for name, value in made.items() if name not in dropped}
    if "method" in made:  # A set that records no context has all of it.
        inherited.setdefault("context", "full")
    live = applicable(settled(inherited | given | own))
    return {name: value for name, value in inherited.items() if name in live} | given | own


def fitted_to(task: Task, parts: Parts) -> Distilled:
    """The set, if it fits the task and is not known to come from another split."""
    made = recorded(parts)
    if made and not _same_split(task, parts, made):
        raise UserError(OTHER_SPLIT.format(**made))
    if "kept" in parts:
        return parts["kept"]
    if "classes" in parts and [*map(str, parts["classes"])] != [*task.classes]:
        raise UserError(f"The set's classes are not those of {task.name}. Check the dataset.")
    distilled: Distilled
    if "table" in parts:
        distilled = fitting.selection(task, _ids_in(parts["table"], task, made))
    elif "ids" in parts:
        distilled = fitting.selection(task, parts["ids"])
    else:
        distilled = fitting.synthetic(task, parts)
        if "fitted_ridge" in parts:
            distilled = replace(distilled, ridge=float(parts["fitted_ridge"]))
        if not made:
            note = "The set records no split. The score holds only if it saw no test sample."
            distilled = replace(distilled, notes=(*distilled.notes, note))
    if "fitted" in parts:
        distilled = replace(distilled, fitted=fitting.indices(parts, "fitted", len(task.valid)))
    elif made.get("method") == RidgeSelection.name:
        distilled = replace(distilled, fitted=_fitted_by_ridge(task, made))
    labels_read = UNKNOWN_LABELS if distilled.fitted is None else FITTED_VALIDATION
    return replace(distilled, labels_read=str(parts.get("labels_read", labels_read)))


def _fitted_by_ridge(task: Task, made: dict[str, Any]) -> Tensor | None:
    """A table does not list the validation samples that ridge fitted, but its seed decides them."""
    spec = Spec(dataset=task.name, seed=made["seed"], use_validation=made.get("use_validation"))
    generator = Generator().manual_seed(Pipeline(task, spec, spec.seed).seed_for("distill"))
    method = RidgeSelection.configured(task.level, spec.model_dump())
    return method.validation_to_fit(Problem(task.visible, [], generator))


def _same_split(task: Task, parts: Parts, made: dict[str, Any]) -> bool:
    """By the hash of what the method saw, or by name and seed for a file that has none."""
    seen = parts["kept"].origin["data"] if "kept" in parts else parts.get("data")
    if seen is not None:
        return str(seen) == task.visible.fingerprint
    if (made["dataset"], made["level"]) != (task.name, task.level):
        return False
    if made["split_seed"] == task.split_seed:
        return True
    original = load_task(task.name, task.level, made["split_seed"])[0]
    return original.visible.fingerprint == task.visible.fingerprint


def _ids_in(table: Any, task: Task, made: dict[str, Any]) -> Any:
    if made.get("method") in METHODS and METHODS[made["method"]].synthetic:
        raise UserError("A .csv is read as ids, which a synthetic set lacks. Export it as .npz.")
    if task.train.anchors.dim() == 2 and {"source", "target"} <= {*table}:
        return table[["source", "target"]].to_numpy()
    mapping = imported.record(task.name).mapping if task.name in imported.names() else {}
    for column in ("lightgntk_id", mapping.get("id"), "id", mapping.get("graph")):
        if column in table:
            return table[column].tolist()
    raise UserError("The table needs a column called id, or source and target at edge level.")
