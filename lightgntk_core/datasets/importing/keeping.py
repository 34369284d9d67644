"""Keep what else the graph says: direction, weights, times, types and edge features."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from lightgntk_core.datasets.importing import labels
from lightgntk_core.datasets.importing.assembly import Assembly, link_flag
from lightgntk_core.datasets.importing.columns import MOST_CATEGORIES
from lightgntk_core.datasets.importing.mapping import NAMES, SIDES, Mapping, key, setting
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import UNNAMED, Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.wording import listed, quoted

KEPT = ("weight", "time", "edge_type", "node_type")
"""The roles that summaries are made of."""
SAMPLE = 1000
EPOCH = 1e8
"""In a column with no name, numbers from here up are seconds since 1970."""
_WEIGHT = "(edge)?(weights?|ratings?|strength|value|w)"
_TIME = "(lightgntk)?(edge|node)?((unix)?time(stamp)?s?|date(time)?|year|ts?|epoch|created(at)?)"
_TYPE = "(lightgntk)?(edge|node|rel|relation(ship)?)?(type|kind)|rel(ation(ship)?)?|interaction"
_SPLIT = "|".join(NAMES["split"])
_PLAIN_NUMBER = r"-?\d+([.,]\d+)?([eE][-+]?\d+)?"
_NO_FEATURE = (
    r"((edge|link|row)?(id|index|idx|key)|eid|name|split|subset|partition|set|fold|.*mask"
    r"|colou?r|[rgba]|thickness|shape|graphics.*|viz.*|timeset|sharedinteraction)(attribute)?"
)


def keep(
    source: Source, mapping: Mapping, assembly: Assembly, notes: list[str]
) -> tuple[Listing | None, list[str]]:
    """The graph's listing, if it has anything to keep, and the columns and arrays that it holds."""
    edges = source.edges or Table.of(source.name, {})
    taken = {mapping.source, mapping.target, link_flag(source, mapping)}
    of_edges = _Columns(edges, taken | {edges.find(mapping.graph, *NAMES["graph"])}, mapping)
    stated = of_edges.direction()
    directed = next((d for d in (mapping.directed, stated, source.directed) if d is not None), None)
    values = {
        "time": of_edges.take("time", _TIME, _times, _unnamed_time),
        "weight": of_edges.take("weight", _WEIGHT, _weights, _unnamed_weight),
        "edge_type": of_edges.take("edge_type", _TYPE, _types),
    }
    if source.graphs is None:
        values["edge_split"] = of_edges.take("edge_split", _SPLIT, _sides)
    values = {role: v[assembly.edge_rows] for role, v in values.items() if v is not None}
    features = {name: v[assembly.edge_rows] for name, v in of_edges.features().items()}

    taken = {mapping.id, *mapping.labels, mapping.split, mapping.graph}
    of_nodes = _Columns(_nodes(source, mapping, assembly), taken, mapping)
    values["node_time"] = of_nodes.take("node_time", _TIME, _times, _unnamed_time)
    values["node_type"] = of_nodes.take("node_type", f"{_TYPE}|bipartite", _types)
    kept = of_edges.kept | of_nodes.kept
    words = [f"{role.replace('_', ' ')} {quoted(column)}" for role, column in kept.items()]
    if mapping.bipartite and mapping.node_type is None and values["node_type"] is None:
        sides = np.full(len(assembly.nodes), -1)
        sides[assembly.ends.numpy()] = 0, 1
        values["node_type"] = pd.Categorical.from_codes(sides, [mapping.source, mapping.target])
        words.append("the two kinds of node")
    words += [f"edge features {listed(features)}"] if features else []

    ends, listing = assembly.ends, None
    one_way = not directed and not _has_reverse(ends)
    if words or directed or (directed is None and not one_way):
        # With None, edges that all come with their reverse are paired off.
        asked = False if one_way else directed or None
        listing = Listing.of(ends, assembly.ptr, asked, features=features, **values)
    if listing and directed is False:
        listing = replace(listing, directed=False)
    if listing and listing.directed:
        words.insert(0, "direction")
    if not words:
        return None, []
    read = " Models read each node's summaries of them." * (mapping.summaries and not source.atoms)
    notes.append(f"Kept for exports: {'; '.join(words)}.{read}")
    return listing, [*kept.values(), *features]


def refuse_for_molecules(source: Source, mapping: Mapping) -> None:
    """Their bonds come from their structures."""
    for option in (*KEPT, "edge_split", "node_time", "directed"):
        if getattr(mapping, option):
            raise UserError(
                f"{source.name} holds molecules, so ", setting(option), " has no use. Leave it out."
            )


