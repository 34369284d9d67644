"""SMILES as arrays of OGB's atom and bond features. With no torch here, a worker starts quickly."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from lightgntk_core.datasets.ogb_offline import allowable_features

LONGEST_SMILES = 10_000
ELEMENT, CHIRALITY, AROMATIC = 0, 1, 7
_Features = tuple[tuple[Any, str, dict[str, int]], ...]
_MARKS = {
    Chem.Atom.GetChiralTag: "@|",
    Chem.Atom.GetNumRadicalElectrons: "[|",
    Chem.Bond.GetStereo: "/\\|",
}
"""A SMILES with none of a getter's marks has only its first value, and asking takes time."""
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
    of_atoms, of_bonds, rejected = _Columns(_OF_ATOMS), _Columns(_OF_BONDS), {}
    sources: list[int] = []
    targets: list[int] = []
    sizes, counts = [], []
    for at, text in enumerate(smiles):  # One molecule at a time stays in the CPU's cache.
        if (each := molecule(text)) is None:
            rejected[at] = _fault(text)
            continue
        sizes.append(each.GetNumAtoms())
        counts.append(each.GetNumBonds())
        of_atoms.add(list(map(each.GetAtomWithIdx, range(sizes[-1]))), text)
        bonds = list(map(each.GetBondWithIdx, range(counts[-1])))
        of_bonds.add(bonds, text)
        sources += map(Chem.Bond.GetBeginAtomIdx, bonds)
        targets += map(Chem.Bond.GetEndAtomIdx, bonds)
    if not sizes:
        return (), rejected
    ends = np.array([sources, targets], np.int64) + np.repeat(np.cumsum(sizes) - sizes, counts)
    return (of_atoms.codes(), ends.T, np.array(sizes), of_bonds.codes(), np.array(counts)), rejected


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


class _Columns:
    """The codes of atoms or of bonds. A value that OGB does not list gets its feature's last."""

    def __init__(self, features: _Features) -> None:
        self._columns = []
        for getter, name, numbers in features:
            allowed = allowable_features[name]
            code = {numbers.get(value, value): at for at, value in enumerate(allowed)}
            self._columns.append((getter, code.get, repeat(len(allowed) - 1), bytearray()))

    def add(self, items: list[Any], smiles: str) -> None:
        for getter, code_of, last, column in self._columns:
            if getter in _MARKS and not any(mark in smiles for mark in _MARKS[getter]):
                column.extend(bytes(len(items)))
            else:
                column.extend(map(code_of, map(getter, items), last))

    def codes(self) -> np.ndarray:
        return np.stack([np.array(column, np.uint8) for *_, column in self._columns], 1)
