"""Read files in the layout of the TU collection."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing.arrays import expect
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.datasets.tu_names import LEAK, LEAKING
from lightgntk_core.errors import UserError

PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "node_attributes")


def read(name: str, files: dict[str, tuple[str, bytes]], notes: tuple[str, ...] = ()) -> Source:
    """As for the TU benchmarks, the features are the node labels or else the node attributes."""

    def numbers(part: str, dtype: type = np.int64) -> np.ndarray:
        if part not in files:
            raise UserError(f"{name} has no file NAME_{part}.txt. Add it.")
        file, data = files[part]
        try:
            return pd.read_csv(io.BytesIO(data), header=None, dtype=dtype).to_numpy()
        except (ValueError, OverflowError) as error:
            raise UserError(
                f"{file} is not a table of numbers ({str(error).strip()}). "
                "It may be cut short; save it again."
            ) from None

    def per_node(part: str, dtype: type) -> np.ndarray:
        expect(files[part][0], values := numbers(part, dtype), len(owner), "nodes")
        return values

    owner, x = numbers("graph_indicator")[:, 0], None
    nodes = {"id": np.arange(1, len(owner) + 1), "graph": owner - owner.min()}
    graphs = {"graph": np.unique(nodes["graph"])}
    codes: dict[str, np.ndarray] = {}
    if "graph_labels" in files:
        labels = numbers("graph_labels", np.float64)[:, 0]
        expect(files["graph_labels"][0], labels, len(graphs["graph"]), "graphs")
        graphs["label"] = labels
    if "node_labels" in files:
        columns = per_node("node_labels", np.int64).T
        codes = {f"node_label_{at}" if at else "node_label": c for at, c in enumerate(columns)}
        unread = "The node attributes were not read, as there are node labels."
        notes += (unread,) * ("node_attributes" in files)
    elif "node_attributes" in files:
        if (stem := Path(files["node_attributes"][0]).name.split("_node_")[0]) in LEAKING:
            raise UserError(f"{stem} cannot be used: {LEAK}.")
        x = per_node("node_attributes", np.float32)
    edges = dict(zip(("source", "target"), numbers("A").T, strict=False))
    return Source(
        name,
        graphs=Table.of(files.get("graph_labels", files["graph_indicator"])[0], graphs),
        nodes=Table.of(files["graph_indicator"][0], nodes | codes),
        edges=Table.of(files["A"][0], edges),
        x=x, categorical=tuple(codes), notes=notes,
    )  # fmt: skip
