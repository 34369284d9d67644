"""Give the parts of a dataset their roles, and make them its graphs, nodes and edges."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lightgntk_core.datasets.importing import arrays, joining, limits, roles
from lightgntk_core.datasets.importing.columns import MOST_CATEGORIES
from lightgntk_core.datasets.importing.mapping import (
    NAMES,
    OURS,
    SIDES,
    Mapping,
    is_usual,
    key,
    setting,
)
from lightgntk_core.datasets.importing.parts import EDGE_VALUES, Contents, Part
from lightgntk_core.datasets.importing.readers.matrices import from_lists
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed, quoted

TABLES = ("table", "molecules", "graphs", "nodes", "edges")
SMALLEST_MATRIX = 10
"""A smaller table may be square by chance."""
_VECTOR = r"[\[(]?\s*[-+.\deE]+(?:[,;\s]+[-+.\deE]+)*\s*[\])]?|\[\]|"


def proposed(contents: Contents, mapping: Mapping) -> dict[str, Part]:
    """The part that has each role."""
    parts = {part.name: part for part in contents.parts}
    for role, name in mapping.files.items():
        if name and not roles.find(name, parts):
            raise UserError(
                f"{contents.name} has no file or array {quoted(name)}. Give one of "
                f"{listed(parts)}, as in ",
                setting("files", next(iter(parts), ""), role),
                ".",
            )
    stated = {name: part.role for name, part in parts.items()}
    placed = roles.assign(contents.name, stated, mapping.files)
    sheets = [part.name for part in contents.parts if not part.role and _stands_alone(part)]
    if len(sheets) == 1 and not placed.keys() & set(TABLES) and sheets[0] not in placed.values():
        placed["table"] = sheets[0]
    return {role: parts[name] for role, name in placed.items()}


def _stands_alone(part: Part) -> bool:
    """Whether its column names say that it holds molecules or edges."""
    if not isinstance(part.data, Table):
        return False
    has = {role for role, names in NAMES.items() if part.data.find(*names)}
    return "smiles" in has or has >= {"source", "target"}


def arrange(contents: Contents, mapping: Mapping) -> Source:
    placed = proposed(contents, mapping)
    for role, part in list(placed.items()):
        if part.data is None and role in (*roles.PATTERNS, "ptr", "anchor"):
            raise UserError(
                f"{contents.name}: {quoted(part.name)} is pickled, damaged or of an unknown "
                "format. Save it as a table or a plain array, or go without it, with ",
                setting("files", "", "split" if role in SIDES else role),
                ".",
            )
        if part.data is None:
            del placed[role]
    waiting = dict(placed)
    _stack_sides(waiting, mapping)
    source = _base(contents, waiting, mapping)
    source = joining.join(source, waiting, mapping)
    placed = {role: part for role, part in placed.items() if role not in waiting}
    for part in contents.parts if contents.exported else ():
        if roles.words(part.name) == "pairs" and isinstance(part.data, Table):
            source, placed["pairs"] = _with_picked_links(source, part.data), part
    spare = [part for part in contents.parts if part not in placed.values()]
    if source.edges is not None:
        source, spare = _with_edge_values(source, source.edges, spare, mapping, contents.exported)
    if contents.exported and source.nodes is not None:
        source = replace(source, nodes=_with_our_names(source.nodes))
    closed = [part.name for part in spare if part.data is None]
    notes = [f"Not opened, as pickled, large or unreadable: {listed(closed)}."] if closed else []
    return replace(
        source,
        atoms=contents.atoms,
        categorical=contents.categorical,
        directed=_direction(contents, placed.get("edges") or placed.get("table")),
        roles={role: part.name for role, part in placed.items()},
        spare=tuple(spare),
        unused=contents.unused + source.unused,
        notes=(*contents.notes, *source.notes, *notes),
    )


def _stack_sides(parts: dict[str, Part], mapping: Mapping) -> None:
    """Files of train, valid and test that hold the items themselves become one table."""
    sides = {side: parts[side].data for side in SIDES if side in parts}
    whole = all(isinstance(table, Table) and len(table.columns) > 1 for table in sides.values())
    if not (sides and whole) or parts.keys() & {"table", "molecules", "nodes", "graphs"}:
        return
    first, frames = next(iter(sides.values())), []
    for side, table in sides.items():
        frame = table.frame.rename(columns=lambda column: first.find(column) or column)
        if len(frame.columns.symmetric_difference(first.columns)) > 1:  # One may have no label.
            raise UserError(
                f"{table.name} has {listed(table.columns)}, but {first.name} has "
                f"{listed(first.columns)}. Give them the same columns."
            )
        frames.append(frame if "split" in mapping.files else frame.assign(split=side))
        del parts[side]
    name = " + ".join(table.name for table in sides.values())
    frame = Table.of(name, pd.concat(frames, ignore_index=True)).frame
    stacked = replace(first, name=name, frame=frame)
    parts["nodes" if "edges" in parts else "table"] = Part(name, stacked)


def _base(contents: Contents, parts: dict[str, Part], mapping: Mapping) -> Source:
    """The source of the parts that hold the items and the edges. They leave `parts`."""
    name = contents.name
    main = {role: parts.pop(role) for role in TABLES if role in parts}
    for role in main.keys() & {"table", "edges"}:
        if not isinstance(main[role].data, Table):
            main["edges"] = main.pop(role)
        elif matrix := _as_matrix(main[role].data):
            del main[role]
            main["edges"] = matrix
    if not main.keys() - {"graphs"}:
        _ask_for_main(contents, [*main.values(), *parts.values()])
    tables: dict[str, Any] = {r: p.data for r, p in main.items() if isinstance(p.data, Table)}
    if wrong := [main[role] for role in main.keys() - tables.keys() - {"edges"}]:
        raise UserError(
            f"{wrong[0].name} is an array, not a table. Give it another role, as in ",
            setting("files", wrong[0].name, "features"),
            ".",
        )
    if "molecules" in tables:
        return Source(name, table=tables["molecules"])
    for role in tables.keys() & {"nodes", "graphs"}:
        tables[role] = _spread(tables[role])
    if "features" in parts and isinstance(parts["features"].data, Table):
        parts["features"] = replace(parts["features"], data=_spread(parts["features"].data))
    if "edges" in tables or "edges" not in main:
        return Source(name, **tables)
    edges = main["edges"]
    if "nodes" in tables:
        return Source(name, edges=joining.edges_among(tables["nodes"], edges, mapping), **tables)
    plain = [r for r, p in parts.items() if not isinstance(p.data, Table) and p.ids is None]
    given = {role: parts.pop(role).data for role in plain if role != "split"}
    if edges.ids is not None:
        given["ids"] = np.array(edges.ids)
    return arrays.source_of(name, given | {"edges": edges.data}, mapping.split_number)


def _ask_for_main(contents: Contents, placed: list[Part]) -> None:
    spare = [part for part in contents.parts if part not in placed] or contents.parts
    names = [part.name for part in contents.parts]
    if not names:
        raise UserError(f"{contents.name} is empty. Export it again.")
    raise UserError(
        f"{contents.name} holds {listed(names)}, and no name says which has the edges or the "
        "molecules. Give one file, or say which, as in ",
        setting("files", spare[0].name, "edges"),
        " or ",
        setting("files", spare[0].name, "molecules"),
        ".",
    )


def _as_matrix(table: Table) -> Part | None:
    """The adjacency matrix that a square table of numbers is, with any names of its nodes."""
    columns, ids = table.columns, None
    if len(columns) < SMALLEST_MATRIX or abs(len(columns) - len(table)) > 1:
        return None
    if table.text(columns[0]).tolist() == columns[1:]:
        columns = ids = columns[1:]
    elif not table.is_headless:
        ids = columns
    elif len(table) > len(columns) and table.is_numbered:
        table = table.take(range(1, len(table)))
    if len(columns) != len(table) or (ids == table.columns and any(map(is_usual, columns))):
        return None
    values, stray = zip(*map(table.numbers, columns), strict=True)
    if np.any(stray):
        return None
    return Part(table.name, sp.coo_array(np.nan_to_num(values).T), ids=ids)


def _spread(table: Table) -> Table:
    """With a column for each entry of a vector in a cell, and masks as one column of splits."""
    if not len(table):
        return table
    frame = table.frame
    masks = {roles.usual(c)[0]: c for c in table.columns if key(c).endswith("mask")}
    masks = {side: column for side, column in masks.items() if side in SIDES}
    if masks and not table.find("split"):
        marked = {side: joining.is_true(table, column) for side, column in masks.items()}
        split = arrays.split_of(table.name, marked, len(table), None, [])
        frame = frame.drop(columns=masks.values()).assign(split=split)
    for column, cell in table.frame.iloc[0].items():
        # 1,234 and 1 234 are numbers, so a vector needs a telling name, brackets or ", ".
        named = re.match(r"feat|attr|emb|vec", key(column)) and not table.decimal_commas
        if not (isinstance(cell, str) and re.search(r"[\[, ]" if named else r"^\[|\d, ", cell)):
            continue
        cells = table.text(column)
        if cells.str.fullmatch(_VECTOR).all():
            with suppress(ValueError):  # Then it is text.
                values = from_lists(table.name, cells.str.findall(r"[-+.\deE]+").tolist())
                limits.check(table.name, values.shape[0] * values.shape[1], "feature values")
                dense = values.toarray() if sp.issparse(values) else values
                entries = pd.DataFrame(dense, frame.index).add_prefix(column)
                frame = pd.concat([frame.drop(columns=column), entries], axis=1)
    return replace(table, frame=frame)


def _direction(contents: Contents, edges: Part | None) -> bool | None:
    """A matrix is directed unless it is symmetric."""
    shape: Any = getattr(edges.data, "shape", ()) if edges else ()
    if edges and len(shape) == 2 and shape[0] == shape[1] > 2:
        matrix = sp.csr_array(edges.data)
        return bool((matrix != matrix.T).nnz)
    return contents.directed


def _with_our_names(nodes: Table) -> Table:
    """Mark an export's types and times as its additions. They come after any feature so named."""
    names = {column.rstrip("_"): column for column in nodes.columns}
    ours = {names[name]: OURS + name for name in ("node_type", "node_time") if name in names}
    return replace(nodes, frame=nodes.frame.rename(columns=ours))


