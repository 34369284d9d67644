from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets import files
from lightgntk_core.studies.continual.schedule import per_class, schedule
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.workspace import library
from tests.helpers import pair_set

BLOCKS = library.read(library.find("blocks-300"))


def spec(**options):
    return lg.ContinualSpec(**{"dataset": "digits"} | options)


def originals(task, split):
    return torch.tensor(task.names(split.anchors))


@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        ({}, ["ab", "cd", "efg"]),
        ({"classes_per_task": 1}, list("abcdefg")),
        ({"classes_per_task": 5}, ["abcde", "fg"]),
        ({"order": "g, c,a"}, ["gc", "ab", "def"]),
    ],
)
def test_schedule(options, tasks):
    assert ["".join(task) for task in schedule(spec(**options), tuple("abcdefg"))] == tasks


def test_a_class_name_may_hold_commas_and_quotes():
    names = ['b, "the second"', "a\nb"]
    assert schedule(spec(order=names), ["c", *names, "d"]) == [names, ["c", "d"]]


def test_a_total_budget_is_never_exceeded():
    assert [per_class(spec(size=size), size, 10) for size in (10, 29, 30)] == [1, 2, 3]


def test_tasks_partition_the_dataset_and_share_no_edge():
    tasks = lg.load_tasks("blocks-300", order=["block 4", "block 1"])
    assert [[name[-1] for name in task.classes] for task in tasks] == [list("41"), list("023")]
    for task in tasks:
        nodes = torch.tensor(task.ids)
        for split, size in ((task.train, 36), (task.valid, 12), (task.test, 12)):
            assert split.y.bincount().tolist() == [size] * len(task.classes)
            truth = [BLOCKS.classes[y] for y in BLOCKS.y[originals(task, split)]]
            assert [task.classes[y] for y in split.y] == truth
        everything = task.train + task.valid + task.test
        assert everything.anchors.sort().values.tolist() == list(range(task.graph.nodes))
        assert torch.equal(task.graph.x, BLOCKS.graph.x[nodes])
        inside = BLOCKS.graph.edges[torch.isin(BLOCKS.graph.edges, nodes).all(1)]
        assert pair_set(nodes[task.graph.edges]) == pair_set(inside)
    other = lg.load_tasks("blocks-300", order=["block 4", "block 1"], split_seed=1)[0]
    assert not torch.equal(other.test.anchors, tasks[0].test.anchors)


def test_unlabelled_nodes_are_in_every_graph_and_no_split(monkeypatch):
    hidden = torch.arange(300) % 3 == 0
    monkeypatch.setattr(
        files, "read", lambda _: replace(BLOCKS, y=BLOCKS.y.masked_fill(hidden, -1))
    )
    for task in lg.load_tasks("blocks-300"):
        unlabelled = hidden[torch.tensor(task.ids)]
        assert unlabelled.sum() == 100 and unlabelled[task.graph.edges].any()
        assert not hidden[originals(task, task.train + task.valid + task.test)].any()


@pytest.mark.parametrize(
    ("covered", "split", "tested"),
    [(300, None, 40), (200, None, 24), (300, "seeded", 24), (200, "official", 40)],
)
def test_a_complete_official_split_is_kept(monkeypatch, covered, split, tested):
    order = torch.arange(300).view(5, 60).T.flatten()[:covered]
    test, valid, train = (Split(part, BLOCKS.y[part]) for part in order.tensor_split([100, 120]))
    monkeypatch.setattr(files, "read", lambda _: replace(BLOCKS, official=(train, valid, test)))
    assert len(lg.load_tasks("blocks-300", split=split)[0].test) == tested


def test_groups_never_straddle_a_seeded_split(monkeypatch):
    monkeypatch.setattr(files, "read", lambda _: replace(BLOCKS, groups=torch.arange(300) // 3))
    for task in lg.load_tasks("blocks-300"):
        trained, tested = (originals(task, split) // 3 for split in (task.train, task.test))
        assert not torch.isin(tested, trained).any()


def test_a_task_too_small_to_test_says_so(monkeypatch):
    y = BLOCKS.y.clamp(min=2).index_put((torch.tensor([0, 1]),), torch.tensor([0, 1]))
    monkeypatch.setattr(files, "read", lambda _: replace(BLOCKS, y=y))
    with pytest.raises(lg.UserError, match="block 0, block 1 has too few samples"):
        lg.load_tasks("blocks-300")
    assert len(lg.load_tasks("blocks-300", order=["block 0", "block 2"])) == 2
