"""List what has no role, and stop if it could plainly be something that the dataset lacks."""

import re

import scipy.sparse as sp

from lightgntk_core.datasets.importing import assembly, roles
from lightgntk_core.datasets.importing.columns import offered
from lightgntk_core.datasets.importing.mapping import NAMES, OURS, SIDES, Mapping, key, setting
from lightgntk_core.datasets.importing.parts import Part
from lightgntk_core.datasets.importing.proposal import graph_column, unmapped_splits
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.wording import quoted


def require_all(source: Source, mapping: Mapping, given: Mapping) -> None:
    """`mapping` is what was proposed. What the user has `given` as none is not missing."""
    if source.edges is not None and not (mapping.label or source.graphs):
        _require_link_split(source, source.edges, mapping, given)
    if not source.spare:
        return
    is_graph = source.molecules is None
    has_columns = source.nodes is not None and offered(source.nodes, mapping)
    missing = {
        "edges": is_graph and source.edges is None,
        "labels": mapping.label == "" and given.label is None,
        "features": is_graph and source.x is None and not has_columns,
        "split": bool(mapping.label) and not mapping.split and given.split is None,
    }
    source, mapping = assembly.complete(source, mapping)
    for role, is_missing in missing.items():
        for part in source.spare if is_missing and role not in given.files else ():
            if _could_be(part, role, source, mapping):
                raise UserError(
                    f"{source.name} has no {role}, and {quoted(part.name)} is unused. ",
                    "Use it, with ",
                    setting("files", part.name, "train" if _lists_items(part, role) else role),
                    ", or go without, with ",
                    setting("files", "", role),
                    ".",
                )


def unused(source: Source, mapping: Mapping, features: list[str], kept: list[str]) -> list[str]:
    """The files, arrays and columns that the dataset does not use."""
    names = [*(part.name for part in source.spare), *source.unused]
    of_items = (mapping.smiles, mapping.id, *mapping.labels, mapping.split)
    for role, table in source.tables.items():
        used = {mapping.graph, *of_items} if table is source.items else {mapping.graph, mapping.id}
        if role == "nodes":
            used |= set(features)
        elif role == "graphs":
            used.add(graph_column(table, mapping))
        elif role == "edges":
            flag = assembly.link_flag(source, mapping)
            used = {mapping.source, mapping.target, table.find(mapping.graph), flag}
        names += [c for c in table.columns if c not in used and not c.startswith(OURS)]
    names = [name for name in names if name not in kept]
    return list(dict.fromkeys([*names, *mapping.ignore]))


def _require_link_split(source: Source, edges: Table, mapping: Mapping, given: Mapping) -> None:
    """A split that is passed over would let test links into training."""
    if mapping.edge_split is not None or given.split == "" or "split" in given.files:
        return
    ends = (mapping.source, mapping.target, *map(edges.find, mapping.ignore))
    named = [c for c in edges.columns if key(c) in (*NAMES["split"], "trainmask") and c not in ends]
    if named and not {*named} & {*unmapped_splits(edges)}:
        raise UserError(
            f"{edges.name} has a split in column {quoted(named[0])}, but not as train, valid and "
            "test. Write it so, or go without it, with ",
            setting("ignore", named[0]),
            ".",
        )


def _lists_items(part: Part, role: str) -> bool:
    return role == "split" and not isinstance(part.data, Table)


def _could_be(part: Part, role: str, source: Source, mapping: Mapping) -> bool:
    data = part.data
    if data is None:
        is_large = re.search(r"(?i)\.(csv|tsv|txt|parquet|npy|json|mtx)(\.gz)?$", part.name)
        usual = roles.usual(part.name)[0]
        is_named = role == ("split" if usual in SIDES else usual)
        return role == "edges" or is_named or (bool(is_large) and role != "split")
    assert source.nodes is not None or role in ("labels", "split")
    count = len(source.nodes or ()) if role == "features" else len(source.items)
    if isinstance(data, Table):
        columns = own_columns(data)
        if not columns or any(column.startswith(OURS) for column in data.columns):
            return False
        if role == "edges":
            return len(columns) > 1
        ids, first = assembly.item_ids(source, mapping).astype("str"), data.ids(data.columns[0])
        fits = len(data) == count or (first.is_unique and first.isin(ids).mean() > 0.5)
        return fits and (role != "split" or bool(unmapped_splits(data)))
    if role == "edges":
        return data.ndim == 2 and (2 in data.shape or data.shape[0] == data.shape[1])
    if role == "split":
        named = re.search("mask|idx|split|fold|train", roles.words(part.name))
        return bool(named) and data.ndim > 0 and data.dtype.kind in "biu"
    if data.shape[:1] != (count,) or re.fullmatch(roles.OF_EDGES, roles.words(part.name)):
        return False
    if part.name in ("node_type", "node_time", mapping.node_type, mapping.node_time):
        return False
    if role == "features":
        return data.ndim == 2 and data.dtype.kind in "biuf"
    return not sp.issparse(data) and data.size == count and 2 * len(set(data.ravel())) <= count
