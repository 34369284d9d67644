"""Replace a file in one step, and read one that is being replaced."""

import os
import secrets
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
ATTEMPTS, PAUSE_SECONDS = 200, 0.01
SCRATCH = r"\.[0-9a-f]{8}\.part"
"""Matches the name of what a killed write leaves behind."""


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    """Write through any link, and keep the permissions of a file that is there already.

    A `durable` file is on the disk before it takes its name, so a power cut cannot empty it.
    """
    try:
        old = patiently(path.stat)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):  # A pipe or a device must not become a file.
        path.write_bytes(data)
        return
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with open(scratch, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            if old:
                _copy_permissions(old, scratch)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        patiently(partial(scratch.replace, path))
    finally:
        scratch.unlink(missing_ok=True)


def read_whole(path: Path) -> bytes:
    """A file's bytes. One that this user may not read fails at once."""
    return patiently(path.read_bytes) if os.access(path, os.R_OK) else path.read_bytes()


def patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace or delete a file that is open, or open one that is changing."""
    for _ in range(ATTEMPTS - 1):
        try:
            return action()
        except PermissionError:
            time.sleep(PAUSE_SECONDS)
    return action()


def _copy_permissions(old: os.stat_result, new: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if new.stat().st_gid != old.st_gid:
        try:
            os.chown(new, -1, old.st_gid)
        except PermissionError:  # What one group was allowed must not pass to another.
            mode &= ~stat.S_IRWXG
    with suppress(PermissionError):  # Some file systems have no modes.
        new.chmod(mode)
