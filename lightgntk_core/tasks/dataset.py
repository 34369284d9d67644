"""A dataset as it is read, before it is split."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.tasks.targets import TARGETS, Target


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled samples. An anchor is a graph's index, a node's index, or a pair of nodes.

    Pairs also carry `overlap`, the `PAIR_FEATURES` that the message graph gives them.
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
class FileOrder:
    """Each item's position among the `rows` of the user's file. An import may leave some out."""

    positions: Tensor
    rows: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a reader returns.

    Attributes:
        graph: One graph, or the union of many.
        y: The labels of each graph or node, as its kind of `Target` holds them. No class is -1.
            A link dataset has no `y`, nor has one in which nothing is labelled yet.
        classes: The name of each class, or of each label if they are of another kind.
        official: The published train, validation and test splits. An empty one is drawn from the
            first.
        ids: The user's names for the graphs or nodes, unless those are their positions.
        inductive: Whether training may see only the training nodes.
        split_by: "time" or "random". By default links go by time if they can, and nothing else.
        summarised: Whether models also read summaries of what the graph's listing holds.
        groups: Items with the same number here never straddle a seeded split.
        metric: The name of what its labels, or its published links, are scored by.
        file_order: Where the items were in the user's file, if they have been sorted since.
        kind: That of its `Target`, or "none" if it has no `y`.
    """

    graph: Graph
    y: Tensor | None = None
    classes: tuple[str, ...] = ()
    official: tuple[Split, ...] = ()
    ids: tuple[str | int, ...] = ()
    inductive: bool = False
    groups: Tensor | None = None
    metric: str = "accuracy"
    file_order: FileOrder | None = None
    split_by: str | None = None
    summarised: bool = False
    kind: str = "classes"

    @property
    def strata(self) -> Tensor:
        """Each item's group in a stratified split, and -1 if it has no label."""
        assert self.y is not None
        return TARGETS[self.kind].split_strata(self.y)

    def target(self, y: Tensor) -> Target:
        """What a model of it predicts, if it learns from the labels `y`."""
        return TARGETS[self.kind].of(self.classes, self.metric, y)
