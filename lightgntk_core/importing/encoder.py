"""Node features from the user's columns. Fitted once, an encoder treats new data the same way."""

from __future__ import annotations

from collections import defaultdict
from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import BaseModel

from lightgntk_core.data import features, scaling
from lightgntk_core.data.graph import Graph
from lightgntk_core.data.sparse import Matrix, Sparse
from lightgntk_core.data.task import AS_GIVEN
from lightgntk_core.errors import UserError
from lightgntk_core.importing import limits, spelling
from lightgntk_core.importing.assembly import Assembly
from lightgntk_core.importing.labels import natural_order
from lightgntk_core.importing.mapping import Mapping, key
from lightgntk_core.importing.proposal import own_columns
from lightgntk_core.importing.source import Source
from lightgntk_core.importing.table import Table
from lightgntk_core.wording import counted, listed, quoted

MOST_CATEGORIES = 1000
FEW_CATEGORIES = 12
MOST_CODE_COLUMNS = 32
SPARSE_BELOW = 0.1
Columns = dict[str, list[str] | None]


class Encoder(BaseModel):
    """How features are made.

    Attributes:
        kind: Numbers, integer category codes, OGB's atom codes, or one of two stand-ins.
        width: The number of columns of numbers or of codes.
        columns: The table's feature columns, each with its categories if it has any.
        categories: The number of values of each column of codes.
        fill: What stands in for a missing value in each column of numbers, if not 0.
    """

    kind: Literal["numbers", "codes", "atoms", "degrees", "identities"]
    width: int = 0
    columns: Columns = {}
    categories: tuple[int, ...] = ()
    fill: dict[int, float] = {}
    scaling: dict[int, tuple[float, float]] = {}

    @staticmethod
    def of_atoms() -> Encoder:
        categories = features.atom_categories()
        return Encoder(kind="atoms", width=len(categories), categories=categories)

    @property
    def names(self) -> list[str]:
        """The name of each column of numbers, if they come from a table."""
        return [
            name
            for column, values in self.columns.items()
            for name in ([column] if values is None else [f"{column}={v}" for v in values])
        ]

    @property
    def encoding(self) -> str:
        if self.kind != "numbers":
            return {
                "codes": "the dataset's own category codes", "atoms": features.ATOMS,
                "degrees": features.DEGREES, "identities": features.IDENTITIES,
            }[self.kind]  # fmt: skip
        named = [column for column, values in self.columns.items() if values is not None]
        text = AS_GIVEN + f", with {listed(named)} one-hot" * bool(named)
        return scaling.describe(f"{text}; a missing number is its column's median", self.scaling)

    def encode(self, assembly: Assembly, mapping: Mapping, notes: list[str]) -> Graph:
        """The graph of new data."""
        if self.kind == "identities":
            raise UserError(
                "This dataset has no features, so its model knows only its own nodes. "
                "Import it with features to score new ones."
            )
        values = assembly.x
        if values is None and self.kind != "degrees":
            columns = self.columns or dict.fromkeys(_offered(assembly.nodes, mapping))
            values = _matrix(assembly.nodes, columns, notes)
        if self.kind != "degrees" and values.shape[1] != self.width:
            raise UserError(
                f"{assembly.nodes.name} has {counted(values.shape[1], 'feature')}, but the "
                f"dataset has {self.width:,}. Give the same features in the same order."
            )
        return self._graph(assembly, values, notes)

    @staticmethod
    def fit(
        assembly: Assembly, source: Source, mapping: Mapping, notes: list[str]
    ) -> tuple[Encoder, Graph]:
        many, values, columns = source.graphs is not None, assembly.x, {}
        if values is None:
            columns = _choose(assembly, source, mapping, notes)
            values = _matrix(assembly.nodes, columns, notes)
        width = values.shape[1]
        limits.check(source.name, width, "columns")
        if not width:
            encoder = Encoder(kind="degrees" if many else "identities")
            notes.append(f"There are no features, so each node gets its {encoder.encoding}.")
        elif sp.issparse(values):
            encoder = Encoder(kind="numbers", width=width)
        elif source.atoms and width == Encoder.of_atoms().width:
            encoder = Encoder.of_atoms()
        elif many and _are_codes(values):
            encoder = Encoder(
                kind="codes", width=width, categories=(values.max(0).astype(int) + 1).tolist()
            )
            notes.append("x holds integers, so they are read as category codes.")
        else:
            values = _floats(values, source.name)
            fill = {at: _median(column) for at, column in enumerate(values.T)}
            fill = {at: median for at, median in fill.items() if median}
            encoder = Encoder(kind="numbers", width=width, columns=columns, fill=fill)
            encoder._fill(values, notes)
            encoder.scaling = scaling.fit(values) if mapping.scale else {}
            if encoder.scaling:
                notes.append(
                    f"Scaled for training, and restored in exports: "
                    f"{listed(map(encoder._name, encoder.scaling))}."
                )
        return encoder, encoder._graph(assembly, values, notes)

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

    def _graph(self, assembly: Assembly, values: np.ndarray, notes: list[str]) -> Graph:
        name, adjacency = assembly.nodes.name, assembly.adjacency
        x: Matrix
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
            x = Sparse.from_scipy(values.astype(np.float32))
            if not x.values.isfinite().all():
                raise UserError(f"{name}: the sparse features are not all finite. Correct them.")
        else:
            values = _floats(values, name)
            self._fill(values, notes)
            scaling.apply(values, self.scaling)
            sparse = np.count_nonzero(values) < SPARSE_BELOW * values.size
            x = Sparse.from_scipy(sp.csr_array(values)) if sparse else features.numeric(values)
        return Graph(x, adjacency, assembly.ptr, self.categories)


