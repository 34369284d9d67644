"""SMILES as arrays of OGB's nine atom features. With no torch here, a worker starts quickly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from lightgntk_core.datasets.ogb_offline import allowable_features

LONGEST_SMILES = 10_000
ELEMENT, CHIRALITY, AROMATIC = 0, 1, 7
_FEATURES: tuple[tuple[Any, str, dict[str, int]], ...] = (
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


def read(smiles: Sequence[str]) -> tuple[tuple[np.ndarray, ...], dict[int, str]]:
    """The arrays of the valid SMILES, if there are any, and by position the others' faults."""
    molecules = list(map(molecule, smiles))
    rejected = {at: _fault(smiles[at]) for at, each in enumerate(molecules) if each is None}
    accepted = [each for each in molecules if each is not None]
    return _encode(accepted) if accepted else (), rejected


def molecule(smiles: str) -> Chem.Mol | None:
    """None if it is not valid. RDKit alone would read up to a stray character, and stop."""
    if not (0 < len(smiles) <= LONGEST_SMILES and smiles.isascii() and smiles.isprintable()):
        return None
    with rdBase.BlockLogs():
        parsed = Chem.MolFromSmiles(smiles)
    return parsed if parsed is not None and parsed.GetNumAtoms() else None


def _fault(smiles: str) -> str:
    if not smiles:
        return "no SMILES"
    if len(smiles) > LONGEST_SMILES:
        return f"a SMILES of more than {LONGEST_SMILES:,} characters"
    with rdBase.BlockLogs():
        raw = Chem.MolFromSmiles(smiles, sanitize=False) if smiles.isascii() else None
        problems = Chem.DetectChemistryProblems(raw) if raw is not None else ()
    return f"rejected by RDKit: {problems[0].Message().strip()}" if problems else "not a SMILES"


def _encode(molecules: list[Chem.Mol]) -> tuple[np.ndarray, ...]:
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
    bonds = np.hstack(ends).T
    return codes, bonds[bonds[:, 0] < bonds[:, 1]], np.array(sizes)
