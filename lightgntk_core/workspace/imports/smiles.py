"""The SMILES of a dataset's molecules, where it has any."""

import pandas as pd

from lightgntk_core.datasets import builtin, files
from lightgntk_core.workspace import imported, library


def smiles_of(dataset: str) -> list[str] | None:
    """One SMILES for each graph, by graph index. None if the dataset holds no SMILES."""
    entry = library.find(dataset)
    if entry.imported:
        column = imported.record(entry.name).mapping["smiles"]
        return imported.rows(entry.name)[column].tolist() if column else None
    if entry.reader == "builtin:chembl":
        return builtin.chembl_table()["smiles"].tolist()
    if entry.reader == "readers:ogb_graphs" and (source := files.locate(entry)):
        mapping = files.opened(source) / "mapping" / "mol.csv.gz"
        if mapping.is_file():
            with mapping.open("rb") as file:
                return pd.read_csv(file, compression="gzip", na_filter=False)["smiles"].tolist()
    return None
