"""What an import made, and its report."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from lightgntk_core.wording import listed, printable, quoted

FORMAT = 2
"""Of an imported dataset as it is stored. Format 2 added outliers that are pulled in."""
UNSPLIT = "Not split until more is labelled"
MOLECULAR = {"graphs": "molecules", "nodes": "atoms", "edges": "bonds"}
MOST_LISTED = 12


class ImportRecord(BaseModel):
    """Stored beside the dataset, as JSON.

    Attributes:
        source: The name of the file, folder or object that was read.
        kind: That of the `Target`, or "none" if nothing is labelled yet.
        labels: The number of items that have each label, by its column.
        classes: The number of items in each class, in the order of the class indices.
        split: How the items are split, in words.
        notes: All that was dropped, filled in or assumed.
        mapping: The role of each column, as `Mapping` holds it.
        encoder: How to encode more data, as `FeatureRecipe` holds it.
        columns: The name of each feature column, if the features came from a table.
        rows: How many items the source had, with those that were left out.
        unused: The files, arrays and columns that have no role.
    """

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    source: str
    about: str
    levels: tuple[str, ...]
    metric: str
    statistics: dict[str, int]
    classes: dict[str, int]
    split: str
    notes: list[str]
    encoding: str
    mapping: dict[str, Any]
    encoder: dict[str, Any]
    columns: list[str]
    rows: int
    unused: list[str] = []
    kind: str = "classes"
    labels: dict[str, int] = {}

    @property
    def sizes(self) -> dict[str, int]:
        """The statistics, in the words that suit the data."""
        words = MOLECULAR if self.encoder.get("kind") == "atoms" else {}
        return {words.get(what, what): count for what, count in self.statistics.items()}

    def roles(self) -> list[str]:
        """What is the label, what are the features, and what is unused."""
        lines = [self._label()]
        columns = list(self.encoder.get("columns", ()))
        if columns:
            lines.append(f"Features: {_many(columns)}.")
        else:
            lines.append(f"Features: {self.encoding.partition(';')[0]}.")
        if self.unused:
            lines.append(f"Unused: {_many(self.unused)}.")
        return lines

    def _label(self) -> str:
        label = self.mapping.get("label")
        if not label:
            return "Label: none." if self.kind == "none" else "Label: none, so links are predicted."
        if isinstance(label, str):
            what = {"numbers": ", a number", "none": ", still empty"}.get(self.kind, "")
            return f"Label: column {quoted(label)}{what}."
        what = {"numbers": "each a number", "labels": "each yes or no", "none": "still empty"}
        return f"Labels: columns {_many(label)}, {what[self.kind]}."

    def report(self, name: str) -> str:
        """The import's report, as plain text."""
        facts = ", ".join(f"{what} {count:,}" for what, count in self.sizes.items())
        sizes = ", ".join(f"{label!r} {size:,}" for label, size in self.classes.items())
        lines = [f"Size: {facts}.", *self.roles()]
        if sizes:
            lines.append(f"Classes: {sizes}.")
        if len(self.labels) > 1:
            counts = ", ".join(f"{label!r} {count:,}" for label, count in self.labels.items())
            lines.append(f"Labelled: {counts}.")
        advice = ["`lightgntk suggest` chooses what to label."] if self.split == UNSPLIT else []
        scored = f" Metric: {self.metric}." if self.metric else ""
        lines += [f"Split: {self.split}.{scored}", *advice, *self.notes]
        return "\n  ".join(map(printable, [f"Imported {self.source} as {name}.", *lines]))


def _many(names: list[str]) -> str:
    return ", ".join(map(quoted, names)) if len(names) <= MOST_LISTED else listed(names)
