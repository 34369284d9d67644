"""Pick the graphs from which several kinds of model learn best, so that the picks suit any."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.methods.base import Method

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem
    from lightgntk_core.tasks.task import Task

Learner = Literal["any", "forest", "logistic", "mlp", "gin", "gine", "gcn", "gat"]
VIEWS = {
    "any": ("tanimoto", "linear", "gcn", "gin"),
    "forest": ("tanimoto",),
    "logistic": ("linear",),
    "mlp": ("tanimoto", "linear"),
    "gin": ("gin", "tanimoto"),
    "gine": ("gin", "tanimoto"),
    "gcn": ("gcn", "tanimoto", "shares"),
    "gat": ("gcn", "tanimoto", "shares"),
}
"""The kernels that stand for each learner."""
ON_CODES = {"numbers": ("tanimoto", "linear"), "labels": ("tanimoto",)}
"""Those that stand for any learner of such labels, if the features are codes, as atoms' are."""
RIDGES = (0.03, 3.0)
ROUND_PICKS, ROUND_CANDIDATES = 512, 4096
"""A larger budget takes several rounds, which share no sample."""
BARRED_SHARE = 0.3
"""The hardest share of a class would mislead a small set's model. Each pick lets two back in."""
OUTPUTS = 16
"""More outputs than this are mixed down to it at random."""


class CommitteeSelection(Method):
    name = "committee"
    about = "Picks that teach forests, regressions and GNNs alike, with no pretraining"
    levels = ("graph",)
    targets = ALL_TARGETS
    in_order_up_to = ROUND_PICKS

    learner: Learner = Field(
        default="any", description="The model to pick for; finetune gives the ridge method"
    )

    def distill(self, problem: Problem) -> Selection:
        import torch

        from lightgntk_core.encoders.randomness import shuffled

        strata = [(shuffled(members, problem.generator), n) for members, n in problem.strata()]
        rounds, offered = (
            -(-sum(problem.quota) // ROUND_PICKS),
            max(ROUND_CANDIDATES // len(strata), 2),
        )
        picks: list[Tensor] = []
        merits: list[Tensor] = []
        gains: list[Tensor] = []
        for index in range(rounds):
            # Each class starts in another round, so that small quotas are spread over them all.
            starts = [(index + stratum) % rounds for stratum in range(len(strata))]
            quota = [len(range(at, n, rounds)) for at, (_, n) in zip(starts, strata, strict=True)]
            pools = [
                members[at::rounds][: max(offered, 2 * count)]
                for at, (members, _), count in zip(starts, strata, quota, strict=True)
            ]
            before: Tensor | int = 0
            for pick, merit in self._round(problem, pools, quota):
                problem.progress(len(picks) / sum(problem.quota))
                picks.append(pick)
                merits.append(merit)
                gains.append(merit - before)
                before = merit
        trace = {"merit": torch.cat(merits), "gain": torch.cat(gains)}
        return problem.select(torch.cat(picks), trace=trace)

    def _round(
        self, problem: Problem, pools: list[Tensor], quota: list[int]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each class in turn adds its best candidate. Yields that, and the merit with it."""
        import torch

        from lightgntk_core.encoders.randomness import permutation
        from lightgntk_core.kernels.committee import (
            JUDGED_SAMPLES,
            TEACHER_SAMPLES,
            Committee,
            teach,
        )
        from lightgntk_core.kernels.views import views
        from lightgntk_core.methods.selection.by_values import picks_by_values

        if not any(quota):
            return
        if not problem.task.target.has_classes:
            names = kernel_names(problem.task, self.learner)
            yield from picks_by_values(problem, pools[0], quota[0], names)
            return
        task, generator, device = problem.task, problem.generator, problem.task.device
        sizes = torch.tensor([len(pool) for pool in pools], device=device)
        order = permutation(sum(map(len, pools)), generator, device)
        positions, stratum = torch.cat(pools)[order], torch.repeat_interleave(sizes)[order]
        members = order.argsort().split([len(pool) for pool in pools])

        taught, weights = _balanced(members, TEACHER_SAMPLES)
        graph = task.graph.take(task.train.anchors[positions])
        kernels = views(VIEWS[self.learner], graph, taught, weights, generator)
        y = _outputs(task.target.matrix(task.train.y[positions]).float(), generator)
        fitted, left_out = teach(kernels, weights, y)

        margins, rank = (left_out * y).sum(1), torch.empty_like(stratum)
        for each in members:
            rank[each[margins[each].argsort(stable=True)]] = torch.arange(len(each), device=device)

        committee = Committee(
            kernels, RIDGES, *_balanced(members, JUDGED_SAMPLES), y, fitted, sum(quota)
        )
        for turn in range(max(quota)):
            for label in (label for label, count in enumerate(quota) if turn < count):
                barred = max(int(BARRED_SHARE * len(pools[label])) - 2 * turn, 0)
                closed = (stratum != label) | (rank < barred)
                merit, best = committee.merits().masked_fill_(closed, -torch.inf).max(0, True)
                committee.add(best)
                rank.index_fill_(0, best, -1)
                yield positions[best], merit

    def memory(self, sizes: Sizes) -> float:
        from lightgntk_core.encoders.untrained import WIDTH
        from lightgntk_core.kernels.committee import JUDGED_SAMPLES, TEACHER_SAMPLES

        offered, kernels = min(sizes.train, ROUND_CANDIDATES), len(VIEWS[self.learner])
        each = (
            min(offered, TEACHER_SAMPLES)
            + ROUND_CANDIDATES
            + 2 * min(offered, JUDGED_SAMPLES)
            + 2 * min(sizes.items, ROUND_PICKS)
        )
        return offered * (kernels + 1) * each + 2**24 + 4 * WIDTH * sizes.active


def kernel_names(task: Task, learner: str) -> tuple[str, ...]:
    if learner == "any" and task.graph.schema.categories and task.target.kind in ON_CODES:
        return ON_CODES[task.target.kind]
    return VIEWS[learner]


def _balanced(members: tuple[Tensor, ...], most: int) -> tuple[Tensor, Tensor]:
    """The first of each class's members, and weights that give every class an equal share of 1."""
    import torch

    parts = [each[: max(most // len(members), 1)] for each in members if len(each)]
    shares = [torch.ones_like(each) / len(each) / len(parts) for each in parts]
    return torch.cat(parts), torch.cat(shares)


def _outputs(targets: Tensor, generator: Generator) -> Tensor:
    """Centred targets in as few columns as hold them, or in `OUTPUTS` random ones."""
    import torch

    width = targets.shape[1]
    mixing = torch.randn(width, min(max(width - 1, 1), OUTPUTS), generator=generator)
    return targets @ torch.linalg.qr(mixing - mixing.mean(0)).Q.to(targets.device)
