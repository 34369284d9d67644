"""A run's distilled set on disk, in a form that outlives the classes in memory."""

import gzip
import re
from dataclasses import replace
from pathlib import Path

from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.graphs import records
from lightgntk_core.graphs.nested import Record
from lightgntk_core.graphs.schema import SCALED, FeatureSchema
from lightgntk_core.methods.distilled import Distilled, Selection, Synthetic
from lightgntk_core.pipeline.codec import decode, encode
from lightgntk_core.workspace.runs import read_packed

MOST_COMPRESSED = 2**24
"""A larger set is mostly features, which deflate slowly and hardly shrink."""


def save(distilled: Distilled, path: Path) -> None:
    data = to_bytes(distilled)
    write_atomically(path, gzip.compress(data, compresslevel=int(len(data) <= MOST_COMPRESSED)))


def to_bytes(distilled: Distilled) -> bytes:
    graph = distilled.graph
    record = Record(
        "Distilled",
        y=distilled.y,
        graph=graph and records.graph_record(graph),
        schema=graph and records.schema_record(graph.schema),
        anchors=distilled.anchors,
        picks=distilled.picks if isinstance(distilled, Selection) else None,
        ids=distilled.ids,
        trace=distilled.trace,
        labels_read=distilled.labels_read,
        fitted=distilled.fitted,
        notes=distilled.notes,
        origin=distilled.origin,
        overlap=distilled.overlap,
        ridge=distilled.ridge if isinstance(distilled, Synthetic) else None,
    )
    if isinstance(distilled, Selection) and distilled.nodes is not None:
        record.fields.update(nodes=distilled.nodes, node_ids=distilled.node_ids)
    if graph and graph.listing:
        record.fields["listing"] = records.listing_record(graph.listing)
    return encode(record)


def restore(path: Path) -> Distilled:
    return from_bytes(read_packed(path))


def from_bytes(data: bytes) -> Distilled:
    parts = decode(data, types=()).fields
    if parts.get("schema"):
        schema = records.read_schema(parts["schema"])
    else:
        schema = _schema_in_format_1(parts["origin"].get("encoding", ""))
    shared = ("y", "anchors", "ids", "trace", "labels_read", "fitted", "notes", "origin")
    facts = {name: parts[name] for name in shared} | {"overlap": parts.get("overlap")}
    graph = parts["graph"] and records.read_graph(parts["graph"], schema)
    if "listing" in parts:
        graph = replace(graph, listing=records.read_listing(parts["listing"]))
    if parts["picks"] is None:
        return Synthetic(**facts, graph=graph, ridge=parts.get("ridge"))
    facts |= {name: parts.get(name) for name in ("nodes", "node_ids")}
    return Selection(**facts, graph=graph, picks=parts["picks"])


def _schema_in_format_1(sentence: str) -> FeatureSchema:
    """That format held the scaling only in words."""
    encoding, _, terms = sentence.partition(SCALED)
    found = re.findall(r"\(x(\d+) - (\S+)\) / ([^,]+)", terms)
    scaling = tuple((int(column), float(shift), float(scale)) for column, shift, scale in found)
    return FeatureSchema(encoding, scaling=scaling)
