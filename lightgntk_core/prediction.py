"""Score new graphs, molecules, nodes or pairs with a run's trained model."""

import logging
from dataclasses import replace
from typing import Any

import pandas as pd
import torch

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.calibration import calibrate, calibrated
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.evaluators.training import Classifier
from lightgntk_core.execution.reopening import task_of, weights_of
from lightgntk_core.graphs.attributes import FEATURE
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.pair_features import pair_features
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import LEVELS
from lightgntk_core.tasks.targets import Classes, Numbers
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import listed, printable
from lightgntk_core.workspace.imports.unseen import read_pairs, read_unseen
from lightgntk_core.workspace.runs import Run
from lightgntk_core.workspace.weights import Weights


@standard_torch()
def predict(run: str, data: Any, seed: int | None = None, **mapping: Any) -> pd.DataFrame:
    """A row for each item of `data`: its id, its likeliest class, and each class's probability.

    The probabilities are calibrated on the run's validation split. A number's `prediction` is in
    its own units. Of several labels, each has a `prediction(label)`, or a probability `p(label)`.
    An item that cannot be read keeps a row at the end, with the reason under `skipped`.

    Args:
        run: A run's id.
        data: Any form that `load` takes, with or without labels. For a run at edge level it is a
            table of pairs of the dataset's nodes.
        seed: Whose model to use; by default the run's first seed's.
        **mapping: The import options, such as `id` and `smiles`.
    """
    found = Run.find(run)
    saved = _with_calibration(weights_of(found, seed), found, seed)
    if LEVELS[saved.facts["spec"]["level"]].of_pairs:
        scored, skipped = _pairs(saved, task_of(found, seed), read_pairs(data, **mapping))
    else:
        scored, skipped = _items(saved, data, mapping)
    return pd.concat([scored, skipped], ignore_index=True) if len(skipped) else scored


def _items(saved: Weights, data: Any, mapping: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    unseen = read_unseen(saved.facts, saved.inputs, data, **mapping)
    for note in unseen.notes:
        logging.getLogger(__name__).warning(printable(note))
    items = torch.arange(len(unseen.ids))
    scored = _scores(saved, _with_known_edges(saved, unseen.graph), Split(items, items))
    scored.insert(0, "id", unseen.ids)
    return scored, pd.DataFrame({"id": s["id"], "skipped": s["reason"]} for s in unseen.skipped)


def _with_known_edges(saved: Weights, graph: Graph) -> Graph:
    """The graph with the edge features that the model learnt from, in their order and codes."""
    spec, columns = saved.facts["spec"], saved.facts.get("edge_columns")
    if (
        not (columns and EVALUATORS[spec["evaluator"]].reads_edges)
        or LEVELS[spec["level"]].shares_graph
    ):
        return graph.bare
    listing = graph.listing
    given = (
        {each.name: each for each in listing.of_edges if each.role == FEATURE} if listing else {}
    )
    if listing is None or columns.keys() - given.keys():
        raise UserError(
            f"This run's model reads the edge features {listed(columns)}. Give data that has them."
        )
    known = []
    for name, categories in columns.items():
        each = given[name]
        if categories and each.categories:
            codes = torch.tensor([*pd.Index(categories).get_indexer(each.categories), -1])
            each = replace(each, values=codes[each.values.long()], categories=tuple(categories))
        known.append(each)
    return replace(graph, listing=replace(listing, of_edges=tuple(known)))


def _pairs(saved: Weights, task: Task, pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pairs are scored in the task's message graph, as its test pairs were."""
    known = pd.Index(map(str, task.ids or range(task.graph.nodes)))
    ends = pairs.apply(known.get_indexer)
    unknown = (ends < 0).any(axis=1)
    if unknown.all():
        raise UserError(
            f"No pair joins two nodes of {task.name}. Give their ids, such as {listed(known[:2])}."
        )
    anchors = torch.tensor(ends[~unknown].to_numpy())
    assert task.train.overlap is not None  # Runs of the first release have fewer columns.
    features = pair_features(task.graph, anchors)[:, : task.train.overlap.shape[1]]
    split = Split(anchors, torch.arange(len(anchors)), features)
    scored = pairs[~unknown].reset_index(drop=True).join(_scores(saved, task.graph, split))
    return scored, pairs[unknown].assign(skipped=f"an end is not a node of {task.name}")


def _with_calibration(saved: Weights, run: Run, seed: int | None) -> Weights:
    """Weights in format 1 hold none, so theirs is fitted now if the dataset is still there."""
    if "calibration" in saved.tensors:
        return saved
    try:
        task = task_of(run, seed)
    except UserError as error:
        logging.getLogger(__name__).warning("These probabilities are not calibrated. %s", error)
        return saved
    calibration = calibrate(_logits(saved, task.graph, task.valid), task.valid.y)
    return Weights(saved.tensors | {"calibration": calibration}, saved.facts)


@torch.no_grad()
def _logits(saved: Weights, graph: Graph, split: Split) -> torch.Tensor:
    if saved.stands_alone:
        spec = saved.facts["spec"]
        evaluator = EVALUATORS[spec["evaluator"]].configured(spec["level"], spec)
        return evaluator.outputs(saved.tensors, LEVELS[spec["level"]], graph, split)
    model = Classifier(saved.backbone(), saved.tensors["head"])
    return model(model.backbone.batches(graph, split))


def _scores(saved: Weights, graph: Graph, split: Split) -> pd.DataFrame:
    logits, classes = _logits(saved, graph, split), saved.facts["classes"]
    if "calibration" in saved.tensors:
        logits = calibrated(logits, saved.tensors["calibration"])
    kind = saved.facts.get("target", Classes.kind)
    if kind == Numbers.kind:
        names = [f"prediction({name})" for name in classes] if len(classes) > 1 else ["prediction"]
        return pd.DataFrame(logits.float().numpy(), columns=names)
    chances = logits.softmax(1) if kind == Classes.kind else logits.sigmoid()
    table = pd.DataFrame(chances.double().numpy().round(6), columns=[f"p({c})" for c in classes])
    if kind == Classes.kind:
        table.insert(0, "prediction", [classes[label] for label in chances.argmax(1).tolist()])
    return table
