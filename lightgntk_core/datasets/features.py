"""Node features from category codes, from plain numbers, or from nothing."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lightgntk_core.graphs.attributes import FEATURE, Attribute
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.schema import FeatureSchema
from lightgntk_core.graphs.sparse import Sparse, offsets

DEGREE_BINS = 32
ATOMS = "OGB's nine atom features, as category codes"
BONDS = ("bond_type", "bond_stereo", "is_conjugated")
DEGREES = "one-hot degree d: column d below 8, else floor(3 log2 d) - 1, at most 31"
IDENTITIES = "one-hot node index"


def categorical(codes: Tensor, categories: tuple[int, ...]) -> Sparse:
    """One-hot encode each column of `codes` [nodes, columns], side by side."""
    return Sparse.one_hot(codes + offsets(torch.tensor(categories))[:-1], sum(categories))


def atom_categories() -> tuple[int, ...]:
    from lightgntk_core.datasets.ogb_offline import get_atom_feature_dims

    return tuple(get_atom_feature_dims())


def atoms(codes: Tensor, adjacency: Sparse, sizes: Tensor) -> Graph:
    """Molecules whose atoms carry OGB's nine categorical features."""
    categories = atom_categories()
    schema = FeatureSchema(ATOMS, categories=categories)
    return Graph(categorical(codes, categories), adjacency, offsets(sizes), schema)


def with_bonds(graph: Graph, ends: Tensor, codes: Tensor, counts: Tensor) -> Graph:
    """Molecules with `counts` bonds each, which carry OGB's three categorical features."""
    from lightgntk_core.datasets.ogb_offline import allowable_features

    if codes.shape != (len(ends), len(BONDS)):
        raise ValueError("the files disagree on the number of bonds or their features")
    attributes = tuple(
        Attribute(
            FEATURE, name, column, tuple(map(str, allowable_features[f"possible_{name}_list"]))
        )
        for name, column in zip(BONDS, codes.to(torch.int8).T.contiguous(), strict=True)
    )
    listing = Listing(ends.int().contiguous(), offsets(counts), False, attributes)
    return replace(graph, listing=listing)


def numeric(values: np.ndarray) -> Tensor:
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).all(1).argmin())
        raise ValueError(f"the features in row {row + 1} are not all finite numbers")
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C"))


def identities(nodes: int) -> Sparse:
    """Stand-in features for a single graph, with which a model learns a vector for each node."""
    return Sparse.one_hot(torch.arange(nodes)[:, None], nodes)


def degrees(adjacency: Sparse) -> Sparse:
    """Stand-in features for many graphs."""
    degree = adjacency.counts - 1
    bins = torch.where(degree < 8, degree, (3 * degree.clamp(min=1).log2()).long() - 1)
    return Sparse.one_hot(bins.clamp(max=DEGREE_BINS - 1)[:, None], DEGREE_BINS)
