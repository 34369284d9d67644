"""What the calling program does to torch, or to its own objects, must not change a result."""

from dataclasses import replace

import pytest
import torch
from torch_geometric.nn import GCN

import lightgntk_core as lg
from lightgntk_core.execution import devices
from tests.golden.cases import CASES, changed, outcome
from tests.golden.test_golden import RECORDED
from tests.helpers import switched

QUICK = {"per_class": 2, "pretrain_steps": 2}


def test_no_stage_draws_from_the_shared_generator_or_needs_a_racing_operator():
    state = torch.get_rng_state()
    with switched(torch.use_deterministic_algorithms, True, False):
        for name, case in CASES.items():
            assert not changed(outcome(case), RECORDED["results"][name]), name
    assert torch.equal(torch.get_rng_state(), state)


def test_a_listener_that_draws_random_numbers_changes_nothing():
    name = "node ridge finetune"
    spec = lg.Spec(dataset="blocks-400", per_class=2, pretrain_steps=3)
    result = lg.run(spec, lambda status: torch.rand(3))
    assert result.seeds[0].selected == RECORDED["results"][name]["picks"]


@pytest.mark.parametrize(
    "setting",
    [
        lambda: switched(torch.set_default_dtype, torch.float64, torch.float32),
        torch.inference_mode,
        lambda: torch.autocast("cpu"),
    ],
    ids=["float64", "inference mode", "autocast"],
)
def test_torchs_settings_change_no_result_and_are_left_alone(setting):
    with setting():
        dtype = torch.get_default_dtype()
        task = lg.load("blocks-400")
        small = lg.distill(task, per_class=2, pretrain_steps=3)
        found = {"picks": small.ids, "scores": lg.evaluate(task, small).score}
        assert torch.get_default_dtype() == dtype and small.to_pyg().x.dtype == torch.float32
    recorded = RECORDED["results"]["node ridge finetune"]
    assert found == {"picks": recorded["picks"], "scores": recorded["scores"][0]}


def test_a_float64_module_works():
    task, module = lg.load("blocks-200"), GCN(32, 8, 1).double()
    small = lg.distill(task, backbone=module)
    assert lg.evaluate(task, small, backbone=module).score > 30


@pytest.mark.parametrize("dataset", ["motifs-150", "blocks-300"])
def test_features_that_are_edited_in_place_are_read_again(dataset):
    def edit(task):
        x = task.graph.x
        values = x.numpy() if isinstance(x, torch.Tensor) else x.values.numpy()
        values[::2] *= -3

    used, unused = lg.load(dataset), lg.load(dataset)
    before = lg.distill(used, **QUICK).ids
    edit(used), edit(unused)
    assert lg.distill(used, **QUICK).ids == lg.distill(unused, **QUICK).ids != before


@pytest.mark.parametrize("evaluator", ["finetune", "sgc", "krr"])
def test_an_edited_set_is_scored_as_it_is(evaluator):
    task = lg.load("blocks-300")
    small = lg.distill(task, pretrain_steps=2)
    assert lg.evaluate(task, small, evaluator).score > 50
    assert lg.evaluate(task, replace(small, y=(small.y + 1) % 5), evaluator).score < 35


def test_an_edited_graph_is_scored_as_it_is():
    task = lg.load("blocks-300")
    small = lg.distill(task, "random", per_class=10)
    assert lg.evaluate(task, small, "sgc").score > 50
    small.graph.x.zero_()
    assert lg.evaluate(task, small, "sgc").score < 45


def test_the_wrong_type_is_named():
    task = lg.load("blocks-100")
    small = lg.distill(task, "random")
    calls = {
        "str": lambda: lg.distill("blocks-100"),
        "dict": lambda: lg.evaluate(task, {}),
        "Selection|Distilled": lambda: lg.evaluate(small, task),
        "not a int": lambda: lg.evaluate(task, small, 3),
        "NoneType": lambda: lg.run(None),
    }
    for kind, call in calls.items():
        with pytest.raises(lg.UserError, match=kind):
            call()


def test_auto_passes_over_a_gpu_that_torch_counts_but_cannot_use(monkeypatch):
    def broken(*sizes, device=None, ones=torch.ones, **options):
        if device is not None and torch.device(device).type == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nMore lines.")
        return ones(*sizes, device=device, **options)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", broken)
    monkeypatch.setattr(devices, "_fault", devices._fault.__wrapped__)
    result = lg.run(lg.Spec(dataset="blocks-100", **QUICK))
    assert result.device == "cpu" and "no kernel image is available." in result.notes[-1]
    assert devices.available() == ["auto", "cpu"]
    with pytest.raises(lg.UserError, match="Cannot use cuda: CUDA error: no kernel image"):
        lg.run(lg.Spec(dataset="blocks-100", device="cuda"))
