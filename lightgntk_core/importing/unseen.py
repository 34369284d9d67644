"""Read new, unlabelled data, with its features encoded as a dataset's own were."""

import os
from dataclasses import dataclass
from typing import Any

from lightgntk_core.data import catalogue, features, files, imported
from lightgntk_core.data.graph import Graph
from lightgntk_core.errors import UserError
from lightgntk_core.importing import assembly, objects, opening
from lightgntk_core.importing.columns import Columns
from lightgntk_core.importing.encoder import Encoder
from lightgntk_core.importing.items import Items
from lightgntk_core.importing.mapping import NAMES, Mapping
from lightgntk_core.importing.proposal import propose
from lightgntk_core.importing.source import Source
from lightgntk_core.progress import Progress, silent


@dataclass(frozen=True)
class Unseen:
    """New graphs, or the nodes of one new graph, in the order of the user's file.

    `skipped` holds the `row`, `id` and `reason` of each that was left out.
    """

    graph: Graph
    ids: list[Any]
    skipped: list[dict[str, Any]]
    notes: list[str]


def read_unseen(dataset: str, data: Any, progress: Progress = silent, **options: Any) -> Unseen:
    """`data` is a path or an object, as for an import. `options` map its columns."""
    entry = catalogue.find(dataset)
    is_path = isinstance(data, str | os.PathLike)
    source = opening.from_path(data).source() if is_path else objects.source_of(data)
    if entry.imported:
        record = imported.record(entry.name)
        encoder, before = Encoder(**record.encoder), record.mapping
    else:
        encoder, before = _benchmark_encoder(entry), {}
    wanted = NAMES.keys() - {"label", "split"}
    roles = {role: before[role] for role in wanted if _has(source, before.get(role))}
    source, mapping = propose(source, Mapping(**(roles | options)), unseen=True)
    if source.molecules is not None and encoder.kind != "atoms":
        raise UserError(
            f"{entry.name} was not made from SMILES, so its model cannot read {source.name}. "
            "Give graphs with the dataset's own features."
        )
    many = entry.levels == catalogue.GRAPH
    if encoder.kind == "atoms" and source.molecules is None and source.x is None:
        raise UserError(f"{source.name} has no smiles column, which {entry.name} needs. Add one.")
    if source.graphs is not None and not many:
        raise UserError(f"{entry.name} is one graph, but {source.name} lists many. Give one.")
    source, mapping = assembly.complete(source, mapping, many)
    items, notes = Items(source, mapping), list(source.notes)
    if source.molecules is not None:
        graph = items.molecules(progress).graph
    else:
        graph = encoder.encode(items.assemble(notes), mapping, notes)
    return Unseen(graph, items.ids.iloc[items.order].tolist(), items.skipped(), notes)


def _has(source: Source, column: str | None) -> bool:
    return any(table.find(column) for table in source.tables.values())


def _benchmark_encoder(entry: catalogue.Entry) -> Encoder:
    if entry.reader in ("builtin:chembl", "readers:ogb_graphs"):
        return Encoder.of_atoms()
    dataset = files.read(entry)
    width = dataset.graph.x.shape[1]
    if dataset.encoding == features.DEGREES:
        return Encoder(kind="degrees")
    if dataset.encoding == features.IDENTITIES:
        return Encoder(kind="identities")
    columns: Columns = {}
    if entry.reader == "readers:tu" and (path := files.locate(entry)):
        own = opening.from_path(path).source()
        assert own.nodes is not None
        spans = {column: own.nodes.frame[column].agg(["min", "max"]) for column in own.categorical}
        columns = {c: list(map(str, range(low, high + 1))) for c, (low, high) in spans.items()}
    return Encoder(kind="numbers", width=width, columns=columns)
