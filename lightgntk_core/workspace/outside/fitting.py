"""Check that the parts of a set fit a task, and make a selection or a synthetic set of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.sparse import Sparse, offsets
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.targets import Labels
from lightgntk_core.tasks.task import Task
from lightgntk_core.wording import listed
from lightgntk_core.workspace.outside.reading import ACCEPTED, Parts

OTHER_UNITS = 4
"""Features whose mean size is this many times the dataset's, or as many times less, get a note."""


def selection(task: Task, ids: Any) -> Selection:
    """The training samples with these ids. A pair's two ids may come in either order."""
    ends = task.train.anchors[0].numel()
    names = np.array(ids, object).ravel()
    if not len(names) or len(names) % ends or np.array(ids, object).shape[1:] not in ((), (ends,)):
        raise UserError(f"Give {'two ids' if ends == 2 else 'one id'} for each {task.level.noun}.")
    wanted = [_key(row) for row in names.reshape(-1, ends)]

    def positions(split: Split) -> dict[str, int]:
        return {_key(name): at for at, name in enumerate(task.names(split.anchors))}

    train = positions(task.train)
    for kind, held in (("test", positions(task.test)), ("validation", positions(task.valid))):
        if found := [key for key in wanted if key in held]:
            raise UserError(
                f"The set holds {kind} ids of {task.name}, such as {found[0]} ({len(found):,} in "
                "all). Leave them out, or give the split seed that they were picked under."
            )
    if unknown := [key for key in wanted if key not in train]:
        raise UserError(
            f"{task.name} has no training {task.level.noun} {unknown[0]!r}. Use the dataset's "
            "own ids, and the split seed that they were picked under."
        )
    picks = torch.tensor([train[key] for key in dict.fromkeys(wanted)])
    notes = ("An id that was repeated counts once.",) if len(picks) < len(wanted) else ()
    return Selection(y=task.train.y[picks], picks=picks, notes=notes)


def synthetic(task: Task, parts: Parts) -> Synthetic:
    x = _features(task, _numbers(parts, "x", 2).float())
    nodes, y = len(x), _numbers(parts, "y", gaps=not task.target.has_classes)
    ptr = indices(parts, "ptr", nodes + 1, [0, nodes])
    if ptr.dim() != 1 or ptr[:1].tolist() != [0] or ptr[-1] != nodes or (ptr.diff() < 1).any():
        raise UserError("Each graph needs a node, and ptr must rise from 0 to the number of nodes.")
    graph = Graph(x, _adjacency(parts, ptr), ptr)
    anchors, overlap, shape = None, None, (len(ptr) - 1, *task.train.anchors.shape[1:])
    if task.level.shares_graph:
        anchors = indices(parts, "anchor", nodes, range(nodes))
        if "train_mask" in parts and "anchor" not in parts:
            mask = _numbers(parts, "train_mask", 1).bool()
            if not mask.shape == y.shape[:1] == (nodes,):
                raise UserError("train_mask and y must have a row for each node.")
            anchors, y = anchors[mask], y[mask]
        shape = (anchors.numel() // task.train.anchors[0].numel(), *shape[1:])
    y = _labels(task, y)
    misplaced = anchors is not None and (anchors.shape != shape or len(ptr) > 2)
    if misplaced or len(y) != shape[0] or not len(y):
        raise UserError(
            f"The set does not have one label for each {task.level.noun}, as {task.name} at "
            f"{task.level} level needs. Check y and any anchor, or choose another level."
        )
    if task.train.overlap is not None:
        overlap, width = _numbers(parts, "overlap", 2).float(), task.train.overlap.shape[1]
        if overlap.shape != (len(y), width):
            raise UserError(f"overlap must have {width} numbers for each pair.")
    real = task.graph.x[:10_000].to_dense().abs().mean()
    ratio, notes = float(x.abs().mean() / real), []
    if not 1 / OTHER_UNITS < ratio < OTHER_UNITS and "spec" not in parts:
        notes.append(f"Its features are {ratio:.2g} times the dataset's in size. Check the units.")
    return Synthetic(y=y, graph=graph, anchors=anchors, overlap=overlap, notes=tuple(notes))


def indices(parts: Parts, name: str, limit: int, default: Any = None) -> Tensor:
    values = _numbers({name: default} | parts, name)
    if ((values < 0) | (values >= limit) | (values != values.round())).any():
        raise UserError(f"The set's {name} must hold whole numbers from 0 to {limit - 1:,}.")
    return values.long()


def _key(name: Any) -> str:
    return " – ".join(sorted(map(str, np.array(name, object).ravel())))


def _numbers(parts: Parts, name: str, dimensions: int | None = None, gaps: bool = False) -> Tensor:
    if parts.get(name) is None:
        raise UserError(f"The set has no {name}. {ACCEPTED}")
    try:
        values = torch.as_tensor(parts[name]).detach().cpu().to_dense().double()
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"The set's {name} must be an array of numbers.") from error
    if dimensions and values.dim() != dimensions:
        raise UserError(f"The set's {name} must have {dimensions} dimensions, not {values.dim()}.")
    if not (values.float().isfinite() | values.isnan() & gaps).all():
        raise UserError(f"The set's {name} holds NaN or infinite values. Replace them.")
    return values


