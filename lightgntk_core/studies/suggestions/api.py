"""`suggest`, and the sheet that it returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import pandas as pd
from torch import Tensor

from lightgntk_core.datasets.importing.mapping import OURS, Mapping, setting
from lightgntk_core.errors import UserError
from lightgntk_core.execution import devices, memory_limits
from lightgntk_core.graphs.nested import moved
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.torch_state import standard_torch
from lightgntk_core.progress import Progress, silent
from lightgntk_core.studies.suggestions.campaign import FEWEST_TO_SEEK, Campaign
from lightgntk_core.studies.suggestions.describing import are_new
from lightgntk_core.studies.suggestions.measurements import EXCLUDE, ID, as_numbers, measure
from lightgntk_core.studies.suggestions.reading import read_stock
from lightgntk_core.studies.suggestions.stock import Library
from lightgntk_core.wording import counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Suggestions:
    """The next items to label, the most valuable first.

    Attributes:
        ids: The user's own ids. A table with none has its rows counted from 0.
        rows: The user's own rows, with a column for the results and those named `lightgntk_*`.
        labels: The columns to fill in.
        labelled: How many items have a label already.
        notes: What was left out or assumed.
    """

    ids: list[Any]
    rows: pd.DataFrame
    labels: tuple[str, ...]
    labelled: int
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Suggestions({counted(len(self), 'item')}, after {counted(self.labelled, 'label')})"


@memory_limits.explained()
@standard_torch()
def suggest(
    dataset: Any,
    size: int,
    *,
    label: str | Sequence[str] | None = None,
    goal: str = "learn",
    of: str | int | None = None,
    results: Any = None,
    exclude: Iterable[Any] = (),
    embeddings: Any = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
    **mapping: Any,
) -> Suggestions:
    """Choose the next items of a library to label.

    None has a label or is excluded, and none has the structure of another or of a labelled item.

    Args:
        dataset: Molecules, graphs or the nodes of one graph, as whatever `load` takes.
        size: How many to choose. If fewer are left, those are returned.
        label: The column of results, or several. An empty cell is one to be measured. With "",
            the library's own labels are not read.
        goal: "learn" for what teaches a model most, or "high" or "low" for the best values.
        of: The class, or the one of several labels, that "high" or "low" refers to.
        results: A sheet with results filled in, as a DataFrame or a path, or a list of them.
        exclude: Ids that must not be chosen.
        embeddings: A matrix or a file with a row for each item, in place of our features.
        seed: Decides the samples that are drawn from a large library.
        device: "auto", "cpu", "cuda" or "cuda:N".
        progress: Is called with the share of the molecules that has been read.
        **mapping: The other import options, such as `id`, `smiles` and `threshold`.

    >>> first = suggest("blocks-200", 10, label="")
    >>> suggest("blocks-200", 5, label="", results=first.rows.assign(label=["a", "b"] * 5))
    Suggestions(5 items, after 10 labels)
    """
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
        raise UserError(setting("size"), f" must be a whole number from 1 up, not {size!r}.")
    checked = Spec(dataset="", seed=seed, device=device)
    place = devices.resolve(checked.device)
    stock = read_stock(dataset, Mapping(label=label, **mapping), progress)
    sheets = [] if results is None else results if isinstance(results, list | tuple) else [results]
    excluded = [exclude] if isinstance(exclude, str | int) else exclude
    excluded = excluded.tolist() if hasattr(excluded, "tolist") else list(excluded)

    def turn(library: Library) -> tuple[Library, Campaign, Tensor]:
        campaign = moved(campaign_for(library, sheets, excluded, goal, of, checked.seed), place)
        return library, campaign, campaign.choose(int(size))

    # Features that are given leave no reason to parse every molecule, unless a pick is a repeat.
    is_hopeful = embeddings is not None and stock.graph is None
    library, campaign, picks = turn(
        stock.unparsed(embeddings) if is_hopeful else stock.described(embeddings, progress)
    )
    if is_hopeful:
        smiles = library.table.text(library.mapping.smiles or "").to_numpy()
        labelled = campaign.measured.labelled.cpu().numpy()
        if not are_new([*smiles[picks.cpu().numpy()]], [*smiles[labelled]]):
            library, campaign, picks = turn(stock.described(embeddings, progress))
    made = describe(library, campaign, picks, int(size))
    if not isinstance(dataset, pd.DataFrame) or library.noun != "molecule":
        return made
    own = dataset.iloc[library.positions[picks.cpu()].numpy()]
    added = [c for c in made.rows if c.startswith(OURS) or not library.table.find(c)]
    rows = own.assign(**{column: made.rows[column].array for column in added})
    return replace(made, rows=rows)


def campaign_for(
    library: Library,
    results: Sequence[Any],
    exclude: Iterable[Any],
    goal: str,
    of: str | int | None,
    seed: int = 0,
) -> Campaign:
    measured = measure(library, results, exclude)
    if goal != "learn" and of is None:
        measured = as_numbers(measured)
    sought = None if of is None else str(of)
    return Campaign(library.features, library.structures, measured, goal, sought, seed)


def describe(library: Library, campaign: Campaign, picks: Tensor, size: int) -> Suggestions:
    """The sheet of these `picks`, of which `size` were asked for."""
    measured, labelled = campaign.measured, int(campaign.measured.labelled.sum())
    if not len(picks):
        raise UserError(
            f"Nothing is left to suggest: every {library.noun} of {library.name} has a label in "
            f"column {listed(measured.columns)}, repeats one that has, or is excluded. If this is "
            "a batch, give the whole library, and the batch as ",
            setting("results"),
            ". To choose as if nothing had a label, use ",
            setting("label", ""),
            " ".join([".", *measured.notes]),
        )
    at = picks.cpu().numpy()
    ids, table = library.ids[at].tolist(), library.table.take(at)
    added: dict[str, Any] = {name: None for name in measured.columns if not table.find(name)}
    if not library.mapping.id or table.ids(library.mapping.id).tolist() != list(map(str, ids)):
        added[ID] = ids
    added |= {EXCLUDE: None, f"{OURS}order": range(1, len(at) + 1)}
    if labelled:
        neighbours, likeness = campaign.nearest(picks)
        added |= campaign.forecasts(picks)
        added[f"{OURS}nearest"] = library.ids[neighbours.cpu().numpy()].tolist()
        added[f"{OURS}similarity"] = likeness
    rows = table.frame.reset_index(drop=True).assign(**added)

    notes = [*library.notes, *measured.notes]
    if len(at) < size:
        notes.append(f"Asked for {size:,}, but only {len(at):,} can still be suggested.")
    if campaign.goal != "learn" and campaign.sought is None:
        needed = f"{FEWEST_TO_SEEK} labels that are not all the same"
        if campaign.of and campaign.of not in measured.outputs:
            needed = f"a label of class {quoted(campaign.of)}, and has {listed(measured.classes)}"
        notes.append(f"The goal {campaign.goal} needs {needed}, so this batch covers the library.")
    return Suggestions(ids, rows, measured.columns, labelled, tuple(notes))
