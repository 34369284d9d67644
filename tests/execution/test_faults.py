"""Things go wrong in real processes, and no finished work is lost."""

import errno
import multiprocessing
import os
import shutil
import signal

import pytest

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_app.shared import actions
from lightgntk_core.cli import main
from lightgntk_core.encoders import pretraining
from lightgntk_core.execution.reopening import distilled_set, weights_of
from lightgntk_core.execution.running import execute
from lightgntk_core.version import STAGES
from lightgntk_core.workspace.runs import Run

resource = pytest.importorskip("resource", reason="these tests fork")
SPEC = lg.Spec(
    dataset="motifs-150",
    level="graph",
    method="ridge",
    pretrain_steps=3,
    per_class=2,
    seeds=2,
    device="cpu",
)


def forked(work):
    """The exit status of a child process."""
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    return child.exitcode


def outcome(result):
    return result.scores, [seed.selected for seed in result.seeds]


@pytest.mark.parametrize("stage", STAGES)
def test_a_run_killed_at_any_stage_resumes_to_the_same_result(stage, home):
    earlier = lg.run(SPEC)
    shutil.rmtree(home / "cache")
    run = Run.create(SPEC.model_dump())

    def die(status):
        if (status["seed"], status["stage"]) == (1, stage):
            os.kill(os.getpid(), signal.SIGKILL)

    assert forked(lambda: execute(run, die)) == -signal.SIGKILL
    assert run.status()["state"] == "interrupted"
    assert distilled_set(Run.find(earlier.run), 1).ids == earlier.seeds[1].selected
    assert outcome(execute(run.requeue())) == outcome(earlier)


def test_a_full_disk_gives_a_message_and_leaves_the_rest_usable(home, capfd):
    earlier = lg.run(SPEC)

    def run_with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        main(["run", "--dataset", "motifs-150", "--pretrain-steps", "2"])

    assert forked(run_with_no_room) == 2
    assert "File too large" in (said := capfd.readouterr().err) and "Traceback" not in said
    failed, kept = Run.all()
    assert failed.status()["state"] == "failed" and outcome(lg.Result.of(kept)) == outcome(earlier)
    assert not [*home.rglob("*.part")] and execute(failed.requeue()).scores


def test_a_disk_with_no_room_for_a_state_still_records_the_failure(home):
    run = Run.create(SPEC.model_dump())

    def with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        for attempt in (lambda: execute(run), run.requeue, lambda: lg.run(SPEC)):
            with pytest.raises((OSError, lg.UserError), match="File too large"):
                attempt()

    assert forked(with_no_room) == 0
    assert "The disk is full" in run.status()["error"]
    assert [*home.glob("workspace/runs/*")] == [run.folder] and execute(run.requeue()).scores


def test_a_disk_that_fills_during_a_launch_leaves_no_run_waiting(monkeypatch):
    def create_until_full(*arguments, create=Run.create):
        if Run.all():
            raise OSError(errno.ENOSPC, "No space left on device")
        return create(*arguments)

    specs = [SPEC, *SPEC.baselines()]
    monkeypatch.setattr(Run, "create", create_until_full)
    monkeypatch.setattr(services, "workers", lambda: None)
    assert actions.launch(specs) is None and Run.all() == []
    actions.complete(specs)
    assert ["The disk is full" in run.status()["error"] for run in Run.all()] == [True]


@pytest.mark.parametrize("pattern", ["**/*.val", "cache.db"])
def test_a_corrupt_cache_is_recomputed_and_then_serves_again(pattern, home, monkeypatch):
    first, calls, pretrain = lg.run(SPEC), [], pretraining.pretrain
    for path in (home / "cache/stages").glob(pattern):
        data = path.read_bytes()
        path.write_bytes(data[:-200] + b"?" * 200 if path.suffix == ".val" else data[::-1])
    monkeypatch.setattr(pretraining, "pretrain", lambda *a: calls.append(1) or pretrain(*a))
    assert outcome(lg.run(SPEC)) == outcome(first) and len(calls) == 2
    assert outcome(lg.run(SPEC)) == outcome(first) and len(calls) == 2


def test_a_cache_deleted_at_every_step_changes_nothing(home):
    first = lg.run(SPEC)
    assert outcome(lg.run(SPEC, lambda _: shutil.rmtree(home / "cache", True))) == outcome(first)


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b"\0" * 99])
def test_a_damaged_run_is_named_and_hides_no_other(content, capsys):
    good, bad, worn = (Run.find(lg.run(SPEC).run) for _ in range(3))
    for path in (bad.folder / "run.json", worn.set_path(0), worn.weights_path(0, "tuned")):
        path.write_bytes(content)
    with pytest.raises(SystemExit):
        main(["runs"])
    listed, said = capsys.readouterr()
    assert good.id in listed and bad.id not in listed and str(bad.folder) in said
    for opening in (distilled_set, weights_of):
        with pytest.raises(lg.UserError, match="damaged"):
            opening(worn)
        assert opening(worn, 1)
