"""What a run asks of the cluster."""

import os
from dataclasses import dataclass

import ray

from lightgntk_core.errors import UserError

THREADS = 2


@dataclass(frozen=True)
class Demand:
    """`amount` of a node's `resource`, which is CPU or GPU."""

    resource: str
    amount: int

    @staticmethod
    def of(device: str) -> "Demand":
        if device not in ("auto", "cpu", "cuda", "cuda:0"):
            raise UserError(f"Cannot use {device} on Ray, which picks the GPU. Use device cuda.")
        if device != "cpu" and offered("GPU"):
            return Demand("GPU", 1)
        if device.startswith("cuda"):
            raise UserError(
                f"Cannot use {device}: the Ray cluster has no GPU. Use device cpu or auto."
            )
        if not (cpus := offered("CPU")):
            raise UserError("The Ray cluster has no CPU to run on. Add a node with `ray start`.")
        return Demand("CPU", min(threads(), *cpus))

    def capacity(self) -> int:
        """How many such runs the living nodes hold at once."""
        return sum(count // self.amount for count in offered(self.resource))


def offered(resource: str) -> list[int]:
    """How many each living node has, of those that have any."""
    counts = (int(node["Resources"].get(resource, 0)) for node in ray.nodes() if node["Alive"])
    return [count for count in counts if count]


def threads() -> int:
    """The same on every node, however small, since rounding depends on it."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdecimal() and int(given) else THREADS
