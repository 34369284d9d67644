"""Read .npz files, with nothing unpickled."""

import io
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lightgntk_core.datasets import features, readers
from lightgntk_core.datasets.importing.arrays import source_of
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed


def load(data: bytes) -> tuple[dict[str, np.ndarray], list[str]]:
    """The plain arrays, and the names of the pickled ones, which are never opened."""
    opened, arrays = zipfile.ZipFile(io.BytesIO(data)), {}
    names = [member.removesuffix(".npy") for member in opened.namelist()]
    for array, member in zip(names, opened.namelist(), strict=True):
        with suppress(ValueError), opened.open(member) as file:
            arrays[array] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays, [array for array in names if array not in arrays]


def read(name: str, data: bytes) -> Source:
    """The gnn-benchmark layout, or PyG's names as an export has them."""
    arrays, closed = load(data)
    arrays = {array.replace("_matrix.", "_"): values for array, values in arrays.items()}
    if "adj_data" in arrays:
        adjacency = readers.csr(arrays, "adj_")
        renamed = {"attr_matrix": "x", "labels": "y", "class_names": "classes", "node_names": "ids"}
        given = {ours: arrays[theirs] for theirs, ours in renamed.items() if theirs in arrays}
        if "attr_data" in arrays:
            given["x"] = readers.csr(arrays, "attr_")
        if "labels_data" in arrays:
            given["y"] = readers.csr(arrays, "labels_").toarray()
        arrays = given | {"edge_index": np.stack(adjacency.nonzero())}
        arrays["num_nodes"] = np.array(adjacency.shape[0])
    if needed := {"x", "y", "labels", "edge_index", "adj_data", "attr_data"} & set(closed):
        raise UserError(
            f"{name}: {listed(sorted(needed))} is pickled or damaged, so it is not opened. "
            "Save plain arrays of numbers or text."
        )
    if "edge_index" not in arrays:
        raise UserError(
            f"{name} has neither edge_index nor adj_data. Save x, edge_index and y, or use the "
            "gnn-benchmark layout."
        )
    source = source_of(name, arrays)
    notes = (f"Pickled arrays were not opened: {listed(closed)}.",) * bool(closed)
    atoms = str(arrays.get("encoding")) == features.ATOMS
    return replace(source, atoms=atoms, notes=source.notes + notes)
