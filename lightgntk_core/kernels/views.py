"""Kernels between graphs that stand for kinds of model, and need no training."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from lightgntk_core.encoders.subtrees import subtree_counts
from lightgntk_core.encoders.untrained import untrained_gnn
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Matrix, Sparse

BIAS = 0.1
"""Added to each kernel, as a learner's intercept."""


class View:
    """A kernel on the samples whose features are `x`: their products, or Tanimoto's ratio.

    It is centred on the `taught` samples, where its mean diagonal is 1. `weights` sum to 1.

    Attributes:
        cross: Its values [taught, samples].
        diagonal: Each sample's value with itself.
    """

    def __init__(self, x: Matrix, taught: Tensor, weights: Tensor, tanimoto: bool = False) -> None:
        self.x, self.taught, self.tanimoto = x, taught, tanimoto
        # With these dense, a sample's products read only the columns that it has.
        self.columns = x.T.to_dense()
        squares = replace(x, values=x.values.square()) if isinstance(x, Sparse) else x.square()
        self.norms = (squares @ weights.new_ones(x.shape[1], 1))[:, 0]
        cross = self._uncentred(taught)
        self.means = weights @ cross
        self.centre = self.means[taught] @ weights
        diagonal = (1 if tanimoto else self.norms) - 2 * self.means + self.centre
        spread = diagonal[taught] @ weights
        # If all samples look alike, what is left of the kernel is rounding.
        self.scale = torch.where(spread > 1e-5 * self.centre, 1 / spread, 0)
        self.diagonal = diagonal.clamp(min=0) * self.scale + BIAS
        self.cross = self._centred(cross, taught)

    def __call__(self, some: Tensor) -> Tensor:
        """Its values [some, samples]."""
        return self._centred(self._uncentred(some), some)

    def _uncentred(self, some: Tensor) -> Tensor:
        products = self.x[some] @ self.columns
        if not self.tanimoto:
            return products
        return products.div_((self.norms[some, None] + self.norms).sub_(products))

    def _centred(self, values: Tensor, some: Tensor) -> Tensor:
        torch.addcmul(-self.scale * self.means, values, self.scale, out=values)
        return values.add_(BIAS + self.scale * (self.centre - self.means[some, None]))


def views(
    names: tuple[str, ...],
    graph: Graph,
    taught: Tensor,
    weights: Tensor,
    generator: torch.Generator,
) -> list[View]:
    """`tanimoto` is like a forest, `linear` like a regression, and `gin` and `gcn` like those.

    `shares` is blind to a graph's size, as a model that averages over nodes is.
    """
    counts = subtree_counts(graph)

    def damped(by: Callable[[Tensor], Tensor]) -> Sparse:
        return replace(counts, values=by(counts.values))

    features: dict[str, Callable[[], Matrix]] = {
        "tanimoto": lambda: damped(torch.sqrt),
        "linear": lambda: damped(torch.log1p),
        "shares": lambda: damped(lambda values: (values / counts.row_sums()[counts.rows]).sqrt()),
        "gin": lambda: untrained_gnn(graph, True, generator),
        "gcn": lambda: untrained_gnn(graph, False, generator),
    }
    return [View(features[name](), taught, weights, name == "tanimoto") for name in names]
