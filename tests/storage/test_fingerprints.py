"""Stored runs hold content hashes, so these may never move; and a hash must miss nothing."""

from dataclasses import dataclass, replace

import torch

from lightgntk_core.data.graph import Graph, adjacency_of
from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import Split, Task


def toy():
    x = Sparse.one_hot(torch.tensor([[0], [1], [0], [1]]), 2)
    graph = Graph(x, adjacency_of(torch.tensor([[0, 1], [1, 2]]), 4), torch.tensor([0, 4]))
    splits = (Split(torch.tensor([at]), torch.tensor([at % 2])) for at in range(3))
    return Task("toy", "node", "accuracy", ("a", "b"), graph, *splits, ids=("p", "q", "r", "s"))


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
