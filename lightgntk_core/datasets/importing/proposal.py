"""Give the columns their roles: those that the user chose, and the rest by name or content."""

from dataclasses import replace
from itertools import combinations, count, takewhile
from typing import Any

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing import ends
from lightgntk_core.datasets.importing.mapping import NAMES, OURS, Mapping, key, setting
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import UNNAMED, Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed, quoted

SAMPLE = 50
FEW_CLASSES = 20
MOSTLY = 0.8


def propose(source: Source, given: Mapping, unseen: bool = False) -> tuple[Source, Mapping]:
    """The source with each table in its place, and a column or "" for each role.

    The label alone stays None, if it is ambiguous. `unseen` data may be bare nodes.
    """
    if source.table is not None:
        source, given = place(source, given, unseen)
    for table in source.tables.values():
        if not len(table) and (table is source.items or table is not source.edges):
            raise UserError(f"{table.name} has no rows of data. Export it again.")
    roles: dict[str, Any] = dict.fromkeys(NAMES, "")

    def choose(role: str, table: Table) -> str:
        wanted = getattr(given, role)
        return (
            (table.find(*NAMES[role]) or "") if wanted is None else wanted and table.named(wanted)
        )

    if (edges := source.edges) is not None:
        first, second = ends.find(edges, given.but(header=False) if unseen else given)
        roles |= {"source": first, "target": second}
        if source.nodes is None and not unseen:
            edges = ends.checked(edges, first, second, given)
            source = replace(source, edges=edges)
    if (molecules := source.molecules) is not None:
        roles |= {"smiles": given.smiles, "id": choose("id", molecules)}
        if given.id is None and roles["id"] and key(roles["id"]) != "id":
            roles["id"] *= _identifies(molecules, roles["id"])  # Names may well repeat.
    elif (nodes := source.nodes) is not None:
        roles |= {"id": choose("id", nodes), "graph": choose("graph", nodes)}
        if given.id is None and not roles["id"] and source.x is None:
            roles["id"] = _first_column_as_id(nodes, edges, roles["source"])
    elif edges is not None and source.graphs is not None:
        roles["graph"] = choose("graph", edges)
    if source.graphs is not None and not roles["graph"]:
        raise UserError(
            f"{source.graphs.name} lists graphs, but no graph column says which nodes are in "
            "each. Add it to the table of nodes, or name it with ",
            setting("graph"),
            ".",
        )
    if source.items is not edges:
        roles["split"] = choose("split", source.items)
        if given.split is None and roles["split"] and key(roles["split"]) != "split":
            roles["split"] *= _names_splits(source.items, roles["split"])
        roles["label"] = tuple(map(source.items.named, given.labels)) or choose(
            "label", source.items
        )
        if given.label is None and not unseen:
            roles["label"] = _label(source, given.but(**roles))
    for role, column in roles.items():
        if getattr(given, role) and not column:
            raise UserError(f"{source.name} has no place for a {role} column. Leave it out.")
    features = {
        option: [_feature(source, name) for name in getattr(given, option)]
        for option in ("ignore", "keep", "categorical")
        if source.nodes is not None
    }
    return source, given.but(**roles, **features)


