"""Propose the role of each file, sheet or array from its name."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from lightgntk_core.datasets.importing.mapping import SIDES, setting
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed

_LIST = "(_?(idx|index|indices|masks?|ids?|nodes|set|data|split))?"
PATTERNS = {
    "train": (f"(.*_)?train(ing)?{_LIST}",),
    "valid": (f"(.*_)?(val|valid|validation|dev){_LIST}",),
    "test": (f"(.*_)?test(ing)?{_LIST}",),
    "nodes": ("(.*_)?(nodes?|node_?list|vertices)", "(.*_)?(nodes_.*|node_features?_labels?)"),
    "edges": (
        "(.*_)?(edges?|edge_?list|links)|edge_index",
        "(.*_)?(relationships?|rels|adj(acency)?(_t|_matrix)?|(edges|links)_.*)|a|network",
    ),
    "graphs": ("(.*_)?graphs",),
    "features": ("x", "(.*_)?(features?|feats?|attr(ibute)?s?(_matrix)?)"),
    "labels": ("y", "(.*_)?(labels?|targets?)"),
    "split": ("(.*_)?splits?",),
    "molecules": ("(.*_)?(molecules|mols|compounds|smiles)",),
}
"""The usual names of each role, best first, as `words` spells them."""
BY_SUFFIX = {".edges": "edges", ".edgelist": "edges", ".mtx": "edges", ".sdf": "molecules"}
OF_EDGES = r"(.*_)?edges?_(feat|attr|label|weight|type|time|year).*"
"""Holds a value for each edge."""


def words(name: str) -> str:
    """`Project [Edges] (1).csv.gz` is `project_edges`."""
    stem = PurePosixPath(name.lower().removesuffix(".gz")).stem
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"\(\d+\)| copy$", "", stem)))


def usual(name: str) -> tuple[str, int]:
    """The role that a name suggests, or "", and its rank among the names of that role."""
    for role, patterns in PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, words(name)) and not re.fullmatch(OF_EDGES, words(name)):
                return role, rank
    return BY_SUFFIX.get(PurePosixPath(name.lower().removesuffix(".gz")).suffix, ""), 2


def find(wanted: str, names: Collection[str]) -> str | None:
    """The one name that the user means. They may leave out its folder, suffix and letter case."""
    if wanted in names:
        return wanted
    pattern = rf"(.*/)?{re.escape(wanted.removesuffix('.gz'))}(\.\w+)?(\.gz)?"
    found = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
    return found[0] if len(found) == 1 else None


def assign(where: str, stated: dict[str, str], chosen: dict[str, str]) -> dict[str, str]:
    """The name that has each role: as `chosen`, or else as the format has `stated`, or by name."""
    placed = {role: found for role, name in chosen.items() if (found := find(name, stated))}
    offers: dict[str, dict[int, list[str]]] = {}
    for name, own in stated.items():
        role, rank = (own, -1) if own else usual(name)
        if role not in ("", "unused", *chosen) and name not in placed.values():
            offers.setdefault(role, {}).setdefault(rank, []).append(name)
    present = offers.keys() | placed.keys()
    if present & {"nodes", "edges"}:
        offers.pop("molecules", None)
    if "split" in chosen and present - set(SIDES):
        offers = {role: ranks for role, ranks in offers.items() if role not in SIDES}
    for role, ranks in offers.items():
        names = sorted(ranks[min(ranks)])
        if len(names) > 1:
            raise UserError(
                f"{where} has more than one file of {role}: {listed(names)}. Choose one, with ",
                setting("files", names[0], role),
                ".",
            )
        placed[role] = names[0]
    return placed
