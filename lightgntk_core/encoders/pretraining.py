"""Pretrain the backbone without labels: link prediction plus masked-feature reconstruction."""

from dataclasses import replace
from functools import reduce
from operator import add

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightgntk_core.encoders.adam import Adam
from lightgntk_core.encoders.gin import Gin, HopGin, Layer, make_gin
from lightgntk_core.encoders.propagation import principal_directions
from lightgntk_core.encoders.randomness import Linear, subsample
from lightgntk_core.encoders.receptive_field import Hop
from lightgntk_core.graphs.graph import Graph, induced
from lightgntk_core.graphs.sparse import Matrix, Sparse
from lightgntk_core.progress import Progress, silent
from lightgntk_core.tasks.task import Task

STEP_NODES = 2048
"""Nodes in one step over many graphs."""
WHOLE_NODES = 20_000
"""A single graph above this size is seen through sampled subgraphs."""
LINKS = 512
MOST_DIRECTIONS = 512
"""A node's hops keep the GIN's width of directions, or one for each output up to this many."""
MOST_VALUES = 2**23
"""A basis that would hold more numbers than this has fewer directions."""
OWN_TIMES, OWN_NODES = 4, 4096
"""Its own features keep this many times more, which are found on this many nodes."""
WIDE = 8
"""With this many times more dense features, the GIN too learns only within those directions."""


def pretrain(
    task: Task,
    width: int,
    depth: int,
    steps: int,
    generator: torch.Generator,
    progress: Progress = silent,
) -> Gin:
    """A backbone fitted to the training graphs, with all its statistics frozen."""
    graph, _ = task.training_graph
    overview = _sample(graph, 16 * STEP_NODES, generator) if len(graph.sizes) > 1 else graph
    gin = make_gin(task.level, graph.x.shape[1], width, depth, generator)
    ranks = ranks_for(width, task.target.width, graph.x.shape[1])
    wide = isinstance(graph.x, Tensor) and graph.x.shape[1] > WIDE * ranks[1]
    if wide and isinstance(gin, HopGin):
        span = torch.linalg.qr(torch.cat(_directions(graph, ranks, generator), 1)).Q
        narrow = replace(task, graph=replace(task.graph.bare, x=task.graph.x @ span))
        return _widened(pretrain(narrow, width, depth, steps, generator, progress), span)
    for layer in _layers(gin):
        layer.normalise()
    gin.to(task.device)
    basis = principal_directions(overview.x, overview.normalised, width, generator)
    centre = (overview.x @ basis).mean(0)
    decode = Linear(width, basis.shape[1], generator).to(task.device)
    project = Linear(width, width, generator).to(task.device)
    optimiser = Adam([*gin.parameters(), *decode.parameters(), *project.parameters()], gin.rate)

    view = None
    for step in range(steps):
        progress(step / steps)
        drawn = _sample(graph, STEP_NODES, generator)
        if drawn is not view:
            view, operator = drawn, drawn.powered(gin.power)
            target = F.normalize(view.x @ basis - centre, dim=1)
        masked = (torch.rand(view.nodes, generator=generator) < gin.masked).to(task.device)
        layers = gin.encode(_Masked(view.x, masked), operator)
        rebuilt = F.normalize(decode(layers[-1][masked]), dim=1)
        loss = -1.5 * (rebuilt * target[masked]).sum() / masked.sum().clamp(min=1)
        if gin.predicts_links:
            loss = loss + _link_loss(gin.link, reduce(add, layers), view, generator)
        else:
            loss = loss + _contrast_loss(project, layers[-1], view, generator)
        optimiser.lr = gin.rate * min(1, 3 * (1 - step / steps))
        optimiser.step(loss)
    if isinstance(gin, HopGin):
        known = basis if basis.shape[1] >= ranks[1] else None
        _set_directions(gin, graph, *_directions(graph, ranks, generator, known))
    return _freeze(gin, overview, task)


