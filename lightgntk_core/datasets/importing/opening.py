"""Find the files that hold a dataset, and read them by their format.

An archive is read in memory and never unpacked to disk, so it cannot write anywhere.
"""

import gzip
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from lightgntk_core.datasets.files import DAMAGE
from lightgntk_core.datasets.importing import limits, roles, sizing
from lightgntk_core.datasets.importing.arranging import arrange
from lightgntk_core.datasets.importing.mapping import SIDES, Mapping
from lightgntk_core.datasets.importing.parts import Contents, Part
from lightgntk_core.datasets.importing.readers import delimited, folders, matrices, networks, npz
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.errors import UserError
from lightgntk_core.wording import listed

READERS = {
    ".graphml": networks.graphml,
    ".gml": networks.gml,
    ".gexf": networks.gexf,
    ".npz": npz.read,
    ".npy": matrices.npy,
    ".mtx": matrices.market,
    ".json": matrices.lists,
}
SUFFIXES = (*delimited.SUFFIXES, *READERS, ".xlsx", ".sdf")
WHOLE = (".graphml", ".gml", ".gexf", ".npz", ".xlsx")
"""The formats in which one file can hold a whole graph."""
PICKLES = (".pt", ".pth", ".pkl", ".pickle")
FORMATS = (
    "CSV, TSV, Parquet, .xlsx, SDF, GraphML, GML, GEXF, Matrix Market or .npz, or a folder or zip "
    "of these or of TU or OGB files"
)
SPARE_BYTES = 2**24
"""How much of the files that have no role is read, to see if they should have one."""
_UNMAPPED = Mapping()


@dataclass(frozen=True)
class File:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Files:
    """The name and bytes of each file that is read, by its role or its place in a layout.

    `spare` holds the bytes of each that has no role, or None if it is not opened. `about` holds
    the facts of a zip that we exported.
    """

    name: str
    parts: dict[str, tuple[str, bytes]]
    spare: dict[str, bytes | None] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    mapping: Mapping = _UNMAPPED
    about: dict[str, Any] = field(default_factory=dict)

    def source(self, contents: Contents | None = None) -> Source:
        """`contents` saves reading the files again."""
        contents = contents or self.contents()
        # A file of several parts has done its job once it is chosen: its parts have the roles.
        opened = {name for name, _ in self.parts.values()} - {p.name for p in contents.parts}
        files = {r: name for r, name in self.mapping.files.items() if not roles.find(name, opened)}
        return arrange(contents, self.mapping.but(files=files))

    def contents(self) -> Contents:
        whole, parts, files = Contents(self.name, []), [], self.parts
        for places, reader in folders.LAYOUTS:
            if next(iter(places)) in self.parts:
                with reading(self.name):
                    whole = reader(self.name, self.parts)
                files = {role: file for role, file in files.items() if role not in places}
        for role, (name, data) in files.items():
            read = _read_file(name, data, self.mapping.header)
            is_one = len(read.parts) == 1 and not read.parts[0].role
            if is_one and read.parts[0].name not in self.mapping.files.values():
                parts.append(replace(read.parts[0], name=name, role=role))
                read = replace(read, parts=[])
            if read.parts or (role in ("table", "edges") and not whole.parts):
                parts += whole.parts
                whole = read
        for name, held in self.spare.items():
            part = Part(name, None)
            with suppress(UserError):  # It has no role, so its faults do not matter.
                found = [] if held is None else _read_file(name, held, None).parts
                part = found[0] if len(found) == 1 else part
            is_side = roles.usual(name)[0] in SIDES and "num-node-list" in self.parts
            parts.append(replace(part, name=name, role="" if is_side else "unused"))
        if self.about:
            whole = replace(whole, directed=bool(self.about.get("directed")), exported=True)
        is_alone = len(self.parts) == 1 and suffix(whole.name) in WHOLE
        return replace(
            whole,
            name=whole.name if is_alone else self.name,
            parts=[*whole.parts, *parts],
            unused=whole.unused + self.unread,
        )


def from_path(given: str | os.PathLike[str], mapping: Mapping = _UNMAPPED) -> Files:
    """`mapping` may say what a lone table holds, and so how many rows it may have."""
    if not (path := Path(given).expanduser()).exists():
        raise UserError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return _gather(path.name, [_file(path, path.name)], mapping)
    inside = (path.glob(pattern) for pattern in ("*", "*/*", "split/*/*"))
    found = [each for level in inside for each in islice(level, limits.LIMITS["files"] + 1)]
    files = [_file(each, each.relative_to(path).as_posix()) for each in found if each.is_file()]
    return _gather(path.resolve().name, files, mapping)


