"""A committee that is judged by its squared error, as a model of numbers is.

A correlation sees neither a fit's offset nor its scale, and so prefers extreme samples.
"""

import torch
from torch import Tensor

from lightgntk_core.kernels.committee import Committee
from lightgntk_core.kernels.views import View


class WithIntercept(View):
    """A view plus a constant. A large one leaves a learner free to take its samples' own mean."""

    def __init__(self, view: View, constant: float) -> None:
        self.view, self.constant, self.taught = view, constant, view.taught
        self.cross, self.diagonal = view.cross + constant, view.diagonal + constant

    def __call__(self, some: Tensor) -> Tensor:
        return self.view(some) + self.constant


class LeastSquares(Committee):
    """The arguments are as in `Committee`, with one λ, and the judged samples weigh the same."""

    def __init__(
        self, views: list[View], ridge: float, judged: Tensor, y: Tensor, goal: Tensor, picks: int
    ) -> None:
        weights = torch.full_like(judged, 1 / len(judged), dtype=y.dtype)
        super().__init__(views, (ridge,), judged, weights, y, goal, picks)
        self.length = self._whiten(goal[judged]).norm().clamp(min=1e-6)

    def merits(self) -> Tensor:
        """The share of the goal's square that the learners would explain with each sample added."""
        r = (self.y - self.f) / (self.diagonal + self.ridges)
        now = (self.f_judged * (2 * self.length * self.goal - self.f_judged)).sum((2, 3))
        slope = 2 * (self.length * self.with_goal - self.with_fit)
        gain = (r * (slope - r * self.squares)).sum(3)
        return (now[..., None] + gain).mean((0, 1)) / self.length.square()

    def _whiten(self, values: Tensor) -> Tensor:
        return values.mul_(self.weights.sqrt()[:, None])
