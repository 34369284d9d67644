import math

import pytest
import torch

from lightgntk_core import UserError
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.kernels import ridge, sntk
from lightgntk_core.kernels.sntk import Kernel
from tests.helpers import assert_close, random_graph


def naive(x, mean, rounds, depth):
    """The textbook recursion on all pairs, in float64."""
    sigma = theta = x.double() @ x.double().T
    for _ in range(rounds):
        sigma, theta = mean @ sigma @ mean.T, mean @ theta @ mean.T
        for _ in range(depth):
            scale = torch.outer(sigma.diag(), sigma.diag()).sqrt()
            rho = (sigma / scale).nan_to_num(0).clamp(-1, 1)
            k0 = (math.pi - rho.acos()) / math.pi
            sigma = scale * (rho * k0 + (1 - rho**2).sqrt() / math.pi)
            theta = theta * k0 + sigma
    return theta


def awkward():
    """Two graphs with an isolated zero row, a linked zero row and a pair of duplicate nodes."""
    graph = random_graph([30, 8])
    edges = graph.edges[~torch.isin(graph.edges, torch.tensor([0, 1, 2])).any(1)]
    graph.x[[0, 5]], graph.x[2] = 0, graph.x[1]
    return Graph(graph.x, adjacency_of(edges, 38), graph.ptr)


@pytest.mark.parametrize("rounds", range(1, 6))
@pytest.mark.parametrize("depth", range(1, 6))
def test_tiled_kernel_matches_the_oracle(rounds, depth, monkeypatch):
    monkeypatch.setattr(sntk, "TILE", 3)
    monkeypatch.setattr(sntk, "DEEP_TILE", 20)
    graph, kernel, rows = awkward(), Kernel("sntk", rounds, depth), torch.tensor([9, 0, 1, 2, 5])
    expected = naive(graph.x, graph.averaging.to_dense().double(), rounds, depth)
    real, other = graph.take(slice(0, 1)), graph.take(slice(1, 2))
    left = kernel.prepare(real.x, real.averaging)
    right = kernel.prepare(other.x, other.averaging.to_dense())
    assert_close(kernel(left[rows], right), expected[rows, 30:], 1e-4)
    some = kernel.prepare(real.x, real.averaging, rows=rows)
    assert_close(kernel(some, right), expected[rows, 30:], 1e-4)
    assert_close(kernel(left, left), expected[:30, :30], 2e-3)


def test_ablation_kernels_ignore_structure():
    graph = awkward()
    plain = naive(graph.x, torch.eye(38).double(), 2, 2)
    for kind, expected in (("ntk", plain), ("dot", graph.x @ graph.x.T)):
        nodes = Kernel(kind).prepare(graph.x, graph.averaging)
        assert_close(Kernel(kind)(nodes, nodes), expected)


def test_kernel_is_the_ntk_of_a_wide_network():
    graph, width, rounds, depth = random_graph([6], columns=4), 1024, 2, 2
    mean, total, draws = graph.averaging.to_dense(), 0, 12
    for _ in range(draws):
        shapes = [(4, width), *[(width, width)] * (rounds * depth - 1), (width, 1)]
        weights = [torch.randn(shape, requires_grad=True) for shape in shapes]
        h = graph.x @ weights[0]
        for index, weight in enumerate(weights[1:]):
            h = (mean @ h if index % depth == 0 else h).relu() @ weight * (2 / width) ** 0.5
        grads = [torch.autograd.grad(output, weights, retain_graph=True) for output in h[:, 0]]
        for layer in zip(*grads, strict=True):
            jacobian = torch.stack(layer).flatten(1)
            total = total + jacobian @ jacobian.T / draws
    kernel = Kernel("sntk", rounds, depth)
    nodes = kernel.prepare(graph.x, graph.averaging)
    assert_close(total, kernel(nodes, nodes), 0.06)


def test_gradients_pass_gradcheck_diagonal_included():
    kernel, real = Kernel(), random_graph([7], columns=3)
    target = kernel.prepare(real.x.double(), real.averaging)

    def both(x, weights):
        support = kernel.prepare(x, (weights + 3 * torch.eye(4)).softmax(1))
        return kernel(target, support), kernel(support, support)

    inputs = [torch.randn(4, n, dtype=torch.float64, requires_grad=True) for n in (3, 4)]
    assert torch.autograd.gradcheck(both, inputs)


def test_zero_rows_and_duplicates_give_finite_gradients_and_solves():
    x = awkward().x.requires_grad_()
    nodes = Kernel().prepare(x)
    own = Kernel()(nodes, nodes)
    y = torch.randn(38, 2)
    y[0], y[5], y[2] = 0, 0, y[1]
    fitted = own @ ridge.dual(own, y, 1e-6)
    assert torch.autograd.grad(fitted.square().sum(), x)[0].isfinite().all()
    assert_close(fitted, y, 1e-2)
    assert ridge.dual(torch.zeros(3, 3), torch.ones(3, 2), 1.0).isfinite().all()


def test_a_hub_never_makes_a_square_matrix_and_deep_rounds_are_refused(monkeypatch):
    def star(leaves):
        edges = torch.stack([torch.zeros(leaves), torch.arange(1, leaves + 1)], 1)
        return Graph.single(torch.randn(leaves + 1, 2), adjacency_of(edges, leaves + 1))

    sizes, apply = [], sntk._Layers.apply
    monkeypatch.setattr(
        sntk._Layers, "apply", lambda m, *rest: sizes.append(m.numel()) or apply(m, *rest)
    )
    Kernel(rounds=2, depth=1).prepare(star(4000).x, star(4000).averaging)
    assert max(sizes) <= 4001 * 2 * sntk.TILE
    with pytest.raises(UserError, match=r"3 rounds the kernel needs about 14\.9 GB"):
        Kernel(rounds=3).prepare(star(20_000).x, star(20_000).averaging)


def test_nystrom_with_every_landmark_is_the_exact_fit():
    nodes, y = Kernel().prepare(torch.randn(20, 6)), torch.randn(20, 3)
    own = Kernel()(nodes, nodes)
    [fit] = ridge.nystrom([(own[:7], y[:7]), (own[7:], y[7:])], own, [0.5])
    assert_close(fit, ridge.dual(own, y, 0.5), 1e-3)
