"""Several kernel ridge learners that are fitted to one growing subset, a sample at a time.

Each learner keeps its fit f and its residual kernel C = K − K_S (K_SS + λI)⁻¹ K_Sᵀ = K − LᵀL.
Adding sample i moves f by C[:, i] (yᵢ − fᵢ) / (Cᵢᵢ + λ). A subset's merit is the sum, over the
learners, of the correlation between f and a goal t on the judged samples. That needs only ⟨C[:, i],
t⟩, ⟨C[:, i], f⟩ and ‖C[:, i]‖², which one product with K updates for every candidate at once.
"""

import torch
from torch import Tensor

from lightgntk_core.kernels.views import View

TEACHER_RIDGE = 1.0
TEACHER_SAMPLES, JUDGED_SAMPLES = 2400, 1200
"""The most candidates that the teacher is fitted to, and that the learners are judged on."""
DIRECT = 600
"""A matrix with more rows than this is inverted by halves."""


class Committee:
    """A learner for each view and each λ. Tensors are [views, λs, samples, outputs].

    Args:
        judged: Those of the views' taught samples on which fits are judged.
        weights: Theirs, which sum to 1.
        y: Each sample's own targets [samples, outputs].
        goal: What a fit should follow [samples, outputs].
        picks: How many samples will be added.
    """

    def __init__(
        self,
        views: list[View],
        ridges: tuple[float, ...],
        judged: Tensor,
        weights: Tensor,
        y: Tensor,
        goal: Tensor,
        picks: int,
    ) -> None:
        self.views, self.judged, self.weights, self.y = views, judged, weights, y
        self.ridges = y.new_tensor(ridges)[:, None, None]
        shape = len(views), len(ridges)
        goal = self._whiten(goal[judged])
        self.goal = goal / goal.norm().clamp(min=1e-12)
        # In these coordinates a plain product is a weighted covariance over the judged samples.
        taught, order = views[0].taught.sort()
        columns = order[torch.searchsorted(taught, judged)]
        self.K = y.new_empty(len(views), len(judged), len(y))
        for rows, view in zip(self.K, views, strict=True):
            self._whiten(torch.index_select(view.cross, 0, columns, out=rows))
        self.L = y.new_zeros(*shape, picks, len(y))
        self.L_judged = y.new_zeros(*shape, picks, len(judged))
        self.added = 0

        def each_ridge(values: Tensor) -> Tensor:
            return values[:, None].repeat(1, len(ridges), 1, 1)

        self.f = y.new_zeros(*shape, *y.shape)
        self.f_judged = y.new_zeros(*shape, *goal.shape)
        self.diagonal = each_ridge(torch.stack([view.diagonal for view in views])[..., None])
        self.with_goal = each_ridge(self.K.mT @ self.goal)
        self.with_fit = torch.zeros_like(self.f)
        self.squares = each_ridge(torch.stack([rows.square().sum(0) for rows in self.K])[..., None])

    def merits(self) -> Tensor:
        """The learners' mean correlation with the goal, if each sample were added."""
        r = (self.y - self.f) / (self.diagonal + self.ridges)
        agreement = (self.f_judged * self.goal).sum((2, 3))[..., None] + (r * self.with_goal).sum(3)
        growth = (r * (2 * self.with_fit + r * self.squares)).sum(3)
        length = self.f_judged.square().sum((2, 3))[..., None] + growth
        return (agreement / length.clamp(min=1e-12).sqrt()).mean((0, 1))

    def add(self, index: Tensor) -> None:
        """`index` has the shape [1]."""
        L, L_judged = self.L[:, :, : self.added], self.L_judged[:, :, : self.added]
        root = (self.diagonal[:, :, index] + self.ridges).sqrt()
        column = torch.stack([view(index).T for view in self.views])[:, None]
        new = (column - (L[..., index].mT @ L).mT) / root
        new_judged = self._whiten(new[:, :, self.judged])
        step = (self.y[index] - self.f[:, :, index]) / root
        through_kernel = (new_judged[..., 0] @ self.K)[..., None]
        along = through_kernel - (new_judged.mT @ L_judged.mT @ L).mT

        self.f += new * step
        self.f_judged += new_judged * step
        self.with_goal -= new * (new_judged.mT @ self.goal)
        self.with_fit += along * step - new * (new_judged.mT @ self.f_judged)
        self.squares += new * (new * (new_judged.mT @ new_judged) - 2 * along)
        self.diagonal = (self.diagonal - new.square()).clamp(min=0)
        self.L[:, :, self.added], self.L_judged[:, :, self.added] = new[..., 0], new_judged[..., 0]
        self.added += 1

    def _whiten(self, values: Tensor) -> Tensor:
        """Centre […, judged, columns] in place, and multiply it by the root of the weights."""
        return values.sub_((self.weights @ values)[..., None, :]).mul_(self.weights.sqrt()[:, None])


def teach(views: list[View], weights: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """One ridge fit of the taught samples, with the views' mean kernel.

    Returns its value on each sample, and the same if that sample is left out.
    """
    taught, cross = views[0].taught, views[0].cross.clone()
    for view in views[1:]:
        cross += view.cross
    gram = cross.index_select(1, taught)
    gram.diagonal().add_(len(views) * TEACHER_RIDGE / (weights * len(taught)))
    root = _inverse_root(gram)
    dual = root.T @ (root @ y[taught])
    fitted, diagonal = cross.T @ dual, root.square_().sum(0)
    return fitted, fitted.index_copy(0, taught, y[taught] - dual / diagonal[:, None])


def _inverse_root(gram: Tensor) -> Tensor:
    """R with RᵀR = gram⁻¹. By halves it is mostly plain products, which beat LAPACK's inverse."""
    if len(gram) <= DIRECT:
        identity = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
        return torch.linalg.solve_triangular(torch.linalg.cholesky(gram), identity, upper=False)
    half, root = len(gram) // 2, torch.zeros_like(gram)
    root[:half, :half] = first = _inverse_root(gram[:half, :half])
    coupling = gram[half:, :half] @ first.T
    root[half:, half:] = second = _inverse_root(gram[half:, half:] - coupling @ coupling.T)
    root[half:, :half] = -second @ (coupling @ first)
    return root
