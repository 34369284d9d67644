"""The GPU runs the CPU's code, and must agree with it."""

from copy import deepcopy

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.data.tree import moved
from lightgntk_core.kernels.embedding import Sampling, embed
from lightgntk_core.kernels.sntk import Kernel
from lightgntk_core.methods import ridge
from lightgntk_core.methods.distilled import Problem
from lightgntk_core.methods.registry import METHODS, evaluators_for, methods_at
from tests.helpers import DATASET, LEVELS, assert_close, backbone_at, random_graph, task_at

pytestmark = pytest.mark.cuda
RUNS = [
    (level, method, evaluator)
    for level in LEVELS
    for method in methods_at(level)
    for evaluator in (evaluators_for(method, level) if method == "random" else [None])
]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("strategy", ["exact", "bernoulli", "top", "bottom", "weighted"])
def test_embeddings_agree(level, strategy):
    task, backbone = task_at(level).visible, backbone_at(level)
    sampling = None if strategy == "exact" else Sampling(strategy, 0.3, 0)
    gpu = embed(deepcopy(backbone).cuda(), task.to("cuda:0"), sampling)
    assert_close(gpu.train, embed(backbone, task, sampling).train, 1e-3)


def test_ridge_picks_agree():
    task = task_at("node").visible
    problem = Problem(task, [3] * 5, embed(backbone_at("node"), task))
    cpu, gpu = (ridge.select(moved(problem, device), 0.3, False) for device in ("cpu", "cuda:0"))
    assert cpu.picks.tolist() == gpu.picks.tolist()


def test_sntk_and_its_gradient_agree():
    results = []
    for device in ("cpu", "cuda:0"):
        graph = moved(random_graph([200]), device)
        x = (graph.x[:9] + 1).requires_grad_()
        theta = Kernel()(Kernel().prepare(graph.x, graph.averaging), Kernel().prepare(x))
        results.append((theta, torch.autograd.grad(theta.sum(), x)[0]))
    for cpu, gpu in zip(*results, strict=True):
        assert_close(gpu, cpu, 1e-3)


@pytest.mark.parametrize("level, method, evaluator", RUNS)
def test_scores_agree_within_seed_noise(level, method, evaluator):
    options = {"dataset": DATASET[level], "level": level, "method": method, "evaluator": evaluator}
    options |= {"steps": 30} if METHODS[method].synthetic else {}
    cpu, gpu = (lg.run(lg.Spec(**options, seeds=3, device=device)) for device in ("cpu", "cuda"))
    assert gpu.device == "cuda:0"
    assert gpu.mean == pytest.approx(cpu.mean, abs=5 + 2 * max(cpu.std, gpu.std))
