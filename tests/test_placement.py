"""Without a GPU: every stage keeps its tensors on the device, and never waits for each sample."""

import numpy as np
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.encoders.adam import Adam
from lightgntk_core.evaluators import training, trial
from lightgntk_core.execution import devices
from lightgntk_core.execution.footprint import estimate
from lightgntk_core.graphs.sparse import batch_size_for
from lightgntk_core.kernels.greedy import Fit, greedy, objective
from lightgntk_core.pipeline import options
from lightgntk_core.tasks.levels import BATCH_NODES
from lightgntk_core.tasks.targets import Classes
from tests.device_cases import CASES, SMALL, assert_agree, prepared
from tests.simulated import CPU, DEVICE, Simulation

LARGE = 3 * SMALL
SLACK = 10
"""Waits that a line may gain from more batches. Even a test split gains more samples."""


@pytest.fixture(autouse=True)
def simulated_gpu(monkeypatch):
    """`cuda` names the simulated device, and training stops after one round."""

    def briefly(
        model, train_round, validate, rounds, patience, progress, train=trial.train_to_best
    ):
        return train(model, train_round, validate, 1, 1, progress)

    def settled(given, settle=options.settled):
        return settle(given | {"device": "cuda"} if given.get("device") == str(DEVICE) else given)

    monkeypatch.setattr(devices, "resolve", lambda name: CPU if name in ("cpu", "auto") else DEVICE)
    monkeypatch.setattr(options, "settled", settled)
    for module in (trial, training):
        monkeypatch.setattr(module, "train_to_best", briefly)


def check(case):
    expected = case("cpu", SMALL)
    with Simulation() as small:
        assert_agree(case("cuda", SMALL), expected, 1e-4)
    with Simulation() as large:
        case("cuda", LARGE)
    assert small.waits, "nothing reached the device"
    assert not small.races, "these lines would give a different result each time"
    growth = {line: more for line, more in (large.waits - small.waits).items() if more > SLACK}
    assert not growth, "these lines wait for the device more often as the dataset grows"


@pytest.mark.parametrize("name", CASES)
def test_the_device_agrees_with_the_cpu_and_waits_for_no_sample(name):
    check(CASES[name])


def test_a_wait_for_each_sample_is_caught():
    def case(device, size):
        return sum(each.item() for each in torch.ones(size // 10, device=devices.resolve(device)))

    with pytest.raises(AssertionError, match=r"(?s)more often.*test_placement.py:\d+': 20"):
        check(case)


def test_a_race_is_caught_even_in_a_backward_pass():
    def case(device, size):
        x = torch.ones(size, device=devices.resolve(device), requires_grad=True)
        return torch.autograd.grad(x.index_select(0, x.long()).sum(), x)

    with pytest.raises(AssertionError, match="a different result each time"):
        check(case)


class Careless(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.sum())
    backward = staticmethod(lambda ctx, grad: grad.expand(3) * torch.ones(3))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.cat([x, torch.zeros(1)]),
        lambda x: torch.zeros(()).add_(x.sum()),
        lambda x: torch.ones(3)[x.long()],
        lambda x: x.index_select(0, torch.tensor([0])),
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: x.long() @ x.long(),
        lambda x: Adam([w := x.outer(x).T.requires_grad_()], 1).step(w.sum()),
        lambda x: x.numpy(),
        lambda x: np.asarray(x),
        lambda x: Careless.apply(x.requires_grad_()).backward(),
    ],
)
def test_what_cuda_refuses_is_refused(mistake):
    mistake(torch.ones(3))
    with Simulation(), pytest.raises((RuntimeError, TypeError), match="device"):
        mistake(torch.ones(3, device=DEVICE))


@pytest.mark.parametrize(
    "waits, use",
    [
        (0, lambda x: x * torch.tensor(2)),
        (0, lambda x: x[x].cumsum(0).sort()),
        (0, lambda x: x.repeat_interleave(x, output_size=3)),
        (0, lambda x: torch.linalg.solve_ex(x.diag().float(), x.float())),
        (1, lambda x: torch.linalg.solve(x.diag().float(), x.float())),
        (1, lambda x: x.repeat_interleave(x)),
        (1, lambda x: x[torch.tensor([0])]),
        (1, lambda x: x[x > 0]),
        (1, lambda x: x[x.argmin()]),
        (1, lambda x: bool(x.any())),
        (1, lambda x: x.tolist()),
        (1, lambda x: x.cpu().numpy()),
        (1, lambda x: x.new_tensor([1])),
        (1, lambda x: x.nonzero()),
        (1, lambda x: x.unique()),
        (1, lambda x: x.bincount()),
    ],
)
def test_what_cuda_allows_is_allowed_and_its_waits_are_counted(waits, use):
    with Simulation() as simulation:
        use(torch.ones(3, dtype=torch.long, device=DEVICE))
    assert simulation.waits.total() == waits


def test_a_run_copies_no_dataset_back_to_hash_it():
    task, _ = prepared("graph", SMALL)
    with Simulation() as simulation:
        there = task.to(DEVICE)
        hashes = there.fingerprint, there.content, there.visible.content
    assert hashes == (task.fingerprint, task.content, task.visible.content)
    assert not simulation.bytes_back


def test_a_greedy_pick_takes_few_operations_and_no_wait():
    def cost(picks):
        with Simulation() as simulation:
            h, y = torch.randn(40, 6).to(DEVICE), (torch.arange(40) % 2).to(DEVICE)
            target = Classes(("a", "b"), "accuracy")
            fit = Fit([h[::2], h[1::2]], target.matrix(y[:2]), *objective(h, y, target), 0.3)
            greedy(fit, [picks] * 2, sweeps=0)
        return np.array([simulation.launches, simulation.waits.total()])

    launches, waits = (cost(15) - cost(5)) / 20
    assert launches <= 35 and waits == 0


def test_the_memory_estimate_allows_for_a_gpus_larger_batches():
    task, spec = lg.load("motifs-20000"), lg.Spec(dataset="motifs-20000", level="graph")
    on_cpu, on_gpu = (estimate(task, spec, ("evaluate",), device) for device in (CPU, DEVICE))
    one_layer = 4 * batch_size_for(DEVICE, BATCH_NODES) * 64
    assert on_gpu > on_cpu + 6 * one_layer
