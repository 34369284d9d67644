"""Molecules as graphs, with OGB's atom and bond features, and hashes of their structures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from loky import ProcessPoolExecutor, cpu_count
from rdkit import Chem
from torch import Tensor

from lightgntk_core.datasets import atoms, features
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.node_hashes import graph_keys
from lightgntk_core.graphs.sparse import offsets
from lightgntk_core.progress import Progress, silent

AT_ONCE = 1000
PER_WORKER, MOST_WORKERS = 10_000, 8


@dataclass(frozen=True)
class Molecules:
    """The SMILES that RDKit accepts, and by position the reason for each that it does not.

    Equal molecules have equal `structures`, as do stereoisomers. Molecules with the same
    Bemis-Murcko framework, their rings and the chains between those, have equal `scaffolds`.
    """

    graph: Graph
    structures: Tensor
    scaffolds: Tensor
    rejected: dict[int, str]


def parse(smiles: Sequence[str], progress: Progress = silent) -> Molecules:
    """The same graphs as `ogb.utils.smiles2graph` gives, encoded a column at a time."""
    parts = []
    rejected: dict[int, str] = {}
    starts = range(0, len(smiles), AT_ONCE)
    with _mapper(len(smiles)) as mapped:
        batches = mapped(atoms.read, [smiles[start : start + AT_ONCE] for start in starts])
        for start, (arrays, faults) in zip(starts, batches, strict=True):
            progress(start / len(smiles))
            rejected |= {start + at: fault for at, fault in faults.items()}
            if tensors := list(map(torch.from_numpy, arrays)):
                parts.append((*tensors, *_hashes(*tensors[:3])))
    if not parts:
        raise ValueError("RDKit reads none of its SMILES")
    first = offsets(torch.tensor([len(part[0]) for part in parts]))
    shifted = [(c, bonds + at, *rest) for (c, bonds, *rest), at in zip(parts, first, strict=False)]
    joined = map(torch.cat, zip(*shifted, strict=True))
    codes, bonds, sizes, bond_codes, bond_counts, structures, scaffolds = joined
    graph = features.atoms(codes, adjacency_of(bonds, len(codes)), sizes)
    graph = features.with_bonds(graph, bonds, bond_codes, bond_counts)
    return Molecules(graph, structures, scaffolds, rejected)


def distinct(smiles: Sequence[str], structures: Tensor) -> Tensor:
    """A number for each molecule that only its exact duplicates share, by canonical SMILES."""
    _, group, counts = structures.unique(return_inverse=True, return_counts=True)
    alike = (counts[group] > 1).nonzero()[:, 0]
    texts = [smiles[at] for at in alike.tolist()]
    canonical = {text: Chem.MolToSmiles(atoms.molecule(text)) for text in set(texts)}
    number = {text: at for at, text in enumerate(sorted(set(canonical.values())), len(counts))}
    group[alike] = group.new_tensor([number[canonical[text]] for text in texts])
    return group


@contextmanager
def _mapper(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """`map`, over several processes if there are enough molecules to pay for starting them."""
    workers = min(cpu_count(), MOST_WORKERS, count // PER_WORKER)
    if workers < 2:
        yield map
        return
    pool = ProcessPoolExecutor(workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(kill_workers=True)


def _hashes(codes: Tensor, bonds: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    count, ptr, x = len(codes), offsets(sizes), codes.float()
    x[:, atoms.CHIRALITY] = 0  # This tag depends on the order in which the SMILES lists the atoms.
    structures = graph_keys(Graph(x, adjacency_of(bonds, count), ptr))
    while True:  # Side chains fall away, one end atom at a time.
        degree = bonds.flatten().bincount(minlength=count)
        if (inner := (degree[bonds] > 1).all(1)).all():
            break
        bonds = bonds[inner]
    framework = Graph(x[:, [atoms.ELEMENT, atoms.AROMATIC]], adjacency_of(bonds, count), ptr)
    return structures, graph_keys(framework, degree > 0)