def from_uploads(uploads: dict[str, bytes], mapping: Mapping = _UNMAPPED) -> Files:
    files = [File(name, len(data), partial(io.BytesIO, data)) for name, data in uploads.items()]
    return _gather(files[0].name if len(files) == 1 else "graph", files, mapping)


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
    except (
        *DAMAGE,
        *networks.DAMAGE,
        TypeError,
        AttributeError,
        OverflowError,
        MemoryError,
    ) as error:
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
    readable = [f for f in files if suffix(f.name) in SUFFIXES and not _is_about(f)]
    if not readable and any(suffix(file.name) in PICKLES for file in files):
        raise UserError(
            f"{name} is a pickle, which could run code, so it is not opened. "
            "Load it in Python, and pass the object to lightgntk_core.load."
        )
    if not readable:
        raise UserError(f"Cannot read {name}. Give {FORMATS}.")
    in_layout = _layout(name, readable)
    others = [file for file in readable if file not in in_layout.values()]
    parts = in_layout | _by_role(name, others, mapping, bool(in_layout))
    spare: dict[str, bytes | None] = {}
    unread, budget = [], SPARE_BYTES
    for file in sorted(files, key=lambda file: file.name):
        if file in parts.values():
            continue
        # OGB's splits of links are pickles. Those and other files that cannot be read may matter.
        may_matter = suffix(file.name) in PICKLES if in_layout else roles.usual(file.name)[0]
        if file not in readable and may_matter:
            spare[file.name] = None
        elif file not in readable or in_layout:
            unread.append(file.name)
        else:
            spare[file.name] = None
            with suppress(UserError), _unpacked(file) as stream:
                held = stream.read(budget + 1)
                budget = max(budget - len(held), 0)
                if budget and suffix(file.name) not in (".graphml", ".gml", ".gexf", ".sdf"):
                    sizing.check(file.name, suffix(file.name), io.BytesIO(held), "", _UNMAPPED)
                    spare[file.name] = held
    return Files(
        name, _contents(name, parts, mapping), spare, tuple(unread), mapping, _about(files)
    )


def _about(files: list[File]) -> dict[str, Any]:
    for file in files:
        if PurePosixPath(file.name).name == "about.json":
            with suppress(UserError), _unpacked(file) as stream:
                facts = json.loads(stream.read(SPARE_BYTES))
                if isinstance(facts, dict) and "spec" in facts:
                    return facts
    return {}


def _is_about(file: File) -> bool:
    return bool(re.search(r"(?i)readme|(^|/)(licen[cs]e\.txt|about\.json)$", file.name))


def _layout(name: str, files: list[File]) -> dict[str, File]:
    """The files by their places, if they are in a known layout."""
    for places, _ in folders.LAYOUTS:
        found = {
            place: [f for f in files if re.fullmatch(rf"(?i)(.*/)?{pattern}(\.gz)?", f.name)]
            for place, pattern in places.items()
        }
        if not next(iter(found.values())):
            continue
        for place, same in found.items():
            if len(same) > 1:
                names = listed(file.name for file in same)
                raise UserError(f"{name} has more than one file of {place}: {names}. Keep one.")
        return {place: same[0] for place, same in found.items() if same}
    return {}


def _by_role(name: str, files: list[File], mapping: Mapping, in_layout: bool) -> dict[str, File]:
    """One file that holds the data, whatever its name, has the role `table`."""
    named = {file.name: file for file in files}
    is_alone = len(files) == 1 and not in_layout
    stated = dict.fromkeys(named, "table" if is_alone else "")
    if in_layout:  # It names its own files, but for those of a split.
        stated = {each: "" if roles.usual(each)[0] in SIDES else "unused" for each in named}
    parts = {role: named[each] for role, each in roles.assign(name, stated, mapping.files).items()}
    whole = [file for file in files if suffix(file.name) in WHOLE and file not in parts.values()]
    if len(whole) == 1 and not (in_layout or parts.keys() & {"edges", "molecules", "table"}):
        parts["table"] = whole[0]
    return parts


def _read_file(name: str, data: bytes, header: bool | None) -> Contents:
    with reading(name):
        if suffix(name) in READERS:
            return READERS[suffix(name)](name, data)
        if suffix(name) == ".xlsx":  # These two libraries are slow to import.
            from lightgntk_core.datasets.importing.readers import excel

            return excel.read(name, data, header)
        if suffix(name) == ".sdf":
            from lightgntk_core.datasets.importing.readers import sdf

            return sdf.read(name, data)
    return Contents(name, [Part(name, delimited.read_table(name, data, header))])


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
