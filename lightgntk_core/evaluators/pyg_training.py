"""Train a model that reads PyG's `Data`, with early stopping on validation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice, repeat

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lightgntk_core.encoders.adam import Adam
from lightgntk_core.encoders.randomness import permutation
from lightgntk_core.evaluators.trial import Trial, train_to_best
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import batch_size_for, chunk_slices
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.levels import BATCH_NODES, Level

RATE, DECAY = 3e-3, 1e-4
ROUNDS, PATIENCE = 30, 6
Batch = tuple[Data, Tensor | None]


class PygModel(nn.Module, ABC):
    """Is called with its `inputs` and any anchors of nodes or pairs, and gives logits."""

    @abstractmethod
    def inputs(self, graph: Graph) -> Data:
        """What it reads of a graph, or of a union of them."""


def structure(graph: Graph) -> tuple[Data, Tensor]:
    """The graph without features or self-loops, and which entries of its adjacency remain."""
    adjacency = graph.adjacency
    links = adjacency.rows != adjacency.columns
    data = Data(
        edge_index=torch.stack([adjacency.rows, adjacency.columns])[:, links],
        edge_weight=adjacency.values[links],
        batch=torch.repeat_interleave(graph.sizes),
        ptr=graph.ptr.clone(),
    )
    return data, links


def batches(model: PygModel, level: Level, graph: Graph, split: Split) -> Iterator[Batch]:
    if level.shares_graph:
        yield model.inputs(graph), split.anchors
        return
    limit = batch_size_for(graph.ptr.device, BATCH_NODES)
    for rows in chunk_slices(graph.sizes[split.anchors], limit):
        yield model.inputs(graph.take(split.anchors[rows])), None


@torch.no_grad()
def logits(model: PygModel, parts: Iterable[Batch]) -> Tensor:
    return torch.cat([model(*part) for part in parts])


def train(trial: Trial, model: PygModel) -> tuple[Tensor, Tensor, int]:
    """Leave the model at its best. Returns its logits for validation and test, and its steps."""
    task, y = trial.task, trial.distilled.y
    valid = list(batches(model, task.level, task.graph, trial.valid))
    logits(model.eval(), valid[:1])  # Lazy layers learn their shapes.
    optimiser = Adam((p for p in model.parameters() if p.requires_grad), RATE, DECAY)
    steps = min(max(10, task.level.steps_a_pass(len(y))), 128)
    stream = _minibatches(trial, model)

    def train_round() -> None:
        for batch, labels, weights in islice(stream, steps):
            optimiser.step((task.target.loss(model(*batch), labels) * weights).mean())

    def validate() -> float:
        return trial.validate(logits(model, valid))

    _, best = train_to_best(model, train_round, validate, ROUNDS, PATIENCE, trial.progress)
    test = batches(model, task.level, task.graph, task.test)
    return logits(model, valid), logits(model, test), best * steps


def _minibatches(trial: Trial, model: PygModel) -> Iterator[tuple[Batch, Tensor, Tensor]]:
    """Nodes and pairs are read in the set's own graph, as they are exported."""
    level, target, distilled = trial.task.level, trial.task.target, trial.distilled
    if level.shares_graph:
        assert distilled.graph is not None
        batch = model.inputs(distilled.graph), distilled.anchors
        yield from repeat((batch, distilled.y, target.loss_weights(distilled.y)))
    train, steps = trial.train, level.steps_a_pass(len(trial.train))
    weights = target.loss_weights(train.y)
    if steps == 1:
        yield from repeat(((model.inputs(trial.graph.take(train.anchors)), None), train.y, weights))
    while True:
        for rows in permutation(len(train), trial.generator, train.y.device).tensor_split(steps):
            data = model.inputs(trial.graph.take(train.anchors[rows]))
            yield (data, None), train.y[rows], weights[rows]
