"""Connect this process to a cluster, or say at once why it cannot serve."""

import functools
import logging
import re
import socket
from contextlib import suppress
from pkgutil import resolve_name

import psutil
import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from lightgntk_core.errors import UserError
from lightgntk_core.execution.cluster.node import RELEASE, require

PATIENCE = 5
SETTINGS = b"\x04"
"""The type of an HTTP/2 server's first frame."""


@functools.cache
def connect(address: str) -> None:
    _reach(address)
    if not any(
        each.info["name"] in ("raylet", "raylet.exe") for each in psutil.process_iter(["name"])
    ):
        raise UserError(
            "This machine is not part of a Ray cluster. Join it with "
            f"`ray start --address {address} --num-cpus 0 --num-gpus 0`."
        )
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise UserError(f"Cannot use the Ray cluster at {address}: {error}") from error
    _compare_releases()


def _reach(address: str) -> None:
    """Ray itself would try for minutes. Its head answers the greeting of HTTP/2."""
    if not (parts := re.fullmatch(r"\[?([\w.:%-]+?)\]?:(\d{1,5})", address)):
        raise UserError(f"Give the Ray head's address as HOST:PORT, not {address!r}.")
    try:
        with socket.create_connection((parts[1], int(parts[2])), PATIENCE) as head:
            head.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            if head.recv(4)[3:] != SETTINGS:
                raise OSError("another kind of server does")
    except (OSError, OverflowError, UnicodeError) as error:
        raise UserError(
            f"No Ray cluster answers at {address} ({error}). "
            "Give the address that `ray start --head` printed."
        ) from error


def _compare_releases() -> None:
    def release() -> str:
        """Nested, so that Ray sends its code, which then runs on a node with any release."""
        try:
            version = resolve_name("lightgntk_core.version")
        except ImportError:
            return "no LightGNTK"
        return f"LightGNTK {version.VERSION} (stages {version.stages()})"

    answers = {
        ray.remote(release)
        .options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False)
        )
        .remote(): node["NodeManagerHostname"]
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].keys() & {"CPU", "GPU"}
    }
    for answer, host in answers.items():
        with suppress(RayError):  # A node that is dying or slow is checked with its first run.
            require(RELEASE, ray.get(answer, timeout=4 * PATIENCE), host)
