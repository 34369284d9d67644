"""Find the files that hold a dataset, and read them by their format.

An archive is read in memory and never unpacked to disk, so it cannot write anywhere.
"""

import gzip
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from lightgntk_core.data.files import DAMAGE
from lightgntk_core.errors import UserError
from lightgntk_core.importing import delimited, limits, networks, npz, tu
from lightgntk_core.importing.source import Source
from lightgntk_core.wording import listed

SUFFIXES = (*delimited.SUFFIXES, ".graphml", ".npz")
FORMATS = "CSV, TSV, Parquet, GraphML or .npz, or a folder or zip of tables or TU files"
_TABLES = {
    "nodes": r"(.*[\W_])?(nodes?|nodelist|vertices)",
    "edges": r"(.*[\W_])?(edges?|edgelist|links)",
    "graphs": r"(.*[\W_])?graphs",
}


@dataclass(frozen=True)
class File:
    name: str
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class Files:
    """The name and bytes of each file that is read, by its part in the dataset."""

    name: str
    parts: dict[str, tuple[str, bytes]]
    unread: tuple[str, ...] = ()

    def source(self) -> Source:
        notes = (f"Files that were not read: {listed(self.unread)}.",) * bool(self.unread)
        if "graph_indicator" in self.parts:
            return tu.read(self.name, self.parts, notes)
        if "table" in self.parts:
            name, data = self.parts["table"]
            if suffix(name) in (".graphml", ".npz"):
                with reading(name):
                    return (npz.read if suffix(name) == ".npz" else networks.graphml)(name, data)
        tables = {part: delimited.read_table(*file) for part, file in self.parts.items()}
        return Source(self.name, notes=notes, **tables)  # type: ignore[arg-type]


def from_path(given: str | os.PathLike[str]) -> Files:
    if not (path := Path(given).expanduser()).exists():
        raise UserError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return _gather(path.name, [_file(path, path.name)])
    inside = (path.glob(pattern) for pattern in ("*", "*/*"))
    found = [each for level in inside for each in islice(level, limits.LIMITS["files"] + 1)]
    files = [_file(each, each.relative_to(path).as_posix()) for each in found if each.is_file()]
    return _gather(path.resolve().name, files)


def from_uploads(uploads: dict[str, bytes]) -> Files:
    files = [File(name, len(data), partial(bytes, data)) for name, data in uploads.items()]
    return _gather(files[0].name if len(files) == 1 else "graph", files)


def file_of(given: Any) -> tuple[str, bytes] | None:
    """The name and the bytes of an upload or of a path. None for any other object."""
    if not isinstance(given, str | os.PathLike):
        return given if isinstance(given, tuple) and isinstance(given[-1], bytes) else None
    if not (path := Path(given).expanduser()).is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    return _content(_file(path, path.name))


def suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into a plain message."""
    try:
        yield
    except UserError:
        raise
    except (*DAMAGE, *networks.DAMAGE, TypeError, MemoryError) as error:
        raise UserError(
            f"Could not read {name}: {error}. It may be cut short; save it again."
        ) from error


def _file(path: Path, name: str) -> File:
    if not path.is_file():
        raise UserError(f"{path} is not a plain file. Save the data to a file first.")
    return File(name, path.stat().st_size, path.read_bytes)


def _gather(name: str, files: list[File]) -> Files:
    if len(files) == 1 and files[0].name.lower().endswith(".zip"):
        with reading(name):
            archive = npz.archive(*_content(files[0]))
        members = (member for member in archive.infolist() if not member.is_dir())
        # Their unpacked size has passed its own limit.
        files = [File(m.filename.replace("\\", "/"), 0, partial(archive.read, m)) for m in members]
    limits.check(name, len(files), "files", "Keep the dataset in a folder of its own.")
    files = [f for f in files if not re.search(r"(^|/)(\.[^./]|__MACOSX|~\$)", f.name)]
    parts = _parts(name, files)
    limits.check(name, sum(file.size for file in parts.values()), "bytes")
    unread = [f.name for f in _readable(files) if f not in parts.values()]
    return Files(name, {part: _content(file) for part, file in parts.items()}, tuple(unread))


def _readable(files: list[File]) -> list[File]:
    """Those of a known format, but for a README."""
    return [f for f in files if suffix(f.name) in SUFFIXES and "readme" not in f.name.lower()]


def _parts(name: str, files: list[File]) -> dict[str, File]:
    readable = _readable(files)

    def matching(patterns: dict[str, str]) -> dict[str, File]:
        parts = {}
        for part, pattern in patterns.items():
            found = [file for file in readable if re.fullmatch(pattern, _stem(file), re.IGNORECASE)]
            if len(found) > 1:
                names = listed(file.name for file in found)
                raise UserError(f"{name} has more than one file of {part}: {names}. Keep one.")
            if found:
                parts[part] = found[0]
        return parts

    if any(_stem(file).lower().endswith("graph_indicator") for file in readable):
        return matching({part: f"(.*_)?{part}" for part in tu.PARTS})
    if len(readable) == 1:
        return {"table": readable[0]}
    if tables := matching(_TABLES):
        return tables
    if readable:
        raise UserError(
            f"{name} holds {listed(file.name for file in readable)}. Give one file, or call the "
            "tables nodes, edges and graphs, as in nodes.csv."
        )
    if any(suffix(file.name) in (".pt", ".pth", ".pkl", ".pickle") for file in files):
        raise UserError(
            f"{name} is a pickle, which could run code, so it is not opened. "
            "Load it in Python, and pass the object to lightgntk_core.load."
        )
    raise UserError(f"Cannot read {name}. Give {FORMATS}.")


def _stem(file: File) -> str:
    return PurePosixPath(re.sub(r"(?i)\.gz$", "", file.name)).stem


def _content(file: File) -> tuple[str, bytes]:
    limits.check(file.name, file.size, "bytes")
    with reading(file.name):
        data = file.read()
        if not file.name.lower().endswith(".gz"):
            return file.name, data
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(
            limits.LIMITS["bytes once unpacked"] + 1
        )
    limits.check(file.name, len(data), "bytes once unpacked")
    return file.name[:-3], data
