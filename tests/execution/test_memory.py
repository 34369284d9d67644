"""Work that cannot fit is refused before it starts, with a setting that does fit."""

import re
from dataclasses import replace

import pytest
import torch
from torch.profiler import profile

import lightgntk_core as lg
from lightgntk_core.datasets import generated
from lightgntk_core.execution import footprint, loading, memory_limits
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.dataset import Dataset
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.workspace import library
from lightgntk_core.workspace.runs import Run
from tests.helpers import random_graph, task_at


@pytest.mark.parametrize(
    "options, limit, advice",
    [
        ({"method": "gcond", "per_class": 60, "variant": "xa"}, 0.1, "variant x"),
        ({"method": "sntk", "per_class": 400}, 0.5, "per_class 200"),
        ({"method": "lightgntk"}, 0.1, "method ridge and evaluator finetune"),
        ({"method": "random", "evaluator": "krr"}, 0.1, "evaluator finetune"),
    ],
)
def test_a_refusal_names_a_setting_that_then_runs(options, limit, advice, monkeypatch):
    monkeypatch.setenv(memory_limits.LIMIT, str(limit))
    options |= {"dataset": "blocks-300", "steps": 1, "pretrain_steps": 1}
    options.setdefault("level", "node")
    stages = []
    with pytest.raises(lg.UserError, match=rf"needs about .*B .* free on cpu. With {advice} it"):
        lg.run(lg.Spec.where_applicable(options), lambda status: stages.append(status["stage"]))
    assert set(stages) == {"load"}
    assert advice in Run.all()[0].status()["error"]
    change = dict(re.findall(r"(?:^|and )(\w+) (\w+)", advice))
    assert lg.run(lg.Spec.where_applicable(options | change)).size


def test_advice_is_a_valid_setting_and_a_bad_budget_keeps_its_own_message(monkeypatch):
    task = task_at("node")
    monkeypatch.setenv(memory_limits.LIMIT, "0.1")
    with pytest.raises(lg.UserError, match="With spectrum exact and no p it"):
        lg.distill(task, "ridge", p=0.5)
    with pytest.raises(lg.UserError, match="at most 2,000 items"):
        lg.distill(task, "sntk", per_class=5000)


def test_a_few_large_graphs_are_estimated_by_their_size():
    graph, y = random_graph([2000] * 20), torch.arange(20) % 2
    task = make_task(Dataset(graph, y, ("a", "b")), library.find("motifs"), "graph", 0)
    for options in ({"method": "ridge"}, {"method": "random", "evaluator": "gin"}):
        needed = footprint.estimate(task, lg.Spec(dataset="motifs", per_class=2, **options))
        assert 1000 < needed / graph.nodes < 5000


def test_each_step_of_the_library_is_checked_for_its_own_needs(monkeypatch):
    task = task_at("node")
    monkeypatch.setenv(memory_limits.LIMIT, "0.1")
    distilled = lg.distill(task, "random", evaluator="krr")
    with pytest.raises(lg.UserError, match="With evaluator"):
        lg.evaluate(task, distilled)
    monkeypatch.setenv(memory_limits.LIMIT, "1e-6")
    with pytest.raises(lg.UserError, match="No setting would fit"):
        lg.pretrain(task)
    monkeypatch.setenv(memory_limits.LIMIT, "lots")
    with pytest.raises(lg.UserError, match="must be a number, not 'lots'"):
        lg.distill(task)


def test_a_dataset_too_large_to_open_is_refused(monkeypatch):
    import networkx as nx

    name = lg.load(nx.karate_club_graph(), label="club").name
    monkeypatch.setenv(memory_limits.LIMIT, "1e-6")
    with pytest.raises(lg.UserError, match=f"Opening {name} needs about"):
        lg.load(name)


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory_limits, "CGROUP", limit := tmp_path / "memory.max")
    limit.write_text("1000\n")
    assert memory_limits.free(torch.device("cpu")) < 1000
    limit.write_text("max\n")
    assert memory_limits.free(torch.device("cpu")) > 10**6


def test_running_out_after_all_is_put_plainly(monkeypatch):
    monkeypatch.setattr(Pipeline, "distill", lambda *_: torch.empty(2**55))
    with pytest.raises(lg.UserError, match="Memory ran out"):
        lg.run(lg.Spec(dataset="blocks-300"))
    assert Run.all()[0].status()["error"].startswith("Memory ran out")


@pytest.mark.parametrize(
    "options, shape",
    [
        ({"method": "ridge"}, {"size": 5000}),
        ({"method": "sntk-guided"}, {"size": 3000, "classes": 100}),
        ({"method": "gcond", "variant": "xa", "per_class": 40}, {"size": 1000}),
        ({"method": "doscond"}, {"size": 1000, "columns": 2000}),
    ],
)
def test_estimates_are_near_the_tensors_that_are_really_allocated(options, shape):
    task = make_task(generated.blocks(**shape), library.find("blocks").name, "node", 0)
    options = {"dataset": "blocks", "per_class": 2, "steps": 1, "pretrain_steps": 1} | options
    spec = lg.Spec.where_applicable(options | {"device": "cpu", "level": "node"})
    with profile(profile_memory=True) as seen:
        Pipeline(task, spec, 0).distill()
    events = sorted(seen.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    peak = torch.tensor([event.nbytes() for event in events]).cumsum(0).max()
    assert 0.7 < footprint.estimate(task, spec, ("distill",)) / peak < 2.5


def test_runs_share_the_latest_task_only_while_it_is_the_same_one(monkeypatch):
    def kept(name, seed=0, level=None):
        return loading.load_task(name, level, seed, keep=True)[0]

    first = kept("blocks-300")
    assert kept("blocks-300") is first
    assert lg.load("blocks-300") is not first
    others = kept("blocks-300", 1), kept("blocks-300", 0, "edge"), kept("blocks-301")
    assert first.fingerprint not in {task.fingerprint for task in others}

    official = replace(generated.blocks(302), official=(first.train, first.valid, first.test))
    monkeypatch.setattr(generated, "blocks", lambda size: official)
    assert kept("blocks-302", 0) is kept("blocks-302", 1)
