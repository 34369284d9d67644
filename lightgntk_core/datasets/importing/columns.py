"""Choose the feature columns of a table of nodes, and read them as a matrix."""

from collections import defaultdict

import numpy as np
import torch

from lightgntk_core.datasets.importing import limits, spelling
from lightgntk_core.datasets.importing.assembly import Assembly
from lightgntk_core.datasets.importing.labels import natural_order
from lightgntk_core.datasets.importing.mapping import Mapping, key, setting
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.wording import listed, quoted

MOST_CATEGORIES = 1000
FEW_CATEGORIES = 12
Columns = dict[str, list[str] | None]
"""Each feature column, with its categories if it holds names."""


def offered(nodes: Table, mapping: Mapping) -> list[str]:
    """The columns that have no other role."""
    taken = {mapping.id, *mapping.labels, mapping.split, mapping.graph, *mapping.ignore}
    return [column for column in own_columns(nodes) if column not in taken]


def choose(assembly: Assembly, source: Source, mapping: Mapping, notes: list[str]) -> Columns:
    """The feature columns, with the categories of those that hold names."""
    nodes = assembly.nodes
    columns: Columns = {}
    unused = defaultdict(list)
    if source.graphs is not None and "label" in map(key, mapping.labels):
        mapping = mapping.but(label="")  # That is the graphs' column; nodes may have their own.
    for column in offered(nodes, mapping):
        forced = column in (*mapping.categorical, *source.categorical)
        if not forced and key(column) in ("label", "split"):
            if key(column) == "split" or _tells_label(assembly, column):
                unused["a label or a split"].append(column)
                continue
            forced = True
        if not forced and nodes.frame[column].dtype.kind in "mM":
            unused["times"].append(column)
            continue
        if not forced and _is_numeric(nodes, column):
            columns[column] = None
            continue
        cells = nodes.text(column)
        names = cells[cells != ""].drop_duplicates()
        if not len(names):
            unused["empty"].append(column)
        elif not forced and nodes.holds_times(column):
            unused["times"].append(column)
        elif forced or len(names) <= min(MOST_CATEGORIES, max(len(nodes) // 2, 1)):
            names = spelling.corrected(cells[cells != ""], notes).drop_duplicates()
            columns[column] = names.iloc[natural_order(names)].tolist()
        else:
            unused["free text, or too many categories"].append(column)
    notes += [f"Not features ({why}): {listed(names)}." for why, names in unused.items() if names]
    if named := [column for column, values in columns.items() if values is not None]:
        notes.append(f"One-hot encoded, with zeros for an empty cell: {listed(named)}.")
    return columns


def expanded(columns: Columns) -> list[str]:
    """The name of each column of the matrix, as an export has it."""
    return [
        name
        for column, values in columns.items()
        for name in ([column] if values is None else [f"{column}={v}" for v in values])
    ]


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


def matrix(nodes: Table, columns: Columns, notes: list[str]) -> np.ndarray:
    """The columns as float32, with NaN for a missing number."""
    widths = [1 if names is None else len(names) for names in columns.values()]
    limits.check(nodes.name, len(nodes) * sum(widths), "feature values", "Ignore some columns.")
    values, at = np.zeros((len(nodes), sum(widths)), np.float32, "F"), 0
    for (wanted, names), width in zip(columns.items(), widths, strict=True):
        column = nodes.named(wanted)
        if names is None:
            numbers, stray = nodes.numbers(column)
            nodes.refuse(
                stray | (abs(numbers) > np.finfo(np.float32).max),
                column,
                "is not a finite number. Correct it, or use ",
                setting("categorical", column),
                " or ",
                setting("ignore", column),
                ".",
            )
            values[:, at] = numbers
        else:
            cells = nodes.text(column)
            codes = spelling.positions(names, cells)
            values[codes >= 0, at + codes[codes >= 0]] = 1
            if len(new := cells[(codes < 0) & (cells != "")].unique()):
                notes.append(f"New in column {quoted(column)}, so encoded as zeros: {listed(new)}.")
        at += width
    return values