def _offered(nodes: Table, mapping: Mapping) -> list[str]:
    """The columns that have no other role."""
    taken = {mapping.id, mapping.label, mapping.split, mapping.graph, *mapping.ignore}
    return [column for column in own_columns(nodes) if column not in taken]


def _choose(assembly: Assembly, source: Source, mapping: Mapping, notes: list[str]) -> Columns:
    """The feature columns, with the categories of those that hold names."""
    nodes = assembly.nodes
    columns: Columns = {}
    unused = defaultdict(list, {"ignored": list(mapping.ignore)})
    if source.graphs is not None and key(mapping.label or "") == "label":
        mapping = mapping.but(label="")  # That is the graphs' column; nodes may have their own.
    for column in _offered(nodes, mapping):
        forced = column in (*mapping.categorical, *source.categorical)
        if not forced and key(column) in ("label", "split"):
            if key(column) == "split" or _tells_label(assembly, column):
                unused["a label or a split"].append(column)
                continue
            forced = True
        if not forced and _is_numeric(nodes, column):
            columns[column] = None
            continue
        cells = nodes.text(column)
        names = cells[cells != ""].drop_duplicates()
        if not len(names):
            unused["empty"].append(column)
        elif forced or len(names) <= min(MOST_CATEGORIES, max(len(nodes) // 2, 1)):
            names = spelling.corrected(cells[cells != ""], notes).drop_duplicates()
            columns[column] = names.iloc[natural_order(names)].tolist()
        else:
            unused["free text, or too many categories"].append(column)
    notes += [f"Not features ({why}): {listed(names)}." for why, names in unused.items() if names]
    if named := [column for column, values in columns.items() if values is not None]:
        notes.append(f"One-hot encoded, with zeros for an empty cell: {listed(named)}.")
    return columns


def _is_numeric(nodes: Table, column: str) -> bool:
    """Whether it holds numbers, perhaps with a slip. A few codes such as 1, 2 and A are names."""
    values, stray = nodes.numbers(column)
    given = values[~np.isnan(values)]
    if not stray.any() or len(given) <= stray.sum():
        return len(given) > stray.sum()
    return len(np.unique(given)) > FEW_CATEGORIES or bool((given % 1).any())


def _tells_label(assembly: Assembly, column: str) -> bool:
    """Among many graphs a node's label is a feature, unless it is the same all over each graph."""
    codes = torch.from_numpy(assembly.nodes.text(column).factorize()[0])
    first = codes[assembly.ptr[:-1]].repeat_interleave(assembly.ptr.diff())
    return len(assembly.ptr) == 2 or bool((codes == first).all())


def _matrix(nodes: Table, columns: Columns, notes: list[str]) -> np.ndarray:
    """The columns as float32, with NaN for a missing number."""
    widths = [1 if names is None else len(names) for names in columns.values()]
    limits.check(nodes.name, len(nodes) * sum(widths), "feature values", "Ignore some columns.")
    values, at = np.zeros((len(nodes), sum(widths)), np.float32, "F"), 0
    for (wanted, names), width in zip(columns.items(), widths, strict=True):
        column = nodes.named(wanted)
        if names is None:
            numbers, stray = nodes.numbers(column)
            _refuse_stray(nodes, column, stray | (abs(numbers) > np.finfo(np.float32).max))
            values[:, at] = numbers
        else:
            cells = nodes.text(column)
            codes = spelling.positions(names, cells)
            values[codes >= 0, at + codes[codes >= 0]] = 1
            if len(new := cells[(codes < 0) & (cells != "")].unique()):
                notes.append(f"New in column {quoted(column)}, so encoded as zeros: {listed(new)}.")
        at += width
    return values


def _refuse_stray(nodes: Table, column: str, stray: np.ndarray) -> None:
    problem = "is not a finite number. Correct it, or map the column as categorical or ignored."
    nodes.refuse(stray, column, problem)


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
