"""The home is the user's folder too. Nothing that we did not make is listed, changed or deleted."""

import errno
import json
import shutil
import zlib
from pathlib import Path

import diskcache
import numpy as np
import pytest
import safetensors.numpy
import torch

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_core.disk import space
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.pipeline.cache import SIZE_LIMIT, StageCache
from lightgntk_core.pipeline.codec import encode
from lightgntk_core.studies.sweeps.ledger import claim
from lightgntk_core.workspace import imported, model_store
from lightgntk_core.workspace.imports import job
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened
from tests.datasets.importing.samples import network, write
from tests.datasets.importing.test_workspace import queued
from tests.test_cli import call  # noqa: F401

RELEASED = Path(__file__).parent / "formats/1"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def cached(value):
    """What the cache holds, once it has been offered `value`."""
    return StageCache(torch.device("cpu")).get(("key",), lambda: value)[0]


@pytest.mark.parametrize("record", ['{"name": "Liver"}', '{"format": 7}', "{", "[]"])
def test_a_foreign_dataset_is_not_listed_deleted_or_replaced(record, call, tmp_path):  # noqa: F811
    folder = imported.root() / "liver"
    put(folder, {"dataset.json": record, "images/0.nii": "scan", "content/a.txt": "notes"})
    before = content(folder)
    for line in ("run --dataset liver", "datasets --delete liver", "datasets --report liver"):
        status, _, err = call(line)
        assert status == 2 and "--delete" not in err
    write(tmp_path / "liver", network())
    assert resolve(tmp_path / "liver") == "liver-2" and imported.names() == ["liver-2"]
    assert content(folder) == before


def test_a_users_file_in_an_imported_set_outlives_deleting_and_importing_again(tmp_path):
    write(tmp_path / "net", network())
    folder = imported.root() / resolve(tmp_path / "net")
    put(folder, mine := {"notes.txt": "a", "plots/a.svg": "b", "receipts/taxi.pdf": "c"})
    imported.delete("net")
    assert set(content(folder)) == {"content", *mine} and imported.names() == []
    assert resolve(tmp_path / "net") == "net" and lg.load("net").graph.nodes == 60
    assert set(content(folder)) > set(mine)

    imported.delete("net")
    put(folder, {"dataset.json": "mine"})
    assert resolve(tmp_path / "net") == "net-2" and content(folder)["dataset.json"] == b"mine"


@pytest.mark.parametrize("name", ["trial-1", "20260101-120000-abcdef"])
@pytest.mark.parametrize(
    "record",
    [
        {"format": "json"},
        {"format": 3},
        {"created": "today", "launch": "x", "spec": {}},
        {"format": 1, "created": "2026-01-01T00:00:00+00:00", "launch": "x", "spec": {"lr": 1}},
    ],
)
def test_a_foreign_run_is_ignored_and_untouched(name, record, home, call):  # noqa: F811
    state = {"state": "running"} if name == "trial-1" else {"state": {"epoch": 3}}
    for kind in ("runs", "continual", "imports", "jobs"):
        files = {"run.json": json.dumps(record), "state.json": json.dumps(state)}
        put(home / "workspace" / kind / name, files)
    before = content(home)
    assert call("runs") == (0, "No runs yet. Try: lightgntk run --dataset chembl\n", "")
    assert "No runs in" in call(f"export {name} --out a.csv")[2]
    assert Run.waiting(ticketed=False) == Run.all("imports") == []
    Run(home / "workspace/runs" / name).delete()
    assert content(home) == before


def test_a_released_workspace_can_be_deleted_all_but_the_users_files(home):
    shutil.copytree(RELEASED, workspace := home / "workspace")
    shutil.copytree(RELEASED.parents[2] / "studies/continual/formats/1", workspace / "continual")
    Run.all()[0].folder.rename(workspace / "runs/best")
    put(workspace, mine := {"runs/best/picks.csv": "a", "runs/best/plots/a.svg": "b"})
    for run in (*Run.all(), *Run.all("continual")):
        run.delete()
    imported.delete("ring")
    left = {name for name in content(workspace) if not name.startswith("models/")}
    assert left == {*mine, "datasets/ring/content"}
    assert list(workspace.glob("*s/2*")) == list(workspace.glob("continual/*")) == []


