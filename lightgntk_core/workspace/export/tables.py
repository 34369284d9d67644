"""A distilled set as tables, and those as CSV."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lightgntk_core.datasets import features
from lightgntk_core.datasets.importing.mapping import OURS
from lightgntk_core.datasets.importing.record import ImportRecord
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import Attribute
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.tasks.targets import Classes, Labels
from lightgntk_core.workspace import imported, packing
from lightgntk_core.workspace.export.spreadsheets import UnixRows, inert

_OWN = {"id", "label", "graph"}


def feature_names(distilled: Distilled) -> list[str]:
    """The user's names for the columns of `x`, or else x0, x1 and so on."""
    graph, record = distilled.graph, _record(distilled)
    assert graph is not None
    names = list(graph.schema.names) or (record.columns if record else [])  # Format 1 held none.
    if names and not _OWN & set(names):
        return names
    return [f"x{at}" for at in range(graph.columns)]


def of(distilled: Distilled) -> dict[str, pd.DataFrame]:
    """`nodes` and `edges`, with `graphs` at graph level and `pairs` at edge level."""
    arrays = {name: tensor.numpy() for name, tensor in distilled.tensors().items()}
    x, anchor, labels = arrays["x"], arrays.get("anchor"), label_columns(distilled)
    labels = labels.assign(**_worth(distilled))
    ids = np.arange(len(x)).astype(str).astype(object)
    if isinstance(distilled, Selection) and distilled.node_ids is not None:
        ids = np.array([*map(str, distilled.node_ids)], object)
    elif anchor is not None and distilled.ids is not None:  # Format 1 kept only the picks' ids.
        ids = "context-" + ids
        ids[anchor] = np.array(distilled.ids).astype(str)
    nodes, items = pd.DataFrame({"id": ids}), {}
    if anchor is not None and anchor.ndim == 2:
        items["pairs"] = pd.DataFrame(ids[anchor], columns=["source", "target"]).join(labels)
        if "overlap" in arrays:
            overlap = pd.DataFrame(arrays["overlap"]).add_prefix("overlap")
            items["pairs"] = items["pairs"].join(overlap)
    elif anchor is not None:
        nodes = nodes.join(labels.set_axis(anchor))
    elif distilled.origin["spec"]["level"] == "graph":
        names = distilled.ids or range(len(distilled))
        items["graphs"] = pd.DataFrame({"graph": names}).join(labels)
        if "smiles" in distilled.extras:
            items["graphs"]["smiles"] = distilled.extras["smiles"]
        nodes["graph"] = np.repeat(names, np.diff(arrays["ptr"]))
    else:
        nodes = nodes.join(labels)
    nodes = nodes.join(pd.DataFrame(x, columns=feature_names(distilled)))
    if distilled.graph and (summaries := distilled.graph.schema.summaries):
        columns = [OURS + each.name for each in summaries]
        nodes = nodes.join(pd.DataFrame(arrays["node_summaries"], columns=columns))
    if distilled.graph and (listing := distilled.graph.listing):
        edges = pd.DataFrame(ids[listing.ends.cpu().numpy()], columns=["source", "target"])
        _add(edges, listing.of_edges)
        _add(nodes, listing.of_nodes, "node_")
    else:
        once = arrays["edge_index"][0] < arrays["edge_index"][1]
        edges = pd.DataFrame(ids[arrays["edge_index"].T[once]], columns=["source", "target"])
        if "edge_weight" in arrays:
            edges["weight"] = arrays["edge_weight"][once]
    return {"nodes": nodes, "edges": edges, **items}


def _add(table: pd.DataFrame, attributes: Sequence[Attribute], prefix: str = "") -> None:
    """Give each a column, with categories by name and dates as text."""
    for each in attributes:
        name, values = prefix + each.name, each.values.cpu().numpy()
        while name in table:
            name += "_"
        if each.categories:
            table[name] = np.array([*each.categories, None], object)[values]
        elif each.dates:
            dates = pd.to_datetime(np.round(values * 1e6), unit="us")
            table[name] = dates.map(pd.Timestamp.isoformat, na_action="ignore").astype(object)
        else:
            table[name] = values


def picked_rows(distilled: Distilled) -> pd.DataFrame:
    """A row for each pick, in the order picked: the user's own, or what the dataset has for it."""
    ids, level, rows = distilled.ids, distilled.origin["spec"]["level"], label_columns(distilled)
    assert ids is not None
    if level == "edge":
        if distilled.overlap is not None:
            overlap = pd.DataFrame(distilled.overlap.cpu().numpy())
            rows = rows.join(overlap.add_prefix(f"{OURS}overlap"))
        return (
            pd.DataFrame(ids, columns=["source", "target"]).join(rows).assign(**_worth(distilled))
        )
    name, record = distilled.origin["spec"]["dataset"], _record(distilled)
    rows.insert(0, "id", ids)
    if record:
        at = pd.Index(packing.item_ids(imported.root() / name)).get_indexer(ids)
        if (at < 0).any():
            raise UserError(f"{name} has been replaced since this set was made. Distil it again.")
        own = imported.rows(name).iloc[at].reset_index(drop=True)
        own = own[[column for column in own if not column.startswith(OURS)]]
        if record.mapping["threshold"] is not None:
            cut = rows.drop(columns="id").rename(columns={"label": "class"})
            own = own.join(cut.add_prefix(OURS))
        if not record.mapping["id"] and (level == "node" or record.mapping["smiles"]):
            own.insert(0, f"{OURS}id" if "id" in own else "id", ids)
        rows = own
    elif "smiles" in distilled.extras:
        rows["smiles"] = distilled.extras["smiles"]
    given = distilled.origin["encoding"] != features.IDENTITIES
    if level == "node" and given and not (record and record.columns):
        tensors = distilled.tensors()
        x = tensors["x"][tensors["anchor"]].numpy()
        rows = pd.concat([rows, pd.DataFrame(x, columns=feature_names(distilled))], axis=1)
    if level == "node" and distilled.graph and (summaries := distilled.graph.schema.summaries):
        values = distilled.graph.raw_summaries()[distilled.anchors].cpu().numpy()
        rows = rows.join(pd.DataFrame(values, columns=[OURS + each.name for each in summaries]))
    return rows.assign(**_worth(distilled))


