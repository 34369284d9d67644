"""Join labels, features and splits that have files of their own to the items that they describe."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lightgntk_core.datasets.importing import arrays, assembly, roles
from lightgntk_core.datasets.importing.mapping import NAMES, SIDES, Mapping, setting
from lightgntk_core.datasets.importing.parts import Part
from lightgntk_core.datasets.importing.proposal import (
    is_caption,
    propose,
    task_columns,
    unmapped_splits,
)
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed, quoted


def join(source: Source, parts: dict[str, Part], mapping: Mapping) -> Source:
    """Each part that is joined leaves `parts`. What the items' own table has comes first."""
    wanted = [r for r in ("features", "labels", "split", *SIDES) if r in parts]
    wanted = [r for r in wanted if r in mapping.files or not _has_own(source, r, mapping)]
    if not wanted:
        return source
    implied = source.nodes is None and source.edges is not None
    bare = mapping.but(label="", split="", ignore=(), keep=(), categorical=())
    source, columns = propose(source, bare.but(id=None) if implied else bare)
    source, columns = assembly.complete(source, columns, many=False)
    if implied and source.graphs is None:
        source = _with_all_nodes(source, [parts[role] for role in wanted], wanted[0], mapping)
        columns = columns.but(id=mapping.id or "id")
    ids = pd.Index(assembly.item_ids(source, columns).astype("str"))
    notes, marked = list(source.notes), {}
    for role in wanted:
        part = parts.pop(role)
        if role in SIDES:
            marked[role] = _members(part, role, ids, columns)
        elif role == "features" and source.molecules is not None:
            parts[role] = part  # Molecules have their atoms' features.
        elif role == "features":
            source = _with_features(source, part, ids, columns)
        else:
            source = _with_column(source, part, role, ids, columns, mapping)
    if marked:
        split = arrays.split_of(source.name, marked, len(ids), mapping.split_number, notes)
        source = _assigned(source, "split", split)
    if source.molecules is not None:
        source = replace(source, table=source.molecules, molecules=None)
    return replace(source, notes=tuple(notes))


def edges_among(nodes: Table, edges: Part, mapping: Mapping) -> Table:
    """Edges from an array. The rows of a matrix with no names are those of the table of nodes."""
    table, size = arrays.edge_table(edges.name, edges.data)
    column = nodes.named(mapping.id) if mapping.id else nodes.find(*NAMES["id"])
    if size is None:
        return table
    if edges.ids is None:
        arrays.expect(edges.name, edges.data, len(nodes), "nodes")
    ids = edges.ids or (nodes.ids(column) if column else range(size))
    ends = {end: np.asarray(ids)[table.frame[end]] for end in ("source", "target")}
    return replace(table, frame=table.frame.assign(**ends))


def is_true(table: Table, column: str) -> np.ndarray:
    cells = table.text(column).str.lower()
    known = cells.isin(["true", "false", "1", "0", "1.0", "0.0", ""])
    table.refuse(~known, column, "is not true or false. Correct it.")
    return cells.isin(["true", "1", "1.0"]).to_numpy()


def _has_own(source: Source, role: str, mapping: Mapping) -> bool:
    items = source.items
    if role == "features" or items is source.edges:
        return False
    if role != "labels":
        return mapping.split is not None or items.find("split") is not None
    column = items.find(*mapping.labels or NAMES["label"])
    return mapping.label == "" or bool(column and not is_caption(items, column))


def _keyed(part: Part, ids: pd.Index, id: str | None) -> tuple[Table | None, pd.Index | None]:
    """A part's table less its ids, if it is a table, and the ids of its rows, if it has any."""
    table = part.data
    if not isinstance(table, Table):
        return None, None if part.ids is None else pd.Index(part.ids, "str")
    if table.columns[0] in ids:
        table = table.with_names_as_data()
    column, first = table.find(id, *NAMES["id"], *NAMES["graph"]), table.columns[0]
    if not column and len(table.columns) > 1 and table.ids(first).is_unique:
        is_whole = table.ids(first).str.fullmatch(r"\d+").all() and table.is_headless
        column = first if is_whole or table.ids(first).isin(ids).mean() > 0.5 else None
    if not column:
        return table, None
    if len(twice := table.ids(column)[table.ids(column).duplicated()]):
        role = part.role or roles.usual(part.name)[0] or "labels"
        raise _mismatch(part, role, f"it has several rows for the id {quoted(twice.iloc[0])}")
    return replace(table, frame=table.frame.drop(columns=column)), pd.Index(table.ids(column))


def _mismatch(part: Part, role: str, problem: str) -> UserError:
    return UserError(
        f"{part.name} does not fit as the {role}: {problem}. Correct it, or go without it, with ",
        setting("files", "", "split" if role in SIDES else role),
        ".",
    )