def _with_picked_links(source: Source, pairs: Table) -> Source:
    """An export's picks carry no messages, so its links among them join its edges again."""
    links = pairs.frame.loc[pairs.text("label") == "link", ["source", "target"]]
    edges = source.edges or Table.of(pairs.name, links[:0])
    frame = Table.of(edges.name, pd.concat([edges.frame, links], ignore_index=True)).frame
    return replace(source, edges=replace(edges, frame=frame))


def _with_edge_values(
    source: Source, edges: Table, parts: list[Part], mapping: Mapping, exported: bool
) -> tuple[Source, list[Part]]:
    """Arrays such as `edge_weight` become columns of the edges. Returns the other parts too.

    The picked links of an export come last, and have no values.
    """
    frame, others = edges.frame, []
    chosen = (mapping.weight, mapping.time, mapping.edge_type, "weight", "weights", "time")
    for part in parts:
        values = part.data
        named = part.name in chosen or re.fullmatch(roles.OF_EDGES, roles.words(part.name))
        is_array = isinstance(values, np.ndarray)
        if part.role == EDGE_VALUES and (exported or len(values) == len(edges)):
            entries = values.frame
        elif named and is_array and (exported or values.shape[:1] == (len(edges),)):
            entries = _edge_columns(part.name, values)
        else:
            others.append(part)
            continue
        frame = frame.drop(columns=entries.columns, errors="ignore")
        frame = pd.concat([frame, entries.set_axis(frame.index[: len(entries)])], axis=1)
    return replace(source, edges=replace(edges, frame=frame)), others


def _edge_columns(name: str, values: np.ndarray) -> pd.DataFrame:
    """As in PyG, small integers among the features or types are category codes."""
    entries = pd.DataFrame(values.reshape(len(values), math.prod(values.shape[1:])))
    may_be_codes = values.dtype.kind in "iu" and re.search("attr|feat|label|type", name)
    if may_be_codes and values.size and 0 <= values.min() <= values.max() < MOST_CATEGORIES:
        entries = entries.apply(lambda codes: pd.Categorical(codes, range(int(codes.max()) + 1)))
    stem = roles.words(name) if "." in name else name
    return entries.set_axis([stem], axis=1) if entries.shape[1] == 1 else entries.add_prefix(stem)
