"""The memory that a run adds to a loaded task, from the sizes of its largest arrays.

Each formula counts four-byte numbers, and each method and evaluator has its own.
`python -m benchmarks.suite` sets them beside real peaks.
"""

import torch

from lightgntk_core.component import Sizes
from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.encoders.pretraining import STEP_NODES, ranks_for
from lightgntk_core.encoders.recipes import PretrainedGin
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.graphs.sparse import Sparse, batch_size_for
from lightgntk_core.methods.budget import ladder, quota
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.tasks.levels import BATCH_NODES, GRAPHS_A_STEP
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import imported

WHOLE_RUN = ("distill", "evaluate")
SAMPLING = 2**26
"""A chunk of eigenvectors, or of subgraphs' features."""


def loading(entry: Entry) -> int:
    """Bytes to open a user's dataset: its file, read and parsed, and a sort of its edges."""
    files = imported.root().glob(f"{entry.name}/{imported.TENSORS}")
    stored = sum(path.stat().st_size for path in files)
    return 3 * stored + 96 * imported.record(entry.name).statistics["edges"]


def estimate(
    task: Task,
    spec: Spec,
    stages: tuple[str, ...] = WHOLE_RUN,
    device: torch.device | None = None,
) -> int:
    """Bytes at the peak of these stages; with the task's own, if it must move to the `device`."""
    device = device or task.device
    level, options = task.level, spec.model_dump()
    method = METHODS[spec.method].configured(level, options)
    evaluator = EVALUATORS[spec.evaluator].configured(level, options)
    recipe = PretrainedGin.configured(level, options)
    sizes, one_graph = _sizes(task, spec, recipe, device), len(task.graph.sizes) == 1

    copies = int(device != task.device) + int(task.inductive or not one_graph)
    throughout = copies * (sizes.stored + 3 * sizes.entries)
    if one_graph:  # Operators, and the neighbourhoods that selected items bring.
        throughout += 6 * sizes.entries + (0 if method.synthetic else sizes.stored)

    embeddings = sizes.samples * sizes.layers * sizes.width
    if level.of_nodes:  # Its own features and each hop's may join the GIN's part.
        own, hop = ranks_for(sizes.width, sizes.outputs, sizes.columns)
        embeddings += sizes.samples * (own + sizes.layers * hop)
    users = {"pretrain": recipe, "distill": method, "evaluate": evaluator}
    held = embeddings if method.needs_encoder(level) else 0
    peaks = [users[stage].memory(sizes) + held for stage in stages]
    if "pretrain" in stages or any(users[stage].needs_encoder(level) for stage in stages):
        sampling = SAMPLING if spec.p else 0
        peaks.append(max(recipe.memory(sizes), 3 * embeddings) + sizes.stored + sampling)
    return int(4 * (throughout + max(peaks)))


def _sizes(task: Task, spec: Spec, recipe: PretrainedGin, device: torch.device) -> Sizes:
    graph, x = task.graph, task.graph.x
    method = METHODS[spec.method]
    size = ladder(task, method)[-1] if spec.size == AUTO else spec.size
    items = sum(quota(task, spec.per_class, size, method)[0])
    active, made = float(graph.nodes), float(items)
    if len(graph.sizes) > 1:
        mean = graph.nodes / len(graph.sizes)
        embedded = batch_size_for(device, BATCH_NODES)
        step = max(min(items, GRAPHS_A_STEP) * mean, 4 * mean, 16 * STEP_NODES, embedded)
        active, made = min(active, int(graph.sizes.max()) + step), items * mean
    return Sizes(
        level=task.level,
        nodes=graph.nodes,
        entries=len(graph.adjacency.columns),
        columns=x.shape[1],
        stored=3 * len(x.columns) + 2 * len(x) if isinstance(x, Sparse) else x.numel(),
        outputs=task.target.width,
        train=len(task.train),
        samples=len(task.train) + len(task.valid) + len(task.test),
        items=items,
        made=made,
        active=active,
        width=recipe.width,
        layers=recipe.layers,
        batching=batch_size_for(device, 1),
    )
