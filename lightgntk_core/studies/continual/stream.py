"""Cut a dataset into tasks that share no class and no edge."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.execution.loading import make_room
from lightgntk_core.studies.continual.schedule import schedule
from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import library

SHARE = 5
"""One sample in this many is for validation, and one for test."""


@dataclass(frozen=True)
class Stream:
    """`whole` is all the tasks together, with its classes in the order that they arrive.

    `arrival` holds the task of each class.
    """

    whole: Task
    arrival: Tensor

    @staticmethod
    def load(spec: ContinualSpec, seed: int) -> "Stream":
        entry = library.find(spec.dataset)
        make_room(entry)
        dataset = library.read(entry)
        if dataset.kind != Classes.kind:
            raise UserError(
                f"{entry.name} has no classes, which continual learning takes a few at a time. "
                "Import it with one label of classes, or cut a number with a threshold."
            )
        tasks, y = schedule(spec, dataset.classes), dataset.y
        assert y is not None
        if spec.split == "official" and not dataset.official:
            raise UserError(f"{entry.name} has no split of its own. Use split seeded.")
        complete = sum(map(len, dataset.official)) == (y >= 0).sum()
        split_seed = spec.split_for(seed)
        keep = spec.split == "official" if spec.split else complete or entry.imported
        if not (keep and dataset.official):
            dataset = replace(dataset, official=())
        return _ordered(make_task(dataset, entry.name, spec.level, split_seed, SHARE), tasks)

    @cached_property
    def tasks(self) -> list[Task]:
        """Each has its own graph and classes. Unlabelled nodes are in every task's graph."""
        whole, owners, tasks = self.whole, _owners(self.whole, self.arrival), []
        for index in self.arrival.unique():
            labels = (self.arrival == index).nonzero()[:, 0].tolist()
            context = (owners < 0) & whole.level.shares_graph
            members = ((owners == index) | context).nonzero()[:, 0]
            train, valid, test = (
                Split(torch.searchsorted(members, own.anchors), own.y - labels[0])
                for own in (split[self.arrival[split.y] == index] for split in _splits(whole))
            )
            task = replace(
                whole,
                target=Classes(tuple(whole.classes[label] for label in labels), "accuracy"),
                graph=whole.level.take(whole.graph, members),
                train=train,
                valid=valid,
                test=test,
                ids=tuple(whole.names(members)),
                file_order=None,
            )
            if not (len(valid) and len(test)):
                raise UserError(
                    f"The task of class {', '.join(task.classes)} has too few samples to validate "
                    "and test. Change the order or the classes per task, to add a larger class."
                )
            tasks.append(task)
        return tasks


def _ordered(task: Task, tasks: list[list[str]]) -> Stream:
    """Number the classes as they arrive, and cut the edges between tasks."""
    classes = tuple(name for names in tasks for name in names)
    label = torch.tensor([classes.index(name) for name in task.classes])
    arrival = torch.repeat_interleave(torch.tensor([len(names) for names in tasks]))
    train, valid, test = (replace(split, y=label[split.y]) for split in _splits(task))
    task = replace(task, target=Classes(classes, "accuracy"), train=train, valid=valid, test=test)
    if task.level.shares_graph:
        links, owners = task.graph.adjacency, _owners(task, arrival)
        u, v = owners[links.rows], owners[links.columns]
        links = links.filter((u == v) | (u < 0) | (v < 0))
        task = replace(task, graph=task.graph.with_links(links))
    return Stream(task, arrival)


def _owners(task: Task, arrival: Tensor) -> Tensor:
    """The task of each graph or node, or -1 for one that is in no split."""
    samples = task.train + task.valid + task.test
    count = task.level.item_count(task.graph)
    return torch.full((count,), -1).index_put_((samples.anchors,), arrival[samples.y])


def _splits(task: Task) -> tuple[Split, Split, Split]:
    return task.train, task.valid, task.test
