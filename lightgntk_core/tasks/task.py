"""A dataset at one level, split for training, validation and test."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.nested import Record, fingerprint, moved
from lightgntk_core.graphs.overlap import OVERLAPS
from lightgntk_core.graphs.records import graph_record
from lightgntk_core.tasks.dataset import FileOrder, Split
from lightgntk_core.tasks.levels import LEVELS, Level
from lightgntk_core.tasks.targets import Target


@dataclass(frozen=True, eq=False)
class Task:
    """What to predict, of which samples, and how they are split.

    Attributes:
        name: The name that stands for its dataset in a `Spec`.
        level: Equal to "graph", "node" or "edge".
        target: The kind of its labels, with their weights, loss and metric.
        graph: All its graphs as one. At edge level it is the message graph, from which the task's
            own pairs are held out.
        train, valid, test: A split, which has its samples' `anchors` and their labels `y`.
        ids, file_order: As in `Dataset`.
        inductive: Whether no edge joins two splits.
        split_seed: Known if the workspace can load the task again by its name.
    """

    name: str
    level: Level
    target: Target
    graph: Graph
    train: Split
    valid: Split
    test: Split
    ids: tuple[str | int, ...] = ()
    inductive: bool = False
    file_order: FileOrder | None = None
    split_seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", LEVELS[self.level])  # Its name will do.

    def __repr__(self) -> str:
        return f"Task({self.name}, {len(self.train):,} {self.level.noun}s to train on)"

    @property
    def classes(self) -> tuple[str, ...]:
        """The name of each class, or of each label if there are no classes."""
        return self.target.names

    @property
    def metric(self) -> str:
        """The name of what it is scored by."""
        return self.target.metric_name

    @property
    def encoding(self) -> str:
        """How the features derive from the dataset's files, in words."""
        return self.graph.schema.describe()

    @cached_property
    def visible(self) -> Task:
        """What a method may see: no test label, test edge, test graph or inductive test node.

        Samples keep their order within each split, though their anchors may be renumbered.
        """
        task = replace(self, test=self.test[:0], ids=(), file_order=None)
        seen = torch.cat([self.train.anchors, self.valid.anchors])
        if (graph := self.level.isolate(self, seen)) is not None:
            anchors = torch.arange(len(seen), device=seen.device)
            train = replace(self.train, anchors=anchors[: len(self.train)])
            valid = replace(self.valid, anchors=anchors[len(self.train) :])
            task = replace(task, graph=graph, train=train, valid=valid)
        return task._copy_of(self._original and self._original.visible)

    @cached_property
    def training_graph(self) -> tuple[Graph, Tensor]:
        """The graph that training may use, and the training anchors within it."""
        graph = self.level.isolate(self, self.train.anchors)
        if graph is None:
            return self.graph, self.train.anchors
        return graph, torch.arange(len(self.train), device=self.device)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that tells datasets and splits apart. See `graphs.records` before you change it.

        Stored runs hold it, so it leaves out the pair features whose rounding varies by machine.
        """
        if self._original:
            return self._original.fingerprint
        train, valid, test = (
            Record("Split", anchors=split.anchors, y=split.y, overlap=_counted(split))
            for split in (self.train, self.valid, self.test)
        )
        record = Record(
            "Task",
            name="",
            level=self.level,
            metric=self.target.metric_name,
            classes=self.target.names,
            graph=graph_record(self.graph),
            train=train,
            valid=valid,
            test=test,
            ids=self.ids,
            inductive=self.inductive,
            encoding=self.encoding,
        )
        return fingerprint(record)

    @cached_property
    def content(self) -> str:
        """A hash of all that a stage may read, for the cache."""
        if self._original:
            return self._original.content
        features = tuple(split.overlap for split in (self.train, self.valid, self.test))
        return fingerprint((self.fingerprint, self.graph.listing, features))

    @property
    def device(self) -> torch.device:
        return self.graph.ptr.device

    def to(self, device: torch.device | str) -> Task:
        """The task on a device. Its hashes stay this one's, so nothing is copied back for them."""
        if torch.device(device) == self.device:
            return self
        return moved(self, device)._copy_of(self)

    @cached_property
    def _original(self) -> Task | None:
        """The same task on another device, if this one was made from it."""
        return None

    def _copy_of(self, original: Task | None) -> Task:
        vars(self)["_original"] = original
        return self

    def stratum_sizes(self) -> list[int]:
        """Training samples in each stratum. For classes, each is a stratum."""
        return [len(members) for members in self.target.strata(self.train.y)]

    def names(self, anchors: Tensor) -> list[Any]:
        """The user's ids of `anchors`: one per graph or node, two per edge."""
        if not self.ids:
            return anchors.tolist()
        if anchors.dim() == 2:
            return [[self.ids[u], self.ids[v]] for u, v in anchors.tolist()]
        return [self.ids[index] for index in anchors.tolist()]

    def statistics(self) -> dict[str, int]:
        graph = self.graph
        return {
            "graphs": len(graph.sizes),
            "nodes": graph.nodes,
            "edges": (len(graph.adjacency.columns) - graph.nodes) // 2,
            "features": graph.columns,
            "classes": self.target.width,
            "train": len(self.train),
            "validation": len(self.valid),
            "test": len(self.test),
        }


def _counted(split: Split) -> Tensor | None:
    return None if split.overlap is None else split.overlap[:, : len(OVERLAPS)]
