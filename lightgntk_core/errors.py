"""The failures that a user can act on."""


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown with no traceback."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the run that called it."""
