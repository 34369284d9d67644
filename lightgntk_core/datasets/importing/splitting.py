"""Decide how an imported set is split, so that duplicates and scaffolds stay on one side."""

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing import labels
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.record import UNSPLIT
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.isomorphism import identical
from lightgntk_core.graphs.node_hashes import graph_keys
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.splits import divide
from lightgntk_core.tasks.targets import is_constant
from lightgntk_core.wording import SHOWN, at_rows, counted, listed, quoted

if TYPE_CHECKING:
    from lightgntk_core.datasets.molecules import Molecules

Groupings = dict[str, Tensor | None]
"""Ways to keep items together, best first, by the words that describe them."""
DUPLICATES = ", with duplicates together"
TRIED_SEEDS = range(3)
SMALLEST_SHARE = 0.04


def groupings(
    graph: Graph, table: Table, mapping: Mapping, molecules: "Molecules | None", notes: list[str]
) -> tuple[Tensor, Groupings]:
    """A number for each graph that its duplicates share, and the groupings to try."""
    if molecules is None:
        same, undecided = identical(graph, graph_keys(graph))
        if undecided:
            notes.append(
                f"Too hard to compare, so taken to be no duplicate: {counted(undecided, 'graph')}."
            )
        return same, {DUPLICATES: same, "": None}
    from lightgntk_core.datasets.atoms import CHIRALITY
    from lightgntk_core.datasets.molecules import distinct

    same = distinct(table.text(mapping.smiles or "").tolist(), molecules.structures)
    if mapping.split:
        return same, {DUPLICATES: same}
    codes = graph.raw_features().float()
    codes[:, CHIRALITY] = 0  # Stereoisomers stay together too.
    structures, _ = identical(Graph(codes, graph.adjacency, graph.ptr), molecules.structures)
    return same, {", by scaffold": molecules.scaffolds, DUPLICATES: structures}


def duplicates(
    same: Tensor,
    cells: pd.DataFrame,
    table: Table,
    ids: list[Any],
    smiles: str | None,
    notes: list[str],
) -> list[dict[str, Any]]:
    """A remark on each row that has a duplicate."""
    rows = pd.DataFrame({"row": table.frame.index, "id": ids, "same": same.numpy()})
    rows = rows[rows["same"].duplicated(keep=False)].sort_values("row")
    copies = rows.groupby("same")
    own = cells.iloc[rows.index].set_axis(rows.index)
    conflict = (own.groupby(rows["same"]).transform("nunique") > 1).any(axis=1)
    found = {
        "with duplicate structures": rows,
        "of duplicates with conflicting labels": rows[conflict],
    }
    notes += [
        f"Kept {len(some):,} rows {words}: {listed(some['row'], quote=False)}."
        for words, some in found.items()
        if len(some)
    ]
    reason = "kept: the structure of row " + copies["row"].transform("first").astype("str")
    rows["reason"] = reason.mask(conflict, reason + ", with conflicting labels")
    if smiles and len(rows):
        rows["smiles"] = table.text(smiles).to_numpy()[rows.index]
        rows["reason"] += ": " + rows["smiles"]
        for _, group in islice(rows.groupby("same", sort=False), SHOWN):
            places = at_rows(group["row"].tolist())
            notes.append(f"Duplicates in {places}: {group['smiles'].iloc[0]}")
    rows = rows.iloc[copies["row"].transform("first").argsort(kind="stable")]
    return rows[["row", "id", "reason"]].to_dict("records")


def choose(
    dataset: Dataset, table: Table, mapping: Mapping, ways: Groupings, notes: list[str]
) -> tuple[Dataset, str]:
    """The dataset with the first grouping that leaves every split usable, and how it is split.

    One that awaits more labels need not be usable yet.
    """
    side = torch.from_numpy(labels.sides(table, mapping.split)) if mapping.split else None
    for tried, words in enumerate(ways, 1):
        groups = ways[words]
        grouped = replace(dataset, groups=groups)
        remarks: list[str] = []
        if side is not None:
            grouped = replace(grouped, official=_official(dataset, side, groups, remarks))
        seeded = side is None or not all(map(len, grouped.official))
        trials = [divide(grouped, torch.Generator().manual_seed(seed)) for seed in TRIED_SEEDS]
        share = SMALLEST_SHARE * (side is None and tried < len(ways))
        if not (fault := max(_fault(splits, dataset, share) for splits in trials)):
            break
    else:
        if side is None and (dataset.strata < 0).any():
            return grouped, UNSPLIT
        which = "of each of two classes" if dataset.kind == "classes" else "whose labels differ"
        remedy: list[Any] = [f"Give at least {labels.SMALLEST_CLASS} different items {which}."]
        if mapping.split:
            remedy = [f"Correct column {quoted(mapping.split)}, or use ", setting("split", ""), "."]
        raise UserError(f"{table.name} cannot be split: {fault}. ", *remedy)
    if tried > 1 and groups is None:
        remarks.append("Too few graphs differ to keep duplicates in one split, so scores flatter.")
    elif tried > 1:
        remarks.append("There are too few scaffolds to split by them, so one may be in two splits.")
    absent = set(range(len(dataset.classes))) - set(dataset.strata[trials[0][0].anchors].tolist())
    if absent and dataset.kind == "classes":
        remarks.append(
            f"No training item is of class {listed(dataset.classes[c] for c in absent)}."
        )
    notes += remarks
    seeding = "Seeded" if dataset.kind == "numbers" else "Seeded and stratified"
    how = f"From column {quoted(mapping.split)}" if mapping.split else seeding
    about = "about " * (seeded and groups is not None)
    sizes = "{:,} training, {:,} validation and {:,} test".format(*map(len, trials[0]))
    return grouped, f"{how}{words}: {about}{sizes}"


def _official(
    dataset: Dataset, side: Tensor, groups: Tensor | None, notes: list[str]
) -> tuple[Split, ...]:
    """The user's splits. Duplicates that straddle them all go to the earliest."""
    y, labelled = dataset.y, dataset.strata >= 0
    assert y is not None
    if unused := int(((side < 0) & labelled).sum()):
        notes.append(f"In no split, so their labels are not used: {counted(unused, 'item')}.")
    side = side.where((side >= 0) & labelled, 3)
    if groups is not None:
        group = groups.unique(return_inverse=True)[1]
        earliest = torch.full_like(side, 3).scatter_reduce(0, group, side, "amin")[group]
        if moved := int(((earliest != side) & (side < 3)).sum()):
            notes.append(f"Moved {counted(moved, 'duplicate')} to the split of an earlier copy.")
        side = earliest.where(side < 3, 3)
    anchors = [(side == part).nonzero()[:, 0] for part in range(3)]
    for name, chosen in zip(("validation", "test"), anchors[1:], strict=True):
        notes += [f"No item is marked for {name}, so a tenth of training is."] * (not len(chosen))
    return tuple(Split(chosen, y[chosen]) for chosen in anchors)


def _fault(splits: tuple[Split, ...], dataset: Dataset, share: float) -> str:
    must_vary = share or dataset.metric.endswith(("auc", "r2"))
    for name, split in zip(("training", "validation", "test"), splits, strict=True):
        if len(split) <= share * sum(map(len, splits)):
            return f"its {name} split would be empty"
        if is_constant(split.y) and (name == "training" or must_vary):
            what = "class" if dataset.kind == "classes" else "value of each label"
            return f"its {name} split would have only one {what}"
    return ""