def ranks_for(width: int, outputs: int, columns: int) -> tuple[int, int]:
    """How many directions of the features a node keeps for itself, and for each hop.

    >>> ranks_for(64, 7, 1433), ranks_for(64, 500, 1433), ranks_for(64, 500, 10**6)
    ((256, 64), (512, 500), (8, 64))
    """
    most = min(MOST_DIRECTIONS, max(MOST_VALUES // columns, 1))
    rank = max(width, min(outputs, most))
    return min(OWN_TIMES * rank, most, columns), min(rank, columns)


def _directions(
    graph: Graph, ranks: tuple[int, int], generator: torch.Generator, smooth: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The leading principal directions of X, and those of L²X unless they are known."""
    if smooth is None:
        smooth = principal_directions(graph.x, graph.normalised, ranks[1], generator)
    return principal_directions(_some_features(graph), Hop(), ranks[0], generator), smooth


def _set_directions(gin: HopGin, graph: Graph, own: Tensor, smooth: Tensor) -> None:
    """Each basis is scaled so that the features have a spread of 1 in it, whatever their units."""
    x = _some_features(graph)

    def rescaled(basis: Tensor) -> nn.Parameter:
        spread = (x @ basis).var(0, correction=0).sum().sqrt()
        return nn.Parameter((basis / spread.where(spread > 1e-6, 1)).T.contiguous())

    gin.own, gin.smooth = rescaled(own), rescaled(smooth)
    gin.centre = (x @ gin.smooth.detach().T).mean(0)


def _some_features(graph: Graph) -> Matrix:
    return graph.x[subsample(graph.nodes, OWN_NODES, graph.ptr.device)]


def _widened(gin: Gin, span: Tensor) -> Gin:
    """A GIN that reads X · `span`, changed to read X."""
    gin.set_first_weights([weight.detach() @ span.T for weight in gin.first_weights().values()])
    gin.counted = torch.eye(len(span), gin.counted.shape[1], device=span.device)
    return gin


class _Masked:
    """Features with some rows blanked."""

    def __init__(self, x: Matrix, masked: Tensor) -> None:
        self.x, self.kept = x, ~masked[:, None]

    def __matmul__(self, weight: Tensor) -> Tensor:
        return (self.x @ weight) * self.kept


def _sample(graph: Graph, nodes: int, generator: torch.Generator) -> Graph:
    """Random graphs of about `nodes` nodes in all, or part of a single graph that is large."""
    graphs = len(graph.sizes)
    if graphs > 1:
        count = max(4, nodes * graphs // graph.nodes)
        return graph.bare.take(
            torch.randperm(graphs, generator=generator)[:count].to(graph.ptr.device)
        )
    if graph.nodes <= WHOLE_NODES or not len(graph.edges):
        return graph
    return graph.bare.subgraph(_some_links(graph, 2 * nodes, generator).unique())


def _some_links(graph: Graph, count: int, generator: torch.Generator) -> Tensor:
    drawn = torch.randint(len(graph.edges), (count,), generator=generator)
    return graph.edges[drawn.to(graph.ptr.device)]


def _contrast_loss(
    project: nn.Module, h: Tensor, graph: Graph, generator: torch.Generator
) -> Tensor | float:
    """Tell each link's other end from the ends of the other sampled links."""
    if not len(graph.edges):
        return 0.0
    u, v = F.normalize(project(F.embedding(_some_links(graph, LINKS, generator).T, h)), dim=2)
    return F.cross_entropy(2 * u @ v.T, torch.arange(LINKS, device=h.device))


def _link_loss(link: nn.Linear, h: Tensor, graph: Graph, generator: torch.Generator) -> Tensor:
    """Score sampled links above every non-link among sampled nodes; false alarms cost most."""
    u, v = F.embedding(_some_links(graph, 8 * LINKS, generator).T, h)
    nodes = torch.randperm(graph.nodes, generator=generator)[: 3 * LINKS // 2].to(h.device)
    absent = 1 - induced(graph.adjacency, nodes).to_dense()
    some = F.embedding(nodes, h)
    scores = torch.addmm(link.bias, some * link.weight, some.T)
    false_alarms = (F.softplus(scores) * absent).sum() / absent.sum().clamp(min=1)
    return 4 * F.softplus(-link(u * v)).mean() + 32 * false_alarms


@torch.no_grad()
def _freeze(gin: Gin, overview: Graph, task: Task) -> Gin:
    """Measure the normalisation statistics on unmasked data and fold them in."""
    gin.encode(*gin.inputs(overview))
    for layer in _layers(gin):
        layer.freeze()
    x = overview.x
    use = x.T.counts if isinstance(x, Sparse) else x.count_nonzero(0)
    commonest = use.argsort(descending=True, stable=True)[: gin.width]
    gin.counted = F.one_hot(commonest, x.shape[1]).T.float().contiguous()
    graph, anchors = task.training_graph
    return gin.calibrate(graph, replace(task.train, anchors=anchors))


def _layers(gin: Gin) -> list[Layer]:
    return [module for module in gin.modules() if isinstance(module, Layer)]
