"""A dataset as read, and the same dataset posed as a task at one level."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.records import graph_record
from lightgntk_core.data.schema import AS_GIVEN, SCALED
from lightgntk_core.data.sparse import as_slice
from lightgntk_core.data.tree import Record, fingerprint, moved


def by_class(y: Tensor, classes: int = 0) -> tuple[Tensor, ...]:
    """Each class's positions in `y`, in order."""
    return y.argsort(stable=True).split(y.bincount(minlength=classes).tolist())


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled samples. An anchor is a graph's index, a node's index, or a pair of nodes.

    Pairs also carry `overlap`, their neighbourhood-overlap features in the message graph.
    """

    anchors: Tensor
    y: Tensor
    overlap: Tensor | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __add__(self, other: Split) -> Split:
        overlaps = [split.overlap for split in (self, other) if split.overlap is not None]
        anchors, y = torch.cat([self.anchors, other.anchors]), torch.cat([self.y, other.y])
        return Split(anchors, y, torch.cat(overlaps) if overlaps else None)

    def __getitem__(self, rows: Tensor | slice) -> Split:
        overlap = None if self.overlap is None else self.overlap[rows]
        return Split(self.anchors[rows], self.y[rows], overlap)


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a reader returns.

    `y` labels the graphs or the nodes, with -1 for an unlabelled node, and is absent for a link
    dataset. `official` holds the published train, validation and test splits; an empty one is
    drawn from the first. Items with the same number in `groups` never straddle a seeded split.
    `ids` holds the user's names for the items. `encoding` says how the features derive from the
    files.
    """

    graph: Graph
    y: Tensor | None = None
    classes: tuple[str, ...] = ()
    official: tuple[Split, ...] = ()
    ids: tuple[str | int, ...] = ()
    inductive: bool = False
    encoding: str = AS_GIVEN
    groups: Tensor | None = None

    def __post_init__(self) -> None:
        if SCALED not in self.encoding:
            object.__setattr__(self, "graph", self.graph.described(self.encoding))


@dataclass(frozen=True, eq=False)
class Task:
    """A dataset at one level, with its splits and metric.

    At edge level `graph` is the message graph: it holds no candidate, validation or test edge,
    unless a published split by time holds out a new link between nodes that were linked before.
    In an inductive task no edge joins two splits.
    """

    name: str
    level: str
    metric: str
    classes: tuple[str, ...]
    graph: Graph
    train: Split
    valid: Split
    test: Split
    ids: tuple[str | int, ...] = ()
    inductive: bool = False
    encoding: str = AS_GIVEN

    @cached_property
    def visible(self) -> Task:
        """What a method may see: no test label, test edge, test graph or inductive test node.

        Samples keep their order within each split, though their anchors may be renumbered.
        """
        task = replace(self, test=self.test[:0], ids=())
        if self.level != "graph" and not self.inductive:
            return task
        seen = torch.cat([self.train.anchors, self.valid.anchors])
        anchors = torch.arange(len(seen), device=seen.device)
        return replace(
            task,
            graph=self.graph.take(seen) if self.level == "graph" else self.graph.subgraph(seen),
            train=replace(self.train, anchors=anchors[: len(self.train)]),
            valid=replace(self.valid, anchors=anchors[len(self.train) :]),
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the content. Stored runs hold it, so it follows an explicit record."""
        train, valid, test = (
            Record("Split", anchors=split.anchors, y=split.y, overlap=split.overlap)
            for split in (self.train, self.valid, self.test)
        )
        record = Record(
            "Task",
            name="",
            level=self.level,
            metric=self.metric,
            classes=self.classes,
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
    def training_graph(self) -> tuple[Graph, Tensor]:
        """The graph that training may use, and the training anchors within it."""
        if self.level != "graph" and not self.inductive:
            return self.graph, self.train.anchors
        graph, anchors = self.graph, self.train.anchors
        graph = graph.take(as_slice(anchors)) if self.level == "graph" else graph.subgraph(anchors)
        return graph, torch.arange(len(self.train), device=self.device)

    @property
    def device(self) -> torch.device:
        return self.graph.ptr.device

    def to(self, device: torch.device | str) -> Task:
        return self if torch.device(device) == self.device else moved(self, device)

    def class_sizes(self) -> list[int]:
        """Training samples in each class."""
        return self.train.y.bincount(minlength=len(self.classes)).tolist()

    def names(self, anchors: Tensor) -> list[Any]:
        """The user's ids of `anchors`: one per graph or node, two per edge."""
        if anchors.dim() == 2 and self.ids:
            return [[self.ids[u], self.ids[v]] for u, v in anchors.tolist()]
        return [self.ids[index] for index in anchors.tolist()] if self.ids else anchors.tolist()

    def statistics(self) -> dict[str, int]:
        graph = self.graph
        return {
            "graphs": len(graph.sizes),
            "nodes": graph.nodes,
            "edges": (len(graph.adjacency.columns) - graph.nodes) // 2,
            "features": graph.columns,
            "classes": len(self.classes),
            "train": len(self.train),
            "validation": len(self.valid),
            "test": len(self.test),
        }
