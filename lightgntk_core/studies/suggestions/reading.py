"""Open a name, a path or an object as a library. Nothing is kept in the workspace."""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.datasets.importing import accounting, assembly, keeping, objects, opening
from lightgntk_core.datasets.importing.feature_recipe import FeatureRecipe
from lightgntk_core.datasets.importing.items import Items
from lightgntk_core.datasets.importing.mapping import NAMES, OURS, Mapping, key, setting
from lightgntk_core.datasets.importing.proposal import (
    graph_column,
    is_caption,
    label_candidates,
    propose,
)
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.progress import Progress, silent
from lightgntk_core.studies.suggestions.stock import Stock
from lightgntk_core.tasks.dataset import FileOrder
from lightgntk_core.wording import listed
from lightgntk_core.workspace import imported, library, packing
from lightgntk_core.workspace.imports import saving
from lightgntk_core.workspace.imports.name_or_path import is_path
from lightgntk_core.workspace.imports.receipts import content_receipt
from lightgntk_core.workspace.imports.smiles import smiles_of

OF_LABELS = {"label", "threshold", "unlabelled", "metric"}
"""The import options that still apply to a dataset that has a name."""


def read_stock(data: Any, given: Mapping, progress: Progress = silent) -> Stock:
    """`data` is whatever `load` takes. With the label "", the library's own labels are not read."""
    has_options = bool(given.model_dump(exclude_defaults=True, exclude=OF_LABELS))
    if isinstance(data, str) and not is_path(data, Path(), has_options):
        entry = library.choose(data)
        if has_options:
            option = min(given.model_dump(exclude_defaults=True, exclude=OF_LABELS))
            raise UserError(
                setting(option),
                f" applies when a file is read, and {entry.name} is a dataset already. "
                "Leave it out, or give the file's path.",
            )
        return _imported(entry, given) if entry.imported else _built_in(entry, given, progress)
    if not isinstance(data, str | os.PathLike):
        return _from_source(objects.source_of(data, given), given, [])
    files = opening.from_path(data, given)
    return _from_source(files.source(), given, saving.recall(f"{content_receipt(files)}-*"))


def _from_source(source: Source, given: Mapping, copies: list[str]) -> Stock:
    """`copies` are the datasets that have been imported from the same files."""
    present = [name for name in given.labels if source.items.find(name)]
    asked = given.model_copy(update={"label": None}).but(label=present or None)
    source, found = propose(source, asked)
    accounting.require_all(source, found, asked.but(split=given.split or ""))
    if source.items is source.edges:
        source, found = assembly.complete(source, found)
    mapping = found.but(label=_label_columns(source, found, given))
    if given.label is None and key(mapping.labels[0]) not in NAMES["label"]:
        guess = f"No label was named, so column {listed(mapping.labels)} is taken for it."
        source = replace(source, notes=(*source.notes, guess))
    if source.molecules is None:
        return _of_graph(source, mapping, found)
    same = (name for name in copies if imported.record(name).mapping["smiles"] == mapping.smiles)
    ids, count = pd.Index(assembly.item_ids(source, mapping)), len(source.items)
    file_order, stored = FileOrder(torch.arange(count), count), next(same, None)
    return Stock(source.name, source.items, mapping, ids, file_order, None, stored, source.notes)


def _of_graph(source: Source, mapping: Mapping, found: Mapping) -> Stock:
    """The graph is built with no label, and no column that is called one is a feature."""
    present = [column for column in mapping.labels if column in source.items.columns]
    hidden = [*present, *(column for column in found.labels if key(column) in NAMES["label"])]
    ignored = mapping.ignore if source.graphs is not None else (*mapping.ignore, *hidden)
    many = True if mapping.graph and not hidden else None
    source, roles = assembly.complete(source, mapping.but(label=hidden), many)
    roles, notes = roles.but(label="", ignore=ignored), list(source.notes)
    kept = Items(source, roles)
    kept.sort(source.items.frame[[]])
    assembled = kept.assemble(notes)
    graph = FeatureRecipe.fit(assembled, source, roles, notes)[1]
    graph = replace(graph, listing=keeping.keep(source, roles, assembled, [])[0])
    if source.graphs is not None:
        mapping = mapping.but(id=graph_column(source.graphs, mapping))
    table, ids = source.items.take(kept.order), pd.Index(kept.ids.iloc[kept.order])
    file_order = FileOrder(torch.tensor(kept.order), len(source.items))
    return Stock(source.name, table, mapping, ids, file_order, graph, notes=(*notes, *kept.notes()))


