"""A Gaussian process over a library: what it predicts, and which labels would teach it most.

Its prior is the features' kernel plus `BIAS`. With the known items S and R Rᵀ = K_SS + λI, what is
left unknown is the residual kernel C = K − VᵀV, where V = R⁻¹ K_S.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from lightgntk_core.studies.suggestions.features import Features

BIAS = 1.0
ROWS_AT_ONCE = 2048


class Posterior:
    """The process once the items `known` have been seen. This needs none of their labels."""

    def __init__(self, features: Features, known: Tensor) -> None:
        self.features, self.known, self._seen = features, known, features[known]
        prior = self._prior(self._seen).double()
        prior.diagonal().add_(features.noise)
        self.root = torch.linalg.cholesky(prior)

    def explained(self, items: Features) -> Tensor:
        """V [known, items]."""
        return torch.linalg.solve_triangular(self.root.float(), self._prior(items).T, upper=False)

    def variance(self, items: Tensor) -> Tensor:
        """The diagonal of C."""
        parts = (self.explained(self.features[some]) for some in items.split(ROWS_AT_ONCE))
        return torch.cat([1 + BIAS - part.square().sum(0) for part in parts]).clamp_(min=0)

    def combine(self, items: Tensor, dual: Tensor) -> Tensor:
        """K[items, known] · `dual`."""
        return torch.cat(
            [self._prior(self.features[some]) @ dual for some in items.split(ROWS_AT_ONCE)]
        )

    def most_informative(self, candidates: Tensor, judged: Tensor, count: int) -> Tensor:
        """The candidates, in turn, that most lower the summed variance of the `judged` items.

        Candidate i lowers it by ‖C[judged, i]‖² / (Cᵢᵢ + λ). Each pick adds a row to V, and one
        product with the first C then updates that norm for every candidate.
        """
        offered, asked = self.features[candidates], self.features[judged]
        seen, V_judged = len(self.known), self.explained(asked)
        V = torch.cat([self.explained(offered), V_judged.new_zeros(count, len(candidates))])
        C = offered.kernel(asked).add_(BIAS).addmm_(V[:seen].T, V_judged, alpha=-1)
        added_judged = C.new_zeros(count, len(judged))
        squares = C.norm(dim=1).double().square()
        spread = 1 + BIAS + self.features.noise - V[:seen].square().sum(0)
        picks = []
        for turn in range(count):
            best = (squares / spread).argmax(0, keepdim=True)
            rows, added, earlier = V[: seen + turn], V[seen : seen + turn], added_judged[:turn]
            column = offered.kernel(offered[best])[:, 0] + BIAS - rows[:, best][:, 0] @ rows
            new = column / spread[best].sqrt()
            new_judged = (C[best][0] - added[:, best][:, 0] @ earlier) / spread[best].sqrt()
            along = C @ new_judged - earlier @ new_judged @ added
            squares += new * (new * (new_judged @ new_judged) - 2 * along)
            squares.index_fill_(0, best, -torch.inf)
            spread = (spread - new.square()).clamp_(min=self.features.noise)
            V[seen + turn], added_judged[turn] = new, new_judged
            picks.append(best)
        return candidates[torch.cat(picks)]

    def _prior(self, items: Features) -> Tensor:
        if not len(self.known):
            return torch.zeros(len(items), 0, device=self.known.device)
        return items.kernel(self._seen).add_(BIAS)


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior with its labels.

    Attributes:
        centre: The mean of each output over the known items.
        dual: (K_SS + λI)⁻¹ (y − centre).
        scale: The prior's likeliest variance for each output, in the labels' units squared.
    """

    posterior: Posterior
    centre: Tensor
    dual: Tensor
    scale: Tensor

    @staticmethod
    def of(features: Features, known: Tensor, y: Tensor) -> "Fit":
        """`y` is float64 [known, outputs]."""
        posterior, centre = Posterior(features, known), y.mean(0)
        dual = torch.cholesky_solve(y - centre, posterior.root)
        scale = ((y - centre) * dual).sum(0) / max(len(y) - 1, 1)
        return Fit(posterior, centre, dual, scale.clamp(min=0))

    def mean(self, items: Tensor) -> Tensor:
        """[items, outputs]."""
        return self.centre + self.posterior.combine(items, self.dual.float())

    def deviation(self, items: Tensor, noisy: bool = False) -> Tensor:
        """The standard deviation of the true values or, if `noisy`, of their measurements."""
        variance = self.posterior.variance(items) + noisy * self.posterior.features.noise
        return (variance[:, None] * self.scale).sqrt()

    def left_out_errors(self) -> Tensor:
        """Each known label, less what the others predict for it."""
        return self.dual / torch.cholesky_inverse(self.posterior.root).diagonal()[:, None]
