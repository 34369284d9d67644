"""Roughly how long cells take on two CPU cores, counting each shared stage once."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from lightgntk_core.experiments.loading import load_task
from lightgntk_core.experiments.spec import Spec, defaults_for
from lightgntk_core.wording import counted

PACES = {
    "graph pretrain": (2.5, 2, 0), "node pretrain": (1, 15, 0), "edge pretrain": (2.5, 25, 0),
    "exact": (0.02, 0.3, 0), "sampled": (0.2, 0.9, 0),
    "edge ridge": (0.1, 1, 0), "edge lightgntk": (0, 5, 0), "edge gntk": (0, 5, 0),
    "ridge-synth": (0.9, 0.2, 0.7), "kidd": (1, 0, 10), "graph doscond": (4, 0, 5),
    "edge doscond": (0.6, 0.4, 0), "node doscond": (4, 0, 90), "gcond": (3.5, 0, 35),
    "sntk": (0.8, 4, 5), "sntk-guided": (0.2, 10, 0),
    "finetune": (0.12, 0.25, 0.04), "edge finetune": (0.1, 2, 0.1), "sft": (1, 2, 0.2),
    "edge sft": (1, 15, 0.5), "gin": (1, 1, 0.06), "krr": (0.1, 3, 0.5),
    **dict.fromkeys(("gcn", "sgc", "appnp", "sage"), (0.7, 15, 1)),
}  # fmt: skip
"""Seconds at default steps: fixed, for each million edges, and for each 1,000 nodes of the set."""
QUICK = (0.05, 0.1, 0.02)
PRETRAINED_EDGES = 0.25
"""Pretraining samples a larger graph, and so takes no longer."""


def seconds(specs: Iterable[Spec]) -> float:
    measure = cache(lambda dataset, level: load_task(dataset, level, 0)[0].statistics())
    stages = (
        ((spec.dataset, spec.level, seed, spec.split_seed, key), cost)
        for spec in specs
        for seed in range(spec.seed, spec.seed + spec.seeds)
        for key, cost in _stages(spec, measure(spec.dataset, spec.level))
    )
    return sum(dict(stages).values())


def duration(seconds: float) -> str:
    count, unit = (seconds, "second") if seconds < 90 else (seconds / 60, "minute")
    count, unit = (count, unit) if seconds < 7200 else (seconds / 3600, "hour")
    return f"about {counted(round(float(f'{count:.2g}')), unit)}"


def _stages(spec: Spec, sizes: dict[str, int]) -> Iterator[tuple[Any, float]]:
    """What each of a seed's stages depends on, and its seconds."""
    edges, usual = (
        (2 * sizes["edges"] + sizes["nodes"]) / 1e6,
        defaults_for(spec.level, spec.method),
    )
    items = spec.size or (spec.per_class or 0) * sizes["classes"] or sizes["train"]
    nodes = items * (sizes["nodes"] / sizes["graphs"] if spec.level == "graph" else 1) / 1e3

    def cost(name: str, edges: float = edges) -> float:
        fixed, by_edges, by_nodes = PACES.get(f"{spec.level} {name}", PACES.get(name, QUICK))
        return fixed + by_edges * edges + by_nodes * nodes

    if steps := spec.pretrain_steps:
        yield (
            steps,
            cost("pretrain", min(edges, PRETRAINED_EDGES)) * steps / usual["pretrain_steps"],
        )
    if spec.spectrum:
        yield (steps, spec.spectrum, spec.p), cost("sampled" if spec.p else "exact")
    if spec.method != "whole":
        length = spec.steps / usual["steps"] if spec.steps else 1
        yield (spec.label, spec.budget), cost(spec.method) * length
    yield (spec.label, spec.budget, spec.evaluator, steps), cost(spec.evaluator)
