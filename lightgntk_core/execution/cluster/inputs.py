"""The files that a run reads. Each enters Ray's object store once, and is named by its content."""

import functools
import hashlib
import os
import threading
from pathlib import Path
from typing import Any

import ray

from lightgntk_core.datasets import files
from lightgntk_core.home import home
from lightgntk_core.methods.outside import STORE
from lightgntk_core.pipeline.options import OWN
from lightgntk_core.progress import Progress, silent
from lightgntk_core.workspace import imported, library, model_store

Inputs = dict[str, tuple[str, ray.ObjectRef]]
"""Each file's hash and bytes, by its path within a home."""
_storing = threading.Lock()


def pack(spec: dict[str, Any], progress: Progress = silent) -> Inputs:
    entry = library.find(spec["dataset"])
    own = [model_store.find(kind, spec[kind]) for kind in OWN if spec.get(kind)]
    if spec.get("file"):
        own.append(model_store.find(STORE, spec["file"]))
    if entry.imported:  # The user's other columns stay here.
        parts = imported.RECORD, imported.TENSORS, imported.CONTENT
        own += [imported.root() / entry.name / part for part in parts]
    paths = {path.relative_to(home()): path for path in own}
    if entry.urls:
        source = files.locate(entry) or files.download(entry, progress)
        place = Path("downloads", entry.folder).parent
        paths |= {place / path.relative_to(source.parent): path for path in _raw(source)}
    with _storing:
        return {name.as_posix(): _stored(path, files.stamp(path)) for name, path in paths.items()}


def _raw(source: Path) -> list[Path]:
    """A zip, or a folder's files without those that PyG derives from them."""
    walk = os.walk(source, followlinks=True)
    found = [source, *(Path(folder, name) for folder, _, names in walk for name in names)]
    return [p for p in found if p.is_file() and not p.is_relative_to(source / "processed")]


@functools.lru_cache(maxsize=64)
def _stored(path: Path, stamp: object) -> tuple[str, ray.ObjectRef]:
    data = path.read_bytes()
    return hashlib.sha256(data).hexdigest(), ray.put(data)
