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
from typing import IO, Any

from lightgntk_core.datasets.files import DAMAGE
from lightgntk_core.datasets.importing import delimited, limits, networks, npz, sizing, tu
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed

SUFFIXES = (*delimited.SUFFIXES, ".graphml", ".npz")
FORMATS = "CSV, TSV, Parquet, GraphML or .npz, or a folder or zip of tables or TU files"
_UNMAPPED = Mapping()
_TABLES = {
    "nodes": r"(.*[\W_])?(nodes?|nodelist|vertices)",
    "edges": r"(.*[\W_])?(edges?|edgelist|links)",
    "graphs": r"(.*[\W_])?graphs",
}


@dataclass(frozen=True)
class File:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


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


def from_path(given: str | os.PathLike[str], mapping: Mapping = _UNMAPPED) -> Files:
    """`mapping` may say what a lone table holds, and so how many rows it may have."""
    if not (path := Path(given).expanduser()).exists():
        raise UserError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return _gather(path.name, [_file(path, path.name)], mapping)
    inside = (path.glob(pattern) for pattern in ("*", "*/*"))
    found = [each for level in inside for each in islice(level, limits.LIMITS["files"] + 1)]
    files = [_file(each, each.relative_to(path).as_posix()) for each in found if each.is_file()]
    return _gather(path.resolve().name, files, mapping)


def from_uploads(uploads: dict[str, bytes]) -> Files:
    files = [File(name, len(data), partial(io.BytesIO, data)) for name, data in uploads.items()]
    return _gather(files[0].name if len(files) == 1 else "graph", files, _UNMAPPED)


def file_of(given: Any) -> tuple[str, bytes] | None:
    """The name and the bytes of uploaded or stored embeddings or weights. Else None."""
    if isinstance(given, tuple) and isinstance(given[-1], bytes):
        # Its size is that of an upload, or of a file that was unpacked here.
        file = File(given[0], 0, partial(io.BytesIO, given[1]))
    elif not isinstance(given, str | os.PathLike):
        return None
    elif (path := Path(given).expanduser()).is_file():
        file = _file(path, path.name)
    else:
        raise UserError(f"There is no file {path}. Check the path.")
    return _contents(file.name, {"embeddings": file}, _UNMAPPED)["embeddings"]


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
    return File(name, path.stat().st_size, lambda: path.open("rb"))


def _gather(name: str, files: list[File], mapping: Mapping) -> Files:
    if len(files) > 1 or not (files and files[0].name.lower().endswith(".zip")):
        return _read(name, files, mapping)
    limits.check(name, files[0].size, "bytes")
    with reading(name), files[0].open() as stream:
        archive = sizing.archive(name, stream)
        members = (member for member in archive.infolist() if not member.is_dir())
        # Their unpacked size has passed its own limit.
        files = [File(m.filename.replace("\\", "/"), 0, partial(archive.open, m)) for m in members]
        return _read(name, files, mapping)


def _read(name: str, files: list[File], mapping: Mapping) -> Files:
    limits.check(name, len(files), "files", "Keep the dataset in a folder of its own.")
    files = [f for f in files if not re.search(r"(^|/)(\.[^./]|__MACOSX|~\$)", f.name)]
    parts = _parts(name, files)
    unread = [f.name for f in _readable(files) if f not in parts.values()]
    return Files(name, _contents(name, parts, mapping), tuple(unread))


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


def _contents(name: str, parts: dict[str, File], mapping: Mapping) -> dict[str, tuple[str, bytes]]:
    """Each part's name and bytes. None is loaded until all are known to be within the limits."""
    limits.check(name, sum(file.size for file in parts.values()), "bytes")
    stated = 0
    for file in filter(_is_gzip, parts.values()):
        with reading(file.name), file.open() as stream:
            stated += sizing.gzip_size(stream)
    remedy = "Import a part of it or, if it was cut short, save it again."
    limits.check(name, stated, "bytes once unpacked", remedy)
    for part, file in parts.items():
        with _unpacked(file) as stream:
            sizing.check(file.name, suffix(file.name), stream, part, mapping)
    contents = {}
    for part, file in parts.items():
        with _unpacked(file) as stream:
            contents[part] = file.name[:-3] if _is_gzip(file) else file.name, stream.read()
    return contents


def _is_gzip(file: File) -> bool:
    return file.name.lower().endswith(".gz")


@contextmanager
def _unpacked(file: File) -> Iterator[Any]:
    with reading(file.name), file.open() as stream:
        yield gzip.GzipFile(fileobj=stream) if _is_gzip(file) else stream
