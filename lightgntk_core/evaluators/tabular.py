"""scikit-learn's models, on features that need no training."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import Sizes
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.evaluators.trial import Evaluation, Trial
    from lightgntk_core.graphs.graph import Graph
    from lightgntk_core.tasks.dataset import Split
    from lightgntk_core.tasks.levels import Level


class Tabular(Evaluator):
    """A subclass has the name of one of `tabular_models.MODELS`."""

    synthetic_levels = ("node", "edge")  # Synthetic graphs share no subtree with real ones.
    reads_edges = True

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.evaluators.tables import Tables
        from lightgntk_core.evaluators.tabular_models import MODELS

        tables, model = Tables(trial), MODELS[self.name]
        arrays, details = model.fit(tables)
        valid, test = (tables.widened(model.apply(arrays, x)) for x in (tables.valid, tables.test))
        return trial.conclude_with_model(valid, test, tables.layout | arrays, **details)

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        from lightgntk_core.encoders.tabular import tabulate
        from lightgntk_core.evaluators.tables import widened
        from lightgntk_core.evaluators.tabular_models import MODELS

        x = tabulate(level, graph, weights["measured"])(split)[:, weights["columns"].numpy()]
        outputs = MODELS[self.name].apply(weights, x)
        return widened(outputs, weights["classes"], int(weights["shape"][1]))

    def memory(self, sizes: Sizes) -> float:
        return 6 * sizes.stored + 8 * sizes.entries + 2**24


class Forest(Tabular):
    name = "forest"
    about = "A random forest, with no pretraining"


class Logistic(Tabular):
    name = "logistic"
    about = "Logistic regression, with no pretraining"


class Mlp(Tabular):
    name = "mlp"
    about = "A network with one hidden layer, with no pretraining"
