"""Kernel ridge regression from the distilled set to the real nodes, with λ by validation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lightgntk_core.component import ALL_TARGETS
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.kernels.sntk_options import LANDMARKS, SntkOptions

if TYPE_CHECKING:
    from lightgntk_core.evaluators.trial import Evaluation, Trial


RIDGES = (1.0, 0.1, 10.0, 0.01, 1e-3, 1e-4, 1e-5)


class Krr(SntkOptions, Evaluator):
    name = "krr"
    about = "Kernel ridge regression with the SNTK"
    targets = ALL_TARGETS

    def evaluate(self, trial: Trial) -> Evaluation:
        import torch

        from lightgntk_core.encoders.randomness import permutation
        from lightgntk_core.kernels.ridge import dual, nystrom
        from lightgntk_core.kernels.sntk import Kernel, Standardised
        from lightgntk_core.methods.distilled import Synthetic

        task, distilled = trial.task, trial.distilled
        anchors, y = trial.train.anchors, trial.train.y
        theta = Kernel(self.kernel, self.rounds, self.depth)
        inputs = Standardised.of(task.graph, task.training_graph[0], self.hops)
        ridges, picked = list(RIDGES), inputs
        if isinstance(distilled, Synthetic):
            support = inputs.synthetic(theta, distilled.graph)[anchors]
            if distilled.ridge:
                ridges = list(dict.fromkeys([distilled.ridge, *RIDGES]))
        else:
            if trial.graph is not task.graph:
                picked = Standardised.of(trial.graph, task.training_graph[0], self.hops)
            support = picked.side(theta, anchors, trial.progress)
        targets = task.target.matrix(y)
        if y.dim() == 1:  # Soft labels were learnt for a fit with no weights.
            targets *= task.target.weights(y)[:, None]
        parts = task.target.gapless(y)
        if len(y) <= LANDMARKS or isinstance(distilled, Synthetic):
            own = theta(support, support)
            fits = [torch.zeros_like(targets, dtype=own.dtype) for _ in ridges]
            for fit, ridge in zip(fits, ridges, strict=True):
                for rows, columns in parts:
                    fit[rows, columns] = dual(own[rows][:, rows], targets[rows, columns], ridge)
        else:
            train, chosen = support, permutation(len(y), trial.generator, task.device)[:LANDMARKS]
            support = picked.side(theta, anchors[chosen])
            own, by_part = theta(support, support), []
            for rows, columns in parts:
                known = own.new_zeros(len(y), 1)
                known[rows] = 1
                tiles = (
                    (theta(tile, support).mul_(known[at]), targets[at, columns])
                    for at, tile in train.tiles()
                )
                by_part.append(nystrom(tiles, own, ridges))
            fits = [torch.cat(each, 1) for each in zip(*by_part, strict=True)]

        valid = inputs.side(theta, trial.valid.anchors, trial.progress)
        predictions = theta.apply(valid, support, torch.cat(fits, 1)).chunk(len(fits), 1)
        scores = [trial.validate(outputs) for outputs in predictions]
        best = scores.index(max(scores))
        test = inputs.side(theta, task.test.anchors, trial.progress)
        return trial.conclude(
            theta.apply(test, support, fits[best]), scores[best], ridge=ridges[best]
        )
