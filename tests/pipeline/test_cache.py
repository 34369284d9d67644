import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import diskcache
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets import files
from lightgntk_core.errors import Cancelled
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.pipeline import cache as stage_cache
from lightgntk_core.pipeline.cache import StageCache
from lightgntk_core.pipeline.codec import decode, encode
from lightgntk_core.version import STAGE_VERSIONS
from tests.datasets.test_readers import tu_files
from tests.helpers import LEVELS, task_at

CPU = torch.device("cpu")


@pytest.mark.parametrize("level", LEVELS)
def test_codec_round_trip(level):
    assert decode(encode(task_at(level))).fingerprint == task_at(level).fingerprint


def test_fingerprint_sees_values_shapes_and_types():
    x = torch.zeros(2, 3)
    assert len({fingerprint(v) for v in (x, x + 1, x.T, x.int(), (x,), (x, None))}) == 6


def test_a_hit_reports_the_first_seconds_even_inside_another_stage(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def work(seconds):
        now[0] += seconds
        return seconds

    def outer(name):
        cache = StageCache(CPU)
        return cache.get((name,), lambda: work(1) + cache.get(("inner",), lambda: work(10))[0])

    assert outer("a") == outer("b") == outer("a") == (11, 11)
    assert now[0] == 12


def test_cache_may_be_deleted_or_damaged_at_any_moment(home):
    cache = StageCache(CPU)
    cache.get(("a",), lambda: 1)
    assert cache.get(("b",), lambda: shutil.rmtree(home / "cache") or 2)[0] == 2
    (home / "cache/stages/cache.db").write_bytes(b"not a database" * 100)
    assert cache.get(("a",), lambda: 3)[0] == 3


def test_a_pickled_row_is_never_loaded(home):
    StageCache(CPU).get(("other",), lambda: 1)
    with diskcache.Cache(home / "cache/stages") as raw:
        raw.set(fingerprint(("a",)), ("pickled", 0.0))
    assert StageCache(CPU).get(("a",), lambda: "fresh")[0] == "fresh"


def test_an_oversize_value_evicts_nothing(monkeypatch):
    monkeypatch.setattr(stage_cache, "SIZE_LIMIT", 400_000)
    cache = StageCache(CPU)
    cache.get(("small",), lambda: 1)
    cache.get(("large",), lambda: torch.zeros(200_000))
    assert cache.get(("small",), lambda: 2)[0] == 1


@pytest.mark.parametrize("fails", [False, True])
def test_one_computes_while_others_wait_untimed_and_may_cancel(fails, home, monkeypatch):
    now, begun, release = [0.0], threading.Event(), threading.Event()
    monkeypatch.setattr(stage_cache, "time", SimpleNamespace(perf_counter=lambda: now[0]))

    def first():
        begun.set()
        release.wait(60)
        now[0] += 5
        return 1 / 0 if fails else "first"

    def cancel(done):
        raise Cancelled

    with ThreadPoolExecutor() as pool:
        pool.submit(StageCache(CPU).get, ("a",), first)
        begun.wait(60)
        with pytest.raises(Cancelled):
            StageCache(CPU).get(("a",), lambda: "cancelled", cancel)
        cache = StageCache(CPU)

        def inner():
            return cache.get(("a",), lambda: "second", lambda _: release.set())[0]

        assert cache.get(("outer",), inner) == (("second", 0) if fails else ("first", 5))
    assert not [*home.glob("cache/**/*.lock")]


def test_a_raised_version_computes_its_stage_again(monkeypatch):
    spec, computed = lg.Spec(dataset="motifs-100", pretrain_steps=1, per_class=1, p=0.5), []
    lg.run(spec)
    get = StageCache.get

    def noting(self, key, compute, *more):
        return get(self, key, lambda: computed.append(key[0]) or compute(), *more)

    monkeypatch.setattr(StageCache, "get", noting)
    following = {
        "pretrain": {"kernel", "distill", "evaluate"},
        "spectra": {"kernel", "distill"},
        "kernel": {"distill"},
    }
    for stage, version in STAGE_VERSIONS.items():
        computed.clear()
        monkeypatch.setitem(STAGE_VERSIONS, stage, version + 1)
        lg.run(spec)
        assert {*computed} == {stage, *following.get(stage, ())}


@pytest.mark.parametrize("age", [0, 10])
def test_a_raw_file_edited_with_its_size_and_time_kept_is_read_again(age, data, monkeypatch):
    tu_files(data / "TUDataset/Toy/raw")
    monkeypatch.setattr(files, "SETTLED_SECONDS", files.SETTLED_SECONDS - age)
    before, labels = lg.load("Toy"), data / "TUDataset/Toy/raw/Toy_graph_labels.txt"
    was = labels.stat()
    labels.write_bytes(b"".join(reversed(labels.read_bytes().splitlines(keepends=True))))
    os.utime(labels, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert labels.stat().st_size == was.st_size
    assert lg.load("Toy").fingerprint != before.fingerprint
