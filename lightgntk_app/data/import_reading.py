"""Read an upload as far as the user's answers allow, so that the form can offer what it holds."""

import io
from contextlib import suppress
from dataclasses import dataclass, field, replace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from lightgntk_core.datasets.importing import arranging, building, opening, sizing
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.importing.parts import Contents
from lightgntk_core.datasets.importing.proposal import propose
from lightgntk_core.datasets.importing.source import Source
from lightgntk_core.datasets.importing.table import Table
from lightgntk_core.errors import UserError

QUICK_MOLECULES, QUICK_CELLS = 3000, 1_000_000
"""An import up to these sizes takes about a second, so its report follows the controls live."""
_OPENING = {"files", "header", "smiles", "source", "target"}
"""The options that bear on which files are read, and how."""


@dataclass
class Reading:
    """Whatever comes after a refusal stays empty.

    Attributes:
        names: The files, sheets and arrays that can be given a role.
        tables: Those that are tables, by name.
        files: The name that has each role.
        proposed: The column that has each role.
        classes: The size of each class, if the import is too large for a `draft`.
        refusal: Why the import stopped, in the words of the page.
    """

    names: list[str] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    source: Source | None = None
    proposed: Mapping = field(default_factory=Mapping)
    classes: dict[str, int] = field(default_factory=dict)
    draft: building.Draft | None = None
    refusal: str = ""


def read(key: str, uploads: list[UploadedFile], mapping: Mapping) -> Reading:
    """`key` stands for the uploads."""
    return _read(key, mapping.model_dump_json(), uploads, mapping)


def bytes_of(uploads: list[UploadedFile]) -> dict[str, bytes]:
    return {upload.name: upload.getvalue() for upload in uploads}


@st.cache_resource(show_spinner="Checking the data", max_entries=4, ttl=1800)
def _read(key: str, choices: str, _uploads: list[UploadedFile], _mapping: Mapping) -> Reading:
    reading = Reading()
    try:
        reading.names = _file_names(_uploads)
        files, contents = _open(key, _mapping.model_dump_json(include=_OPENING), _uploads, _mapping)
        _list_parts(reading, contents, _mapping)
        reading.source = replace(files, mapping=_mapping).source(contents)
        reading.files = reading.source.roles
        _check(reading, reading.source, _mapping)
    except UserError as error:
        reading.refusal = error.worded("control")
    return reading


@st.cache_resource(show_spinner=False, max_entries=2, ttl=1800)
def _open(
    key: str, choices: str, _uploads: list[UploadedFile], _mapping: Mapping
) -> tuple[opening.Files, Contents]:
    files = opening.from_uploads(bytes_of(_uploads), _mapping)
    return files, files.contents()


def _file_names(uploads: list[UploadedFile]) -> list[str]:
    """Known before any file is read, as two of them may claim one role."""
    names = [upload.name for upload in uploads]
    if len(names) == 1 and names[0].lower().endswith(".zip"):
        with opening.reading(names[0]):
            members = sizing.archive(names[0], io.BytesIO(uploads[0].getvalue())).namelist()
        names = [member.replace("\\", "/") for member in members if "__MACOSX" not in member]
    return [name for name in names if opening.suffix(name) in opening.SUFFIXES]


def _list_parts(reading: Reading, contents: Contents, mapping: Mapping) -> None:
    parts = [part.name for part in contents.parts]
    others = [name for name in reading.names if name.removesuffix(".gz") not in parts]
    reading.names = list(dict.fromkeys([*parts, *others]))
    reading.tables = {p.name: p.data for p in contents.parts if isinstance(p.data, Table)}
    with suppress(UserError):  # Arranging them says why.
        placed = arranging.proposed(contents, mapping)
        reading.files = {role: part.name for role, part in placed.items()}


def _check(reading: Reading, source: Source, mapping: Mapping) -> None:
    with suppress(UserError):  # The form shows the columns while these two questions are open.
        reading.proposed = propose(source, mapping.but(bipartite=False, header=False))[1]
    cells = sum(table.frame.size for table in source.tables.values()) + getattr(source.x, "size", 0)
    if cells > QUICK_CELLS or (reading.proposed.smiles and len(source.items) > QUICK_MOLECULES):
        reading.classes = building.survey(source, mapping).classes
    else:
        reading.draft = building.build(source, mapping)
