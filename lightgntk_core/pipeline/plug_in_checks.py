"""Turn what goes wrong in a plug-in into a message that its author can act on."""

import inspect
import math
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.evaluators.trial import Evaluation
from lightgntk_core.methods.distilled import Distilled, Selection, Synthetic
from lightgntk_core.tasks.scores import OF_NUMBERS
from lightgntk_core.tasks.task import Task


@contextmanager
def blamed(name: str, function: object) -> Iterator[None]:
    """Say that the plug-in raised, and at which line of the file that holds its `function`."""
    try:
        yield
    except (Cancelled, UserError, MemoryError, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        if "can't allocate memory" in str(error):
            raise MemoryError from error
        file = inspect.unwrap(function).__code__.co_filename  # type: ignore[arg-type]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        place = f" at line {lines[-1]} of {Path(file).name}" if lines else ""
        raise UserError(f"{name} raised {type(error).__name__}{place}: {error}") from error


def check_set(name: str, made: Distilled, task: Task, budget: float) -> None:
    fault = None
    if not (isinstance(made.y, Tensor) and made.y.dim() in (1, 2) and len(made.y)):
        fault = "y must be a tensor with a label for each item, and at least one"
    elif isinstance(made, Selection):
        fault = _selection_fault(made, task)
    elif isinstance(made, Synthetic):
        fault = _label_fault(made.y, task) or _synthetic_fault(made, task, budget)
    if fault:
        raise UserError(f"{name} returned a faulty set: {fault}.")


def check_evaluation(name: str, evaluation: Evaluation) -> None:
    for key, value in {"validation": evaluation.validation, **evaluation.details}.items():
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise UserError(f"{name} must give a finite Python number for {key}, not {value!r}.")
    if not math.isfinite(evaluation.score):
        raise UserError(f"{name} gave a score of {evaluation.score}, which is not finite.")
    if evaluation.metric not in OF_NUMBERS and not 0 <= evaluation.score <= 100:
        raise UserError(f"{name} gave a score of {evaluation.score}, which is not from 0 to 100.")


def _selection_fault(made: Selection, task: Task) -> str | None:
    picks, count = made.picks, len(task.train)
    if not (isinstance(picks, Tensor) and picks.dtype == torch.long and picks.dim() == 1):
        return "picks must be a vector of type torch.long"
    if ((picks < 0) | (picks >= count)).any() or len(picks.unique()) < len(picks):
        return f"picks must be different positions in the training split, from 0 to {count - 1}"
    own = task.train.y[picks]
    if made.y.shape != own.shape or not (made.y.eq(own) | made.y.isnan() & own.isnan()).all():
        return "its labels are not those of its picks, which `problem.select` gives"
    return None


def _label_fault(y: Tensor, task: Task) -> str | None:
    classes, own = task.target.width, task.train.y
    if not task.target.has_classes:
        fits = y.dtype == own.dtype and y.shape[1:] == own.shape[1:] and not y.isinf().any()
        return None if fits else "y must hold float32 labels in the shape of `task.train.y`"
    if y.dim() == 1:
        fits = y.dtype == torch.long and bool(((y >= 0) & (y < classes)).all())
    else:
        fits = y.dtype == torch.float32 and y.shape[1] == classes and bool(y.isfinite().all())
    if fits:
        return None
    return f"y must hold class indices below {classes}, or rows of {classes} float32 soft labels"


def _synthetic_fault(made: Synthetic, task: Task, budget: float) -> str | None:
    graph, columns = made.graph, task.graph.x.shape[1]
    x = graph.x.to_dense()
    if x.dtype != torch.float32 or x.shape[1:] != (columns,):
        return f"its features must be {columns:,} columns of float32"
    if not (x.isfinite().all() and graph.adjacency.values.isfinite().all()):
        return "its features or edge weights are not all finite"
    anchors = made.split.anchors
    in_one_graph = made.anchors is not None
    if in_one_graph != task.level.shares_graph or anchors.dim() != task.train.anchors.dim():
        return f"its items are not {task.level.noun}s, so take {task.level} out of its levels"
    items = len(graph.sizes) if made.anchors is None else len(anchors)
    if items != len(made.y):
        return f"it has {items:,} items and {len(made.y):,} labels"
    if in_one_graph and anchors.dim() == 1 and graph.nodes > budget:
        return f"it has {graph.nodes:,} nodes, over its budget of {budget:,}"
    return None
