"""The options of the SNTK, which the `sntk` method and the `krr` evaluator share."""

from typing import Literal

from pydantic import Field

from lightgntk_core.component import Component, Sizes

NUMBERS_A_PAIR = 10
"""What the kernel's recursion holds for one pair of nodes."""
ROWS_AT_ONCE = 2048
LANDMARKS = 2048
"""A larger set is fitted through this many of its nodes, by Nyström's method."""


class SntkOptions(Component):
    levels = ("node",)

    kernel: Literal["sntk", "ntk", "dot"] = Field(
        "sntk", description="The kernel for ridge regression"
    )
    rounds: int = Field(2, ge=1, le=5, description="K, the kernel's aggregation rounds")
    depth: int = Field(2, ge=1, le=5, description="L, the kernel's ReLU layers in each round")
    hops: int = Field(3, ge=0, le=10, description="Hops of feature propagation before the kernel")

    def memory(self, sizes: Sizes) -> float:
        tile = ROWS_AT_ONCE * LANDMARKS * NUMBERS_A_PAIR
        return 3 * sizes.dense + 3 * sizes.train * sizes.outputs + tile
