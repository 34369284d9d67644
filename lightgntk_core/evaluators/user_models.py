"""Score a set with the user's own scikit-learn estimator, PyG module or `fit` function."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.base import clone, is_classifier
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data

from lightgntk_core.encoders.randomness import seeded_globally
from lightgntk_core.encoders.tabular import Rows, dense
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.pyg_training import PygModel, structure, train
from lightgntk_core.evaluators.tables import Lesson, Tables, joined
from lightgntk_core.evaluators.tabular import Tabular
from lightgntk_core.evaluators.trial import Evaluation, Trial
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import TILE
from lightgntk_core.tasks.targets import Numbers
from lightgntk_core.tasks.task import Task


def name_of(model: Any) -> str:
    return getattr(model, "__name__", type(model).__name__)


def evaluator_for(model: Any) -> Callable[[Trial], Evaluation]:
    """What trains a copy of `model` on a trial's set."""
    if isinstance(model, type):
        raise UserError(f"Give an instance, such as {model.__name__}(), and not the class.")
    how: Callable[[Trial, Any], Evaluation]
    if isinstance(model, nn.Module):
        how = _with_module
    elif hasattr(model, "fit") and hasattr(model, "predict"):
        how = _with_estimator
    elif callable(model):
        how = _with_function
    else:
        raise UserError(
            "Give a name, a scikit-learn estimator, a torch module, or a function fit(train) "
            f"that returns predict, not a {type(model).__name__}."
        )

    def evaluate(trial: Trial) -> Evaluation:
        with seeded_globally(trial.seed(), trial.task.device):
            return how(trial, model)

    return evaluate


