"""Read an SD file as a table: each molecule's SMILES, its title and its data fields."""

import pandas as pd
from rdkit import Chem, rdBase

from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers.delimited import decoded
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError


def read(name: str, data: bytes) -> Contents:
    text = decoded(name, data)
    if not text.rstrip().endswith(("$$$$", "M  END")):
        raise UserError(f"{name} does not end with $$$$. It may be cut short; save it again.")
    checked, unchecked = Chem.SDMolSupplier(), Chem.SDMolSupplier()
    checked.SetData(text)
    unchecked.SetData(text, sanitize=False)
    rows = []
    with rdBase.BlockLogs():
        for at, molecule in enumerate(checked):
            # One that RDKit rejects keeps its row, so that the report can give the reason.
            molecule = unchecked[at] if molecule is None else molecule
            rows.append({"smiles": ""} if molecule is None else _row(molecule))
    return Contents(name, [Part(name, Table.of(name, pd.DataFrame(rows, dtype="str")))])


def _row(molecule: Chem.Mol) -> dict[str, str]:
    row = {"smiles": Chem.MolToSmiles(molecule)}
    if title := molecule.GetProp("_Name"):
        row["name"] = title
    for field in molecule.GetPropNames():
        row[f"{field} field" if field == "smiles" else field] = molecule.GetProp(field)
    return row
