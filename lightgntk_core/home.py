"""Where the product keeps its files."""

import os
from pathlib import Path


def home() -> Path:
    """`$LIGHTGNTK_HOME`, by default the current folder."""
    return Path(os.environ.get("LIGHTGNTK_HOME") or ".").expanduser().resolve()


def cache_root() -> Path:
    """`$LIGHTGNTK_CACHE`, by default `cache/` in the home."""
    return Path(os.environ.get("LIGHTGNTK_CACHE") or home() / "cache").expanduser().resolve()


def data_roots() -> list[Path]:
    """Folders that may hold raw benchmarks: `$LIGHTGNTK_DATA`, then the one downloads go to."""
    given = os.environ.get("LIGHTGNTK_DATA")
    return [*([Path(given).expanduser().resolve()] if given else []), home() / "downloads"]
