"""SMILES as arrays of OGB's atom and bond features. With no torch here, a worker starts quickly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from lightgntk_core.datasets.ogb_offline import allowable_features

LONGEST_SMILES = 10_000
HELD = 40
"""Molecules held at a time. With many more, their atoms and bonds overflow the CPU's cache."""
ELEMENT, CHIRALITY, AROMATIC = 0, 1, 7
_Features = tuple[tuple[Any, str, dict[str, int]], ...]
_OF_ATOMS: _Features = (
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
_OF_BONDS: _Features = (
    (Chem.Bond.GetBondType, "possible_bond_type_list", Chem.BondType.names),
    (Chem.Bond.GetStereo, "possible_bond_stereo_list", Chem.BondStereo.names),
    (Chem.Bond.GetIsConjugated, "possible_is_conjugated_list", {}),
)


def read(smiles: Sequence[str]) -> tuple[tuple[np.ndarray, ...], dict[int, str]]:
    """The arrays of the valid SMILES, if there are any, and by position the others' faults.

    Those are atom codes [atoms, 9], bonds [bonds, 2], sizes, bond codes [bonds, 3] and bond counts.
    """
    parts, rejected = [], {}
    for start in range(0, len(smiles), HELD):
        molecules = list(map(molecule, smiles[start : start + HELD]))
        for at, each in enumerate(molecules, start):
            if each is None:
                rejected[at] = _fault(smiles[at])
        if accepted := [each for each in molecules if each is not None]:
            parts.append(_encode(accepted))
    if not parts:
        return (), rejected
    codes, bonds, sizes, bond_codes, counts = map(np.concatenate, zip(*parts, strict=True))
    bonds += np.repeat(sizes.cumsum() - sizes, counts)[:, None]
    return (codes, bonds, sizes, bond_codes, counts), rejected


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
    """The arrays of `read`, with each bond's atoms numbered within their molecule."""
    atoms: list[Chem.Atom] = []
    bonds: list[Chem.Bond] = []
    sizes, counts = [], []
    for each in molecules:
        sizes.append(each.GetNumAtoms())
        counts.append(each.GetNumBonds())
        atoms += map(each.GetAtomWithIdx, range(sizes[-1]))
        bonds += map(each.GetBondWithIdx, range(counts[-1]))
    ends = [_values(end, bonds) for end in (Chem.Bond.GetBeginAtomIdx, Chem.Bond.GetEndAtomIdx)]
    codes, bond_codes = _codes(atoms, _OF_ATOMS), _codes(bonds, _OF_BONDS)
    return codes, np.stack(ends, 1), np.array(sizes), bond_codes, np.array(counts)


def _values(getter: Any, items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(map(getter, items), np.int64, len(items))


def _codes(items: Sequence[Any], features: _Features) -> np.ndarray:
    codes = np.empty((len(items), len(features)), np.uint8)
    for column, (getter, name, numbers) in enumerate(features):
        allowed = [numbers.get(value, value) for value in allowable_features[name]]
        values, inverse = np.unique(_values(getter, items), return_inverse=True)
        lookup = [allowed.index(v) if v in allowed else len(allowed) - 1 for v in values.tolist()]
        codes[:, column] = np.array(lookup)[inverse]
    return codes
