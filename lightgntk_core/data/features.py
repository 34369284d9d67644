"""Node features from category codes, from plain numbers, or from nothing."""

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.data.graph import Graph
from lightgntk_core.data.sparse import Matrix, Sparse, offsets

DEGREE_BINS = 32


def categorical(codes: Tensor, categories: tuple[int, ...]) -> Sparse:
    """One-hot encode each column of `codes` [nodes, columns], side by side."""
    return Sparse.one_hot(codes + offsets(torch.tensor(categories))[:-1], sum(categories))


def atoms(codes: Tensor, adjacency: Sparse, sizes: Tensor) -> Graph:
    """Molecules whose atoms carry OGB's nine categorical features."""
    from lightgntk_core.data.ogb_offline import get_atom_feature_dims

    categories = tuple(get_atom_feature_dims())
    return Graph(categorical(codes, categories), adjacency, offsets(sizes), categories)


def numeric(values: np.ndarray) -> Tensor:
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).all(1).argmin())
        raise ValueError(f"the features in row {row + 1} are not all finite numbers")
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C"))


def structural(adjacency: Sparse, single: bool) -> Matrix:
    """Stand-in features: a node's identity in a single graph, its binned degree across many."""
    if single:
        return Sparse.one_hot(torch.arange(len(adjacency))[:, None], len(adjacency))
    degree = adjacency.counts - 1
    bins = torch.where(degree < 8, degree, (3 * degree.clamp(min=1).log2()).long() - 1)
    return Sparse.one_hot(bins.clamp(max=DEGREE_BINS - 1)[:, None], DEGREE_BINS)