class _Columns:
    """The columns of a table that have no role yet. `kept` has the column of each role."""

    def __init__(self, table: Table, taken: set[str | None], mapping: Mapping) -> None:
        self.table, self.mapping = table, mapping
        self.top = table.take(range(min(len(table), SAMPLE)))
        taken = taken | {table.find(column) for column in mapping.ignore}
        added = table.frame.filter(like="lightgntk_node_").columns
        self.free = [c for c in (*added, *own_columns(table)) if c not in taken]
        self.kept: dict[str, str] = {}

    def direction(self) -> bool | None:
        """What a column such as Gephi's `Type` says."""
        column = self.table.find("type") or ""
        if column in self.free and self.top.text(column).str.fullmatch("(?i)(un)?directed").all():
            self.free.remove(column)
            return bool((self.table.text(column).str.lower() == "directed").any())
        return None

    def take(
        self,
        role: str,
        names: str,
        read: Callable[[Table, str], Any],
        fits: Callable[[Table, str], bool] | None = None,
    ) -> Any:
        """The values of the chosen column, or of the first with a usual name or content."""
        chosen = getattr(self.mapping, role)
        if chosen is None:
            others = (self.mapping.weight, self.mapping.time, self.mapping.edge_type)
            reserved = {self.table.find(column) for column in others}
            free = [column for column in self.free if column not in reserved]
            columns = [column for column in free if re.fullmatch(names, key(column))]
            columns += [column for column in free if fits and fits(self.top, column)]
        else:
            columns = [self.table.named(chosen)] if chosen else []
        for column in columns:
            values = read(self.table, column)
            if values is None and chosen and read is _types:
                values = _categories(self.table, column)
            if values is not None:
                self.kept[role] = column
                self.free = [each for each in self.free if each != column]
                return values
        if chosen:
            raise UserError(
                f"{self.table.name}: column {quoted(chosen)} does not hold a "
                f"{role.replace('_', ' ')} in each row. Correct it, or go without, with ",
                setting(role, ""),
                ".",
            )
        return None

    def features(self) -> dict[str, Any]:
        """Numbers, dates and categories. Ids, splits, drawings and free text are left out."""
        table, found = self.table, {}
        named = {table.find(column) for column in self.mapping.categorical}
        for column in self.free:
            values = None
            if column in named or table.frame[column].dtype == "category":
                values = _categories(table, column)
            elif not re.fullmatch(_NO_FEATURE, key(column)):
                with suppress(UserError):  # Its numbers are ambiguous, so it is listed as unused.
                    values = _times(table, column)
                    values = _types(table, column) if values is None else values
            if values is not None:
                found[column] = values
        return found


def _nodes(source: Source, mapping: Mapping, assembly: Assembly) -> Table:
    """With a column for each array such as `node_type`."""
    assert source.nodes is not None
    arrays = {
        part.name: part.data.ravel()[assembly.node_rows]
        for part in source.spare
        if isinstance(part.data, np.ndarray) and part.data.size == len(source.nodes)
        if part.name in (mapping.node_type, mapping.node_time) or part.name.startswith("node_")
    }
    return replace(assembly.nodes, frame=assembly.nodes.frame.assign(**arrays))


def _has_reverse(ends: torch.Tensor) -> bool:
    """Whether two nodes are linked both ways round."""
    u, v = ends.numpy().T
    return bool(pd.Index(((u << 32) + v)[u < v]).isin(((v << 32) + u)[u > v]).any())


def _numbers(table: Table, column: str) -> np.ndarray | None:
    if table.frame[column].dtype.kind in "mM":
        return None
    if table.take(range(min(len(table), SAMPLE))).numbers(column)[1].any():
        return None
    values, stray = table.numbers(column)
    if stray.any() or np.isnan(values).all():
        return None
    if (values % 1 != 0).any():
        return values
    if abs(values).max() < 2**53:
        return values.astype(np.int64)
    return pd.to_numeric(table.text(column), errors="coerce").to_numpy()  # As nanoseconds need.


def _weights(table: Table, column: str) -> np.ndarray | None:
    values = _numbers(table, column)
    if values is None and re.fullmatch("(edge)?weights?", key(column)):
        numbers, stray = table.numbers(column)
        if np.isfinite(numbers).sum() > stray.sum():
            remedy = setting("weight", "")
            table.refuse(stray, column, "is no weight. Correct it, or use ", remedy, ".")
    return values


def _times(table: Table, column: str) -> Any:
    """Dates, or else numbers. 1/2/2020 is in January, unless another row has its day first."""
    if table.frame[column].dtype.kind == "M":
        return table.frame[column].array
    if not table.holds_times(column):
        return _numbers(table, column)
    codes, texts = table.text(column).factorize()
    if texts.str.match(r"\d\d?:").any():  # A time of day has no place on a calendar.
        return None
    is_iso = texts.str.match(r"\d{4}").any()
    day_first = not is_iso and texts.str.match(r"(1[3-9]|[23]\d)[-/]|\d\d?\.").any()
    dates = pd.to_datetime(texts, errors="coerce", dayfirst=day_first, utc=True, format="mixed")
    return None if dates.isna().all() else dates.array[codes]


def _sides(table: Table, column: str) -> pd.Categorical | None:
    if not table.text(column).str.lower().isin(["train", "training"]).any():
        return None
    return pd.Categorical.from_codes(labels.sides(table, column, "edge_split"), SIDES)


def _categories(table: Table, column: str) -> pd.Categorical:
    if table.frame[column].dtype == "category":
        return table.frame[column].array
    cells = table.ids(column)
    return pd.Categorical(cells.where(cells != ""))


def _types(table: Table, column: str) -> pd.Categorical | None:
    """Names that repeat, as free text does not."""
    values = _categories(table, column)
    most = min(MOST_CATEGORIES, max(values.notna().sum() // 2, 1))
    is_declared = table.frame[column].dtype == "category" or key(column).endswith("type")
    return (
        values if 0 < len(values.categories) <= (MOST_CATEGORIES if is_declared else most) else None
    )


def _unnamed_time(top: Table, column: str) -> bool:
    """Dates under any name, or epoch seconds after the ends in a list with no header."""
    is_bare = column in (UNNAMED.format(3), UNNAMED.format(4))
    if is_bare and (values := _numbers(top, column)) is not None:
        return bool((values >= EPOCH).all())
    # A table may have thousands of columns of numbers, which their first cells rule out.
    if not len(top) or re.fullmatch(_PLAIN_NUMBER, str(top.frame[column].iat[0])):
        return False
    return top.holds_times(column)


def _unnamed_weight(top: Table, column: str) -> bool:
    """The third column of a bare edge list."""
    return column == UNNAMED.format(3) and top.is_headless
