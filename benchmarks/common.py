"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch

GRAPH_SETS = ("NCI1", "NCI109", "PROTEINS", "DD", "ogbg-molhiv", "ogbg-molbbbp", "ogbg-molbace")
T = TypeVar("T")


def timed(work: Callable[[], T], repeats: int = 3, budget: float = 5.0) -> tuple[T, float]:
    """The result and the best of `repeats` times, or of fewer once `budget` seconds are spent."""
    times: list[float] = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return result, min(times)


def print_row(cells: Iterable[object], header: bool = False) -> None:
    """One row of a Markdown table."""
    texts = list(map(str, cells))
    print("|", " | ".join(texts), "|", flush=True)
    if header:
        print("|---" * len(texts) + "|")
