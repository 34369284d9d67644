"""The items to choose from, before and after they have features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing.embeddings import line_up
from lightgntk_core.datasets.importing.labels import natural_order
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.summaries import summarised
from lightgntk_core.progress import Progress, silent
from lightgntk_core.studies.suggestions import describing
from lightgntk_core.studies.suggestions.features import Features, of_embeddings
from lightgntk_core.tasks.dataset import FileOrder
from lightgntk_core.wording import at_rows, counted


@dataclass(frozen=True, eq=False)
class Library:
    """The items to choose from, in an order that does not depend on their labels.

    Attributes:
        noun: What an item is called.
        table: The user's row for each item.
        mapping: The roles of its columns. A label's column may be missing until there are results.
        structures: A number for each item that only items of the same structure share.
        positions: Where each item is in the user's file.
    """

    name: str
    noun: str
    table: Table
    mapping: Mapping
    ids: pd.Index
    features: Features
    structures: Tensor
    positions: Tensor
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def id_texts(self) -> pd.Index:
        return self.ids.astype("str")


@dataclass(frozen=True)
class Stock:
    """A library before it has features. `graph` is None for molecules.

    `stored` is an imported dataset that holds the same molecules, if there is one.
    """

    name: str
    table: Table
    mapping: Mapping
    ids: pd.Index
    file_order: FileOrder
    graph: Graph | None = None
    stored: str | None = None
    notes: tuple[str, ...] = ()

    def described(self, embeddings: Any = None, progress: Progress = silent) -> Library:
        """With our features, or else with the user's `embeddings`."""
        if self.graph is None:
            return self._of_molecules(embeddings, progress)
        if len(self.graph.sizes) == 1 and self.graph.nodes == len(self.ids):
            order = np.arange(len(self.ids))
            graph = self.graph
            if self.mapping.summaries:
                graph = summarised(graph, torch.ones(graph.nodes, dtype=torch.bool))
            return self._library("node", order, *describing.nodes(graph), embeddings)
        order = natural_order(self.ids.to_series())
        features, structures = describing.graphs(self.graph.take(torch.tensor(order)))
        return self._library("graph", order, features, structures, embeddings)

    def unparsed(self, embeddings: Any) -> Library:
        """Molecules with the user's `embeddings`, taking each text for a structure of its own."""
        codes = self._smiles.factorize(sort=True)[0]
        order = codes.argsort(kind="stable")
        return self._library("molecule", order, None, torch.tensor(codes[order]), embeddings)

    @property
    def _smiles(self) -> pd.Series:
        return self.table.text(self.mapping.smiles or "")

    def _of_molecules(self, embeddings: Any, progress: Progress) -> Library:
        try:
            features, structures, kept = describing.molecules(self._smiles, self.stored, progress)
        except ValueError as error:
            raise UserError(
                f"{self.table.name}: {error}. Name their column, with ", setting("smiles"), "."
            ) from None
        made = self._library("molecule", kept, features, structures, embeddings)
        if dropped := np.delete(self.table.frame.index, kept).tolist():
            what = counted(len(dropped), "SMILES string")
            note = f"Left out {what} that RDKit does not read: {at_rows(dropped)}."
            return replace(made, notes=(*self.notes, note))
        return made

    def _library(
        self, noun: str, order: np.ndarray, ours: Features | None, structures: Tensor, theirs: Any
    ) -> Library:
        positions = self.file_order.positions[torch.tensor(order)]
        table, ids = self.table.take(order), self.ids[order]
        if ours is None or theirs is not None:
            file_order = replace(self.file_order, positions=positions)
            ours = of_embeddings(line_up(theirs, ids.astype("str"), file_order, self.name, noun))
        return Library(
            self.name, noun, table, self.mapping, ids, ours, structures, positions, self.notes
        )
