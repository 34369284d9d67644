"""Node features from the user's columns. Fitted once, an encoder treats new data the same way."""

from __future__ import annotations

from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import BaseModel, Field

from lightgntk_core.datasets import features
from lightgntk_core.datasets.importing import limits
from lightgntk_core.datasets.importing.assembly import Assembly
from lightgntk_core.datasets.importing.columns import (
    MOST_CATEGORIES,
    Columns,
    choose,
    expanded,
    matrix,
    offered,
)
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.graphs import scaling
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.schema import AS_GIVEN, FeatureSchema
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.wording import counted, listed

MOST_CODE_COLUMNS = 32
SPARSE_BELOW = 0.1


class FeatureRecipe(BaseModel):
    """How features are made.

    Attributes:
        kind: Numbers, integer category codes, OGB's atom codes, or one of two stand-ins.
        width: The number of columns of numbers or of codes.
        columns: The table's feature columns, each with its categories if it has any.
        categories: The number of values of each column of codes.
        fill: What stands in for a missing value in each column of numbers, if not 0.
        fences: Where each column's far outliers start, which are pulled in before any scaling.
    """

    kind: Literal["numbers", "codes", "atoms", "degrees", "identities"]
    width: int = 0
    columns: Columns = {}
    categories: tuple[int, ...] = ()
    fill: dict[int, float] = {}
    scaling: dict[int, tuple[float, float]] = {}
    fences: dict[int, tuple[float, float]] = Field(default={}, exclude_if=lambda fences: not fences)

    @staticmethod
    def of_atoms() -> FeatureRecipe:
        categories = features.atom_categories()
        return FeatureRecipe(kind="atoms", width=len(categories), categories=categories)

    @property
    def names(self) -> list[str]:
        """The name of each column of numbers, if they come from a table."""
        return expanded(self.columns)

    @property
    def feature_schema(self) -> FeatureSchema:
        scaled = tuple((at, shift, scale) for at, (shift, scale) in self.scaling.items())
        return FeatureSchema(self.encoding, tuple(self.names), self.categories, scaled)

    @property
    def encoding(self) -> str:
        if self.kind != "numbers":
            return {
                "codes": "the dataset's own category codes",
                "atoms": features.ATOMS,
                "degrees": features.DEGREES,
                "identities": features.IDENTITIES,
            }[self.kind]
        named = [column for column, values in self.columns.items() if values is not None]
        text = AS_GIVEN + f", with {listed(named)} one-hot" * bool(named)
        return f"{text}; a missing number is its column's median"

    def encode(self, assembly: Assembly, mapping: Mapping, notes: list[str]) -> Graph:
        """The graph of new data."""
        if self.kind == "identities":
            raise UserError(
                "This dataset has no features, so its model knows only its own nodes. "
                "Import it with features to score new ones."
            )
        values = assembly.x
        if values is None and self.kind != "degrees":
            values = matrix(assembly.nodes, self._columns_in(assembly.nodes, mapping, notes), notes)
        if self.kind != "degrees" and values.shape[1] != self.width:
            raise UserError(
                f"{assembly.nodes.name} has {counted(values.shape[1], 'feature')}, but the "
                f"dataset has {self.width:,}. Give the same features in the same order."
            )
        return self._graph(assembly, values, notes)

    @staticmethod
    def fit(
        assembly: Assembly, source: Source, mapping: Mapping, notes: list[str]
    ) -> tuple[FeatureRecipe, Graph]:
        many, values, columns = source.graphs is not None, assembly.x, {}
        if values is None:
            columns = choose(assembly, source, mapping, notes)
            values = matrix(assembly.nodes, columns, notes)
        width = values.shape[1]
        limits.check(source.name, width, "columns")
        if not width:
            encoder = FeatureRecipe(kind="degrees" if many else "identities")
            notes.append(f"There are no features, so each node gets its {encoder.encoding}.")
        elif sp.issparse(values):
            encoder = FeatureRecipe(kind="numbers", width=width)
            if mapping.scale:
                encoder.fences = scaling.find_fences(sp.csc_array(values, dtype=np.float32))
        elif source.atoms and width == FeatureRecipe.of_atoms().width:
            encoder = FeatureRecipe.of_atoms()
        elif many and _are_codes(values):
            encoder = FeatureRecipe(
                kind="codes", width=width, categories=(values.max(0).astype(int) + 1).tolist()
            )
            notes.append("x holds integers, so they are read as category codes.")
        else:
            values = _floats(values, source.name)
            fill = {at: _median(column) for at, column in enumerate(values.T)}
            fill = {at: median for at, median in fill.items() if median}
            encoder = FeatureRecipe(kind="numbers", width=width, columns=columns, fill=fill)
            encoder._fill(values, notes)
            if mapping.scale:
                encoder.fences = scaling.find_fences(values)
                pulled_in = values.copy("F") if encoder.fences else values
                scaling.pull_in(pulled_in, encoder.fences)
                encoder.scaling = scaling.fit(pulled_in)
            if encoder.scaling:
                notes.append(
                    f"Scaled for training, and restored in exports: "
                    f"{listed(map(encoder._name, encoder.scaling))}."
                )
        return encoder, encoder._graph(assembly, values, notes)

    def _columns_in(self, nodes: Table, mapping: Mapping, notes: list[str]) -> Columns:
        """The dataset's own columns or, in an export, those that they became."""
        present, spare = set(nodes.columns), offered(nodes, mapping)
        if self.columns and present.issuperset(self.names):
            return dict.fromkeys(self.names)
        if self.columns and all(map(nodes.find, self.columns)):
            return self.columns
        if set(spare) == set(plain := [f"x{at}" for at in range(self.width)]):
            notes += ["The features have no names, so their order is trusted."] * bool(self.columns)
            return dict.fromkeys(plain)
        return self.columns or dict.fromkeys(spare)

    def _name(self, at: int) -> str:
        return self.names[at] if self.columns else f"x{at}"

    def _fill(self, values: np.ndarray, notes: list[str]) -> None:
        missing = np.isnan(values)
        gaps = np.flatnonzero(missing.any(0)).tolist()
        for at in gaps:
            values[missing[:, at], at] = self.fill.get(at, 0)
        if gaps:
            count = counted(missing.sum(), "missing number")
            notes.append(
                f"Filled {count} with the column's median: {listed(map(self._name, gaps))}."
            )

    def _pull_in(self, values: np.ndarray | sp.csc_array, notes: list[str]) -> Sparse | None:
        outliers = scaling.pull_in(values, self.fences)
        if not outliers.nnz:
            return None
        columns = listed(map(self._name, np.unique(outliers.col).tolist()))
        notes.append(
            f"Pulled in {counted(outliers.nnz, 'far outlier')} for training, and restored in "
            f"exports: {columns}."
        )
        return Sparse.from_scipy(outliers)

    def _graph(self, assembly: Assembly, values: np.ndarray, notes: list[str]) -> Graph:
        name, adjacency = assembly.nodes.name, assembly.adjacency
        x: Matrix
        outliers = None
        if self.kind == "degrees":
            x = features.degrees(adjacency)
        elif self.kind == "identities":
            x = features.identities(len(adjacency))
        elif self.categories:
            known = (values >= 0) & (values < self.categories) & (values % 1 == 0)
            if not known.all():
                row, at = np.argwhere(~known)[0]
                raise UserError(
                    f"{name}: {values[row, at]} in feature column {at} is not one of the "
                    f"dataset's codes, 0 to {self.categories[at] - 1}. Encode it as the dataset is."
                )
            x = features.categorical(torch.from_numpy(values.astype(np.int64)), self.categories)
        elif sp.issparse(values) and not self.scaling:
            stored = sp.csc_array(values, dtype=np.float32, copy=True)
            if not np.isfinite(stored.data).all():
                raise UserError(f"{name}: the sparse features are not all finite. Correct them.")
            outliers = self._pull_in(stored, notes)
            x = Sparse.from_scipy(stored)
        else:
            values = _floats(values, name)
            self._fill(values, notes)
            outliers = self._pull_in(values, notes)
            scaling.apply(values, self.scaling)
            sparse = np.count_nonzero(values) < SPARSE_BELOW * values.size
            x = Sparse.from_scipy(sp.csr_array(values)) if sparse else features.numeric(values)
        return Graph(x, adjacency, assembly.ptr, self.feature_schema, outliers)


def _floats(values: np.ndarray, name: str) -> np.ndarray:
    limits.check(name, values.shape[0] * values.shape[1], "feature values")
    dense = values.toarray() if sp.issparse(values) else values  # type: ignore[attr-defined]
    with np.errstate(over="ignore"):
        dense = dense.astype(np.float32, "F", copy=False)
    if np.isinf(dense).any():
        at = np.isinf(dense).any(0).argmax()
        raise UserError(f"{name}: feature column {at} holds an infinite value. Correct it.")
    return dense


def _median(column: np.ndarray) -> float:
    given = column[~np.isnan(column)]
    return float(np.median(given)) if 2 * np.count_nonzero(given) >= len(given) > 0 else 0.0


def _are_codes(values: np.ndarray) -> bool:
    """Whether these are category codes, which PyG marks by an integer type."""
    narrow = values.dtype.kind in "iu" and values.shape[1] <= MOST_CODE_COLUMNS
    return narrow and values.min() >= 0 and 1 < values.max() < MOST_CATEGORIES
