"""Slips in the spelling of a class or a category, such as one `Active` among many `active`."""

import numpy as np
import pandas as pd

from lightgntk_core.wording import listed, quoted

RARE = 5
"""A spelling is a slip if the usual one is this many times as common."""


def folded(names: pd.Index) -> pd.Index:
    """Less letter case, character width and a full stop. Short codes such as Co and CO differ."""
    plain = names.str.normalize("NFKC").str.casefold().str.removesuffix(".")
    return plain.where(plain.str.len() > 2, names)


def positions(names: list[str], cells: pd.Series) -> np.ndarray:
    """Where each cell is in `names`, as it is spelled or else as a slip; -1 if it is not."""
    codes, given = cells.factorize()
    known = pd.Index(names, "str")
    alike = dict(zip(folded(known), range(len(known)), strict=True))
    exact, loose = known.get_indexer(given), [alike.get(name, -1) for name in folded(given)]
    return np.where(exact < 0, loose, exact).astype(np.int64)[codes]


def corrected(cells: pd.Series, notes: list[str]) -> pd.Series:
    counts = cells.value_counts()
    alike = folded(counts.index)
    usual = counts.index.to_series().groupby(alike).transform("first")
    slips = usual[RARE * counts <= counts.groupby(alike).transform("first")].sort_index()
    if len(slips):
        pairs = (f"{quoted(slip)} as {quoted(name)}" for slip, name in slips.items())
        notes.append(f"In column {quoted(cells.name)}, read {listed(pairs, quote=False)}.")
    return cells.replace(slips.to_dict())