def _imported(entry: Entry, given: Mapping) -> Stock:
    record, folder = imported.record(entry.name), imported.root() / entry.name
    file_order = FileOrder(packing.positions(folder), record.rows)
    rows = imported.rows(entry.name).set_axis(file_order.positions.numpy() + 1)
    table, found = Table(entry.name, rows), Mapping(**record.mapping)
    if given.label is not None and given.labels != found.labels:
        if features := set(map(table.find, given.labels)) & set(record.encoder.get("columns", ())):
            raise UserError(
                f"Column {listed(features)} is a feature of {entry.name}, so it cannot be its "
                "label. Give the file's path in place of the dataset."
            )
        found = found.model_copy(update={"threshold": None, "metric": None, "unlabelled": ()})
    mapping = found.but(**given.model_dump(include=OF_LABELS, exclude_defaults=True))
    named = _named(table, mapping.labels) or _empty_column(table) or _new_column(table)
    mapping = mapping.but(label=named)
    if record.statistics["graphs"] > 1 and not mapping.smiles:
        mapping = mapping.but(id=graph_column(table, mapping))
    ids = pd.Index(packing.item_ids(folder))
    graph = None if mapping.smiles else library.read(entry).graph
    return Stock(entry.name, table, mapping, ids, file_order, graph, entry.name)


def _built_in(entry: Entry, given: Mapping, progress: Progress) -> Stock:
    """Its rows have an id, any SMILES, and a label unless that is not to be read."""
    library.checksum(entry, progress)  # This downloads it, if need be.
    smiles, dataset = smiles_of(entry.name), library.read(entry)
    many = len(dataset.graph.sizes) > 1
    count = len(dataset.graph.sizes) if many else dataset.graph.nodes
    ids = pd.Index(dataset.ids or range(count))
    columns = {"id": ids} | ({"smiles": smiles} if smiles else {})
    if dataset.y is not None and given.label != "":
        columns["label"] = np.array([*dataset.classes, ""])[dataset.y.numpy()]
    table = Table.of(entry.name, columns)
    label = _named(table, given.labels) or "label"
    mapping = given.but(id="id", smiles="smiles" if smiles else "", label=label)
    graph = None if smiles else dataset.graph
    return Stock(entry.name, table, mapping, ids, FileOrder(torch.arange(count), count), graph)


def _label_columns(source: Source, found: Mapping, given: Mapping) -> list[str]:
    """Those that the user names, or else the one that awaits results, or else a new one."""
    table = source.items
    if given.label is not None:
        return _named(table, given.labels) or _new_column(table)
    if any(key(column) in NAMES["label"] for column in found.labels):
        return list(found.labels)
    taken = {found.id, found.smiles, found.split, found.graph, *found.ignore}
    spare = [column for column in own_columns(table) if column not in taken]
    gaps = {column: float((table.text(column) == "").mean()) for column in spare}
    begun = [c for c in spare if 0.5 < gaps[c] < 1 and not is_caption(table, c)]
    if table is not source.nodes:  # There, a column with a few gaps is a feature.
        begun += [c for c in label_candidates(source, found) if 0 < gaps[c] <= 0.5]
    if len(begun) > 1:
        raise UserError(
            f"{table.name} has several columns that could be the label: {listed(begun)}. Choose "
            "one or more, as in ",
            setting("label", begun[0]),
            ", or none, with ",
            setting("label", ""),
            ".",
        )
    return begun or _empty_column(table) or list(found.labels) or _new_column(table)


def _named(table: Table, labels: tuple[str, ...]) -> list[str]:
    """A column that the table lacks is one to add, unless it looks like a slip of the pen."""
    columns = [table.find(name) or name for name in labels]
    for column in columns:
        if get_close_matches(column, table.columns, cutoff=0.75):
            table.named(column)
    return columns


def _empty_column(table: Table) -> list[str]:
    """The column that has nothing in it, if there is just one."""
    empty = [column for column in own_columns(table) if (table.text(column) == "").all()]
    return empty if len(empty) == 1 else []


def _new_column(table: Table) -> list[str]:
    free = (name for name in ("label", "result") if not table.find(name))
    return [next(free, f"{OURS}result")]
