"""Molecules as graphs, with OGB's nine atom features, and hashes of their structures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from rdkit import Chem, rdBase
from torch import Tensor

from lightgntk_core.data import features
from lightgntk_core.data.graph import Graph, adjacency_of
from lightgntk_core.data.identity import graph_keys
from lightgntk_core.data.ogb_offline import allowable_features
from lightgntk_core.data.sparse import offsets
from lightgntk_core.progress import Progress, silent

LONGEST_SMILES = 10_000
AT_ONCE = 1000
ELEMENT, CHIRALITY, AROMATIC = 0, 1, 7
_FEATURES = (
    (Chem.Atom.GetAtomicNum, "possible_atomic_num_list", {}),
    (Chem.Atom.GetChiralTag, "possible_chirality_list", Chem.ChiralType.names),
    (Chem.Atom.GetTotalDegree, "possible_degree_list", {}),
    (Chem.Atom.GetFormalCharge, "possible_formal_charge_list", {}),
    (Chem.Atom.GetTotalNumHs, "possible_numH_list", {}),
    (Chem.Atom.GetNumRadicalElectrons, "possible_number_radical_e_list", {}),
    (Chem.Atom.GetHybridization, "possible_hybridization_list", Chem.HybridizationType.names),
    (Chem.Atom.GetIsAromatic, "possible_is_aromatic_list", {}),
    (Chem.Atom.IsInRing, "possible_is_in_ring_list", {}),
)
"""Each feature's getter, OGB's list of its values, and RDKit's numbers for those that are words."""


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
    parts, rejected = [], {}
    for start in range(0, len(smiles), AT_ONCE):
        progress(start / len(smiles))
        read = dict(enumerate(map(molecule, smiles[start : start + AT_ONCE]), start))
        rejected |= {at: _fault(smiles[at]) for at, each in read.items() if each is None}
        if accepted := [each for each in read.values() if each is not None]:
            codes, bonds, sizes = _encode(accepted)
            parts.append((codes, bonds, sizes, *_hashes(codes, bonds, sizes)))
    if not parts:
        raise ValueError("RDKit reads none of its SMILES")
    first = offsets(torch.tensor([len(part[0]) for part in parts]))
    shifted = [(c, bonds + at, *rest) for (c, bonds, *rest), at in zip(parts, first, strict=False)]
    codes, bonds, sizes, structures, scaffolds = map(torch.cat, zip(*shifted, strict=True))
    graph = features.atoms(codes, adjacency_of(bonds, len(codes)), sizes)
    return Molecules(graph, structures, scaffolds, rejected)


def molecule(smiles: str) -> Chem.Mol | None:
    """None if it is not valid. RDKit alone would read up to a stray character, and stop."""
    if not (0 < len(smiles) <= LONGEST_SMILES and smiles.isascii() and smiles.isprintable()):
        return None
    with rdBase.BlockLogs():
        read = Chem.MolFromSmiles(smiles)
    return read if read is not None and read.GetNumAtoms() else None


def distinct(smiles: Sequence[str], structures: Tensor) -> Tensor:
    """A number for each molecule that only its exact duplicates share, by canonical SMILES."""
    _, group, counts = structures.unique(return_inverse=True, return_counts=True)
    alike = (counts[group] > 1).nonzero()[:, 0]
    texts = [smiles[at] for at in alike.tolist()]
    canonical = {text: Chem.MolToSmiles(molecule(text)) for text in set(texts)}
    number = {text: at for at, text in enumerate(sorted(set(canonical.values())), len(counts))}
    group[alike] = group.new_tensor([number[canonical[text]] for text in texts])
    return group


def _fault(smiles: str) -> str:
    if not smiles:
        return "no SMILES"
    if len(smiles) > LONGEST_SMILES:
        return f"a SMILES of more than {LONGEST_SMILES:,} characters"
    with rdBase.BlockLogs():
        raw = Chem.MolFromSmiles(smiles, sanitize=False) if smiles.isascii() else None
        problems = Chem.DetectChemistryProblems(raw) if raw is not None else ()
    return f"rejected by RDKit: {problems[0].Message().strip()}" if problems else "not a SMILES"


def _encode(molecules: list[Chem.Mol]) -> tuple[Tensor, Tensor, Tensor]:
    """Atom codes [atoms, 9], bonds [bonds, 2] and sizes."""
    atoms: list[Chem.Atom] = []
    ends, sizes = [], []
    for each in molecules:
        sizes.append(each.GetNumAtoms())
        ends.append(np.add(Chem.GetAdjacencyMatrix(each).nonzero(), len(atoms)))
        atoms += map(each.GetAtomWithIdx, range(sizes[-1]))
    codes = np.empty((len(atoms), len(_FEATURES)), np.uint8)
    for column, (getter, name, numbers) in enumerate(_FEATURES):
        allowed = [numbers.get(value, value) for value in allowable_features[name]]
        found = np.fromiter(map(getter, atoms), np.int64, len(atoms))
        values, inverse = np.unique(found, return_inverse=True)
        lookup = [allowed.index(v) if v in allowed else len(allowed) - 1 for v in values.tolist()]
        codes[:, column] = np.array(lookup)[inverse]
    bonds = torch.from_numpy(np.hstack(ends)).T
    return torch.from_numpy(codes), bonds[bonds[:, 0] < bonds[:, 1]], torch.tensor(sizes)


def _hashes(codes: Tensor, bonds: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    atoms, ptr, x = len(codes), offsets(sizes), codes.float()
    x[:, CHIRALITY] = 0  # This tag depends on the order in which the SMILES lists the atoms.
    structures = graph_keys(Graph(x, adjacency_of(bonds, atoms), ptr))
    while True:  # Side chains fall away, one end atom at a time.
        degree = bonds.flatten().bincount(minlength=atoms)
        if (inner := (degree[bonds] > 1).all(1)).all():
            break
        bonds = bonds[inner]
    framework = Graph(x[:, [ELEMENT, AROMATIC]], adjacency_of(bonds, atoms), ptr)
    return structures, graph_keys(framework, degree > 0)
