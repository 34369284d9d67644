"""The failures that a user can act on."""

from collections.abc import Collection
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown with no traceback."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the run that called it."""


def known(kind: str, name: object, names: Collection[str]) -> str:
    """`name` in lower case, if it is one of the `names` of this kind of thing."""
    key = str(name).lower()
    if key in names:
        return key
    close = get_close_matches(key, list(names), n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(names)}."
    raise UserError(f"Unknown {kind} {name!r}. {hint}")


def cannot_propagate(user: str, encoder: str) -> UserError:
    return UserError(
        f"{user} needs LightGNTK's own backbone, so it cannot use {encoder}. "
        "Use ridge, gntk, herding or k-center, with the exact spectrum."
    )
