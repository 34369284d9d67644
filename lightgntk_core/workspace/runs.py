"""Run folders, under `workspace/runs`: the only truth about each run.

`run.json` holds the format version and the spec, `state.json` the state and progress,
`result.json` the result, and `seed-N.safetensors.gz` each seed's distilled set. Each other kind
of background work has folders of the same form, under `workspace/KIND`.

Until a run ends it also has a ticket. That file's time is the run's place in the queue, and its
content is the state that the run ends in if the disk has no room for another.

Any other folder there is someone else's, and is neither listed nor touched.
"""

from __future__ import annotations

import json
import re
import secrets
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lightgntk_core.disk import ownership, space
from lightgntk_core.disk.atomic import SCRATCH, patiently, read_whole, write_atomically
from lightgntk_core.errors import Cancelled, UserError
from lightgntk_core.home import home
from lightgntk_core.workspace import imported

FORMAT = 2
"""Format 2 stores a set's scaling as data, and a spec with only the options that apply."""
ACTIVE = ("queued", "running")
STAGED = "dataset"
"""The folder, within an import's run, where the dataset waits to be saved."""
_STATES = (*ACTIVE, "done", "failed", "cancelled")
_TICKET = "ticket.json"
_ID = r"\d{8}-\d{6}-[0-9a-f]{6}"
_FILES = (
    r"(run|state|result|ticket)\.json|lock|cancel|memory-\d+\.safetensors"
    rf"|(seed|pretrained|tuned)-\d+\.safetensors\.gz|{SCRATCH}"
)
"""Matches each file that a run writes."""
_SPEC_KEYS = {
    "runs": {"dataset", "level", "method"},
    "continual": {"dataset", "level", "method"},
    "imports": {"files"},
}
"""Each kind of run, and what its spec always holds."""


def read_packed(path: Path) -> bytes:
    """A run's gzipped file, whose checksum shows any damage."""
    try:
        return zlib.decompress(path.read_bytes(), wbits=31)
    except (OSError, zlib.error) as error:
        raise UserError(
            f"{path.name} of run {path.parent.name} is missing or damaged. Run it again."
        ) from error


