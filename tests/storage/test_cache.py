import shutil
import time

import diskcache
import pytest
import torch

from lightgntk_core.data.tree import fingerprint
from lightgntk_core.storage import cache as stage_cache
from lightgntk_core.storage.cache import StageCache
from lightgntk_core.storage.codec import decode, encode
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
    with diskcache.Cache(home / "cache/stages") as raw:
        raw.set(fingerprint(("a",)), ("pickled", 0.0))
    assert StageCache(CPU).get(("a",), lambda: "fresh")[0] == "fresh"


def test_an_oversize_value_evicts_nothing(monkeypatch):
    monkeypatch.setattr(stage_cache, "SIZE_LIMIT", 400_000)
    cache = StageCache(CPU)
    cache.get(("small",), lambda: 1)
    cache.get(("large",), lambda: torch.zeros(200_000))
    assert cache.get(("small",), lambda: 2)[0] == 1
