"""The parts of `ogb` that the library uses, imported without its network version check."""

import sys

sys.modules["outdated"] = None  # type: ignore[assignment]

from ogb.utils import smiles2graph  # noqa: E402
from ogb.utils.features import allowable_features, get_atom_feature_dims  # noqa: E402

__all__ = ["allowable_features", "get_atom_feature_dims", "smiles2graph"]
