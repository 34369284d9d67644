"""Compute a sweep's missing cells, in this process or on a Ray cluster."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial

from lightgntk_core.execution import cluster
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.ledger import claim, standings
from lightgntk_core.workspace.runs import Run


def complete(
    specs: Sequence[Spec],
    starting: Callable[[Spec], None] = lambda spec: None,
    ray: str | None = None,
) -> None:
    """Run each cell that has no result. A cell that fails keeps its reason, and stops no other.

    Several processes may complete one sweep: each takes the next cell that no other holds.
    """

    def take(spec: Spec) -> list[Run]:
        if runs := claim([spec]):
            starting(spec)
        return runs

    if ray:
        with closing(cluster.join(ray)) as nodes:
            nodes.submit((spec.model_dump(), partial(take, spec)) for spec in specs)
            nodes.wait()
    else:
        from lightgntk_core.execution.running import execute

        for spec in specs:
            for run in take(spec):
                with suppress(Exception):  # It is recorded in the run's folder.
                    execute(run)
    while any(standing.taken for standing in standings(specs).values()):
        time.sleep(1)