def split_rows(distilled: Distilled) -> pd.DataFrame:
    """A row for each validation and test sample."""
    valid, test = distilled.extras["valid_ids"], distilled.extras["test_ids"]
    rows = pd.DataFrame(valid + test)
    rows.columns = ["id"] if rows.shape[1] == 1 else ["source", "target"]
    rows = rows.assign(split=["valid"] * len(valid) + ["test"] * len(test))
    if "valid_overlap" not in distilled.extras:
        return rows
    overlap = np.concatenate([distilled.extras[f"{side}_overlap"] for side in ("valid", "test")])
    return rows.join(pd.DataFrame(overlap).add_prefix(f"{OURS}overlap"))


def synthetic_rows(distilled: Distilled) -> pd.DataFrame:
    """A row for each node, or for each pair of nodes, that holds the whole set."""
    tables = of(distilled)
    nodes, edges = tables["nodes"], tables["edges"]
    if len(edges):
        later: dict[str, dict[str, float]] = {}
        for source, target, weight in edges.itertuples(index=False):
            later.setdefault(source, {})[target] = float(weight)
        nodes[f"{OURS}edges"] = [json.dumps(later.get(id, {})) for id in nodes["id"]]
    if "graphs" in tables:
        return tables["graphs"].merge(nodes, on="graph")
    if "pairs" not in tables:
        return nodes
    rows = tables["pairs"]
    for end in ("source", "target"):
        rows = rows.join(nodes.set_index("id").add_prefix(f"{end}_"), on=end)
    return rows


def csv(table: pd.DataFrame, spec: str | None = None) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it.

    A last column holds any spec in its first row, and tells an import to take those off again.
    """
    header, table = [*map(inert, table)], table.set_axis(range(table.shape[1]), axis=1)
    numbers = table.select_dtypes(["number", "bool"], "timedelta")
    text = table.drop(columns=numbers.columns)
    # One block for all the text, as pandas is slow to write many.
    cells = np.frompyfunc(_guarded, 2, 1)(text.to_numpy(object), text.isna().to_numpy())
    parts = [numbers, pd.DataFrame(cells, text.index, text.columns, object)]
    if spec is not None:
        parts.append(pd.DataFrame({len(header): [spec][: len(table)]}, table.index[:1]))
        header.append(f"{OURS}spec")
    table = pd.concat(parts, axis=1).sort_index(axis=1)
    file = UnixRows()
    table.to_csv(file, index=False, header=header, lineterminator="\r\n")
    return file.getvalue().encode()


def _guarded(cell: Any, missing: bool) -> str:
    return "" if missing else inert(str(cell))


def label_columns(distilled: Distilled) -> pd.DataFrame:
    """Each item's class and, if its label is soft, its share of every class.

    One number is the `label` too. Several labels each have a column, with an empty cell for a gap.
    """
    y, classes = distilled.y.cpu().numpy(), np.array(distilled.origin["classes"], object)
    if (kind := distilled.origin.get("target", Classes.kind)) != Classes.kind:
        if y.ndim == 1:
            return pd.DataFrame({"label": y})
        taken = {*_OWN, "smiles", *feature_names(distilled)}
        names = [f"label {name}" if name in taken else name for name in classes]
        return pd.DataFrame(y, columns=names).astype("Int8" if kind == Labels.kind else y.dtype)
    if y.ndim == 1:
        return pd.DataFrame({"label": classes[y]})
    shares = pd.DataFrame(y, columns=classes).add_prefix(f"{OURS}share_")
    return pd.DataFrame({"label": classes[y.argmax(1)]}).join(shares)


def _worth(distilled: Distilled) -> dict[str, list[Any]]:
    """Columns of each pick's worth, and of how many samples it stands for."""
    if "stands_for" not in distilled.extras:
        return {}
    counts = [len(ids) for ids in distilled.extras["stands_for"]]
    worth = {f"{OURS}worth": distilled.extras["worth"]} if "worth" in distilled.extras else {}
    return worth | {f"{OURS}stands_for": counts}


def _record(distilled: Distilled) -> ImportRecord | None:
    """The import that the set came from, if it did and that has not been deleted."""
    name = distilled.origin["spec"]["dataset"]
    return imported.record(name) if name in imported.names() else None
