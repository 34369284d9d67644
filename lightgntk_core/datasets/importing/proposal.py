"""Give the columns their roles: those that the user chose, and the rest by name or content."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing.delimited import UNNAMED
from lightgntk_core.datasets.importing.mapping import NAMES, OURS, Mapping, key
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed, quoted

SAMPLE = 50
FEW_CLASSES = 20


def propose(source: Source, given: Mapping, unseen: bool = False) -> tuple[Source, Mapping]:
    """The source with each table in its place, and a column or "" for each role.

    The label alone stays None, if it is ambiguous. `unseen` data may be bare nodes.
    """
    if source.table is not None:
        source, given = _place(source, source.table, given, unseen)
    for table in source.tables.values():
        if not len(table) and (table is source.items or table is not source.edges):
            raise UserError(f"{table.name} has no rows of data. Export it again.")
    roles: dict[str, str | None] = dict.fromkeys(NAMES, "")

    def choose(role: str, table: Table) -> str:
        wanted = getattr(given, role)
        return (
            (table.find(*NAMES[role]) or "") if wanted is None else wanted and table.named(wanted)
        )

    if (edges := source.edges) is not None:
        ends = {role: choose(role, edges) for role in ("source", "target")}
        spare = (
            c for c in own_columns(edges) if c not in (*ends.values(), edges.find(*NAMES["graph"]))
        )
        roles |= {role: column or next(spare, "") for role, column in ends.items()}
        if not roles["target"] or roles["source"] in ("", roles["target"]):
            raise UserError(f"{edges.name} needs two columns, source and target. Add or map them.")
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
            "each. Add it to the table of nodes, or map it."
        )
    if source.items is not edges:
        roles["split"] = choose("split", source.items)
        if given.split is None and roles["split"] and key(roles["split"]) != "split":
            roles["split"] *= _names_splits(source.items, roles["split"])
        roles["label"] = choose("label", source.items)
        if given.label is None and key(roles["label"] or "") != "label" and not unseen:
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
    taken.add(graph_column(items, mapping) if items is source.graphs else mapping.graph)
    spare = [column for column in own_columns(items) if column not in taken]

    def plausible(column: str) -> bool:
        cells = items.text(column)
        distinct = cells[cells != ""].drop_duplicates()
        few = 2 <= len(distinct) <= max(min(FEW_CLASSES, len(items) // 2), len(items) // 20)
        return few or distinct.str.fullmatch(r"-?\d*[.,]\d+(?:[eE]-?\d+)?").mean() > 0.5

    if len(spare) > SAMPLE or (len(spare) == 1 and items is not source.nodes):
        return spare
    return [column for column in spare if plausible(column) and not _names_splits(items, column)]


def graph_column(table: Table, mapping: Mapping) -> str:
    """The column of graph ids in the table of graphs."""
    return table.find(mapping.graph, *NAMES["graph"], "id", "name") or table.columns[0]


def unmapped_splits(table: Table) -> list[str]:
    return [column for column in table.columns[:SAMPLE] if _names_splits(table, column)]


def _feature(source: Source, name: str) -> str:
    assert source.nodes is not None
    if source.x is None or source.nodes.find(name):
        return source.nodes.named(name)
    if name not in source.x_columns:
        features = listed(source.x_columns)
        raise UserError(f"{source.name} has no column {quoted(name)}. Its features are {features}.")
    return name


def _label(source: Source, mapping: Mapping) -> str | None:
    items = source.items
    named = [column for column in items.columns if key(column) in NAMES["label"]]
    if items.find("x"):  # Then y is a coordinate.
        named = [c for c in named if key(c) != "y" or items.text(c).nunique() <= FEW_CLASSES]
    candidates = named or label_candidates(source, mapping)
    if len(candidates) == 1:
        return candidates[0]
    return None if candidates or items is not source.nodes else ""


def _place(source: Source, table: Table, given: Mapping, unseen: bool) -> tuple[Source, Mapping]:
    """Decide what a table that came alone holds."""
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
                f"{listed(table.columns)}. Map those columns or, if these are nodes, give the "
                "folder or zip that holds nodes.csv and edges.csv."
            )
    return replace(alone, edges=table), given


def _holds_edges(table: Table) -> bool:
    """Whether it has no header, or its first two columns name some of the same things."""
    columns = own_columns(table)
    if table.find("id", "label") or not 2 <= len(columns) <= 4:
        return False
    return (
        columns[1] == UNNAMED.format(2) or table.text(columns[0]).isin(table.text(columns[1])).any()
    )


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
    first, ends = nodes.columns[0], edges.text(source)
    if _identifies(nodes, first) and ends.isin(nodes.text(first)).mean() > 0.5:
        return first
    if not pd.api.types.is_integer_dtype(edges.frame[source]):
        raise UserError(
            f"{nodes.name} has no id column; it has {listed(nodes.columns)}. Map the one that "
            "the edges refer to, or map none if they count its rows from 0."
        )
    return ""


def own_columns(table: Table) -> list[str]:
    """The columns, less an export's additions and the row numbers that pandas and R write."""
    numbered = table.columns[:1] == [UNNAMED.format(1)] and UNNAMED.format(2) not in table.columns
    return [column for column in table.columns[numbered:] if not column.startswith(OURS)]


def _identifies(table: Table, column: str) -> bool:
    cells = table.text(column)
    return bool(cells.is_unique and (cells != "").all())


def _names_splits(table: Table, column: str) -> bool:
    return bool(table.text(column).str.lower().isin(["train", "training"]).any())
