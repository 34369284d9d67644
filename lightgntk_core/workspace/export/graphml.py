"""A distilled set's tables as one GraphML graph.

It is written as text: a tree of elements takes ten times as long, and gigabytes for a large set.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd

from lightgntk_core.wording import printable

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RETURN = {"\r": "&#13;"}
"""A parser would read a bare one as a line feed."""
_TYPES = {"f": "double", "i": "long", "u": "long"}
_START = (
    '<?xml version="1.0" encoding="utf-8"?>\n'
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
)


def write(tables: dict[str, pd.DataFrame], facts: dict[str, Any]) -> bytes:
    """A node carries its graph's id and label, and a zero feature is left to default."""
    if spellings := _spellings(tables, facts):
        tables = {name: _respelt(table, spellings) for name, table in tables.items()}
        for key in ("classes", "columns"):
            facts = facts | {key: [spellings.get(name, name) for name in facts[key]]}
    file = io.BytesIO()
    file.writelines(f"{line}\n".encode() for line in _lines(tables, facts))
    return file.getvalue()


def _spellings(tables: dict[str, pd.DataFrame], facts: dict[str, Any]) -> dict[str, str]:
    """For each text that XML cannot hold, another that no id, label or name has already."""
    taken = set(facts["classes"])
    for table in tables.values():
        taken.update(table.columns, table.select_dtypes(exclude="number").to_numpy().ravel())
    spellings = {}
    for text in sorted(each for each in taken if isinstance(each, str) and _NOT_XML.search(each)):
        spelling = printable(text)
        while spelling in taken:
            spelling += "_"
        taken.add(spelling)
        spellings[text] = spelling
    return spellings


def _respelt(table: pd.DataFrame, spellings: dict[str, str]) -> pd.DataFrame:
    table = table.rename(columns=spellings)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(lambda cell: spellings.get(cell, cell))
    return table


def _lines(tables: dict[str, pd.DataFrame], facts: dict[str, Any]) -> Iterator[str]:
    nodes, edges, columns = tables["nodes"], tables["edges"], facts["columns"]
    x, nodes = nodes[columns].to_numpy(), nodes.drop(columns=columns)
    if "graphs" in tables:
        nodes = nodes.merge(tables["graphs"], on="graph")
    if "pairs" in tables:
        facts = facts | {"pairs": tables["pairs"].to_dict("records")}
    texts = {
        name: printable(v) if isinstance(v, str) else json.dumps(v) for name, v in facts.items()
    }
    described = {
        "graph": pd.DataFrame([texts]),
        "node": nodes.drop(columns="id"),
        "edge": edges.drop(columns=["source", "target"]),
    }
    yield _START
    for scope, table in described.items():
        for at, (name, kind) in enumerate(table.dtypes.items()):
            yield _key(f"{scope}{at}", scope, name, kind.kind)
    for at, name in enumerate(columns):
        yield _key(f"x{at}", "node", name, x.dtype.kind, "<default>0</default>")
    direction = "directed" if facts.get("directed") else "undirected"
    yield f'<graph edgedefault="{direction}">'
    yield from _data("graph", described["graph"])
    for index, (id, own) in enumerate(
        zip(nodes["id"], _data("node", described["node"]), strict=True)
    ):
        # The first node names every column, which fixes their order.
        used = np.flatnonzero(x[index]) if index else np.arange(len(columns))
        values = map('<data key="x{}">{}</data>'.format, used.tolist(), x[index, used].tolist())
        yield f"<node id={quoteattr(id)}>{own}{''.join(values)}</node>"
    ends = (map(quoteattr, edges[end].tolist()) for end in ("source", "target"))
    yield from map(
        "<edge source={} target={}>{}</edge>".format, *ends, _data("edge", described["edge"])
    )
    yield "</graph>\n</graphml>"


def _key(id: str, scope: str, name: str, kind: str, default: str = "") -> str:
    about = f'attr.name={quoteattr(name)} attr.type="{_TYPES.get(kind, "string")}"'
    return f'<key id="{id}" for="{scope}" {about}>{default}</key>'


def _data(scope: str, table: pd.DataFrame) -> Iterator[str]:
    """Each row's elements, with none for an empty cell."""
    for row, given in zip(table.to_numpy(object), table.notna().to_numpy(), strict=True):
        yield "".join(
            f'<data key="{scope}{at}">{escape(str(cell), _RETURN)}</data>'
            for at, cell in enumerate(row)
            if given[at]
        )
