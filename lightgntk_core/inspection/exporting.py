"""A run's set as a file, with what its dataset adds: SMILES, each pick's worth, and the splits."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from lightgntk_core.datasets import files
from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.execution.reopening import distilled_set, task_of
from lightgntk_core.inspection import report
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.headline import task_facts
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, lender_for
from lightgntk_core.inspection.worth import worth
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.export import tables
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.export.molecules import with_smiles
from lightgntk_core.workspace.result import Result, spec_of
from lightgntk_core.workspace.runs import Run

REPORT = ".html"
SUFFIXES = (*FORMATS, REPORT)


def export(
    result: Result | str,
    out: str | PathLike[str],
    *,
    seed: int | None = None,
    splits: bool = False,
    force: bool = False,
) -> list[Path]:
    """Write a run's set, or a report on it, as `lightgntk export` does. Returns the files.

    Args:
        result: What `run` returned, or a run's id.
        out: The file, whose name ends in .csv, .npz, .pt, .graphml, .zip or .html.
        seed: By default the run's first.
        splits: Add the validation and test ids. Beside NAME.csv they go in NAME-splits.csv.
        force: Replace an existing file.
    """
    if not isinstance(result, Result | str):
        raise UserError(f"Give a run's result or its id, not a {type(result).__name__}.")
    run, out = Run.find(result if isinstance(result, str) else result.run), Path(out)
    made = contents(run, out, seed, splits)[1]
    for path in made:
        if path.exists() and not force:
            raise UserError(f"{path} already exists. Choose another name, or pass force=True.")
    out.parent.mkdir(parents=True, exist_ok=True)
    for path, data in made.items():
        write_atomically(path, data)
    return list(made)


@standard_torch()
def contents(
    run: Run, out: Path, seed: int | None = None, splits: bool = False
) -> tuple[Distilled, dict[Path, bytes]]:
    """The set, and the content of `out` and of any file that goes beside it."""
    if (suffix := out.suffix.lower()) not in SUFFIXES:
        raise UserError(f"Cannot export to {out.name}: the name must end in {', '.join(SUFFIXES)}.")
    if splits and suffix == REPORT:
        raise UserError("A report lists no validation or test ids. Export the set for those.")
    distilled = described(run, seed, splits)
    if suffix == REPORT:
        facts = {}
        with suppress(UserError):
            facts = task_facts(_task(run, seed))
        return distilled, {out: report.page(Result.of(run), distilled, facts).encode()}
    made = {out: FORMATS[suffix].write(distilled)}
    if splits and suffix == ".csv":
        made[out.with_stem(f"{out.stem}-splits")] = tables.csv(tables.split_rows(distilled))
    return distilled, made


def described(run: Run, seed: int | None = None, splits: bool = False) -> Distilled:
    """The set with its `extras`. It needs the dataset only for those, so it outlives that."""
    distilled, spec = distilled_set(run, seed), spec_of(run)
    seed = distilled.origin["seed"]
    extras: dict[str, Any] = {}
    if not (splits or isinstance(distilled, Selection)):
        return distilled
    try:
        task = _task(run, seed)
        distilled = with_smiles(distilled, task)
        if splits:
            extras["valid_ids"] = task.names(task.valid.anchors)
            extras["test_ids"] = task.names(task.test.anchors)
        if splits and task.level.of_pairs:
            extras["valid_overlap"], extras["test_overlap"] = task.valid.overlap, task.test.overlap
        if isinstance(distilled, Selection) and spec.method != "whole":
            subject = RunEmbeddings.of(run, seed, lender_for(run, seed))
            if credited := worth(subject):
                extras["worth"] = credited.values.tolist()
            extras["stands_for"] = [*map(task.names, Coverage(subject, distilled).members)]
    except UserError as error:
        if splits and not extras:
            raise
        distilled = replace(distilled, extras=distilled.extras | {"left_out": str(error)})
    return replace(distilled, extras=distilled.extras | extras)


def _task(run: Run, seed: int | None) -> Task:
    """An export downloads nothing."""
    dataset = spec_of(run).dataset
    if not files.available(library.find(dataset)):
        raise UserError(f"{dataset} is no longer on this machine. Run it again.")
    return task_of(run, seed)
