"""Pick the graphs from which several kinds of model learn best, so that the picks suit any."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from lightgntk_core.component import Sizes
from lightgntk_core.methods.base import Method

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem

Learner = Literal["any", "forest", "logistic", "mlp", "gin", "gine", "gcn", "gat"]
VIEWS = {
    "any": ("tanimoto", "linear", "gcn", "gin"),
    "forest": ("tanimoto",),
    "logistic": ("linear",),
    "mlp": ("tanimoto", "linear"),
    "gin": ("gin", "tanimoto"),
    "gine": ("gin", "tanimoto"),
    "gcn": ("gcn",),
    "gat": ("gcn",),
}
"""The kernels that stand for each learner."""
RIDGES = (0.03, 3.0)
CANDIDATES, JUDGED, PICKS = 4096, 1200, 512
"""A round offers, is judged on, and picks at most so many. Rounds share no sample."""
BARRED = 0.3
"""The share of a class that its teacher finds hardest, which would mislead a small set's model."""
OUTPUTS = 16
"""More outputs than this are mixed down to it at random."""


class CommitteeSelection(Method):
    name = "committee"
    about = "Picks that teach forests, regressions and GNNs alike, with no pretraining"
    levels = ("graph",)
    in_order_up_to = PICKS

    learner: Learner = Field(
        default="any", description="The model to pick for; finetune gives the ridge method"
    )

    def distill(self, problem: Problem) -> Selection:
        import torch

        from lightgntk_core.encoders.randomness import shuffled

        strata = [(shuffled(members, problem.generator), n) for members, n in problem.strata()]
        rounds, offered = -(-sum(problem.quota) // PICKS), max(CANDIDATES // len(strata), 2)
        picks: list[Tensor] = []
        merits: list[Tensor] = []
        for index in range(rounds):
            # Each class starts in another round, so that small quotas are spread over them all.
            starts = [(index + stratum) % rounds for stratum in range(len(strata))]
            quota = [len(range(at, n, rounds)) for at, (_, n) in zip(starts, strata, strict=True)]
            pools = [
                members[at::rounds][: max(offered, 2 * count)]
                for at, (members, _), count in zip(starts, strata, quota, strict=True)
            ]
            for pick, merit in self._round(problem, pools, quota):
                problem.progress(len(picks) / sum(problem.quota))
                picks.append(pick)
                merits.append(merit)
        return problem.select(torch.cat(picks), trace={"merit": torch.cat(merits)})

    def _round(
        self, problem: Problem, pools: list[Tensor], quota: list[int]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each class in turn adds its best candidate. Yields that, and the merit with it."""
        import torch

        from lightgntk_core.encoders.randomness import permutation
        from lightgntk_core.kernels.committee import Committee, teach
        from lightgntk_core.kernels.views import views

        if not any(quota):
            return
        task, generator, device = problem.task, problem.generator, problem.task.device
        sizes = torch.tensor([len(pool) for pool in pools], device=device)
        order = permutation(sum(map(len, pools)), generator, device)
        positions, stratum = torch.cat(pools)[order], torch.repeat_interleave(sizes)[order]
        members = order.argsort().split([len(pool) for pool in pools])

        share = max(JUDGED // len(pools), 1)
        judged = torch.cat([each[:share] for each in members])
        weights = 1 / sizes.clamp(max=share)[stratum[judged]]
        weights = weights / weights.sum()
        graph = task.graph.take(task.train.anchors[positions])
        kernels = views(VIEWS[self.learner], graph, judged, weights, generator)
        y = _outputs(task.target.matrix(task.train.y[positions]).float(), generator)
        goal, left_out = teach(kernels, judged, weights, y)

        margins, free = (left_out * y).sum(1), torch.ones_like(stratum, dtype=torch.bool)
        for each, count in zip(members, quota, strict=True):
            barred = min(int(BARRED * len(each)), len(each) - count)
            free.index_fill_(0, each[margins[each].argsort(stable=True)[:barred]], False)

        committee = Committee(kernels, RIDGES, judged, weights, y, goal, sum(quota))
        for turn in range(max(quota)):
            for label in (label for label, count in enumerate(quota) if turn < count):
                merits = committee.merits().masked_fill_(~free | (stratum != label), -torch.inf)
                merit, best = merits.max(0, keepdim=True)
                committee.add(best)
                free.index_fill_(0, best, False)
                yield positions[best], merit

    def memory(self, sizes: Sizes) -> float:
        offered, kernels = min(sizes.train, CANDIDATES), len(VIEWS[self.learner])
        judged, picks = min(offered, JUDGED), min(sizes.items, PICKS)
        return offered * ((3 * kernels + 1) * judged + kernels * len(RIDGES) * picks) + 2**23


def _outputs(targets: Tensor, generator: Generator) -> Tensor:
    """Centred targets in as few columns as hold them, or in `OUTPUTS` random ones."""
    import torch

    width = targets.shape[1]
    mixing = torch.randn(width, min(width - 1, OUTPUTS), generator=generator)
    return targets @ torch.linalg.qr(mixing - mixing.mean(0)).Q.to(targets.device)