def _with_all_nodes(source: Source, parts: list[Part], role: str, mapping: Mapping) -> Source:
    """The ends of the edges, and the isolated nodes that only the first part names."""
    assert source.nodes is not None
    ends = pd.Index(source.nodes.text("id"))
    table, named = _keyed(parts[0], ends, mapping.id)
    if role in SIDES:
        ids = ends
    elif named is None:
        ids = pd.RangeIndex(parts[0].data.shape[0] if table is None else len(table))
    else:
        ids = ends.union(named)
        if named.isin(ends).mean() <= 0.5:
            strangers = listed(named.difference(ends))
            raise _mismatch(parts[0], role, f"no edge has the ids {strangers}")
        shifted = {*ends.symmetric_difference(named)} == {"0", str(len(ends))}
        if shifted and len(ends) == len(named):
            raise _mismatch(parts[0], role, "of it and the edges, one counts from 0 and one from 1")
    return replace(source, nodes=Table.of(parts[0].name, {mapping.id or "id": ids}))


def _rows(part: Part, role: str, count: int, named: pd.Index | None, ids: pd.Index) -> np.ndarray:
    """Each item's row in the part, or -1."""
    if named is None:
        if count != len(ids):
            problem = f"it has no ids, and {count:,} rows for {len(ids):,} items"
            raise _mismatch(part, role, problem)
        return np.arange(count)
    if len(strangers := named.difference(ids)):
        raise _mismatch(part, role, f"no item has the id {listed(strangers)}")
    return named.get_indexer(ids)


def _with_features(source: Source, part: Part, ids: pd.Index, columns: Mapping) -> Source:
    nodes = source.nodes
    assert nodes is not None
    if source.graphs is not None:
        ids = pd.Index(nodes.ids(columns.id) if columns.id else map(str, range(len(nodes))))
    table, named = _keyed(part, ids, columns.id)
    rows = _rows(part, "features", part.data.shape[0] if table is None else len(table), named, ids)
    if (rows < 0).any():
        raise _mismatch(part, "features", f"it has no row for the node {listed(ids[rows < 0])}")
    if table is None:
        return replace(source, x=arrays.features(part.name, part.data)[rows])
    added = table.frame[own_columns(table)].iloc[rows].set_axis(nodes.frame.index)
    if table.is_headless or table.columns[0].startswith("column "):
        added.columns = [f"x{at}" for at in range(added.shape[1])]
    frame = pd.concat([nodes.frame, added], axis=1)
    commas = nodes.decimal_commas or table.decimal_commas
    return replace(source, nodes=replace(nodes, frame=frame, decimal_commas=commas))


def _with_column(
    source: Source, part: Part, role: str, ids: pd.Index, columns: Mapping, mapping: Mapping
) -> Source:
    """With the part's column of labels or of splits."""
    option = "label" if role == "labels" else "split"
    table, named = _keyed(part, ids, columns.id)
    if table is None:
        values = part.data.toarray() if sp.issparse(part.data) else part.data
        table = Table.of(part.name, arrays.labels_of(values, None, []))
    others, chosen = own_columns(table), getattr(mapping, option)
    if chosen is None and role == "labels" and {*task_columns(table)} == {*others}:
        chosen = task_columns(table) or None
    chosen, *more = chosen if isinstance(chosen, tuple) else (chosen,)
    column = table.find(chosen) if chosen else table.find(*NAMES[option])
    if not column and len(others) != 1:
        raise UserError(
            f"{part.name} has {listed(others)}, and no name says which is the {option}. Choose "
            "one, as in ",
            setting(option, others[-1] if others else ""),
            ".",
        )
    column = column or others[0]
    rows = _rows(part, role, len(table), named, ids)
    taken = {column: column if chosen or table.find(*NAMES[option]) else option}
    taken |= {each: each for each in map(table.find, more) if each}
    if role == "labels" and not source.items.find("split"):
        taken |= {each: each for each in unmapped_splits(table)}
    for each, name in taken.items():
        source = _assigned(source, name, np.where(rows < 0, "", table.text(each).to_numpy()[rows]))
    unused = [each for each in others if each not in taken]
    return replace(source, unused=(*source.unused, *unused))


def _members(part: Part, side: str, ids: pd.Index, columns: Mapping) -> np.ndarray:
    """A mask, or the positions, of the items that a part lists."""
    if not isinstance(part.data, Table):
        return part.data
    table, named = _keyed(part, ids, columns.id)
    assert table is not None
    if named is None:
        named = pd.Index(table.ids(table.columns[0]))
        if len(table) == len(ids) and named.nunique() <= 2:
            return is_true(table, table.columns[0])
        if not named.is_unique:
            raise _mismatch(part, side, f"it repeats {quoted(named[named.duplicated()][0])}")
    return _rows(part, side, len(table), named, ids) >= 0


def _assigned(source: Source, column: str, values: np.ndarray) -> Source:
    """With this column in the table of items, in place of any that has its name."""
    role, items = next(iter(source.tables.items()))
    replaced = [own] if (own := items.find(column)) else []
    frame = items.frame.drop(columns=replaced)
    frame[column] = pd.array(values, "str")
    changes = {role: replace(items, frame=frame), "unused": (*source.unused, *replaced)}
    return replace(source, **changes)  # type: ignore[arg-type]
