"""Compute a sweep's missing cells in this process."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from lightgntk_core.experiments.running import execute
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.experiments.sweeps.ledger import claim, standings


def complete(specs: Sequence[Spec], starting: Callable[[Spec], None] = lambda spec: None) -> None:
    """Run each cell that has no result. A cell that fails keeps its reason, and stops no other.

    Several processes may complete one sweep: each takes the next cell that no other holds.
    """
    for spec in specs:
        for run in claim([spec]):
            starting(spec)
            with suppress(Exception):  # It is recorded in the run's folder.
                execute(run)
    while any(standing.state == "running" for standing in standings(specs).values()):
        time.sleep(1)
