import shutil
import time

import psutil
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.encoders import pretraining
from lightgntk_core.errors import Cancelled
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.execution.running import execute
from lightgntk_core.execution.workers import Workers
from lightgntk_core.pipeline import stages
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests.helpers import DATASET, LEVELS

QUICK = {"dataset": "motifs-150", "pretrain_steps": 3, "per_class": 2, "device": "cpu"}


def queued(launch=None, **options):
    return Run.create(lg.Spec(**QUICK | options).model_dump(), launch)


def wait_for(run, state):
    deadline = time.monotonic() + 90
    while run.status()["state"] != state:
        assert time.monotonic() < deadline, run.status()
        time.sleep(0.05)


@pytest.mark.parametrize("level", LEVELS)
def test_same_seed_gives_the_same_result_and_runs_outlive_the_cache(level, home):
    spec = lg.Spec(**QUICK | {"dataset": DATASET[level], "level": level, "seeds": 2})
    first = lg.run(spec)
    shutil.rmtree(home / "cache")
    assert Result.of(Run.find(first.run)).summary() == first.summary()
    assert distilled_set(Run.find(first.run), 1).ids == first.seeds[1].selected
    state = torch.get_rng_state()
    second = lg.run(spec)
    assert torch.equal(state, torch.get_rng_state())
    assert second.scores == first.scores
    assert second.summary()["selected"] == first.summary()["selected"]
    assert first.seeds[0].selected != first.seeds[1].selected
    assert ("no fine-tuning" in first.references) == (level == "edge")


def test_only_the_stages_that_changed_are_computed(monkeypatch):
    calls = []
    for module, name in ((pretraining, "pretrain"), (stages, "decompose"), (stages, "embed")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, n=name, f=real: calls.append(n) or f(*a))

    def computed(**options):
        calls.clear()
        return lg.run(lg.Spec(**QUICK | {"p": 0.2} | options)), list(calls)

    first, cold = computed()
    assert cold == ["pretrain", "embed", "decompose"]
    assert computed(per_class=3)[1] == computed(method="herding")[1] == []
    assert computed(p=0.6)[1] == ["embed"]
    assert computed()[0].seconds == first.seconds


def test_the_python_steps_agree_with_a_run():
    task = lg.load("blocks-300", split_seed=3)
    distilled = lg.distill(task, per_class=2, seed=3, pretrain_steps=3)
    result = lg.run(lg.Spec(dataset="blocks-300", per_class=2, seed=3, pretrain_steps=3))
    assert (distilled.ids, lg.evaluate(task, distilled).score) == (
        result.seeds[0].selected,
        result.mean,
    )


def test_cancelling_stops_a_run_and_keeps_its_folder():
    run = queued(pretrain_steps=10_000)
    with pytest.raises(Cancelled):
        execute(run, lambda status: status["stage"] == "pretrain" and run.cancel())
    assert run.status() == {"state": "cancelled"}


def test_workers_resume_the_queue_and_survive_a_death():
    doomed, skipped, after = queued("a", pretrain_steps=100_000), queued("a"), queued("a")
    skipped.cancel()
    before, workers = set(psutil.Process().children()), Workers()
    try:
        workers.resume()
        wait_for(doomed, "running")
        for child in set(psutil.Process().children()) - before:
            if "popen_loky" in " ".join(child.cmdline()):
                child.kill()
        wait_for(after, "done")
    finally:
        workers.close()
    assert [run.status()["state"] for run in (doomed, skipped)] == ["interrupted", "cancelled"]
