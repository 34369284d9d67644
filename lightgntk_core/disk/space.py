"""What to tell a user whose disk is full."""

import errno

from lightgntk_core.errors import UserError

REMEDY = "Free some space, and try again."


def is_full(error: BaseException) -> bool:
    """Whether a write failed for want of space, or met a quota or a limit on a file's size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: Exception) -> str:
    """Any error, as the message that a user sees."""
    if isinstance(error, OSError) and is_full(error):
        return f"The disk is full ({error.strerror}). {REMEDY}"
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
