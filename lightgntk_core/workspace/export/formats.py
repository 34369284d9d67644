"""A distilled set as a file for use outside the product."""

import io
import json
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from lightgntk_core.datasets.importing.mapping import OURS
from lightgntk_core.graphs.attributes import FEATURE, TYPE
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.pair_features import PAIR_FEATURES
from lightgntk_core.methods.distilled import Distilled, Selection, Synthetic
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.version import VERSION


def provenance(distilled: Distilled) -> str:
    """JSON of the spec, with the one seed that made this set. `Spec(**it)` makes it again."""
    spec = distilled.origin["spec"] | {"seed": distilled.origin["seed"], "seeds": 1}
    return json.dumps({name: value for name, value in spec.items() if value is not None})


def scoring_facts(distilled: Distilled) -> dict[str, Any]:
    """What else `evaluate` needs to score the set as its run did, and on no other split."""
    facts = {
        "data": distilled.origin.get("data"),
        "labels_read": distilled.labels_read,
        "fitted": None if distilled.fitted is None else distilled.fitted.tolist(),
        "fitted_ridge": distilled.ridge if isinstance(distilled, Synthetic) else None,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}


def to_npz(distilled: Distilled) -> bytes:
    """Plain arrays with no pickled objects."""
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in distilled.tensors().items()}
    arrays |= _extras(distilled)
    if "stands_for" in arrays:  # The lists differ in length, so they are joined.
        groups = arrays["stands_for"]
        arrays["stands_for"] = [id for ids in groups for id in ids]
        arrays["stands_for_ptr"] = np.cumsum([0, *map(len, groups)])
    file = io.BytesIO()
    np.savez_compressed(
        file, allow_pickle=False, **arrays, **_facts(distilled), **scoring_facts(distilled)
    )
    return file.getvalue()


def to_pt(distilled: Distilled) -> bytes:
    """`to_pyg()` as dicts of tensors, which `torch.load` reads with `weights_only=True`."""
    made = distilled.to_pyg()
    graphs = [data.clone().to_dict() for data in (made if isinstance(made, list) else [made])]
    file = io.BytesIO()
    facts = _facts(distilled) | scoring_facts(distilled) | _extras(distilled)
    torch.save({"graphs": graphs, **facts}, file)
    return file.getvalue()


def to_csv(distilled: Distilled) -> bytes:
    """The picks as the user's own rows, or the synthetic nodes or pairs with their features."""
    from lightgntk_core.workspace.export import tables

    if isinstance(distilled, Synthetic):
        rows = tables.synthetic_rows(distilled)
    else:
        rows = tables.picked_rows(distilled)
    return tables.csv(rows, provenance(distilled))


def to_zip(distilled: Distilled) -> bytes:
    """The tables that an import reads, and the facts as JSON."""
    from lightgntk_core.workspace.export import tables

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, table in tables.of(distilled).items():
            archive.writestr(f"{name}.csv", tables.csv(table, provenance(distilled)))
        extras = {n: each for n, each in _extras(distilled).items() if not torch.is_tensor(each)}
        archive.writestr("about.json", json.dumps(_facts(distilled) | extras, indent=1))
    return file.getvalue()


def to_graphml(distilled: Distilled) -> bytes:
    from lightgntk_core.workspace.export import graphml, tables

    facts = {name: value for name, value in _facts(distilled).items() if not name.endswith("ids")}
    facts |= {name: ids for name, ids in _extras(distilled).items() if name.endswith("_ids")}
    parts = tables.of(distilled)
    if "graphs" in parts:  # Nodes carry these columns, and an import must not take it as a feature.
        parts["graphs"] = parts["graphs"].rename(columns={"smiles": f"{OURS}smiles"})
    return graphml.write(parts, facts)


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
    from lightgntk_core.workspace.export.tables import feature_names

    origin, graph = distilled.origin, distilled.graph
    assert graph is not None
    kind = origin.get("target", Classes.kind)
    summaries, overlap = [each.name for each in graph.schema.summaries], distilled.overlap
    node_ids = distilled.node_ids if isinstance(distilled, Selection) else None
    return {
        **({} if distilled.ids is None else {"ids": distilled.ids}),
        **({} if node_ids is None else {"node_ids": node_ids}),
        **distilled.extent.model_dump(exclude_none=True),
        "dataset": origin["spec"]["dataset"],
        "method": origin["spec"]["method"],
        "classes": list(origin["classes"]),
        **({} if kind == Classes.kind else {"target": kind}),
        "columns": feature_names(distilled),
        **(_listed_facts(graph.listing) if graph.listing else {}),
        **({"summary_columns": summaries} if summaries else {}),
        **({} if overlap is None else {"overlap_columns": [*PAIR_FEATURES[: overlap.shape[1]]]}),
        "row_scaling": "none",
        "encoding": graph.schema.encoding,
        "spec": provenance(distilled),
        "version": VERSION,
    }


def _extras(distilled: Distilled) -> dict[str, Any]:
    return {name: value for name, value in distilled.extras.items() if name != "left_out"}


def _listed_facts(listing: Listing) -> dict[str, Any]:
    """What the codes and columns of the edges' and nodes' attributes stand for."""
    facts: dict[str, Any] = {"directed": listing.directed}
    if features := [each for each in listing.of_edges if each.role == FEATURE]:
        facts["edge_columns"] = [each.name for each in features]
        facts["edge_categories"] = json.dumps({each.name: each.categories for each in features})
    for name, attributes in (("edge_types", listing.of_edges), ("node_types", listing.of_nodes)):
        for each in attributes:
            if each.role == TYPE:
                facts[name] = list(each.categories)
    return facts
