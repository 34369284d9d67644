"""The memory that a stage adds to a loaded task, from the sizes of its largest arrays.

Each formula counts four-byte numbers. `python -m benchmarks.suite` sets them beside real peaks.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lightgntk_core.data import imported
from lightgntk_core.data.catalogue import Entry
from lightgntk_core.data.sparse import Sparse
from lightgntk_core.data.task import Task
from lightgntk_core.experiments.spec import Spec
from lightgntk_core.kernels.sntk import BYTES_PER_PAIR
from lightgntk_core.methods.registry import EVALUATORS, METHODS
from lightgntk_core.methods.teacher import LANDMARKS
from lightgntk_core.models.backbone import DEPTH, WIDTH
from lightgntk_core.models.gnns import HIDDEN

STAGES = ("distill", "evaluate")
PAIR = BYTES_PER_PAIR // 4
"""What a kernel's recursion holds for one pair of nodes."""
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
        items = spec.size or (spec.per_class or train) * classes
        items = items if METHODS[spec.method].synthetic else min(items, train)
        active, made = float(graph.nodes), float(items)
        if task.level == "graph":
            mean = graph.nodes / len(graph.sizes)
            active, made = int(graph.sizes.max()) + 128 * mean, items * mean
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
    return 3 * s.dense + 3 * s.train * s.classes + 2048 * 2048 * PAIR


def _guided(s: Sizes, spec: Spec) -> float:
    return s.dense + s.nodes * (18 * s.classes + 8 * WIDTH) + 2048 * LANDMARKS * PAIR


def _matching(s: Sizes, spec: Spec) -> float:
    if spec.level != "node":
        return s.made * (8 * s.columns + 40 * WIDTH) + s.classes * 12 * s.columns * 128
    gradients = 6 * s.classes * HIDDEN * (s.columns + s.classes)
    per_pair = 6 * 128 if spec.method == "gcond" else 16
    edges = s.items * (per_pair * s.items + 6 * s.classes * HIDDEN) * (spec.variant == "xa")
    return 1.5 * s.dense + s.nodes * HIDDEN + gradients + edges


def _rule(s: Sizes, spec: Spec) -> float:
    residuals = s.classes if spec.gradient == "loss" else 0
    explicit = 4 * 3 * WIDTH * max(residuals, 1) * bool(spec.mc_rounds)
    return s.samples * (6 * residuals + explicit)


def _ridge(s: Sizes, spec: Spec) -> float:
    return s.train * (3 * s.classes + 4 * WIDTH) + 6 * WIDTH * min(s.train, 4096 * s.classes)


def _gnn(s: Sizes, spec: Spec) -> float:
    return s.nodes * (2 * HIDDEN + 4 * s.classes) + s.stored


_OWN: dict[str, Callable[[Sizes, Spec], float]] = {
    "ridge": _ridge,
    "ridge-synth": lambda s, spec: _ridge(s, spec) + s.made * (8 * s.columns + 20 * WIDTH),
    "lightgntk": _rule,
    "gntk": _rule,
    "sntk-guided": _guided,
    "sntk": lambda s, spec: _kernel(s, spec) + 6 * PAIR * s.items**2 + 8 * s.items * s.columns,
    "gcond": _matching,
    "doscond": _matching,
    "kidd": lambda s, _: 2 * PAIR * s.made * (s.made + min(s.active, 4096)),
    "krr": _kernel,
    **dict.fromkeys(("gcn", "sgc", "appnp", "sage"), _gnn),
}
"""What a method or an evaluator needs for itself. The others need little."""


def estimate(task: Task, spec: Spec, stages: tuple[str, ...] = STAGES, moved: bool = False) -> int:
    """Bytes at the peak of these stages; with the task's own, if it is to be `moved` there."""
    s, method, peaks = Sizes.of(task, spec), METHODS[spec.method], [0.0]
    copied = moved + (task.level == "graph" or task.inductive)
    throughout = (s.stored + 3 * s.entries) * copied + 6 * s.entries * (task.level != "graph")
    embeddings = s.samples * DEPTH[task.level] * WIDTH
    reads = {
        "distill": method.backbone(task.level),
        "evaluate": EVALUATORS[spec.evaluator].backbone,
    }
    if any(reads.get(stage, True) for stage in stages):
        passes = s.active * WIDTH * (14 if task.level == "graph" else 8)
        peaks.append(passes + 3 * embeddings + s.stored + SAMPLING * bool(spec.p))
    for stage, name in zip(STAGES, (spec.method, spec.evaluator), strict=True):
        if stage in stages and name in _OWN:
            peaks.append(_OWN[name](s, spec) + embeddings * method.backbone(task.level))
    return int(4 * (throughout + max(peaks)))
