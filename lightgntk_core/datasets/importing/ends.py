"""Find the two columns that hold the ends of each edge, and check that they do."""

import re
from dataclasses import replace
from itertools import combinations

from lightgntk_core.datasets.importing.mapping import NAMES, Mapping, key, setting
from lightgntk_core.datasets.importing.table import Table, own_columns
from lightgntk_core.errors import UserError
from lightgntk_core.wording import quoted

MOST_COLUMNS, SAMPLE = 8, 20_000
CLEARLY = 1.5
"""Another pair of columns is in doubt if it shares this many times as much."""
_NO_END = r"(edge|link|row)?(id|index|idx)|weight|rating|score|time(stamp)?|date|type|label|split"
_KINDS = "user|customer|item|movie|product|book|author|paper|drug|disease|gene|actor|artist|tag"


def find(edges: Table, given: Mapping) -> tuple[str, str]:
    """By their names, or else the first two columns if no other two share more of their ids."""
    source, target = (
        edges.named(chosen) if chosen else edges.find(*NAMES[role])
        for role, chosen in (("source", given.source), ("target", given.target))
    )
    others = [c for c in candidates(edges) if c not in (source, target)]
    if not (source and target):
        named = [column for column in (source, target) if column]
        columns = [*named, *others]
        source = source or (others.pop(0) if others else None)
        target = target or (others.pop(0) if others else None)
        if source and target and others:
            _refuse_better_pair(edges, source, target, columns)
    if not source or not target or source == target:
        raise UserError(
            f"{edges.name} needs two columns for the ends of each edge. Add them, or set ",
            setting("source"),
            " and ",
            setting("target"),
            ".",
        )
    if given.header is None and edges.is_headless and len(edges) > 1:
        _refuse_false_first_edge(edges, source, target)
    return source, target


def candidates(edges: Table) -> list[str]:
    graph = edges.find(*NAMES["graph"])
    columns = [c for c in own_columns(edges) if c != graph]
    unnamed = [c for c in columns if not re.fullmatch(_NO_END, key(c))]
    return (unnamed if len(unnamed) > 1 else columns)[:MOST_COLUMNS]


def shared(edges: Table, first: str, second: str) -> float:
    """The share of the values of two columns that are in both."""
    rows = edges.take(range(0, len(edges), len(edges) // SAMPLE + 1))
    one, other = (set(rows.ids(column).tolist()) for column in (first, second))
    return len(one & other) / max(len(one | other), 1)


def checked(edges: Table, source: str, target: str, given: Mapping) -> Table:
    """Edges that come with no table of nodes to check them against."""
    if given.bipartite:
        ends = {column: f"{column} " + edges.ids(column) for column in (source, target)}
        return replace(edges, frame=edges.frame.assign(**ends))
    kinds = [_kind(column) for column in (source, target)]
    differ = all(kinds) and kinds[0] != kinds[1]
    if given.bipartite is None and differ and shared(edges, source, target):
        raise UserError(
            f"{edges.name}: {quoted(source)} and {quoted(target)} seem to name two kinds of node, "
            "and share some ids. Keep them apart, with ",
            setting("bipartite", True),
            ", or make one id one node, with ",
            setting("bipartite", False),
            ".",
        )
    return edges


def _kind(column: str) -> str:
    """What a column such as `user_id` holds ids of. "" if it does not say."""
    name = re.sub(r"\d+", "", key(column))
    if key(column) in (*NAMES["source"], *NAMES["target"]):
        return ""
    found = re.fullmatch(rf"({_KINDS})s?(?:id|idx|name)?|(.{{3,}})id", name)
    return (found[1] or found[2]) if found else ""


def _refuse_better_pair(edges: Table, source: str, target: str, columns: list[str]) -> None:
    shares = {pair: shared(edges, *pair) for pair in combinations(columns, 2)}
    best = max(shares, key=shares.__getitem__)
    if shares[best] > CLEARLY * shared(edges, source, target):
        raise UserError(
            f"{edges.name} does not name the ends of its edges, and {quoted(source)} and "
            f"{quoted(target)} share fewer ids than other columns do. Choose them, as in ",
            setting("source", best[0]),
            " and ",
            setting("target", best[1]),
            ".",
        )


def _refuse_false_first_edge(edges: Table, source: str, target: str) -> None:
    """The first row may be the 0,1 that pandas writes, or the numbers of nodes and edges."""
    top = edges.take(range(2))
    first, rest = [top.text(end).iloc[0] for end in (source, target)], len(edges) - 1
    counts = {str(rest), str(2 * rest), str(rest // 2)}
    if not (edges.is_numbered or counts & set(first)):
        return
    is_count = bool(counts & set(first)) and not all(
        any((edges.frame[end].iloc[1:] == cell).any() for end in (source, target)) for cell in first
    )
    # A list that truly starts with the edge 0,1 goes on from one of those two.
    goes_on = any(top.text(end).iloc[1] in first for end in (source, target))
    if is_count or (edges.is_numbered and not goes_on):
        raise UserError(
            f"{edges.name}: its first row, {' '.join(first)}, could be an edge, or else column "
            "numbers or counts. Leave it out, with ",
            setting("header", True),
            ", or read it as an edge, with ",
            setting("header", False),
            ".",
        )
