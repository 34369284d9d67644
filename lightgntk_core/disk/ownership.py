"""The home is the user's folder too, so we write into and delete only what is provably ours."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

DIGEST = "[0-9a-f]{64}"
MARKER = "lightgntk-cache.txt"
_NOTICE = "LightGNTK keeps a cache here. It makes its own files again if they are deleted.\n"


def remove(folder: Path, pattern: str) -> None:
    """Delete the files whose whole names match, and then the folder if nothing else is in it."""
    for path in list(folder.glob("*")):
        if re.fullmatch(pattern, path.name) and path.is_file():
            path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def claim(wanted: Path, is_ours: Callable[[Path], bool]) -> Path:
    """A marked folder for a cache: `wanted`, or `lightgntk-NAME` beside it if that is another's.

    Args:
        wanted: The usual place. It is taken if it is missing or empty, or holds our marker.
        is_ours: Whether the content of a folder with no marker shows that we made it.
    """
    for folder in (wanted, wanted.with_name(f"lightgntk-{wanted.name}")):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            names = os.listdir(folder)
            if MARKER in names:
                return folder
            if not names or is_ours(folder):
                (folder / MARKER).write_text(_NOTICE, encoding="utf-8")
                return folder
    raise OSError(f"Cannot keep a cache in {wanted.parent}. Set $LIGHTGNTK_HOME to another folder.")
