"""An imported dataset as one safetensors file, in a layout that outlives the classes in memory."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from lightgntk_core.datasets import features
from lightgntk_core.datasets.importing import protocol
from lightgntk_core.graphs import records
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.schema import SCALED, FeatureSchema
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.pipeline.codec import decode, encode
from lightgntk_core.tasks.dataset import Dataset, FileOrder, Split
from lightgntk_core.workspace import imported

PARTS = ("train", "valid", "test")


def pack(dataset: Dataset) -> bytes:
    assert dataset.file_order is not None
    graph, x, positions = dataset.graph, dataset.graph.x, dataset.file_order.positions
    tensors = {"ptr": graph.ptr, "positions": positions}
    if graph.listing is None:
        tensors["edges"] = graph.edges.int()
    else:
        tensors["listing"] = _bytes(encode(records.listing_record(graph.listing)))
    categories = graph.schema.categories
    if categories:
        narrow = torch.uint8 if max(categories) <= 256 else torch.int32
        tensors["codes"] = graph.raw_features().to(narrow)
    elif isinstance(x, Sparse):
        tensors |= _packed("x", x)
    else:
        tensors["x"] = x
    if graph.outliers is not None:
        tensors |= _packed("outliers", graph.outliers)
    tensors |= {part: split.anchors for part, split in zip(PARTS, dataset.official, strict=False)}
    optional = {"y": dataset.y, "groups": dataset.groups}
    tensors |= {name: tensor for name, tensor in optional.items() if tensor is not None}
    facts = {
        "width": x.shape[1],
        "categories": categories,
        "classes": dataset.classes,
        "ids": dataset.ids,
        "encoding": graph.schema.describe(),
    }
    tensors["facts"] = _bytes(json.dumps(facts).encode())
    return safetensors.torch.save({name: each.contiguous() for name, each in tensors.items()})


def unpack(folder: Path) -> Dataset:
    try:
        tensors = safetensors.torch.load((folder / imported.TENSORS).read_bytes())
    except (OSError, SafetensorError) as error:
        raise imported.damaged(folder) from error
    facts = json.loads(tensors["facts"].numpy().tobytes())
    categories, ptr, y = tuple(facts["categories"]), tensors["ptr"], tensors.get("y")
    x: Matrix
    if categories:
        x = features.categorical(tensors["codes"].long(), categories)
    elif "x" in tensors:
        x = tensors["x"]
    else:
        x = _unpacked("x", tensors, facts["width"])
    record = imported.read_record(folder)
    scaling = tuple(
        (int(at), shift, scale) for at, (shift, scale) in record.encoder["scaling"].items()
    )
    encoding = facts["encoding"].partition(SCALED)[0]
    schema = FeatureSchema(encoding, tuple(record.columns), categories, scaling)
    outliers = _unpacked("outliers", tensors, facts["width"]) if "outliers.ptr" in tensors else None
    listing = None
    if "listing" in tensors:
        listing = records.read_listing(decode(tensors["listing"].numpy().tobytes(), types=()))
    adjacency = adjacency_of(listing.ends if listing else tensors["edges"], int(ptr[-1]))
    graph = Graph(x, adjacency, ptr, schema, outliers, listing)
    anchors = [tensors[part] for part in PARTS if part in tensors]
    official = tuple(Split(each, tensors["y"][each]) for each in anchors)
    dataset = Dataset(
        graph,
        y,
        tuple(facts["classes"]),
        official,
        tuple(facts["ids"]),
        groups=tensors.get("groups"),
        metric=record.metric,
        file_order=FileOrder(tensors["positions"], record.rows),
        kind=record.kind,
    )
    return protocol.configured(dataset, record.mapping, record.encoder["kind"])


def item_ids(folder: Path) -> list[str | int]:
    """Each item's id, without loading the graph."""
    with safe_open(folder / imported.TENSORS, "pt") as file:
        ids = json.loads(file.get_tensor("facts").numpy().tobytes())["ids"]
        return ids or list(range(len(file.get_tensor("positions"))))


def positions(folder: Path) -> Tensor:
    """Each item's position in the user's file, without loading the graph."""
    with safe_open(folder / imported.TENSORS, "pt") as file:
        return file.get_tensor("positions").clone()


def molecules_in_parts(folder: Path, count: int = 1000) -> Iterator[Graph] | None:
    """Unions of `count` molecules, to save memory. None if the import kept no bond types."""
    tensors = safetensors.torch.load_file(folder / imported.TENSORS)
    if "listing" not in tensors:
        return None
    ptr = tensors["ptr"]
    listing = records.read_listing(decode(tensors["listing"].numpy().tobytes(), types=()))

    def part(start: int) -> Graph:
        bounds = ptr[start : start + count + 1]
        atoms, sizes = slice(int(bounds[0]), int(bounds[-1])), bounds.diff()
        bonds = listing.take(slice(start, start + count), atoms, bounds[0].expand_as(sizes))
        codes = tensors["codes"][atoms].long()
        graph = features.atoms(codes, adjacency_of(bonds.ends, len(codes)), sizes)
        return replace(graph, listing=bonds)

    return map(part, range(0, len(ptr) - 1, count))


def _bytes(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _packed(name: str, matrix: Sparse) -> dict[str, Tensor]:
    return {
        f"{name}.ptr": matrix.ptr,
        f"{name}.columns": matrix.columns.int(),
        f"{name}.values": matrix.values,
    }


def _unpacked(name: str, tensors: dict[str, Tensor], width: int) -> Sparse:
    columns = tensors[f"{name}.columns"].long()
    return Sparse(tensors[f"{name}.ptr"], columns, tensors[f"{name}.values"], width)
