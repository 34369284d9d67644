"""Turn a source and its mapping into a dataset, with a report of all that was changed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from lightgntk_core.datasets.catalogue import EDGE, GRAPH, NODE
from lightgntk_core.datasets.importing import (
    accounting,
    assembly,
    keeping,
    labelling,
    labels,
    restating,
    splitting,
)
from lightgntk_core.datasets.importing.feature_recipe import FeatureRecipe
from lightgntk_core.datasets.importing.items import Items
from lightgntk_core.datasets.importing.labelling import Labelling
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.proposal import label_candidates, propose, unmapped_splits
from lightgntk_core.datasets.importing.record import UNSPLIT, ImportRecord
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.dataset import Dataset, FileOrder
from lightgntk_core.wording import counted, listed

FEWEST_LINKS = 20
"""With fewer, the twentieth that validates is empty."""


@dataclass(frozen=True)
class Draft:
    """An import that is not saved yet. `rows` follows the dataset's items."""

    dataset: Dataset
    record: ImportRecord
    rows: pd.DataFrame
    remarks: list[dict[str, Any]]


def survey(source: Source, given: Mapping) -> Labelling:
    """A quick look, which refuses a bad mapping or label."""
    source, mapping = propose(source, given)
    accounting.require_all(source, mapping, given)
    _require_label(source, mapping)
    return labelling.encode(*labelling.read(source.items, mapping, []), source.items, mapping)


def build(source: Source, given: Mapping, progress: Progress = silent) -> Draft:
    survey(source, given)
    source, mapping = assembly.complete(*propose(source, given))
    items, notes = Items(source, mapping), list(source.notes)
    kind, cells = labelling.read(source.items, mapping, notes)
    items.sort(cells)

    kept: list[str] = []
    if source.molecules is not None:
        keeping.refuse_for_molecules(source, mapping)
        molecules, assembled = items.molecules(progress), None
        encoder = FeatureRecipe.of_atoms()
        graph = molecules.graph
    else:
        molecules, assembled = None, items.assemble(notes)
        encoder, graph = FeatureRecipe.fit(assembled, source, mapping, notes)
        listing, kept = keeping.keep(source, mapping, assembled, notes)
        graph = replace(graph, listing=listing)
    progress(1)
    notes += items.notes()
    ids = items.ids.iloc[items.order].tolist()
    dataset = Dataset(graph, ids=() if ids == list(range(len(ids))) else tuple(ids))
    table, cells = source.items.take(items.order), cells.iloc[items.order]

    remarks = [each | {"reason": f"dropped: {each['reason']}"} for each in items.skipped()]
    found = labelling.encode(kind, cells, table, mapping)
    levels = GRAPH if source.items is not source.nodes else NODE if mapping.label else EDGE
    if levels == EDGE:
        _require_links(source.name, graph)
        found = Labelling("classes", metric="roc-auc")
    dataset = replace(dataset, y=found.y, classes=found.names, metric=found.metric, kind=found.kind)
    split = "5% of the links validate and 10% test, by seed" if levels == EDGE else UNSPLIT
    if found.y is not None:
        if assembled is not None:
            for y, own in labelling.as_classes(found, mapping):
                restating.refuse(assembled, encoder, graph, table, y, own)
        notes += labels.doubts(found.classes) if found.classes else []
        if unlabelled := int((dataset.strata < 0).sum()):
            notes.append(f"Kept {counted(unlabelled, f'unlabelled {_noun(source)}')}, in no split.")
        if not mapping.split and given.split is None and (columns := unmapped_splits(table)):
            notes.append(
                f"Column {listed(columns)} looks like a split. Name it as the split to use it."
            )
        groupings: splitting.Groupings = {"": None}
        if source.items is not source.nodes:
            same, groupings = splitting.groupings(graph, table, mapping, molecules, notes)
            remarks += splitting.duplicates(same, cells, table, ids, mapping.smiles, notes)
        if source.atoms and mapping.split:  # Atom codes alone take some isomers for duplicates.
            groupings = {"": None}
        dataset, split = splitting.choose(dataset, table, mapping, groupings, notes)

    record = ImportRecord(
        source=source.name,
        about=_about(source, graph, mapping),
        levels=levels,
        metric=found.metric,
        kind=found.kind,
        labels=found.counts,
        statistics=_statistics(graph),
        classes=found.classes,
        split=split,
        notes=notes,
        encoding=graph.schema.describe(),
        mapping=mapping.model_dump(),
        rows=len(source.items),
        encoder=encoder.model_dump(mode="json"),
        columns=encoder.names,
        unused=accounting.unused(source, mapping, list(encoder.columns), kept),
    )
    mixed = [column for column, kind in table.frame.dtypes.items() if kind == np.object_]
    rows = table.frame.assign(**{column: table.text(column) for column in mixed})
    file_order = FileOrder(torch.from_numpy(items.order), len(source.items))
    dataset = replace(dataset, file_order=file_order)
    return Draft(dataset, record, rows.reset_index(drop=True), remarks)


def _require_label(source: Source, mapping: Mapping) -> None:
    if mapping.label:
        return
    name, links = source.items.name, source.molecules is None and source.graphs is None
    if mapping.label is None and (candidates := label_candidates(source, mapping)):
        purpose = "a link task" if links else "a set that is not labelled yet"
        raise UserError(
            f"{name} has several columns that could be the label: {listed(candidates)}. Choose "
            "one or more, as in ",
            setting("label", candidates[-1]),
            f", or none for {purpose}, with ",
            setting("label", ""),
            ".",
        )
    for option in ("threshold", "metric"):
        if getattr(mapping, option) is not None:
            raise UserError(setting(option), " needs a label column. Name one, or leave it out.")


def _require_links(name: str, graph: Graph) -> None:
    links, pairs = len(graph.edges), graph.nodes * (graph.nodes - 1) // 2
    if not FEWEST_LINKS <= links <= 0.8 * pairs:
        raise UserError(
            f"{name} has no labels and {counted(links, 'edge')}. A link task needs {FEWEST_LINKS}, "
            "and a fifth of all pairs unlinked. Name a label column, or import another graph."
        )


def _noun(source: Source) -> str:
    if source.molecules is not None:
        return "molecule"
    return "node" if source.items is source.nodes else "graph"


def _about(source: Source, graph: Graph, mapping: Mapping) -> str:
    if source.items is not source.nodes:
        what = counted(len(graph.sizes), _noun(source))
    else:
        what = counted(graph.nodes, "node") if mapping.label else counted(len(graph.edges), "link")
    return f"Your {what} from {source.name}"


def _statistics(graph: Graph) -> dict[str, int]:
    return {
        "graphs": len(graph.sizes),
        "nodes": graph.nodes,
        "edges": len(graph.edges),
        "features": graph.columns,
    }
