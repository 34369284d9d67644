"""The failures that a user can act on."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


@dataclass(frozen=True)
class Setting:
    """One setting, as Python, a terminal and the app each name it."""

    argument: str
    flag: str
    control: str

    def __str__(self) -> str:
        return self.argument


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown with no traceback."""

    def __str__(self) -> str:
        return self.worded("argument")

    def worded(self, form: Literal["argument", "flag", "control"]) -> str:
        """The message may come in pieces, and any that is a `Setting` takes this form.

        >>> error = UserError("Set ", Setting("label=", "--label", "Label"), ".")
        >>> str(error), error.worded("flag")
        ('Set label=.', 'Set --label.')
        """
        pieces = (getattr(p, form) if isinstance(p, Setting) else str(p) for p in self.args)
        return "".join(pieces)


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