def _features(task: Task, x: Tensor) -> Tensor:
    """From the dataset's own columns and units to those that models read."""
    schema, width = task.graph.schema, task.graph.x.shape[1]
    if schema.categories and x.shape[1] == len(schema.categories):
        sizes = torch.tensor(schema.categories)
        if ((x < 0) | (x >= sizes) | (x != x.round())).any():
            raise UserError(f"x must hold {task.name}'s codes, or its {width} one-hot columns.")
        return torch.zeros(len(x), width).scatter_(1, x.long() + offsets(sizes)[:-1], 1)
    if x.shape[1] != width:
        raise UserError(f"The set has {x.shape[1]:,} features, but {task.name} has {width:,}.")
    return schema.scale(x)


def _labels(task: Task, y: Tensor) -> Tensor:
    if not task.target.has_classes:
        y = torch.atleast_1d(y)
        if y.shape[1:].numel() != task.target.width or y.isnan().all():
            raise UserError(f"The set's y must have a column for each of {listed(task.classes)}.")
        if isinstance(task.target, Labels) and ((y != 0) & (y != 1) & ~y.isnan()).any():
            raise UserError("The set's y must hold 1 for yes, 0 for no, and NaN for a gap.")
        return y.reshape(len(y), *task.train.y.shape[1:]).float()
    if y.dim() < 2 or y.shape[1:] == (1,):
        return indices({"y": y.flatten()}, "y", task.target.width)
    if y.shape[1:] != (task.target.width,):
        raise UserError(
            f"The set has {y.shape[1]} classes, but {task.name} has {task.target.width}."
        )
    return y.float()


def _adjacency(parts: Parts, ptr: Tensor) -> Sparse:
    """An edge has the largest weight that it is given in either direction, and a loop has 1."""
    nodes = int(ptr[-1])
    edges = indices(parts, "edge_index", nodes, [[], []])
    if edges.dim() != 2 or len(edges) != 2:
        raise UserError("The set's edge_index must have two rows.")
    weights = _numbers({"edge_weight": torch.ones(edges.shape[1])} | parts, "edge_weight", 1)
    if len(weights) != edges.shape[1] or (weights < 0).any():
        raise UserError("The set needs one weight for each edge, and none below 0.")
    if torch.searchsorted(ptr, edges.contiguous(), right=True).diff(dim=0).any():
        raise UserError("An edge joins two of the set's graphs. Check ptr and edge_index.")
    (u, v), links = edges, adjacency_of(edges.T, nodes)
    keys = torch.cat([u * nodes + v, v * nodes + u])
    at = torch.searchsorted(links.rows * nodes + links.columns, keys)
    values = torch.zeros_like(links.values).scatter_reduce(0, at, weights.float().repeat(2), "amax")
    return replace(links, values=values.masked_fill(links.rows == links.columns, 1))
