"""Train a fresh GNN on the distilled set's own graph, and score it on the real one."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, get_args

from pydantic import Field

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.encoders.architectures import Stack
    from lightgntk_core.encoders.node_models import GCN, SAGE, SGC
    from lightgntk_core.evaluators.trial import Evaluation, Trial
    from lightgntk_core.graphs.graph import Graph
    from lightgntk_core.tasks.dataset import Split
    from lightgntk_core.tasks.levels import Level


EPOCHS = 200
NODES_A_CHECK = 5000
"""Validation runs every epoch, or every few (at most 10) if it reads more nodes than this."""
ATTENTION = 16
"""The numbers that a layer of attention holds for each edge, when it is not trained."""
Architecture = Literal[
    "mlp-1",
    "mlp-2",
    "sgc-2",
    "sgc-4",
    "appnp-2",
    "appnp-5",
    "appnp-10",
    "gcn-1",
    "gcn-2",
    "gcn-3",
    "gcn-4",
    "sage-1",
    "sage-2",
    "sage-3",
    "gat-1",
    "gat-2",
    "gat-3",
    "gin-1",
    "gin-2",
    "gin-3",
]
ARCHITECTURES: tuple[str, ...] = get_args(Architecture)


class NodeGnn(Evaluator):
    """A subclass has the name of one of `node_models.MODELS`, or else its own `network`."""

    levels: ClassVar[tuple[str, ...]] = ("node",)
    targets = ALL_TARGETS
    numbers_an_edge: ClassVar[int] = 0

    def network(self) -> type[GCN | SGC | SAGE | Stack]:
        from lightgntk_core.encoders.node_models import MODELS

        return MODELS[self.name]

    def evaluate(self, trial: Trial) -> Evaluation:
        import torch

        from lightgntk_core.encoders import node_models
        from lightgntk_core.encoders.adam import Adam
        from lightgntk_core.evaluators.trial import train_to_best

        task, distilled, kind = trial.task, trial.distilled, self.network()
        assert distilled.graph is not None and distilled.anchors is not None
        train = kind.field(distilled.graph, distilled.anchors)
        valid = kind.field(task.graph, trial.valid.anchors)
        model = kind(task.graph.x.shape[1], task.target.width, trial.generator).to(task.device)
        optimiser = Adam(model.parameters(), node_models.RATE, node_models.DECAY)
        epochs = min(1 + len(valid.x) // NODES_A_CHECK, 10)

        def train_round() -> None:
            for _ in range(epochs):
                optimiser.step(task.target.loss(model.logits(train), distilled.y).mean())

        def validate() -> float:
            return trial.validate(model.logits(valid))

        rounds = EPOCHS // epochs
        _, best = train_to_best(model, train_round, validate, rounds, rounds, trial.progress)
        with torch.no_grad():
            logits = model.logits(kind.field(task.graph, task.test.anchors))
            checked = model.logits(valid)
        return trial.conclude_with_model(checked, logits, model.state_dict(), steps=best * epochs)

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        import torch

        kind, (inputs, outputs) = self.network(), weights["shape"].tolist()
        model = kind(inputs, outputs, torch.Generator()).eval()
        model.load_state_dict({name: weights[name] for name in model.state_dict()})
        return model.logits(kind.field(graph, split.anchors))

    def memory(self, sizes: Sizes) -> float:
        trained = min(sizes.items / sizes.train, 1)
        layers = sizes.nodes * ((1 + 5 * trained) * 256 + 4 * sizes.outputs)
        return layers + (1 + 5 * trained) * self.numbers_an_edge * sizes.entries + sizes.stored


class Sgc(NodeGnn):
    name = "sgc"
    about = "A linear model on features propagated 2 hops"


class Appnp(NodeGnn):
    name = "appnp"
    about = "An MLP followed by personalised PageRank"


class Sage(NodeGnn):
    name = "sage"
    about = "A 2-layer GraphSAGE, 256 wide"


class NodeGat(NodeGnn):
    numbers_an_edge = ATTENTION

    def network(self) -> type[Stack]:
        from lightgntk_core.encoders.architectures import architecture

        return architecture("gat-2")


class Gnn(NodeGnn):
    name = "gnn"
    about = "One of 20 architectures, 64 wide, such as a search would try"
    numbers_an_edge = ATTENTION

    architecture: Architecture = Field(
        "sage-2", description="The kind of model, and its layers or steps of propagation"
    )

    def network(self) -> type[Stack]:
        from lightgntk_core.encoders.architectures import architecture

        return architecture(self.architecture)