def label_candidates(source: Source, mapping: Mapping) -> list[str]:
    """The columns that have no other role, less those that cannot be classes or be cut."""
    items = source.items
    taken = {mapping.id, mapping.smiles, mapping.split, *mapping.ignore, *source.categorical}
    taken |= {items.find(mapping.node_type), items.find(mapping.node_time)}
    taken.add(graph_column(items, mapping) if items is source.graphs else mapping.graph)
    spare = [column for column in own_columns(items) if column not in taken]
    spare = [c for c in spare if key(c) not in NAMES["label"] or not is_caption(items, c)]

    def plausible(column: str) -> bool:
        cells = items.text(column)
        distinct = cells[cells != ""].drop_duplicates()
        few = 2 <= len(distinct) <= max(min(FEW_CLASSES, len(items) // 2), len(items) // 20)
        if items.holds_times(column):
            return False
        return few or distinct.str.fullmatch(r"-?\d*[.,]\d+(?:[eE]-?\d+)?").mean() > 0.5

    if len(spare) == 1 and items is not source.nodes:
        return [c for c in spare if _is_empty(items, c) or not is_caption(items, c)]
    if len(spare) > SAMPLE:
        return spare
    return [column for column in spare if plausible(column) and not _names_splits(items, column)]


def is_caption(table: Table, column: str) -> bool:
    """Whether a column is empty or nearly all its values differ, and yet they measure nothing."""
    cells = table.text(column)
    cells = cells[cells != ""]
    if len(cells) <= FEW_CLASSES or cells.nunique() < MOSTLY * len(cells):
        return not len(cells)
    id = table.find(*NAMES["id"])
    is_id = bool(id) and (table.text(id or "") == table.text(column)).all()
    return bool(
        is_id or cells.str.fullmatch(r"[<>=≤≥~ ]*[-+−(]?[\d.,' ]+([eE][-+]?\d+)?[)-]?").mean() < 0.5
    )


def task_columns(table: Table) -> tuple[str, ...]:
    """y0, y1 and so on, which an array with a column for each label becomes."""
    found = tuple(takewhile(table.frame.__contains__, (f"y{at}" for at in count())))
    return found if len(found) > 1 else ()


def graph_column(table: Table, mapping: Mapping) -> str:
    """The column of graph ids in the table of graphs."""
    return table.find(mapping.graph, *NAMES["graph"], "id", "name") or table.columns[0]


def unmapped_splits(table: Table) -> list[str]:
    return [column for column in table.columns[:SAMPLE] if _names_splits(table, column)]


def _feature(source: Source, name: str) -> str:
    assert source.nodes is not None
    if source.edges is not None and not source.nodes.find(name) and source.edges.find(name):
        return source.edges.named(name)
    if source.x is None or source.nodes.find(name):
        return source.nodes.named(name)
    if name not in source.x_columns:
        features = listed(source.x_columns)
        raise UserError(f"{source.name} has no column {quoted(name)}. Its features are {features}.")
    return name


def _label(source: Source, mapping: Mapping) -> str | tuple[str, ...] | None:
    items = source.items
    usual = [column for column in own_columns(items) if key(column) in NAMES["label"]]
    named = [column for column in usual if not is_caption(items, column)]
    if (label := items.find("label")) in named:
        return label
    if items.find("x"):  # Then y is a coordinate.
        named = [c for c in named if key(c) != "y" or items.text(c).nunique() <= FEW_CLASSES]
    candidates = named or label_candidates(source, mapping)
    if not named and (tasks := task_columns(items)) and {*candidates} <= {*tasks}:
        return tasks
    empty = [column for column in usual if _is_empty(items, column)]
    if empty and not named and not _is_gephis(source, candidates):
        return empty[0]
    if len(candidates) == 1:
        return candidates[0]
    captions = [column for column in usual if is_caption(items, column)]
    if captions and not candidates:
        return captions[0]  # Reading it says what is wrong with it.
    return None if candidates else ""


def _is_empty(table: Table, column: str) -> bool:
    return bool((table.text(column) == "").all())


def _is_gephis(source: Source, candidates: list[str]) -> bool:
    """Gephi writes an empty `Label` beside the one column that holds the nodes' classes."""
    items = source.items
    is_alone = items is source.nodes and "Label" in items.columns and len(candidates) == 1
    return is_alone and items.text(candidates[0]).nunique() <= FEW_CLASSES


def place(source: Source, given: Mapping, unseen: bool = False) -> tuple[Source, Mapping]:
    """Decide what a table that came alone holds."""
    table = source.items
    alone = replace(source, table=None)
    has_ends = table.find(*NAMES["source"]) and table.find(*NAMES["target"])
    smiles = given.smiles and table.named(given.smiles)
    if smiles is None and not (given.source or given.target):
        smiles = table.find(*NAMES["smiles"]) or (None if has_ends else _smiles_by_content(table))
    if smiles:
        return replace(alone, molecules=table), given.but(smiles=smiles)
    if not (has_ends or given.source or given.target):
        if unseen or any(column.startswith(OURS) for column in table.columns):
            return replace(alone, nodes=table), given
        if given.label or not _holds_edges(table):
            raise UserError(
                f"{table.name} has no smiles column, and no source and target columns; it has "
                f"{listed(table.columns)}. Name them, with ",
                setting("smiles"),
                " or with ",
                setting("source"),
                " and ",
                setting("target"),
                ". If these are nodes, give the folder or zip that holds their edges too.",
            )
    return replace(alone, edges=table), given


def _holds_edges(table: Table) -> bool:
    """Whether it has no header, or its first two columns name some of the same things."""
    columns = ends.candidates(table)
    if table.find("label") or not 2 <= len(columns) <= 4:
        return False
    if table.find("id") and len(columns) == len(own_columns(table)):
        return False
    pairs = combinations(columns, 2)
    return columns[1] == UNNAMED.format(2) or any(ends.shared(table, *pair) for pair in pairs)


def _smiles_by_content(table: Table) -> str | None:
    from lightgntk_core.datasets.atoms import molecule

    for column in table.columns[:SAMPLE] if len(table) else ():
        cells = table.take(range(min(len(table), SAMPLE))).text(column)
        # Short words, such as the class CI or the node B, can be SMILES by chance.
        if cells.str.len().mean() > 2 and np.mean([molecule(c) is not None for c in cells]) > 0.5:
            if molecule(column) is not None:
                raise UserError(
                    f"{table.name} starts with the molecule {quoted(column)}. "
                    "Add a first row that names the columns, with smiles for this one."
                )
            return column
    return None


def _first_column_as_id(nodes: Table, edges: Table | None, source: str | None) -> str:
    if not nodes.columns or edges is None or not source or not len(edges):
        return ""
    first, wanted = nodes.columns[0], edges.ids(source)
    if _identifies(nodes, first) and wanted.isin(nodes.ids(first)).mean() > 0.5:
        return first
    if not pd.api.types.is_integer_dtype(edges.frame[source]):
        raise UserError(
            f"{nodes.name} has no id column; it has {listed(nodes.columns)}. Name the one that "
            "the edges refer to, with ",
            setting("id"),
            ", or use ",
            setting("id", ""),
            " if they count its rows from 0.",
        )
    return ""


def _identifies(table: Table, column: str) -> bool:
    cells = table.text(column)
    return bool(cells.is_unique and (cells != "").all())


def _names_splits(table: Table, column: str) -> bool:
    return bool(table.text(column).str.lower().isin(["train", "training"]).any())
