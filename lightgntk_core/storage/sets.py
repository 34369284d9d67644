"""A run's distilled set on disk, in a form that outlives the classes in memory."""

import gzip
import re
from pathlib import Path

from lightgntk_core.data import records
from lightgntk_core.data.schema import SCALED, FeatureSchema
from lightgntk_core.data.tree import Record
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.storage.atomic import write_atomically
from lightgntk_core.storage.codec import decode, encode
from lightgntk_core.storage.runs import read_packed

MOST_COMPRESSED = 2**24
"""A larger set is mostly features, which deflate slowly and hardly shrink."""


def save(distilled: Distilled, path: Path) -> None:
    graph = distilled.graph
    record = Record(
        "Distilled",
        y=distilled.y,
        graph=graph and records.graph_record(graph),
        schema=graph and records.schema_record(graph.schema),
        anchors=distilled.anchors,
        picks=distilled.picks,
        ids=distilled.ids,
        trace=distilled.trace,
        labels_read=distilled.labels_read,
        fitted=distilled.fitted,
        notes=distilled.notes,
        origin=distilled.origin,
        overlap=distilled.overlap,
    )
    data = encode(record)
    write_atomically(path, gzip.compress(data, compresslevel=int(len(data) <= MOST_COMPRESSED)))


def restore(path: Path) -> Distilled:
    parts = decode(read_packed(path), types=()).fields
    if parts.get("schema"):
        schema = records.read_schema(parts["schema"])
    else:
        schema = _schema_in_format_1(parts["origin"].get("encoding", ""))
    return Distilled(
        y=parts["y"],
        graph=parts["graph"] and records.read_graph(parts["graph"], schema),
        anchors=parts["anchors"],
        picks=parts["picks"],
        ids=parts["ids"],
        trace=parts["trace"],
        labels_read=parts["labels_read"],
        fitted=parts["fitted"],
        notes=parts["notes"],
        origin=parts["origin"],
        overlap=parts.get("overlap"),
    )


def _schema_in_format_1(sentence: str) -> FeatureSchema:
    """That format held the scaling only in words."""
    encoding, _, terms = sentence.partition(SCALED)
    found = re.findall(r"\(x(\d+) - (\S+)\) / ([^,]+)", terms)
    scaling = tuple((int(column), float(shift), float(scale)) for column, shift, scale in found)
    return FeatureSchema(encoding, scaling=scaling)