@contextmanager
def _blamed(name: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise UserError(f"{name} raised {type(error).__name__}: {error}\n{advice}") from error


def _with_estimator(trial: Trial, estimator: Any) -> Evaluation:
    level = trial.task.level
    if not Tabular.suits(level, isinstance(trial.distilled, Synthetic)):
        raise UserError(
            f"{trial.evaluator} reads subtree counts, which synthetic graphs do not share with "
            "real ones. Give a selected set, or a module."
        )
    tables, target = Tables(trial), trial.task.target
    valid, test = {}, {}
    with _blamed(trial.evaluator, f"It is given a dense table with a row for each {level.noun}."):
        for lesson in tables.lessons():
            outputs = _fitted(estimator, lesson)
            valid[lesson.label] = outputs(tables.valid), lesson.classes
            test[lesson.label] = outputs(tables.test), lesson.classes
    validation = trial.validate(joined(valid, target.width).to(trial.task.device))
    return trial.conclude(joined(test, target.width).to(trial.task.device), validation)


def _fitted(estimator: Any, lesson: Lesson) -> Callable[[Rows], np.ndarray]:
    """What gives the outputs of a copy that has learnt the lesson. It sees a number's own units."""
    trial, model = lesson.tables.trial, clone(estimator, safe=False)
    name, target = trial.evaluator, trial.task.target
    for option, value in getattr(model, "get_params", dict)().items():
        if option.endswith("random_state") and value is None:
            model.set_params(**{option: trial.seed()})

    def predicted(x: Rows, *methods: str) -> np.ndarray:
        method = getattr(model, next(each for each in methods if hasattr(model, each)))
        tiles = [method(dense(x[at : at + TILE])) for at in range(0, x.shape[0], TILE)]
        return np.concatenate(tiles)

    if isinstance(target, Numbers) and lesson.label is not None:
        if hasattr(model, "__sklearn_tags__") and is_classifier(model):
            raise UserError(f"{name} is a classifier, and the label is a number. Give a regressor.")
        centre, scale = target.centres[lesson.label], target.scales[lesson.label]
        model.fit(dense(lesson.x), lesson.y * scale + centre)
        return lambda x: (
            (_values(name, predicted(x, "predict"), x.shape[0], 1).numpy() - centre) / scale
        )
    if lesson.label is not None and len(lesson.classes) == 1:  # Most classifiers would refuse it.
        return lambda x: np.zeros((x.shape[0], 1))
    model.fit(dense(lesson.x), lesson.y)
    if not (hasattr(model, "classes_") or hasattr(model, "predict_proba")):
        raise UserError(f"{name} is not a classifier. Give one that has classes_.")
    methods = "predict_proba", "decision_function", "predict"
    return lambda x: _scores(name, predicted(x, *methods), x.shape[0], len(lesson.classes)).numpy()


def _with_function(trial: Trial, fit: Callable[[Any], Any]) -> Evaluation:
    task, name = trial.task, trial.evaluator
    advice = "It is called as fit(train)(data), with objects like those of to_pyg()."
    train = deepcopy(trial.distilled.to_pyg())
    with _blamed(name, advice):
        predict = (fit if inspect.isroutine(fit) else deepcopy(fit))(train)
    if not callable(predict):
        raise UserError(f"{name} must return a function predict(data), not a {name_of(predict)}.")

    def outputs(split: Split) -> Tensor:
        data = _unlabelled(task, split)
        with _blamed(name, advice):
            given = predict(data)
        read = _scores if task.target.has_classes else _values
        values = read(name, given, len(split), task.target.width).to(task.device)
        return task.target.matrix(values) if isinstance(task.target, Numbers) else values

    validation = trial.validate(outputs(trial.valid))
    return trial.conclude(outputs(task.test), validation)


def _unlabelled(task: Task, split: Split) -> Any:
    blank = torch.zeros_like(split.y)
    if task.level.shares_graph:
        samples = Selection(y=blank, picks=blank, graph=task.graph, anchors=split.anchors)
    else:
        samples = Selection(y=blank, picks=blank, graph=task.graph.take(split.anchors))
    made = deepcopy(samples.to_pyg())
    for data in made if isinstance(made, list) else [made]:
        del data.y
    return made


def _finite(given: Any, wanted: str) -> Tensor:
    try:
        values = torch.as_tensor(given if isinstance(given, Tensor) else np.array(given))
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{wanted}, not a {type(given).__name__} of other things.") from error
    values = values.detach().cpu()
    if not values.isfinite().all():
        raise UserError(f"{wanted}, but some are not finite.")
    return values


def _values(name: str, given: Any, rows: int, width: int) -> Tensor:
    """[rows, width], with a value for each label side by side. One label's may be a vector."""
    wanted = f"{name} must predict values of shape {[rows, width]}"
    values = _finite(given, wanted)
    if values.shape != (rows, width) and (width > 1 or values.shape != (rows,)):
        raise UserError(f"{wanted}, not {[*values.shape]}.")
    return values.reshape(rows, width).double()


def _scores(name: str, given: Any, rows: int, width: int) -> Tensor:
    """[rows, width] from that, from class indices, or from the second of two classes' scores."""
    wanted = f"{name} must predict scores of shape {[rows, width]}, or {rows} class indices"
    values = _finite(given, wanted)
    if values.shape == (rows, width):
        return values.float()
    if values.shape != (rows,) or (values.is_floating_point() and width != 2):
        raise UserError(f"{wanted}, not {values.dtype} of shape {[*values.shape]}.")
    if values.is_floating_point():
        # Numbers that all lie from 0 to 1 are probabilities, and others are margins.
        middle = 0.5 if values.min() >= 0 and values.max() <= 1 else 0.0
        return F.pad(values[:, None].float() - middle, (1, 0))
    if values.min() < 0 or values.max() >= width:
        raise UserError(f"{wanted} from 0 to {width - 1}, not {values.min()} to {values.max()}.")
    return F.one_hot(values.long(), width).float()


def _with_module(trial: Trial, module: nn.Module) -> Evaluation:
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise UserError(f"{trial.evaluator} has no weights to train. Give a fit function instead.")
    model = _Module(deepcopy(module), trial).to(trial.task.device)
    valid, test, steps = train(trial, model)
    evaluation = trial.conclude(test, trial.validate(valid), steps=steps)
    return replace(evaluation, weights=model.module.state_dict())


class _Module(PygModel):
    """Turns the module's rows into logits: by a mean for a graph, and by a product for a pair."""

    def __init__(self, module: nn.Module, trial: Trial) -> None:
        super().__init__()
        self.module, self.name, self.task = module, trial.evaluator, trial.task
        self.arguments = [*inspect.signature(module.forward).parameters]
        self.reads_codes = any(isinstance(part, nn.Embedding) for part in module.modules())
        self.dtype = next(module.parameters()).dtype

    def inputs(self, graph: Graph) -> Data:
        data, links = structure(graph)
        data.x, data.edge_weight = self._typed(graph.raw_features()), self._typed(data.edge_weight)
        if graph.schema.summaries:
            data.node_summaries = self._typed(graph.raw_summaries())
        if (features := graph.edge_features()).shape[1]:
            data.edge_attr = self._typed(features[links])
        return data

    def _typed(self, values: Tensor) -> Tensor:
        keep = self.reads_codes and not values.is_floating_point()
        return values.to(values.dtype if keep else self.dtype, copy=True)

    def forward(self, data: Data, anchors: Tensor | None) -> Tensor:
        h, width, graphs = self._call(data), self.task.target.width, len(data.ptr) - 1
        pairs = anchors is not None and anchors.dim() == 2
        rows = {len(data.x)} if anchors is not None else {len(data.x), graphs}
        shape = [*h.shape] if isinstance(h, Tensor) else []
        if len(shape) != 2 or shape[0] not in rows or not (pairs or shape[1] == width):
            found = f"shape {shape}" if isinstance(h, Tensor) else f"a {type(h).__name__}"
            row = (
                "an embedding"
                if pairs
                else f"{width} {'logits' if self.task.target.has_classes else 'outputs'}"
            )
            raise UserError(
                f"{self.name} must return {row} for each {self.task.level.item_noun}, not {found}."
            )
        h = h.float()
        if anchors is None:
            return (
                h if len(h) == graphs else pooling(data.ptr, len(h)) @ h / data.ptr.diff()[:, None]
            )
        ends = F.embedding(anchors, h)
        return F.pad((ends[:, 0] * ends[:, 1]).sum(1, keepdim=True), (1, 0)) if pairs else ends

    def _call(self, data: Data) -> Any:
        advice = (
            f"It is called as module(data), or as module(x, edge_index) with x of shape "
            f"{[*data.x.shape]} and any of edge_attr, edge_weight and batch that it takes."
        )
        optional = {"edge_attr", "edge_weight", "batch"} & {*self.arguments}
        with _blamed(self.name, advice):
            if len(self.arguments) == 1:
                return self.module(data.clone())  # It may write its results into this.
            return self.module(data.x, data.edge_index, **{n: getattr(data, n) for n in optional})
