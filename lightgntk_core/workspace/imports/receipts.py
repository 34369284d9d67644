"""Short hashes of what an import read, by which its dataset is found again."""

import os
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightgntk_core.datasets.importing.opening import Files


def content_receipt(files: "Files") -> str:
    return digest([(part, sha256(held).digest()) for part, (_, held) in files.parts.items()])


def place_receipt(path: str | os.PathLike[str]) -> str:
    return f"at-{digest(str(Path(path).expanduser().resolve()))}"


def digest(value: Any) -> str:
    return sha256(repr(value).encode()).hexdigest()[:32]
