"""The features of a library's items, and which items are the same. Both are cached by content."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightgntk_core.datasets import features as encoding
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.isomorphism import identical
from lightgntk_core.graphs.node_hashes import graph_keys, mix, segment_sums
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.pipeline.cache import StageCache
from lightgntk_core.progress import Progress
from lightgntk_core.studies.suggestions.features import Features, of_graphs, of_nodes
from lightgntk_core.workspace import imported, packing

VERSION = 1
"""Raise it when the features change."""
PARSED_AT_ONCE = 80_000
Described = tuple[Features, Tensor]
"""Features, and a number for each item that only items of the same structure share."""


def nodes(graph: Graph) -> Described:
    return _cached(("nodes", graph), lambda: (of_nodes(graph), torch.arange(graph.nodes)))


def graphs(graph: Graph) -> Described:
    def compute() -> Described:
        return of_graphs([graph]), identical(graph, graph_keys(graph))[0]

    return _cached(("graphs", graph), compute)


def molecules(
    smiles: pd.Series, stored: str | None, progress: Progress
) -> tuple[Features, Tensor, np.ndarray]:
    """Of the SMILES that RDKit accepts, and their positions. Those are in the order of the text.

    No order or repetition of the rows makes them be read again. Nor are they read at all if the
    imported dataset `stored` was made from them.
    """
    codes, texts = smiles.factorize(sort=True)

    def compute() -> tuple[Features, Tensor, Tensor]:
        from lightgntk_core.datasets.molecules import distinct

        read = _read_stored(texts, stored) if stored else None
        features, rows = read or _parsed(texts.tolist(), progress)
        accepted = rows >= 0
        features = features.alone(rows[accepted]) if read else features
        structures = distinct(texts[accepted.numpy()].tolist(), _row_keys(features))
        return features, structures, torch.where(accepted, accepted.cumsum(0) - 1, -1)

    digest = sha256(repr(texts.tolist()).encode(errors="replace")).hexdigest()
    features, structures, row_of_text = _cached(("molecules", digest), compute)
    order = codes.argsort(kind="stable")
    rows = row_of_text[codes[order]]
    kept = rows >= 0
    if int(kept.sum()) > len(features):
        features, structures = features[rows[kept]], structures[rows[kept]]
    return features, structures, order[kept.numpy()]


def are_new(picked: list[str], labelled: list[str]) -> bool:
    """Whether the `picked` SMILES are valid, and differ from each other and from the `labelled`."""
    from rdkit.Chem import MolToSmiles

    from lightgntk_core.datasets.atoms import molecule

    def structures(texts: list[str]) -> set[str]:
        return {MolToSmiles(each) for each in map(molecule, texts) if each is not None}

    return len(structures(picked) - structures(labelled)) == len(picked)


def _cached(key: tuple[Any, ...], compute: Callable[[], tuple[Any, ...]]) -> Any:
    """`compute` returns features and then tensors."""

    def plain() -> tuple[Any, ...]:
        features, *rest = compute()
        return (features.points, features.counts, features.noise), *rest

    (parts, *rest), _ = StageCache(torch.device("cpu")).get(("suggest", VERSION, *key), plain)
    return Features(*parts), *rest


def _parsed(texts: list[str], progress: Progress) -> tuple[Features, Tensor]:
    """The features of the valid SMILES, and -1 for each of the others."""
    from lightgntk_core.datasets.molecules import parse

    rows = torch.zeros(len(texts), dtype=torch.long)

    def unions() -> Iterator[Graph]:
        for start in range(0, len(texts), PARSED_AT_ONCE):
            progress(start / len(texts))
            read = parse(texts[start : start + PARSED_AT_ONCE])
            rows[[start + at for at in read.rejected]] = -1
            yield _achiral(read.graph)

    return of_graphs(unions()), rows


def _read_stored(texts: pd.Index, name: str) -> tuple[Features, Tensor] | None:
    """The features of an imported set, and each text's row there. None if it lacks any."""
    from lightgntk_core.datasets.atoms import molecule

    column = imported.record(name).mapping["smiles"]
    if not (unions := packing.molecules_in_parts(imported.root() / name)):
        return None
    held = Table(name, imported.rows(name)).text(column).reset_index(drop=True).drop_duplicates()
    rows = pd.Series(held.index, held).reindex(texts, fill_value=-1)
    if any(molecule(text) is not None for text in rows.index[rows < 0]):
        return None
    return of_graphs(map(_achiral, unions)), torch.tensor(rows.to_numpy())


def _achiral(graph: Graph) -> Graph:
    """An atom's chiral tag depends on the order in which a SMILES lists its neighbours."""
    from lightgntk_core.datasets.atoms import CHIRALITY

    codes = graph.raw_features()
    codes[:, CHIRALITY] = 0
    return replace(graph, x=encoding.categorical(codes, graph.schema.categories))


def _row_keys(features: Features) -> Tensor:
    """A hash of each item's subtrees, which equal molecules share."""
    counts = features.counts
    assert isinstance(counts, Sparse)
    parts = (counts[start : start + 2**14] for start in range(0, len(counts), 2**14))
    cells = ((mix(part.columns << 32 | part.values.view(torch.int32)), part.ptr) for part in parts)
    return torch.cat([segment_sums(keys, ptr) for keys, ptr in cells])
