"""The one callback through which every stage reports progress and can be cancelled."""

from typing import Protocol


class Progress(Protocol):
    """Told the finished fraction of the current stage, and any point of a training curve."""

    def __call__(self, done: float, /, **point: float) -> None: ...


def silent(done: float, /, **point: float) -> None:
    """Ignore progress."""


class Watcher(Protocol):
    """A `Progress` that is also told the stage."""

    def __call__(self, stage: str, done: float, /, **point: float) -> None: ...


def unwatched(stage: str, done: float, /, **point: float) -> None:
    """Ignore progress."""
