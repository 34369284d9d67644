"""What a continual run keeps of each seed: the memory, and the samples that it was made from."""

from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.nested import moved
from lightgntk_core.graphs.sparse import Sparse, offsets
from lightgntk_core.methods.distilled import Distilled, Selection, Synthetic
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.studies.continual.memory import Memory
from lightgntk_core.studies.continual.result import ContinualResult, memory_path, spec_of
from lightgntk_core.studies.continual.stream import Stream
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import sets
from lightgntk_core.workspace.runs import Run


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
    distilled = sets.restore(run.set_path(seed)).attach(task)
    assert memory.embedder is not None
    h = memory.embedder(task.graph, task.train)
    return task, replace(distilled, origin=origin, trace=trace), h


def _joined(stream: Stream, sets: list[Distilled], memory: Memory) -> Distilled:
    """The tasks' sets as one set of the whole stream."""
    y = torch.block_diag(*(items.targets for items in memory.items)).cpu()
    if sets[0].y.dim() == 1:
        y = y.argmax(1)
    read = sets[0].labels_read
    selections = [each for each in sets if isinstance(each, Selection)]
    if selections:
        arrival = stream.arrival[stream.whole.train.y]
        picks = [(arrival == at).nonzero()[each.picks, 0] for at, each in enumerate(selections)]
        return Selection(y=y, picks=torch.cat(picks), labels_read=read)
    made = [each for each in sets if isinstance(each, Synthetic)]
    graph = _union([each.graph for each in made])
    if not stream.whole.level.shares_graph:
        return Synthetic(y=y, graph=graph, labels_read=read)
    anchors = [each.split.anchors + start for each, start in zip(made, graph.ptr, strict=False)]
    graph = Graph.single(graph.x, graph.adjacency)
    return Synthetic(y=y, graph=graph, anchors=torch.cat(anchors), labels_read=read)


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
