"""What training may see of an imported graph: splits by time, splits of links, and induction."""

from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets.importing.keeping import EPOCH
from lightgntk_core.datasets.importing.mapping import Mapping, setting
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.attributes import SPLIT, TIME, TYPE, Attribute, of_role
from lightgntk_core.tasks import link_splits, periods
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.splits import divide
from lightgntk_core.wording import counted, quoted


def configured(dataset: Dataset, options: dict[str, Any], kind: str) -> Dataset:
    """With what the import's `options` ask for. `kind` is that of its features.

    Atoms' codes already say much of their bonds, so molecules get no summaries.
    """
    split_by = options.get("split_by")
    return replace(
        dataset,
        split_by=split_by,
        inductive=dataset.y is not None and (split_by == "time" or bool(options.get("inductive"))),
        summarised=options.get("summaries", True) and kind != "atoms",
    )


def settle(
    dataset: Dataset, words: str, mapping: Mapping, kind: str, name: str, notes: list[str]
) -> tuple[Dataset, str]:
    """The dataset and how it is split, which was as `words` say. `name` is its source's."""
    dataset, one_graph = (
        configured(dataset, mapping.model_dump(), kind),
        len(dataset.graph.sizes) == 1,
    )
    if mapping.split_by == "time" and not one_graph:
        remedy = "Mark the later ones in a split column, and leave out ", setting("split_by"), "."
        raise UserError(f"{name} holds many graphs, and only one can be split by time. ", *remedy)
    if mapping.inductive and not (one_graph and mapping.label):
        raise UserError(
            setting("inductive"), f" is for labelled nodes, which {name} lacks. Leave it out."
        )
    if not one_graph:
        return dataset, words
    if not mapping.label:
        return dataset, _of_links(dataset, name, notes) or words
    if dataset.summarised:
        dataset = _without_telling_types(dataset, notes)
    if mapping.split_by == "time":
        dataset, words = _nodes_by_time(dataset, mapping, name)
    if dataset.inductive:
        words += "; inductive, so no edge joins two splits"
    return dataset, words


def _without_telling_types(dataset: Dataset, notes: list[str]) -> Dataset:
    """Node types that are the classes under other names would give the answer away."""
    listing, y = dataset.graph.listing, dataset.y
    types = listing and of_role(listing.of_nodes, TYPE)
    if not (listing and types) or y is None or y.is_floating_point() or y.dim() > 1:
        return dataset
    pairs = torch.stack([types.values.long(), y], 1)[y >= 0].unique(dim=0)
    if any(len(column.unique()) < len(pairs) for column in pairs.T):
        return dataset
    notes.append("The node types restate the label, so they are left out.")
    others = tuple(each for each in listing.of_nodes if each is not types)
    return replace(dataset, graph=replace(dataset.graph, listing=replace(listing, of_nodes=others)))


def _of_links(dataset: Dataset, name: str, notes: list[str]) -> str | None:
    graph, sides = dataset.graph, link_splits.edge_sides(dataset)
    listed = graph.listing.of_edges if graph.listing else ()
    is_own, time = of_role(listed, SPLIT) is not None, of_role(listed, TIME)
    if is_own and dataset.split_by:
        raise _both(f"{name} has its own split of the links", "edge_split")
    if sides is None:
        if dataset.split_by == "time":
            raise _no_times(name, "edge", "time")
        if time:
            why = "As asked" if dataset.split_by else "As some times are missing or too many equal"
            notes.append(f"{why}, links are not split by time, so training sees later ones.")
        return None
    first = link_splits.least_of_each_link(graph, sides)
    train, valid, test, unused = first.bincount(minlength=4).tolist()
    sizes = f"{train:,} training, {valid:,} validation and {test:,} test links"
    if not is_own:
        assert time is not None
        return f"By time, training before {_moment(time, time.values[sides == 1])}: {sizes}"
    if repeated := int((-link_splits.least_of_each_link(graph, -sides) != first).sum()):
        notes.append(
            f"Listed in several splits, so kept in the first: {counted(repeated, 'link')}."
        )
    if unused:
        notes.append(f"In no split, so not used: {counted(unused, 'link')}.")
    for part, count in (("validation", valid), ("test", test)):
        if not count:
            notes.append(f"No link is marked for {part}, so some training links are.")
    return f"Your own: {sizes}"


def _nodes_by_time(dataset: Dataset, mapping: Mapping, name: str) -> tuple[Dataset, str]:
    """The latest tenth of the labelled nodes test, and the tenth before them validate."""
    if mapping.split:
        raise _both(f"{name} has its own split in column {quoted(mapping.split)}", "split")
    graph, y, times = dataset.graph, dataset.y, periods.node_times(dataset.graph)
    if times is None:
        raise _no_times(name, "node", "node_time")
    assert y is not None and graph.listing is not None
    labelled = torch.cat([split.anchors for split in divide(dataset, torch.Generator())]).sort()[0]
    held, times = len(labelled) // 10, times[labelled]
    if (starts := periods.period_starts(times, held, held)) is None:
        raise _no_times(name, "node", "node_time")
    period = periods.period_of(times, starts)
    splits = tuple(
        Split(labelled[period == part], y[labelled[period == part]]) for part in range(3)
    )
    time = of_role((*graph.listing.of_nodes, *graph.listing.of_edges), TIME)
    assert time is not None
    sizes = "{:,} training, {:,} validation and {:,} test".format(*map(len, splits))
    words = f"By time, training before {_moment(time, starts)}: {sizes}"
    return replace(dataset, official=splits), words


def _moment(time: Attribute, values: Tensor) -> str:
    """The earliest of these values of `time`."""
    first = values.min().item()
    if time.dates or EPOCH <= first < 100 * EPOCH:
        return str(pd.Timestamp(round(first), unit="s")).removesuffix(" 00:00:00")
    return str(first)


def _both(fact: str, option: str) -> UserError:
    remedy = "Leave out ", setting("split_by"), ", or go without that, with ", setting(option, "")
    return UserError(f"{fact}. ", *remedy, ".")


def _no_times(name: str, item: str, option: str) -> UserError:
    return UserError(
        f"{name} cannot be split by time. Each {item} needs one, and half must come before the "
        "latest two periods. Name their column with ",
        setting(option),
        ", or leave out ",
        setting("split_by"),
        ".",
    )
