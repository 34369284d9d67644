"""The user's saved backbones and embeddings, under `workspace/models`, named by their content.

A spec holds only these names, so a run never depends on a file outside the workspace.
"""

import hashlib
import re
from pathlib import Path

from safetensors import SafetensorError, safe_open

from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.home import home


def names(kind: str) -> list[str]:
    return sorted(path.stem for path in _folder(kind).glob("*.safetensors") if _is_ours(path))


def holds(kind: str, given: object) -> bool:
    """Whether `given` is the name of a stored model."""
    return isinstance(given, str) and given in names(kind)


def find(kind: str, name: str) -> Path:
    if name not in names(kind):
        raise UserError(
            f"{_folder(kind)} holds no {name!r}. To add a file, pass its path as {kind} to "
            "`lightgntk run`, a sweep or distill, or upload it on the Launch page."
        )
    return _folder(kind) / f"{name}.safetensors"


def keep(kind: str, stem: str, data: bytes) -> str:
    """Store the bytes, and return their name."""
    digest = hashlib.sha256(data).hexdigest()
    name = f"{re.sub(r'[^a-z0-9]+', '-', stem.lower()).strip('-')[:40] or kind}-{digest[:10]}"
    if name not in names(kind):
        _folder(kind).mkdir(parents=True, exist_ok=True)
        write_atomically(_folder(kind) / f"{name}.safetensors", data)
    return name


def _is_ours(path: Path) -> bool:
    """Whether `keep` named the file, or it holds weights that we saved under another name."""
    if re.fullmatch(r"[a-z0-9-]+-[0-9a-f]{10}", path.stem):
        return True
    try:
        with safe_open(path, "numpy") as file:
            return "lightgntk" in (file.metadata() or {})
    except (OSError, SafetensorError):
        return False


def _folder(kind: str) -> Path:
    return home() / "workspace" / "models" / kind
