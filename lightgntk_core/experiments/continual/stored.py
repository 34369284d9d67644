"""What a continual run keeps of each seed: the memory, and the samples that it was made from."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.sparse import Sparse, offsets
from lightgntk_core.data.task import Task
from lightgntk_core.data.tree import moved
from lightgntk_core.errors import UserError
from lightgntk_core.experiments.continual.memory import Memory
from lightgntk_core.experiments.continual.result import ContinualResult, memory_path, spec_of
from lightgntk_core.experiments.continual.stream import Stream
from lightgntk_core.experiments.pipeline import Pipeline
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.storage import sets
from lightgntk_core.storage.runs import Run


def save(run: Run, seed: int, stream: Stream, memory: Memory, made: list[Distilled]) -> None:
    memory.save(memory_path(run, seed))
    sets.save(_joined(stream, [moved(each, "cpu") for each in made], memory), run.set_path(seed))


def final_memory(run: Run, seed: int | None = None) -> tuple[Task, Distilled, Tensor]:
    """All the tasks together, the last memory as a set of theirs, and the training embeddings.

    The set's `trace["embeddings"]` holds those of its own items. The default seed is the first.
    """
    spec = spec_of(run)
    seed = spec.seed if seed is None else seed
    if not run.set_path(seed).exists():
        raise UserError(f"Run {run.id} has no memory of seed {seed}. Choose one that it finished.")
    memory = Memory.load(memory_path(run, seed), "cpu")
    task = Stream.load(spec, seed).whole
    if task.fingerprint != ContinualResult.of(run).data[seed - spec.seed]:
        raise UserError(f"{spec.dataset} has changed since run {run.id}. Run it again.")
    origin = Pipeline(task, spec.model_copy(update={"device": "cpu"}), seed).origin
    trace = {"embeddings": torch.cat([items.h for items in memory.items])}
    distilled = sets.restore(run.set_path(seed)).with_samples(task)
    assert memory.embedder is not None
    h = memory.embedder(task.graph, task.train)
    return task, replace(distilled, origin=origin, trace=trace), h


def _joined(stream: Stream, sets: list[Distilled], memory: Memory) -> Distilled:
    """The tasks' sets as one set of the whole stream."""
    y = torch.block_diag(*(items.targets for items in memory.items)).cpu()
    y, read = y.argmax(1) if sets[0].y.dim() == 1 else y, sets[0].labels_read
    if sets[0].picks is not None:
        arrival = stream.arrival[stream.whole.train.y]
        picks = [(arrival == index).nonzero()[each.picks, 0] for index, each in enumerate(sets)]
        return Distilled(y, picks=torch.cat(picks), labels_read=read)
    graph = _union([each.graph for each in sets if each.graph is not None])
    if stream.whole.level == "graph":
        return Distilled(y, graph, labels_read=read)
    graph = Graph.single(graph.x, graph.adjacency)
    return Distilled(y, graph, torch.arange(graph.nodes), labels_read=read)


def _union(graphs: list[Graph]) -> Graph:
    *starts, nodes = offsets(torch.tensor([graph.nodes for graph in graphs])).tolist()
    links = [graph.adjacency for graph in graphs]
    adjacency = Sparse(
        offsets(torch.cat([each.counts for each in links])),
        torch.cat([each.columns + start for each, start in zip(links, starts, strict=True)]),
        torch.cat([each.values for each in links]),
        nodes,
        symmetric=True,
    )
    x = torch.cat([graph.x.to_dense() for graph in graphs])
    return Graph(x, adjacency, offsets(torch.cat([graph.sizes for graph in graphs])))
