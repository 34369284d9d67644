"""Make a dataset a task: official splits where they exist, seeded ones elsewhere."""

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.tasks.dataset import Dataset, Split
from lightgntk_core.tasks.levels import LEVELS
from lightgntk_core.tasks.link_splits import link_splits
from lightgntk_core.tasks.targets import by_class, is_constant
from lightgntk_core.tasks.task import Task
from lightgntk_core.tasks.task_graph import task_graph


def make_task(
    dataset: Dataset,
    name: str,
    level: str,
    seed: int = 0,
    share: int = 10,
    as_released: bool = False,
) -> Task:
    """The task of `dataset` at `level`.

    Args:
        seed: Decides whatever the dataset leaves open.
        share: A seeded split gives one labelled item in this many to validation, and one to test.
        as_released: Makes a link task as load version 1 did, for its runs: any unlinked pair may be
            a non-link, and pairs have only their nine overlap features.
    """
    generator = torch.Generator().manual_seed(seed)
    if level == "edge":
        of_links, graph, (train, valid, test) = link_splits(dataset, generator, as_released)
        return Task(
            name,
            LEVELS[level],
            of_links,
            graph,
            train,
            valid,
            test,
            dataset.ids,
            file_order=dataset.file_order,
        )
    advice = f"`lightgntk suggest --dataset {name} --size 50` chooses what to label"
    if dataset.y is None:
        raise UserError(f"{name} has no labels to train on. {advice} first.")
    train, valid, test = divide(dataset, generator, share)
    if not (len(valid) and len(test)) or is_constant(train.y):
        remedy = f"{advice} next" if (dataset.strata < 0).any() else "Use a larger set"
        raise UserError(f"{name} has too few samples with different labels to split. {remedy}.")
    graph = task_graph(dataset, LEVELS[level], train, valid, test)
    target = dataset.target(train.y)
    return Task(
        name,
        LEVELS[level],
        target,
        graph,
        train,
        valid,
        test,
        dataset.ids,
        dataset.inductive,
        dataset.file_order,
    )


def is_settled(dataset: Dataset) -> bool:
    """Whether the graphs or nodes come with all three splits, so that no seed decides them."""
    return bool(dataset.official) and all(map(len, dataset.official[1:]))


def divide(dataset: Dataset, generator: torch.Generator, share: int = 10) -> tuple[Split, ...]:
    """The train, validation and test splits of the labelled graphs or nodes."""
    y, given = dataset.y, dataset.official
    assert y is not None
    if is_settled(dataset):
        return given
    strata = dataset.strata
    pool = given[0].anchors if given else (strata >= 0).nonzero()[:, 0]
    side = torch.full_like(strata, -1)
    if dataset.groups is None:
        side[pool] = _stratified(strata[pool], generator, share)
    else:
        side[pool] = _grouped(strata[pool], dataset.groups[pool], generator, share)
    for part, split in enumerate(given[1:], 1):
        if len(split):
            side[side == part] = 0
            side[split.anchors] = part
    anchors = [(side == part).nonzero()[:, 0] for part in range(3)]
    return tuple(Split(chosen, y[chosen]) for chosen in anchors)


def _held(count: int, share: int) -> int:
    return max(round(count / share), int(count >= 3))


def _stratified(y: Tensor, generator: torch.Generator, share: int) -> Tensor:
    """Each item's split, as 0, 1 or 2, within each class."""
    order, side = torch.randperm(len(y), generator=generator), torch.empty_like(y)
    for members in map(order.take, by_class(y[order])):
        held = _held(len(members), share)
        sizes = torch.tensor([len(members) - 2 * held, held, held])
        side[members] = torch.repeat_interleave(sizes)
    return side


def _grouped(y: Tensor, groups: Tensor, generator: torch.Generator, share: int) -> Tensor:
    """As near to `_stratified` as whole groups allow. The rarest class chooses first.

    A group that would fill half of validation or test is held out only for want of any other.
    """
    _, groups, sizes = groups.unique(return_inverse=True, return_counts=True)
    order, side = torch.randperm(len(sizes), generator=generator), torch.full_like(sizes, -1)
    for label in y.bincount().argsort(stable=True):
        own = groups[y == label].bincount(minlength=len(sizes))
        free = order[(own[order] > 0) & (side[order] < 0)]
        for part in (2, 1):
            while (missing := _held(int(own.sum()), share) - int(own[side == part].sum())) > 0:
                fitting = free[(own[free] <= missing) & (sizes[free] <= max(len(y) // 20, 1))]
                taken = fitting[own[fitting].cumsum(0) <= missing]
                if not len(taken):
                    if own[side == part].any() or len(free) <= part:
                        break
                    taken = free[sizes[free].argmin(0, keepdim=True)]
                side[taken] = part
                free = free[side[free] < 0]
        side[free] = 0
    return side[groups]
