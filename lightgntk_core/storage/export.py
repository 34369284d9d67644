"""A distilled set as a file: kept with its run, or exported for use outside the product."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from lightgntk_core.data import scaling
from lightgntk_core.errors import UserError
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.storage.atomic import write_atomically
from lightgntk_core.storage.codec import decode, encode
from lightgntk_core.storage.runs import read_packed
from lightgntk_core.version import VERSION

MOST_VALUES = 500_000_000
MOST_COMPRESSED = 2**24
"""A larger set is mostly features, which deflate slowly and hardly shrink."""


def save(distilled: Distilled, path: Path) -> None:
    data = encode(distilled)
    write_atomically(path, gzip.compress(data, compresslevel=int(len(data) <= MOST_COMPRESSED)))


def restore(path: Path) -> Distilled:
    return decode(read_packed(path))


def original(distilled: Distilled) -> Distilled:
    """The set with its features in the user's own units: any scaling for training is undone."""
    graph = distilled.graph
    assert graph is not None
    if graph.categories:
        return distilled
    if graph.nodes * graph.x.shape[1] > MOST_VALUES:
        raise UserError(
            f"This set has {graph.nodes:,} nodes of {graph.x.shape[1]:,} features, too many to "
            "write out. Export the picks as .csv."
        )
    x, encoding = scaling.undo(graph.raw_features(), distilled.origin["encoding"])
    origin = distilled.origin | {"encoding": encoding}
    return replace(distilled, graph=replace(graph, x=x), origin=origin)


def provenance(distilled: Distilled) -> str:
    """JSON of the spec, with the one seed that made this set. `Spec(**it)` makes it again."""
    spec = distilled.origin["spec"] | {"seed": distilled.origin["seed"], "seeds": 1}
    if module := distilled.origin.get("module"):
        spec |= {"pretrain_steps": None, "backbone": f"your own {module}"}
    return json.dumps({name: value for name, value in spec.items() if value is not None})


def to_npz(distilled: Distilled) -> bytes:
    """Plain arrays with no pickled objects."""
    distilled = original(distilled)
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in distilled.tensors().items()}
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays, **_facts(distilled))
    return file.getvalue()


def to_pt(distilled: Distilled) -> bytes:
    """`to_pyg()` as dicts of tensors, which `torch.load` reads with `weights_only=True`."""
    distilled = original(distilled)
    made = distilled.to_pyg()
    graphs = [data.clone().to_dict() for data in (made if isinstance(made, list) else [made])]
    file = io.BytesIO()
    torch.save({"graphs": graphs, **_facts(distilled)}, file)
    return file.getvalue()


def to_csv(distilled: Distilled) -> bytes:
    """The picks as the user's own rows, or the synthetic nodes or pairs with their features."""
    from lightgntk_core.storage import tables

    if distilled.picks is None:
        rows = tables.synthetic_rows(distilled := original(distilled))
    else:
        rows = tables.picked_rows(distilled, lambda: original(distilled))
    return tables.csv(rows, provenance(distilled))


def to_zip(distilled: Distilled) -> bytes:
    """The tables that an import reads, and the facts as JSON."""
    from lightgntk_core.storage import tables

    distilled, file = original(distilled), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, table in tables.of(distilled).items():
            archive.writestr(f"{name}.csv", tables.csv(table, provenance(distilled)))
        archive.writestr("about.json", json.dumps(_facts(distilled), indent=1))
    return file.getvalue()


def to_graphml(distilled: Distilled) -> bytes:
    from lightgntk_core.storage import graphml, tables

    distilled = original(distilled)
    facts = {name: value for name, value in _facts(distilled).items() if name != "ids"}
    return graphml.write(tables.of(distilled), facts)


class Format(NamedTuple):
    about: str
    write: Callable[[Distilled], bytes]


FORMATS = {
    ".csv": Format("One row for each item, with your own ids, labels and columns", to_csv),
    ".npz": Format("NumPy arrays of features, edges and labels", to_npz),
    ".pt": Format("PyG objects, as tensors that load with weights_only=True", to_pt),
    ".graphml": Format("The graph for NetworkX, Gephi or Cytoscape", to_graphml),
    ".zip": Format("CSV tables of the nodes, the edges and the graphs or pairs", to_zip),
}


def _facts(distilled: Distilled) -> dict[str, Any]:
    from lightgntk_core.storage.tables import feature_names

    origin = distilled.origin
    return {
        **({} if distilled.ids is None else {"ids": distilled.ids}),
        "dataset": origin["spec"]["dataset"],
        "method": origin["spec"]["method"],
        "classes": list(origin["classes"]),
        "columns": feature_names(distilled),
        "row_scaling": "none",
        "encoding": origin["encoding"],
        "spec": provenance(distilled),
        "version": VERSION,
    }
