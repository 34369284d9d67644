"""The memory that a stage adds to a loaded task, from the sizes of its largest arrays.

Each formula counts four-byte numbers. `python -m benchmarks.suite` sets them beside real peaks.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lightgntk_core.data import imported
from lightgntk_core.data.catalogue import Entry
from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import Task
from lightgntk_core.evaluation import krr
from lightgntk_core.evaluation.training import GRAPHS_A_STEP
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.kernels.sntk import BYTES_PER_PAIR
from lightgntk_core.methods import doscond_graphs, gcond, kidd, ridge, teacher
from lightgntk_core.methods.budget import quota
from lightgntk_core.methods.registry import EVALUATORS, METHODS
from lightgntk_core.models.backbone import DEPTH, WIDTH
from lightgntk_core.models.gnns import HIDDEN
from lightgntk_core.models.pretraining import STEP_NODES

WHOLE_RUN = ("distill", "evaluate")
PAIR = BYTES_PER_PAIR // 4
"""What a kernel's recursion holds for one pair of nodes."""
TILE = 2048
"""The rows of a kernel that are held at once."""
SAMPLING = 2**26
"""A chunk of eigenvectors, or of subgraphs' features."""


@dataclass(frozen=True)
class Sizes:
    """`stored` counts the features as they are held, and `dense` as they would be in full.

    `active` is the most nodes in one pass of a model, and `made` the nodes in the distilled set.
    """

    nodes: int
    entries: int
    columns: int
    stored: int
    classes: int
    train: int
    samples: int
    items: int
    active: float
    made: float

    @property
    def dense(self) -> int:
        return self.nodes * self.columns

    @staticmethod
    def of(task: Task, spec: Spec) -> "Sizes":
        graph, x, train, classes = task.graph, task.graph.x, len(task.train), len(task.classes)
        items = sum(quota(task, spec.per_class, spec.size, METHODS[spec.method])[0])
        active, made = float(graph.nodes), float(items)
        if task.level == "graph":
            mean = graph.nodes / len(graph.sizes)
            step = max(min(items, GRAPHS_A_STEP) * mean, 4 * mean, 16 * STEP_NODES)
            active, made = min(active, int(graph.sizes.max()) + step), items * mean
        return Sizes(
            graph.nodes, len(graph.adjacency.columns), x.shape[1],
            3 * len(x.columns) + 2 * len(x) if isinstance(x, Sparse) else x.numel(),
            classes, train, train + len(task.valid) + len(task.test), items, active, made,
        )  # fmt: skip


def loading(entry: Entry) -> int:
    """Bytes to open a user's dataset: its file, read and parsed, and a sort of its edges."""
    stored = sum(
        path.stat().st_size for path in imported.root().glob(f"{entry.name}/{imported.TENSORS}")
    )
    return 3 * stored + 96 * imported.record(entry.name).statistics["edges"]


def _kernel(s: Sizes, spec: Spec) -> float:
    return 3 * s.dense + 3 * s.train * s.classes + TILE * krr.LANDMARKS * PAIR


def _guided(s: Sizes, spec: Spec) -> float:
    return s.dense + s.nodes * (18 * s.classes + 8 * WIDTH) + TILE * teacher.LANDMARKS * PAIR


def _matching(s: Sizes, spec: Spec) -> float:
    if spec.level != "node":
        return (
            s.made * (8 * s.columns + 40 * WIDTH)
            + s.classes * 12 * s.columns * doscond_graphs.HIDDEN
        )
    gradients = 6 * s.classes * HIDDEN * (s.columns + s.classes)
    per_pair = 6 * gcond.HIDDEN if spec.method == "gcond" else 16
    edges = s.items * (per_pair * s.items + 6 * s.classes * HIDDEN) * (spec.variant == "xa")
    return 1.5 * s.dense + s.nodes * HIDDEN / 2 + gradients + edges


def _kidd(s: Sizes, spec: Spec) -> float:
    made = min(s.made, kidd.MOST_NODES)  # It refuses more by itself.
    return PAIR * made * (made + min(s.nodes, kidd.REAL_NODES))


def _gin(s: Sizes, spec: Spec) -> float:
    return s.active * WIDTH * (12 if spec.level == "graph" else 6)


def _rule(s: Sizes, spec: Spec) -> float:
    residuals = s.classes if spec.gradient == "loss" else 0
    explicit = 4 * 3 * WIDTH * max(residuals, 1) * bool(spec.mc_rounds)
    return s.samples * (6 * residuals + explicit)


def _ridge(s: Sizes, spec: Spec) -> float:
    return s.train * (3 * s.classes + 4 * WIDTH) + 6 * WIDTH * min(
        s.train, ridge.CANDIDATES * s.classes
    )


def _gnn(s: Sizes, spec: Spec) -> float:
    trained = min(s.items / s.train, 1)
    return s.nodes * ((1 + 5 * trained) * HIDDEN + 4 * s.classes) + s.stored


_OWN: dict[str, Callable[[Sizes, Spec], float]] = {
    "ridge": _ridge,
    "ridge-synth": lambda s, spec: _ridge(s, spec) + s.made * (8 * s.columns + 20 * WIDTH),
    "lightgntk": _rule,
    "gntk": _rule,
    "sntk-guided": _guided,
    "sntk": lambda s, spec: _kernel(s, spec) + 6 * PAIR * s.items**2 + 8 * s.items * s.columns,
    "gcond": _matching,
    "doscond": _matching,
    "kidd": _kidd,
    "krr": _kernel,
    "gin": _gin,
    **dict.fromkeys(("gcn", "sgc", "appnp", "sage"), _gnn),
}
"""What a method or an evaluator needs for itself. The others need little."""


def estimate(
    task: Task, spec: Spec, stages: tuple[str, ...] = WHOLE_RUN, moved: bool = False
) -> int:
    """Bytes at the peak of these stages; with the task's own, if it is to be `moved` there."""
    s, method, peaks = Sizes.of(task, spec), METHODS[spec.method], [0.0]
    copied = moved + (task.level == "graph" or task.inductive)
    throughout = (s.stored + 3 * s.entries) * copied
    if task.level != "graph":  # Operators, and the neighbourhoods that selected items bring.
        throughout += 6 * s.entries + s.stored * (not method.synthetic)
    embeddings = s.samples * DEPTH[task.level] * WIDTH
    reads = {
        "distill": method.backbone(task.level),
        "evaluate": EVALUATORS[spec.evaluator].backbone,
    }
    if any(reads.get(stage, True) for stage in stages):
        peaks.append(max(_gin(s, spec), 3 * embeddings) + s.stored + SAMPLING * bool(spec.p))
    for stage, name in zip(WHOLE_RUN, (spec.method, spec.evaluator), strict=True):
        if stage in stages and name in _OWN:
            peaks.append(_OWN[name](s, spec) + embeddings * method.backbone(task.level))
    return int(4 * (throughout + max(peaks)))
