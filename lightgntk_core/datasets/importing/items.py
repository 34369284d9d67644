"""The graphs, molecules or nodes of a source: which are kept, and in what order."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lightgntk_core.datasets.importing import assembly
from lightgntk_core.datasets.importing.labels import natural_order
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.progress import Progress
from lightgntk_core.wording import at_rows, counted, quoted

if TYPE_CHECKING:
    from lightgntk_core.datasets.molecules import Molecules


class Items:
    """`order` holds the positions, in their table, of the items that are kept."""

    def __init__(self, source: Source, mapping: Mapping) -> None:
        self.source, self.mapping, self.table = source, mapping, source.items
        self.ids = assembly.item_ids(source, mapping)
        self.order = np.arange(len(self.table))
        self.reasons: dict[int, str] = {}
        if source.graphs is not None:
            self.drop(assembly.sizes_of(source, mapping) == 0, "no nodes")

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        """Leave out the table's rows where `unwanted` is true."""
        self._leave(dict.fromkeys(self.order[unwanted[self.order]].tolist(), reason))

    def sort(self, labels: pd.DataFrame) -> None:
        """By id, or by SMILES if there are no ids, so that the order of the rows has no effect.

        Graphs that have none of the `labels` follow the others, in the order of the user's file.
        """
        keys = self.ids
        if self.mapping.smiles and not self.mapping.id:
            keys = self.table.text(self.mapping.smiles)
            for _, cells in labels.items():
                keys = keys + " " + cells.astype("str").fillna("")
        waiting = labels.isna().all(axis=1).to_numpy()[self.order]
        waiting &= self.table is not self.source.nodes
        first = self.order[~waiting]
        self.order = np.concatenate([first[natural_order(keys.iloc[first])], self.order[waiting]])

    def molecules(self, progress: Progress) -> "Molecules":
        from lightgntk_core.datasets.molecules import parse

        assert self.mapping.smiles
        try:
            read = parse(self.table.text(self.mapping.smiles).iloc[self.order].tolist(), progress)
        except ValueError as error:
            raise UserError(
                f"{self.table.name}, column {quoted(self.mapping.smiles)}: {error}. "
                "Name the column that holds them, with ",
                setting("smiles"),
                ".",
            ) from None
        self._leave({int(self.order[at]): reason for at, reason in read.rejected.items()})
        return read

    def assemble(self, notes: list[str]) -> assembly.Assembly:
        return assembly.assemble(self.source, self.mapping, self.order, notes)

    def skipped(self) -> list[dict[str, Any]]:
        positions = sorted(self.reasons)
        ids = self.ids.iloc[positions]
        return [
            {"row": row, "id": id, "reason": self.reasons[at]}
            for at, row, id in zip(positions, ids.index.tolist(), ids.tolist(), strict=True)
        ]

    def notes(self) -> list[str]:
        rows: dict[str, list[int]] = {}
        for each in self.skipped():
            rows.setdefault(each["reason"].partition(":")[0], []).append(each["row"])
        noun = "graph" if self.source.molecules is None else "molecule"
        return [
            f"Dropped {counted(len(at), noun)} ({reason}): {at_rows(at)}."
            for reason, at in rows.items()
        ]

    def _leave(self, reasons: dict[int, str]) -> None:
        self.reasons |= reasons
        self.order = self.order[~np.isin(self.order, list(reasons))]