@dataclass(frozen=True)
class Run:
    folder: Path

    @staticmethod
    def create(spec: dict[str, Any], launch: str | None = None, kind: str = "runs") -> Run:
        """A queued run. Runs that the app launches together share a `launch` name."""
        now = datetime.now(UTC)
        run = Run(_root(kind) / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
        run.folder.mkdir(parents=True)
        record = {"format": FORMAT, "created": now.isoformat(), "launch": launch, "spec": spec}
        try:
            run._enqueue()
            run.write("run", record)
        except OSError:
            ownership.remove(run.folder, _FILES)
            raise
        return run

    @staticmethod
    def all(kind: str = "runs") -> list[Run]:
        """Every readable run, newest first."""
        runs = (run for run in _stored(kind) if not run.fault)
        return sorted(runs, key=lambda run: run.created, reverse=True)

    @staticmethod
    def waiting(ticketed: bool = True) -> list[Run]:
        """The app's queued runs of every kind, in the order in which they were queued.

        Looking only at those with a ticket is quicker, but format 1 does not require one.
        """
        found = []
        for path in _root("").glob(f"*/*/{_TICKET if ticketed else 'state.json'}"):
            run = Run(path.parent)
            if run.kind not in _SPEC_KEYS or run.fault:
                continue
            with suppress(OSError, UserError):  # It has just ended, or been deleted.
                if run.record["launch"] and run.status()["state"] == "queued":
                    found.append(run)
        return sorted(found, key=Run.turn)

    @staticmethod
    def faults(kind: str = "runs") -> list[str]:
        """Why each run that `all` leaves out cannot be read."""
        runs = _stored(kind)
        return [f"{fault} Its folder is {run.folder}." for run in runs if (fault := run.fault)]

    @staticmethod
    def find(name: str, *kinds: str) -> Run:
        """The run with this id, or the only one whose id starts or ends with it."""
        kinds = kinds or ("runs",)
        runs = [run for kind in kinds for run in _stored(kind)]
        found = [run for run in runs if name and (run.id.startswith(name) or run.id.endswith(name))]
        if len(found) != 1:
            count = len(found) or "No"
            raise UserError(
                f"{count} runs in {_root(kinds[0])} match {name!r}. `lightgntk runs` lists the ids."
            )
        if found[0].fault:
            raise UserError(found[0].fault)
        return found[0]

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def kind(self) -> str:
        return self.folder.parent.name

    @cached_property
    def record(self) -> dict[str, Any]:
        record = self.read("run")
        if isinstance(record.get("format"), int) and record["format"] > FORMAT:
            raise UserError(f"Run {self.id} was made by a newer LightGNTK; upgrade to open it.")
        return record

    @property
    def created(self) -> datetime:
        return datetime.fromisoformat(self.record["created"])

    def turn(self) -> tuple[int, datetime]:
        """When the run last joined the queue. The lowest goes first."""
        for name in (_TICKET, "state.json"):
            with suppress(OSError):
                return (self.folder / name).stat().st_mtime_ns, self.created
        return 0, self.created

    @property
    def lock(self) -> FileLock:
        """Held by the process that is executing the run."""
        return FileLock(self.folder / "lock", timeout=5)

    @property
    def held(self) -> bool:
        with suppress(Timeout), self._locked(0):
            return False
        return True

    @contextmanager
    def _locked(self, timeout: float | None = None) -> Iterator[None]:
        """Taking the lock makes the folder, so that of a deleted run is removed again."""
        try:
            with self.lock.acquire(timeout):
                yield
        finally:
            if not (self.folder / "run.json").exists():
                ownership.remove(self.folder, "lock")

    def status(self) -> dict[str, Any]:
        """`state` is queued, running, done, failed, cancelled or (its worker died) interrupted."""
        status = self.read("state")
        if status["state"] == "queued" and self.cancelled:
            return {"state": "cancelled"}
        if status["state"] == "running":
            with suppress(Timeout), self._locked(0):
                status = self.read("state")  # It may have ended since the first look.
                return {"state": "interrupted"} if status["state"] == "running" else status
        return status

    @contextmanager
    def executing(self) -> Iterator[None]:
        """Claim a queued run. Whatever ends the block is recorded, and raised again."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._locked())
            except Timeout:  # Another process is executing it.
                raise Cancelled from None
            if self.status()["state"] != "queued":
                raise Cancelled
            try:
                self.report("running")
                yield
                self.report("done")
            except (Cancelled, KeyboardInterrupt):
                self.report("cancelled")
                raise
            except Exception as error:
                self.report("failed", error=space.explain(error))
                if space.is_full(error):
                    raise UserError(space.explain(error)) from error
                raise

    def report(self, state: str, **progress: Any) -> None:
        """A failure is recorded even on a full disk, where a file can still be renamed.

        Progress is skipped while a reader keeps the file from being replaced, as on Windows.
        """
        ticket = self.folder / _TICKET
        try:
            self.write("state", {"state": state, **progress})
        except PermissionError:
            if not (state == "running" and progress):
                raise
        except OSError as error:
            if not (state in ("failed", "cancelled") and space.is_full(error) and ticket.exists()):
                raise
            ticket.replace(self.folder / "state.json")
        if state not in ACTIVE:
            ticket.unlink(missing_ok=True)

    def requeue(self, launch: str | None = None) -> Run:
        """Queue a run again that ended without a result. The cache has its finished stages.

        A run of the command line's takes the `launch` name, and is the app's from then on.
        """
        with suppress(Timeout), self._locked(0):
            if (state := self.read("state")["state"]) != "done":
                if launch and not self.record["launch"]:
                    self.write("run", self.record | {"launch": launch})
                    self.record["launch"] = launch
                if state != "queued" or self.cancelled:
                    self._enqueue()
        return self

    def _enqueue(self) -> None:
        ending = {"state": "failed", "error": f"The disk is full. {space.REMEDY}"}
        write_atomically(self.folder / _TICKET, json.dumps(ending).encode(), durable=False)
        self.report("queued")
        (self.folder / "cancel").unlink(missing_ok=True)

    def cancel(self) -> None:
        with suppress(FileNotFoundError):  # It has been deleted.
            (self.folder / "cancel").touch()

    @property
    def cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    def delete(self) -> None:
        """Its record goes first, so that no part of a run is ever listed. Others' files stay."""
        if self.is_ours:
            patiently(partial((self.folder / "run.json").unlink, missing_ok=True))
            if self.kind == "imports":
                ownership.remove(self.folder / STAGED, "|".join(map(re.escape, imported.FILES)))
            patiently(partial(ownership.remove, self.folder, _FILES))

    def set_path(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}.safetensors.gz"

    def weights_path(self, seed: int, stage: str) -> Path:
        return self.folder / f"{stage}-{seed}.safetensors.gz"

    def read(self, part: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_whole(self.folder / f"{part}.json")))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"Could not read {part}.json of run {self.id}: {error}.") from error

    def write(self, part: str, content: dict[str, Any]) -> None:
        data = json.dumps(content, allow_nan=False).encode()
        write_atomically(self.folder / f"{part}.json", data, content.get("state") != "running")

    @property
    def is_ours(self) -> bool:
        """Whether we made the folder: it has our record, or else both our name and our state."""
        with suppress(UserError):
            if self._has_record():
                return True
        with suppress(UserError):
            return bool(re.fullmatch(_ID, self.id)) and self._has_state()
        return False

    @property
    def fault(self) -> str:
        """Why the run cannot be opened, if it cannot."""
        try:
            return "" if self._has_record() and self._has_state() else f"Run {self.id} is damaged."
        except UserError as error:
            return str(error)

    def _has_record(self) -> bool:
        record = self.record  # Its own errors say more.
        try:
            whole = record.keys() >= {"format", "launch"} and self.created.tzinfo is not None
            return whole and record["spec"].keys() >= _SPEC_KEYS[self.kind]
        except (LookupError, ValueError, TypeError, AttributeError):
            return False

    def _has_state(self) -> bool:
        return self.read("state").get("state") in _STATES


def _stored(kind: str) -> list[Run]:
    """The folders that we made, readable or not."""
    runs = (Run(path.parent) for path in sorted(_root(kind).glob("*/run.json")))
    return [run for run in runs if run.is_ours]


def _root(kind: str) -> Path:
    return home() / "workspace" / kind
