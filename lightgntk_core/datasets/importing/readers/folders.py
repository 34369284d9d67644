"""Read the layouts whose files only make sense together: TU's, OGB's, and .content with .cites."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lightgntk_core.datasets import features
from lightgntk_core.datasets.importing.arrays import expect
from lightgntk_core.datasets.importing.parts import EDGE_VALUES, Contents, Part
from lightgntk_core.datasets.importing.readers.delimited import read_table
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.datasets.tu_names import LEAK, LEAKING
from lightgntk_core.errors import UserError
from lightgntk_core.wording import counted

Held = dict[str, tuple[str, bytes]]
"""The name and the bytes of each file, by its place in the layout."""
_TU = ("graph_indicator", "A", "graph_labels", "node_labels", "node_attributes")
_OGB = ("num-node-list", "num-edge-list", "edge", "node-feat", "graph-label", "node-label")
TU = {place: rf"(.*_)?{place}\.\w+" for place in (*_TU, "edge_labels", "edge_attributes")}
OGB = {place: rf"{place}\.csv" for place in (*_OGB, "edge-feat")}
LINQS = {"content": r".*\.content", "cites": r".*\.cites"}
MOST_DANGLING = 0.02
"""The share of citations that may be of papers outside the set, as some of CiteSeer's are."""


def tu(name: str, files: Held) -> Contents:
    """As for the TU benchmarks, the features are the node labels or else the node attributes."""
    owner = _numbers(name, files, "graph_indicator", np.int64)[:, 0]
    nodes = {"id": np.arange(1, len(owner) + 1), "graph": owner - owner.min()}
    graphs = {"graph": np.unique(nodes["graph"])}
    if "graph_labels" in files:
        labels = _numbers(name, files, "graph_labels", np.float64)[:, 0]
        if owner.min() >= 1 and len(labels) >= owner.max():  # A graph may have no nodes.
            nodes["graph"], graphs["graph"] = owner - 1, np.arange(len(labels))
        expect(files["graph_labels"][0], labels, len(graphs["graph"]), "graphs")
        graphs["label"] = labels
    codes, parts = {}, []
    if "node_labels" in files:
        columns = _numbers(name, files, "node_labels", np.int64)
        expect(files["node_labels"][0], columns, len(owner), "nodes")
        codes = {f"node_label_{at}" if at else "node_label": c for at, c in enumerate(columns.T)}
    if "node_attributes" in files:
        file = files["node_attributes"][0]
        if not codes and (stem := Path(file).name.split("_node_")[0]) in LEAKING:
            raise UserError(f"{stem} cannot be used: {LEAK}.")
        x = _numbers(name, files, "node_attributes", np.float32)
        parts.append(Part(file, x, "unused" if codes else "features"))
    for place in sorted(files.keys() & {"edge_labels", "edge_attributes"}):
        parts.append(Part(place, _numbers(name, files, place)))
    edges = dict(zip(("source", "target"), _numbers(name, files, "A", np.int64).T, strict=False))
    for role, place, table in (
        ("graphs", "graph_labels", graphs),
        ("nodes", "graph_indicator", nodes | codes),
        ("edges", "A", edges),
    ):
        file = files[place][0] if place in files else name
        parts.append(Part(file, Table.of(file, table), role))
    return Contents(name, parts, categorical=tuple(codes))


def ogb(name: str, files: Held) -> Contents:
    """OGB numbers the nodes of each graph from 0, and lists the graphs one after another."""
    sizes = _numbers(name, files, "num-node-list", np.int64)[:, 0]
    counts = _numbers(name, files, "num-edge-list", np.int64)[:, 0]
    ends = _numbers(name, files, "edge", np.int64)
    expect(files["num-edge-list"][0], counts, len(sizes), "graphs")
    expect(files["edge"][0], ends, counts.sum(), "edges")
    ptr = np.r_[0, sizes.cumsum()]
    parts = [Part(files["edge"][0], (ends + ptr[:-1].repeat(counts)[:, None]).T, "edges")]
    if len(sizes) > 1:
        parts.append(Part(files["num-node-list"][0], ptr, "ptr"))
    else:
        parts.append(Part(files["num-node-list"][0], ptr[-1], "num_nodes"))
    roles = {"node-feat": "features", "graph-label": "labels", "node-label": "labels"}
    arrays = {place: _numbers(name, files, place) for place in roles if place in files}
    parts += [Part(files[place][0], values, roles[place]) for place, values in arrays.items()]
    atoms = False
    if "edge-feat" in files:
        codes = _numbers(name, files, "edge-feat")
        expect(files["edge-feat"][0], codes, len(ends), "edges")
        x, categories = arrays.get("node-feat", np.empty((0, 0))), features.atom_categories()
        if x.dtype.kind == "i" and x.shape[1] == len(categories):
            atoms = bool((x < categories).all())
        are_bonds = atoms and codes.shape[1] == len(features.BONDS)
        parts.append(_bonds(codes) if are_bonds else Part("edge-feat", codes))
    return Contents(name, parts, False if atoms else None, atoms)


def _bonds(codes: np.ndarray) -> Part:
    from lightgntk_core.datasets.ogb_offline import allowable_features

    columns = {}
    for name, column in zip(features.BONDS, codes.T, strict=True):
        kinds = list(map(str, allowable_features[f"possible_{name}_list"]))
        columns[name] = pd.Categorical.from_codes(column, kinds)
    return Part("edge-feat", Table.of("edge-feat", columns), EDGE_VALUES)


def linqs(name: str, files: Held) -> Contents:
    """A row of .content is an id, features and a class. One of .cites starts with the cited."""
    if "cites" not in files:
        raise UserError(f"{name} has no .cites file. Give the folder that holds both files.")
    nodes, edges = (read_table(*files[place], header=False) for place in LINQS)
    words = [f"x{at}" for at in range(len(nodes.columns) - 2)]
    nodes = replace(nodes, frame=nodes.frame.set_axis(["id", *words, "label"], axis=1))
    edges = replace(edges, frame=edges.frame.set_axis(["target", "source"], axis=1))
    known, notes = edges.frame.isin(set(nodes.text("id"))).all(axis=1), []
    if 0 < (~known).mean() <= MOST_DANGLING:
        notes.append(f"Left out {counted((~known).sum(), 'citation')} outside {nodes.name}.")
        edges = edges.take(known)
    parts = [Part(nodes.name, nodes, "nodes"), Part(edges.name, edges, "edges")]
    return Contents(name, parts, directed=True, notes=tuple(notes))


LAYOUTS = ((TU, tu), (OGB, ogb), (LINQS, linqs))
"""The names of each layout's files, the first of which tells the layout, and its reader."""


def _numbers(name: str, files: Held, place: str, dtype: type | None = None) -> np.ndarray:
    if place not in files:
        raise UserError(f"{name} has no file of {place!r}. Add it.")
    file, data = files[place]
    try:
        # In a file of one label a row, a blank line is a missing one.
        blanks = place in ("graph-label", "node-label")
        table = pd.read_csv(io.BytesIO(data), header=None, dtype=dtype, skip_blank_lines=not blanks)
        return table.apply(pd.to_numeric).to_numpy()
    except (ValueError, OverflowError) as error:
        raise UserError(
            f"{file} is not a table of numbers ({str(error).strip()}). "
            "It may be cut short; save it again."
        ) from None
