"""Stored runs hold content hashes, so these may never move; and a hash must miss nothing."""

from dataclasses import dataclass, fields, replace

import torch

from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.schema import FeatureSchema
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.tasks.task import Task


def toy():
    x = Sparse.one_hot(torch.tensor([[0], [1], [0], [1]]), 2)
    graph = Graph(x, adjacency_of(torch.tensor([[0, 1], [1, 2]]), 4), torch.tensor([0, 4]))
    splits = (Split(torch.tensor([at]), torch.tensor([at % 2])) for at in range(3))
    return Task(
        "toy", "node", Classes(("a", "b"), "accuracy"), graph, *splits, ids=("p", "q", "r", "s")
    )


def test_the_hash_is_that_of_format_1_even_if_a_class_gains_a_field():
    @dataclass(frozen=True, eq=False)
    class Richer(Graph):
        colour: torch.Tensor | None = None

    task = toy()
    richer = replace(task, graph=Richer(task.graph.x, task.graph.adjacency, task.graph.ptr))
    assert (
        task.fingerprint
        == richer.fingerprint
        == "1122d78520b3d3bb073256e6e0456e91857418076376cc680834d5110fa6fc79"
    )


def test_every_field_that_a_result_depends_on_changes_the_hash():
    task = toy()
    graph, other = task.graph, Split(torch.tensor([3]), torch.tensor([1]))
    of_graph = {
        "x": graph.x.to_dense() + 1,
        "adjacency": adjacency_of(torch.tensor([[0, 3]]), 4),
        "ptr": torch.tensor([0, 3, 4]),
        "schema": FeatureSchema("halved"),
        "outliers": graph.x,
    }
    of_task = {
        "level": "edge",
        "target": Classes(("a", "b"), "roc-auc"),
        **dict.fromkeys(("train", "valid", "test"), other),
        "ids": tuple("wxyz"),
        "inductive": True,
    }
    changed = [replace(task, **{name: value}) for name, value in of_task.items()]
    changed += [replace(task, graph=replace(graph, **{n: value})) for n, value in of_graph.items()]
    assert len({each.fingerprint for each in (task, *changed)}) == 1 + len(changed)
    assert {each.name for each in fields(Graph)} - of_graph.keys() == {"listing"}
    assert {each.name for each in fields(Task)} - of_task.keys() == {
        "graph",
        "name",
        "file_order",
        "split_seed",
    }
