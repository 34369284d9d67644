"""A real server is killed, crowded, and left with no room on its disk."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlencode

import numpy as np
import psutil
import pytest
from filelock import FileLock
from playwright.sync_api import expect

import lightgntk_core as lg
from benchmarks import classroom
from benchmarks.driving import COMMAND, launch, press, server, visit
from benchmarks.session import session
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.inspection.lesson import Lesson
from lightgntk_core.pipeline import cache
from lightgntk_core.version import STAGES
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.result import score_text
from lightgntk_core.workspace.runs import ACTIVE, Run
from tests.datasets.importing.samples import file, molecules

SPEC = lg.Spec(dataset="motifs-150", level="graph", method="ridge", pretrain_steps=3, per_class=2)
FORM = "dataset=motifs-150&method=ridge&pretrain_steps=3&compare=false"


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def states():
    return [run.status()["state"] for run in reversed(Run.all())]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture
def rehearsal(home, monkeypatch):
    """The result of `SPEC`, and for each stage the lock that stops its next run there."""
    stages, locks, turn = [], {}, cache._turn

    def noted(name, waiting):
        locks.setdefault(stages[-1], FileLock(home / f"cache/stages/lightgntk-{name}.lock"))
        return turn(name, waiting)

    with monkeypatch.context() as patch:
        patch.setattr(cache, "_turn", noted)
        result = lg.run(SPEC, lambda status: stages.append(status["stage"]))
    shutil.rmtree(home / "cache")
    return result, locks


@pytest.mark.slow
def test_a_server_killed_at_every_stage_loses_nothing(rehearsal, tmp_path):
    earlier, locks = rehearsal
    doomed = [Run.create(SPEC.model_dump(), stage) for stage in STAGES]
    Run.create(SPEC.model_dump()).report("cancelled")  # One of the command line's.
    for run, stage in zip(doomed, STAGES, strict=True):
        with locks[stage], server(tmp_path) as (url, process):
            if stage == STAGES[0]:
                with session(url) as user:
                    user.open("runs", "status_is=cancelled").press("Resume")
            until(lambda run=run, stage=stage: run.status().get("stage") == stage)
            children = process.children(recursive=True)
            process.kill()
            process.wait()
            until(lambda children=children: not any(map(alive, children)))
        assert run.status()["state"] == "interrupted"
    assert states() == ["done", *["interrupted"] * 5, "queued"]
    assert distilled_set(Run.find(earlier.run)).ids == earlier.seeds[0].selected

    with server(tmp_path) as (url, _), session(url) as user:
        until(lambda: states()[-1] == "done")
        assert user.open("runs").text.count("badge[interrupted]") == 5
        user.press("Resume these 5")
        until(lambda: states() == ["done"] * 7)
    results = [lg.Result.of(run) for run in Run.all()]
    assert len({(*result.scores, *result.seeds[0].selected) for result in results}) == 1


@pytest.mark.slow
def test_eight_sessions_and_a_sweep_share_a_queue_and_their_work(rehearsal, watched, tmp_path):
    earlier, locks = rehearsal
    Run.find(earlier.run).delete()
    budgets = [2, 2, 3, 3, 4, 4, 5, 6]
    (tmp_path / "grid.toml").write_text(
        'dataset = "motifs-150"\nmethod = "ridge"\npretrain_steps = 3\nseeds = 1\n'
        "per_class = [2, 3, 7]\n"
    )
    command = [*COMMAND]
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        sweep = subprocess.Popen([*command, "sweep", "grid.toml"], cwd=tmp_path)
        stack.callback(sweep.kill)
        with locks["pretrain"]:
            url, _ = stack.enter_context(server(tmp_path))
            users = [stack.enter_context(session(url)) for _ in budgets]
            until(lambda: states() == ["running"])
            [*pool.map(lambda user, n: user.open("", f"{FORM}&budget={n}"), users, budgets)]
            [*pool.map(lambda user: user.press("Launch"), users)]
            until(lambda: [run.status().get("stage") for run in Run.all()].count("pretrain") == 2)
            until(lambda: all("of 8" not in user.draw().text for user in users))
            bars = [bar.text.split(" · ")[1] for user in users for bar in user.all("progress")]
            places = [f"number {place} of 7 in the queue" for place in range(1, 8)]
            assert sorted(bars) == [*places, "pretrain"]
        assert sweep.wait(120) == 0
        until(lambda: not {*states()} & {*ACTIVE})

        results = {run.record["launch"] or run.id: lg.Result.of(run) for run in Run.all()}
        for user, budget in zip(users, budgets, strict=True):
            own = results[user.query.rpartition("launch=")[2][:8]]
            assert (own.spec.per_class, own.size) == (budget, 3 * budget)
            assert f"{budget} per class" in user.draw().text
        assert sorted(result.spec.per_class for result in results.values()) == [2, *budgets, 7]
        # Two computations never take the very same time.
        assert len({result.seconds["pretrain"] for result in results.values()}) == 1
        assert len({(*result.seconds.values(),) for result in results.values()}) == 6
        assert score_text(earlier.scores) in users[0].open("runs", "page=2").text


@pytest.mark.browser
@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
@pytest.mark.slow
def test_a_full_disk_is_explained_and_leaves_the_app_usable(page, rehearsal, home, tmp_path):
    earlier, locks = rehearsal
    toasts = page.get_by_test_id("stToast")

    def room(size, *processes):
        for each in processes:
            each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    def refused():
        expect(toasts).to_contain_text("The disk is full (File too large). Free some space")
        toasts.get_by_role("button", name="Close").click()
        expect(toasts).to_have_count(0)

    runs = [Run.create(SPEC.model_dump(), "first") for _ in range(3)]
    with server(tmp_path) as (url, process):
        with locks["distill"]:
            until(lambda: runs[0].status().get("stage") == "distill")
            room(0, process)
            page.goto(f"{url}/?{FORM}")
            launch(page)
            refused()
            page.locator(f".st-key-cancel-{runs[2].id} button:visible").click()
            expect(page.get_by_text("ridge: cancelled.")).to_be_visible()
            room(0, *process.children())
        expect(page.get_by_role("alert")).to_contain_text("ridge, ridge failed. The disk is full.")

        visit(page, "Data")
        table = file(tmp_path, molecules()[["smiles", "label"]])
        expect(page.get_by_text("Your files")).to_be_visible()
        page.locator("input[type=file]").set_input_files(table)
        press(page, "Save dataset")
        refused()
        page.goto(f"{url}/results?run={earlier.run}")
        with page.expect_download() as download:
            press(page, ".npz")
        assert np.load(download.value.path())["ids"].tolist() == earlier.seeds[0].selected
        page.goto(f"{url}/runs")
        press(page, "Resume these 3")
        refused()
        page.locator(f".st-key-Delete-{runs[2].id} button:visible").click()
        press(page, "Delete 1 run")
        expect(page.get_by_text("3 of 3 runs")).to_be_visible()
        assert len([*home.glob("workspace/runs/*")]) == 3 and not [*home.rglob("*.part")]
        assert not [*imported.root().glob("*")]

        room(psutil.RLIM_INFINITY, process, *process.children())
        press(page, "Resume these 2")
        expect(page.get_by_text("done", exact=True)).to_have_count(3)
    assert lg.Result.of(runs[0]).scores == earlier.scores


@pytest.mark.slow
def test_forty_students_each_get_their_own_page(watched, tmp_path):
    lesson, steps = Lesson.textbook("two communities", 24), classroom.steps("chembl")

    def student(seat):
        with session(url) as own:
            for name in ("Open the page", "Move p"):
                steps[name](own, seat)
            kept = int(lesson.kept("weighted", (seat % 20 + 1) / 20, 0).sum())
            assert f"keeps **{kept} of 24**" in own.text and len(own.all("plotly_chart")) == 3

    with server(tmp_path, "--read-only") as (url, process), ThreadPoolExecutor(40) as pool:
        [*pool.map(student, range(40))]
        assert not process.children()


def test_no_link_or_name_makes_the_server_read_a_path(watched, tmp_path):
    lg.run(SPEC)
    canary = file(tmp_path, molecules(), "canary.csv")
    links = [
        ("", "dataset", "launch"),
        ("", "backbone", "embeddings"),
        ("results", "run"),
        ("spectrum", "graph"),
        ("coreset", "run", "memory"),
        ("compare", "datasets"),
        ("runs", "dataset_is"),
        ("continual", "dataset", "run"),
    ]
    with server(tmp_path, "--read-only") as (url, _), session(url) as user:
        for path in (canary, "../../../canary.csv"):
            for name, *keys in links:
                with session(url) as fresh:
                    assert fresh.open(name, urlencode(dict.fromkeys(keys, path))).elements
            typed = {"id": user.open().control("Dataset").id, "string_value": str(path)}
            assert "Unknown dataset" in user.draw(typed).text