def test_deleting_knows_every_file_that_a_run_writes(home):
    run = Run.find(lg.run(lg.Spec(dataset="motifs-100", per_class=1, pretrain_steps=1)).run)
    run.cancel()
    run.delete()
    assert list(home.glob("workspace/runs/*")) == []


def test_discarding_a_check_removes_only_its_own_files(home):
    job.execute(checked := queued())
    waiting = queued()
    mine = f"uploads/{waiting.record['spec']['upload']}/mine.csv"
    put(home / "workspace", {mine: "a"})
    job.discard(checked)
    job.discard(waiting)
    assert set(content(home / "workspace")) == {mine}


def test_foreign_lock_files_are_kept(home):
    put(home, mine := {"workspace/sweeps.lock": "pinned", "workspace/datasets/.lock": "pinned"})
    resolve(network())
    claim([lg.Spec(dataset="digits")])
    assert [content(home).get(name) for name in mine] == [b"pinned"] * 2


def test_the_shelf_offers_only_our_models(home):
    shutil.copytree(RELEASED / "models", home / "workspace/models")
    folder = home / "workspace/models/backbone"
    shutil.copy(RELEASED.parent / "weights-1.safetensors", folder / "copied.safetensors")
    safetensors.numpy.save_file({"w": np.ones(1)}, folder / "resnet.safetensors")
    put(folder, {"broken.safetensors": ""})
    assert model_store.names("backbone") == ["copied", "ring-ee725bcce5"]


@pytest.mark.parametrize("kind", ["files", "not an index", "diskcache"])
def test_a_foreign_cache_is_untouched_and_ours_works_beside_it(kind, home):
    put(home / "cache", {"stages/train.bin": "a", "locks/a": "b"})
    if kind == "not an index":
        put(home / "cache", {"stages/cache.db": "mine" * 100})
    if kind == "diskcache":
        with diskcache.Cache(home / "cache/stages") as theirs:
            theirs["a"] = 1
    before = content(home / "cache")
    assert (cached(1), cached(2)) == (1, 1)
    after = content(home / "cache")
    assert {n: data for n, data in after.items() if not n.startswith("lightgntk-")} == before


def test_a_released_cache_still_serves_and_its_repair_keeps_the_users_files(home):
    data = encode(("stored", 0.0))
    with diskcache.Cache(home / "cache/stages", size_limit=SIZE_LIMIT) as released:
        released.set(fingerprint(("key",)), data, tag=zlib.crc32(data))
    put(home / "cache", {".gitkeep": "", "stages/notes.txt": "a", "stages/ab/cd/mine.val": "b"})
    assert cached("fresh") == "stored"
    put(home / "cache", {"stages/cache.db": "damaged" * 100})
    assert (cached(1), cached(2)) == (1, 1)
    assert set(content(home / "cache")) > {".gitkeep", "stages/notes.txt", "stages/ab/cd/mine.val"}
    assert not (home / "cache/lightgntk-stages").exists()


def test_a_full_disk_is_no_reason_to_advise_deleting_a_folder():
    assert "delete" not in space.explain(OSError(errno.ENOSPC, "No space left on device"))


@pytest.mark.parametrize("option", ["method", "evaluator"])
def test_a_run_that_another_version_made_is_listed_with_its_score(option, home, call, monkeypatch):  # noqa: F811
    shutil.copytree(RELEASED, home / "workspace")
    shutil.copytree(
        RELEASED.parents[2] / "studies/continual/formats/1", home / "workspace/continual"
    )
    run = Run.all()[-1]
    for each in (run, *Run.all("continual")):
        spec = each.record["spec"] | {option: "novel", "fanout": [1, 2]}
        each.write("run", each.record | {"spec": spec})
    status, out, _ = call("runs")
    [row] = [line for line in out.splitlines() if run.id in line]
    assert status == 0 and "novel" in row and f"{lg.Result.of(run).mean:.1f} accuracy" in row
    assert len(claim([lg.Spec(dataset="digits")])) == 1

    monkeypatch.setenv(services.READ_ONLY, "1")
    assert sum("badge[done]" in each.value for each in opened("runs").markdown) == 3
    assert opened("results", run=run.id).table and opened("continual").table
    for page in ("kernel", "coreset"):
        assert opened(page, run=run.id).get("plotly_chart")
