"""What the benchmarks share."""

import os
import platform
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import torch

from lightgntk_core.version import VERSION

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


def introduce(title: str, method: str) -> None:
    """The head of a page of timings: what made it, on what, and how."""
    command = shlex.join(["python", "-m", f"benchmarks.{Path(sys.argv[0]).stem}", *sys.argv[1:]])
    machine = f"{os.cpu_count()} {platform.machine()} cores with {platform.system()}"
    versions = f"Python {platform.python_version()} and torch {torch.__version__}"
    print(f"# {title}\n\nThis is the output of `{command}`.")
    print(f"LightGNTK {VERSION} ran on {machine}, {versions}.\n\n{method}\n")


def print_row(cells: Iterable[object], header: bool = False) -> None:
    """One row of a Markdown table."""
    texts = list(map(str, cells))
    print("|", " | ".join(texts), "|", flush=True)
    if header:
        print("|---" * len(texts) + "|")
