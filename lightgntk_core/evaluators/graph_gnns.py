"""Train a stock PyG model of graphs from scratch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.evaluators.node_gnns import NodeGat, NodeGnn

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.evaluators.trial import Evaluation, Trial
    from lightgntk_core.graphs.graph import Graph
    from lightgntk_core.tasks.dataset import Split
    from lightgntk_core.tasks.levels import Level


class GraphGnn(Evaluator):
    """A subclass has the name of one of `stock_gnns.BODIES`."""

    levels: ClassVar[tuple[str, ...]] = ("graph",)
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.encoders.randomness import seeded_globally
        from lightgntk_core.evaluators.pyg_training import train
        from lightgntk_core.evaluators.stock_gnns import StockGnn, edge_sizes

        task = trial.task
        shape = task.graph.x.shape[1], task.target.width
        with seeded_globally(trial.seed(), task.device):
            model = StockGnn(self.name, *shape, edge_sizes(trial.graph)).to(task.device)
        valid, test, steps = train(trial, model)
        return trial.conclude_with_model(valid, test, model.state_dict(), steps=steps)

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        from lightgntk_core.encoders.randomness import seeded_globally
        from lightgntk_core.evaluators.pyg_training import batches, logits
        from lightgntk_core.evaluators.stock_gnns import StockGnn

        inputs, outputs = weights["shape"].tolist()
        with seeded_globally(0, graph.ptr.device):
            model = StockGnn(self.name, inputs, outputs, weights["edge_sizes"].tolist())
        model.load_state_dict({name: weights[name] for name in model.state_dict()})
        return logits(model.eval(), batches(model, level, graph, split))

    def memory(self, sizes: Sizes) -> float:
        return 2500 * sizes.active + (1 - sizes.train / sizes.samples) * sizes.dense


class Gcn(GraphGnn, NodeGnn):
    name = "gcn"
    about = "A GCN, trained from scratch"
    levels = ("graph", "node")

    def evaluate(self, trial: Trial) -> Evaluation:
        return _kind(trial.task.level).evaluate(self, trial)

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        return _kind(level).outputs(self, weights, level, graph, split)

    def memory(self, sizes: Sizes) -> float:
        return _kind(sizes.level).memory(self, sizes)


class Gat(NodeGat, Gcn):
    name = "gat"
    about = "A graph attention network, trained from scratch"


class Gine(GraphGnn):
    name = "gine"
    about = "PyG's 3-layer GINE, which reads edge features, trained from scratch"
    reads_edges = True


def _kind(level: str) -> Any:
    return NodeGnn if level in NodeGnn.levels else GraphGnn
