"""What the methods that edit copies of real graphs or pairs share."""

from torch import Tensor

from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.kernels.ridge import solve, with_bias
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.problem import Problem

MOST_VALUES = 2**26
CHECK_RIDGE = 0.03


def dense(matrix: Matrix) -> Tensor:
    """A dense copy, within the limit."""
    if (values := matrix.shape[0] * matrix.shape[1]) > MOST_VALUES:
        raise UserError(
            f"This synthetic set needs {values:,} dense feature values, over the limit of "
            f"{MOST_VALUES:,}. Lower the budget."
        )
    return matrix.to_dense().clone()


class Copies:
    """Copies of the picked training graphs, whose features `x` are learnt.

    `scale` is a typical feature's range, to which learning rates are relative.
    """

    def __init__(self, problem: Problem, picks: Tensor) -> None:
        task = problem.task
        graph, self.y = task.graph.take(task.train.anchors[picks]), task.train.y[picks]
        self.x = dense(graph.x).requires_grad_()
        self.graph = Graph(self.x, graph.adjacency, graph.ptr)
        self.low, self.high = _column_range(task.training_graph[0])
        ranges = self.high - self.low
        self.scale = float(ranges.sum() / ranges.count_nonzero().clamp(min=1))

    def clamp(self) -> None:
        """Keep each feature within its range in the training graphs."""
        self.x.detach().clamp_(self.low, self.high)

    def snapshot(self, adjacency: Sparse | None = None) -> Synthetic:
        links = self.graph.adjacency if adjacency is None else adjacency
        graph = Graph(self.x.detach().clone(), links, self.graph.ptr)
        return Synthetic(y=self.y, graph=graph)


def validated(
    problem: Problem, made: Synthetic, ridge: float = CHECK_RIDGE
) -> tuple[float, Synthetic]:
    """The validation score of the closed-form head on the set's embeddings, and the set."""
    task, backbone = problem.task, problem.propagating_encoder
    h = with_bias(backbone.embed(backbone.batches(made.graph, made.split)))
    head = ridge_head(h, task.target.matrix(made.y), ridge).float()
    return task.target.metric(with_bias(problem.embeddings.valid) @ head, task.valid.y), made


def ridge_head(h: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """(HᵀH + λI)⁻¹HᵀY, in its dual form."""
    h = h.double()
    return h.T @ solve(h @ h.T, targets, ridge)


def _column_range(graph: Graph) -> tuple[Tensor, Tensor]:
    x = graph.x
    if not isinstance(x, Sparse):
        return x.amin(0), x.amax(0)
    zeros = x.values.new_zeros(x.width)
    low, high = (zeros.scatter_reduce(0, x.columns, x.values, end) for end in ("amin", "amax"))
    return low, high
