"""A distilled set as a file: kept with its run, or exported for use outside the product."""

import gzip
import io
from pathlib import Path
from typing import Any

import numpy as np

from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.storage.codec import decode, encode
from lightgntk_core.storage.runs import write_atomically


def save(distilled: Distilled, path: Path) -> None:
    write_atomically(path, gzip.compress(encode(distilled), compresslevel=1))


def restore(path: Path) -> Distilled:
    return decode(gzip.decompress(path.read_bytes()))


def to_npz(distilled: Distilled) -> bytes:
    """Plain arrays with no pickled objects."""
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in distilled.tensors().items()}
    if distilled.ids is not None:
        arrays["ids"] = np.array(distilled.ids)
    arrays |= {
        "dataset": distilled.origin["spec"]["dataset"],
        "method": distilled.origin["spec"]["method"],
        "classes": np.array(distilled.origin["classes"]),
        "row_scaling": "none",
        "encoding": distilled.origin["encoding"],
    }
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()
