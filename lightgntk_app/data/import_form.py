"""Controls for the role of each column. They start from what the importer proposes."""

from typing import Any

import streamlit as st

from lightgntk_core.datasets.importing.mapping import Mapping, control
from lightgntk_core.datasets.importing.proposal import propose
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import value_type

_NEEDED = ("smiles", "source", "target")


def mapping(source: Source, key: str) -> Mapping:
    """`key` stands for the upload, so that a new one starts afresh."""
    fixed: dict[str, Any] = {}
    proposed, edges = _proposal(key, source), source.edges
    tables = {"id": source.nodes, "graph": source.nodes}
    tables |= dict.fromkeys(("label", "split"), source.graphs or source.nodes)
    if source.table is not None:
        kind = st.radio(
            "The table holds", ["molecules", "edges"], int(bool(proposed.source)), horizontal=True,
            help="Molecules have a SMILES and a label in each row. Edges make a link task.",
            key=f"{key}-kind",
        )  # fmt: skip
        if kind == "molecules":
            tables = dict.fromkeys(("smiles", "id", "label", "split"), source.table)
        else:
            edges, fixed = source.table, {"smiles": ""}
    tables |= {"source": edges, "target": edges}

    offered = {role: table for role, table in tables.items() if table and table.columns}
    chosen: dict[str, Any] = {}
    for index, (role, table) in enumerate(offered.items()):
        if index % 2 == 0:
            columns = st.columns(2)
        with columns[index % 2]:
            chosen[role] = _role(role, table, getattr(proposed, role), key)
    if not (chosen.get("split") or proposed.split):
        chosen["split"] = None  # So that the report points to a column that looks like one.
    if chosen.get("label"):
        chosen["threshold"] = st.number_input(
            "Threshold", value=None, format="%g", placeholder="none: the labels are classes",
            **_shared("threshold", key),
        )  # fmt: skip
    with st.expander("More options"):
        chosen |= _more(source, chosen, key)
    return Mapping(**chosen | fixed)


@st.cache_data(show_spinner=False, max_entries=8)
def _proposal(key: str, _source: Source) -> Mapping:
    try:
        return propose(_source, Mapping(bipartite=False, header=False))[1]
    except UserError:
        return Mapping()


def _role(role: str, table: Table, proposed: str | None, key: str) -> str | None:
    options = table.columns if role in _NEEDED else ["", *table.columns]
    return st.selectbox(
        control(role),
        options,
        options.index(proposed) if proposed in options else None,
        format_func=lambda column: column or "(none)",
        placeholder="Choose a column",
        **_shared(role, key),
    )


def _more(source: Source, chosen: dict[str, Any], key: str) -> dict[str, Any]:
    more: dict[str, Any] = {}
    if source.nodes is not None:
        spare, lists = source.x_columns, ["ignore", "keep"]
        if source.x is None:
            spare = [column for column in source.nodes.columns if column not in chosen.values()]
            lists.append("categorical")
        for name in lists:
            more[name] = st.multiselect(control(name), spare, **_shared(name, key))
    if chosen.get("label"):
        left, right = st.columns(2)
        more["unlabelled"] = left.multiselect(
            control("unlabelled"), [], accept_new_options=True, **_shared("unlabelled", key)
        )
        more["metric"] = right.selectbox(
            "Metric", value_type(Mapping.model_fields["metric"])[1], None, placeholder="automatic",
            **_shared("metric", key),
        )  # fmt: skip
    if source.nodes is None and chosen.get("source"):
        more["bipartite"] = st.selectbox(
            control("bipartite"),
            [True, False],
            None,
            format_func=lambda answer: "yes" if answer else "no",
            placeholder="automatic",
            **_shared("bipartite", key),
        )
    features = source.nodes is not None
    more["scale"] = st.checkbox(
        "Scale features", True, disabled=not features, **_shared("scale", key)
    )
    return more


def _shared(name: str, key: str) -> dict[str, Any]:
    return {"help": f"{Mapping.model_fields[name].description}.", "key": f"{key}-{name}"}
