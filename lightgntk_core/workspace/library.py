"""Every dataset that has a name: the user's imported ones, and then the catalogue's."""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from lightgntk_core.datasets import catalogue, files
from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.datasets.tu_names import REFUSED
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.options import DEFAULTS, OWN
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.pipeline.target_rules import WORDS, with_total_budget
from lightgntk_core.progress import Progress, silent
from lightgntk_core.workspace import imported, model_store

if TYPE_CHECKING:
    from lightgntk_core.tasks.dataset import Dataset

S = TypeVar("S", bound=Spec)
BY_NAME = "name:"
"""Before a word, says that it is a dataset's name even if it is also a path."""


def entries() -> list[Entry]:
    """What a picker offers: the imported sets that open, newest first, then the built-in ones."""
    own = []
    for name in imported.names():
        with suppress(UserError):
            own.append(_imported(name))
    return [*own, *catalogue.ENTRIES]


def find(name: str) -> Entry:
    """The entry for a name in any letter case."""
    name, own = name.removeprefix(BY_NAME), imported.names()
    for each in own:
        if each.lower() == name.strip().lower():
            return _imported(each)
    if name.strip().lower() in map(str.lower, imported.deleted()):
        raise UserError(
            f"The imported dataset {name!r} has been deleted. Import the same data again."
        )
    return catalogue.find(name, own)


def choose(name: str) -> Entry:
    """The entry for new work. `find` also gives the refused sets, which stored runs may name."""
    entry = find(name)
    for refused, reason in REFUSED.items():
        if entry.name.lower() == refused.lower():
            raise UserError(f"{refused} cannot be used: {reason}.")
    return entry


def is_name(word: str) -> bool:
    return catalogue.reserved(word) or word.strip().lower() in map(str.lower, imported.names())


def located(options: dict[str, Any]) -> dict[str, Any]:
    """A spec's options with their dataset's own spelling and level, if their files are here."""
    entry = choose(str(options.get("dataset", "")))
    for kind in OWN:
        if options.get(kind):
            model_store.find(kind, options[kind])
    level = entry.level(options.get("level"))
    options = options | {"dataset": entry.name, "level": level}
    return with_total_budget(options, entry.name) if target_of(entry, level) in WORDS else options


def target_of(entry: Entry, level: str) -> str:
    """The kind of the dataset's labels at a level. Its own are at its first; links are classes."""
    is_own = entry.imported and level == entry.levels[0]
    return imported.record(entry.name).kind if is_own else "classes"


def ready(spec: S) -> S:
    """The spec as it will run, with every default of its dataset's level."""
    options = spec.model_dump()
    if spec.per_class == DEFAULTS["per_class"]:  # It was filled in before the labels were known.
        options["per_class"] = None
    return type(spec)(**located(options))


def read(entry: Entry) -> "Dataset":
    if not entry.imported:
        return files.read(entry)
    from lightgntk_core.workspace.packing import unpack

    return unpack(imported.root() / entry.name)


def checksum(entry: Entry, progress: Progress = silent) -> str:
    """A hash of the dataset's files, which are downloaded first if need be."""
    if not entry.imported:
        return files.checksum(entry, progress)
    content = (imported.root() / entry.name / imported.CONTENT).read_bytes()
    return hashlib.sha256(entry.name.encode() + content).hexdigest()


def origin(entry: Entry) -> str:
    """Where the dataset's content comes from, in words."""
    if entry.imported:
        return f"imported from {imported.record(entry.name).source}"
    return files.origin(entry)


def _imported(name: str) -> Entry:
    record = imported.record(name)
    return Entry(name, record.levels, record.about, "", record.metric, imported=True)
