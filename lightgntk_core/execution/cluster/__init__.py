"""Execute runs on a Ray cluster whose nodes share no files with this machine, the driver."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from lightgntk_core.errors import UserError

if TYPE_CHECKING:
    from lightgntk_core.execution.cluster.scheduler import Cluster

ADDRESS = "LIGHTGNTK_RAY"
"""The environment variable that names the cluster."""


def join(address: str) -> "Cluster":
    """An executor on the cluster at HOST:PORT. Only this imports Ray."""
    if address.rpartition(":")[0] in ("127.0.0.1", "localhost", "[::1]"):
        # On any system. Or Ray would swap in the address of this machine's route to the internet.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        resolve_name("ray")
    except ImportError:
        raise UserError("Ray is not installed. Run `pip install 'lightgntk[ray]'`.") from None
    from lightgntk_core.execution.cluster.connection import connect
    from lightgntk_core.execution.cluster.scheduler import Cluster

    connect(address)
    return Cluster()
