"""scikit-learn's models, on features that need no training."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.evaluators.base import Evaluator

if TYPE_CHECKING:
    from torch import Tensor

    from lightgntk_core.encoders.tabular import Rows
    from lightgntk_core.evaluators.trial import Evaluation, Trial
    from lightgntk_core.graphs.graph import Graph
    from lightgntk_core.tasks.dataset import Split
    from lightgntk_core.tasks.levels import Level


class Tabular(Evaluator):
    """A subclass has the name of one of `tabular_models.MODELS`."""

    synthetic_levels = ("node", "edge")  # Synthetic graphs share no subtree with real ones.
    reads_edges = True
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        from lightgntk_core.evaluators.tables import Tables
        from lightgntk_core.evaluators.tabular_models import MODELS

        tables, model = Tables(trial), MODELS[self.name]
        arrays: dict[str, Tensor] = {}
        for lesson in tables.lessons():
            own, details = model.fit(lesson)
            own["classes"] = lesson.classes
            arrays |= {_prefix(lesson.label) + name: each for name, each in own.items()}
        width = trial.task.target.width
        valid, test = (
            self._apply(arrays, x, width).to(trial.task.device) for x in (tables.valid, tables.test)
        )
        details = details if lesson.label is None or width == 1 else {}  # Each label has its own.
        return trial.conclude_with_model(valid, test, tables.layout | arrays, **details)

    def outputs(
        self, weights: dict[str, Tensor], level: Level, graph: Graph, split: Split
    ) -> Tensor:
        from lightgntk_core.encoders.tabular import tabulate

        x = tabulate(level, graph, weights["measured"])(split)[:, weights["columns"].numpy()]
        return self._apply(weights, x, int(weights["shape"][1]))

    def _apply(self, arrays: dict[str, Tensor], x: Rows, width: int) -> Tensor:
        from lightgntk_core.evaluators.tables import joined
        from lightgntk_core.evaluators.tabular_models import MODELS

        parts = {}
        for label in (None, *range(width)):
            prefix = _prefix(label)
            if f"{prefix}classes" in arrays:
                own = {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}
                parts[label] = MODELS[self.name].apply(own, x), own["classes"]
        return joined(parts, width)

    def memory(self, sizes: Sizes) -> float:
        return 6 * sizes.stored + 8 * sizes.entries + 2**24


def _prefix(label: int | None) -> str:
    """Starts the names of the arrays of one label's model."""
    return "" if label is None else f"{label}."


class Forest(Tabular):
    name = "forest"
    about = "A random forest, with no pretraining"


class Logistic(Tabular):
    name = "logistic"
    about = "Logistic regression, or ridge regression for numbers, with no pretraining"


class Mlp(Tabular):
    name = "mlp"
    about = "A network with one hidden layer, with no pretraining"
