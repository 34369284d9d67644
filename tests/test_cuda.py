"""The GPU runs the CPU's code, and must agree with it and with itself."""

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.execution import devices
from lightgntk_core.methods.registry import METHODS
from tests.device_cases import CASES, CONTINUOUS, EVALUATOR_RUNS, METHOD_RUNS, assert_agree
from tests.helpers import DATASET

pytestmark = pytest.mark.cuda
SIZE = 300
RUNS = [
    *((level, method, None) for level, method in METHOD_RUNS if method != "random"),
    *((level, "random", evaluator) for level, evaluator in EVALUATOR_RUNS),
]


@pytest.mark.parametrize("name", CONTINUOUS)
def test_values_agree(name):
    assert_agree(CASES[name]("cuda", SIZE), CASES[name]("cpu", SIZE), 1e-3)


@pytest.mark.parametrize("name", CASES)
def test_the_same_seed_gives_the_same_result(name, home, monkeypatch):
    first = CASES[name]("cuda", SIZE)
    monkeypatch.setenv("LIGHTGNTK_HOME", str(home.with_name("with-no-cache")))
    assert_agree(CASES[name]("cuda", SIZE), first, 0)


@pytest.mark.parametrize("level, method, evaluator", RUNS)
def test_scores_agree_within_seed_noise(level, method, evaluator):
    """Ties, the signs of eigenvectors and dropout differ by device, and training magnifies that."""
    options = {"dataset": DATASET[level], "level": level, "method": method, "evaluator": evaluator}
    options |= {"steps": 30} if METHODS[method].synthetic else {}
    cpu, gpu = (lg.run(lg.Spec(**options, seeds=3, device=device)) for device in ("cpu", "cuda"))
    assert gpu.device == "cuda:0"
    assert gpu.mean == pytest.approx(cpu.mean, abs=5 + 2 * max(cpu.std, gpu.std))


def test_an_idle_worker_keeps_no_memory():
    def held_after(dataset):
        result = lg.run(lg.Spec(dataset=dataset, device="cuda", pretrain_steps=2))
        devices.release()
        return result.peak_memory, torch.cuda.memory_reserved()

    (_, workspaces), (peak, held) = held_after("blocks-300"), held_after("blocks-200000")
    assert held - workspaces < peak / 10
