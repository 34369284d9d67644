"""Read new, unlabelled data, with its features encoded as a dataset's own were."""

import os
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lightgntk_core.datasets import catalogue, features, files
from lightgntk_core.datasets.importing import assembly, keeping, objects, opening
from lightgntk_core.datasets.importing.columns import Columns
from lightgntk_core.datasets.importing.feature_recipe import FeatureRecipe
from lightgntk_core.datasets.importing.items import Items
from lightgntk_core.datasets.importing.mapping import NAMES, Mapping
from lightgntk_core.datasets.importing.proposal import propose
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.schema import AS_GIVEN, Summary
from lightgntk_core.graphs.summaries import with_summaries
from lightgntk_core.progress import silent
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports import layouts


@dataclass(frozen=True)
class Unseen:
    """New graphs, or the nodes of one new graph, in the order of the user's file.

    `skipped` holds the `row`, `id` and `reason` of each that was left out.
    """

    graph: Graph
    ids: list[Any]
    skipped: list[dict[str, Any]]
    notes: list[str]


def read_unseen(facts: dict[str, Any], width: int, data: Any, **options: Any) -> Unseen:
    """`data` for a model with these `facts` and `width` inputs. `options` map its columns."""
    name, many = facts["spec"]["dataset"], facts["spec"]["level"] == "graph"
    source = _source(data, options)
    if layout := facts.get("layout") or layouts.of(name):
        encoder, before = FeatureRecipe(**layout["encoder"]), layout["mapping"]
    else:
        encoder, before = _benchmark_encoder(name, facts["encoding"], width), {}
    wanted = NAMES.keys() - {"label", "split"}
    if source.nodes is not None:  # An export's tables have SMILES beside its atoms.
        wanted -= {"smiles"}
    roles = {role: before[role] for role in wanted if _has(source, before.get(role))}
    if source.x is not None and not encoder.columns and source.x.shape[1] > encoder.width:
        roles["ignore"] = [name for name in before.get("ignore", ()) if name in source.x_columns]
    source, mapping = propose(source, Mapping(**(roles | options)), unseen=True)
    if source.molecules is not None and encoder.kind != "atoms":
        raise UserError(
            f"{name} was not made from SMILES, so its model cannot read {source.name}. "
            "Give graphs with the dataset's own features."
        )
    coded = source.x is not None or (source.nodes and source.nodes.find("x0"))
    if encoder.kind == "atoms" and source.molecules is None and not coded:
        raise UserError(f"{source.name} has no smiles column, which {name} needs. Add one.")
    if source.graphs is not None and not many:
        raise UserError(f"{name} is one graph, but {source.name} lists many. Give one.")
    source, mapping = assembly.complete(source, mapping, many)
    items, notes = Items(source, mapping), list(source.notes)
    if source.molecules is not None:
        graph = items.molecules(silent).graph
    else:
        assembled = items.assemble(notes)
        graph = encoder.encode(assembled, mapping, notes)
        summaries = [Summary(*row) for row in facts.get("summaries", ())]
        if summaries or facts.get("edge_columns"):
            asked = _for_edges(source, mapping, before, summaries)
            listing = keeping.keep(source, asked, assembled, [])[0]
            graph = with_summaries(replace(graph, listing=listing), summaries)
    return Unseen(graph, items.ids.iloc[items.order].tolist(), items.skipped(), notes)


def read_pairs(data: Any, **options: Any) -> pd.DataFrame:
    """The `source` and `target` of each row of one table, as text."""
    source = _source(data, options)
    if source.table is None:
        raise UserError(
            f"This run predicts links, and {source.name} is not a table of pairs. Give one table "
            "whose source and target columns hold ids of the dataset's nodes."
        )
    pairs = source.table
    _, mapping = propose(Source(source.name, edges=pairs), Mapping(**options), unseen=True)
    ends = {end: pairs.ids(getattr(mapping, end)) for end in ("source", "target")}
    return pd.DataFrame(ends).reset_index(drop=True)


def _source(data: Any, options: dict[str, Any]) -> Source:
    mapping = Mapping(**options)
    if isinstance(data, str | os.PathLike):
        return opening.from_path(data, mapping).source()
    return objects.source_of(data, mapping)


def _for_edges(
    source: Source, mapping: Mapping, before: dict[str, Any], made: list[Summary]
) -> Mapping:
    """Read edges as the dataset's were, whatever a few new rows would suggest."""
    named = [role for role in keeping.KEPT if getattr(mapping, role) is None]
    return mapping.but(
        **{r: before[r] for r in named if before.get(r) == "" or _has(source, before.get(r))},
        directed=any(each.is_directed for each in made) if made else before.get("directed"),
        bipartite=before.get("bipartite"),
        edge_split="",
        ignore=(*mapping.ignore, *before.get("ignore", ())),
        categorical=[each.attribute for each in made if each.statistic.startswith("=")],
    )


def _has(source: Source, column: str | None) -> bool:
    return any(table.find(column) for table in source.tables.values())


def _benchmark_encoder(name: str, encoding: str, width: int) -> FeatureRecipe:
    if not catalogue.reserved(name):
        raise UserError(f"This run needs the dataset {name}, which is gone. Import it again.")
    if encoding == features.ATOMS:
        return FeatureRecipe.of_atoms()
    if encoding == features.DEGREES:
        return FeatureRecipe(kind="degrees")
    if encoding == features.IDENTITIES:
        return FeatureRecipe(kind="identities")
    columns: Columns = {}
    if (entry := library.find(name)).reader == "readers:tu" and encoding != AS_GIVEN:
        if not (path := files.locate(entry)):
            raise UserError(
                f"The files of {name} say what its node labels are, and are not on this machine. "
                f"`lightgntk run --dataset {name}` downloads them."
            )
        own = opening.from_path(path).source()
        assert own.nodes is not None
        spans = {column: own.nodes.frame[column].agg(["min", "max"]) for column in own.categorical}
        columns = {c: list(map(str, range(low, high + 1))) for c, (low, high) in spans.items()}
    return FeatureRecipe(kind="numbers", width=width, columns=columns)
