import gc
import subprocess
import sys
import weakref
from dataclasses import replace

import pytest
import torch
from torch import Tensor

import lightgntk_core as lg
from lightgntk_core.errors import Cancelled
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.graphs.schema import FeatureSchema
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.pipeline.codec import encode
from lightgntk_core.studies.continual import memory as module
from lightgntk_core.studies.continual import memory_file
from tests.datasets.importing.samples import network


def learnt(tasks, method=None, **options):
    memory = lg.Memory(method, **{"per_class": 3} | options)
    for task in tasks:
        memory.learn(task)
    return memory


def reachable(value):
    """Every object that `value` keeps alive, short of classes, functions and modules."""
    found, waiting = {}, [value]
    while waiting:
        if id(each := waiting.pop()) not in found and not isinstance(each, type | type(len)):
            found[id(each)] = each
            waiting += gc.get_referents(each)
    return found.values()


def test_the_learner_reads_only_the_items():
    tasks = lg.load_tasks("digits")
    memory = learnt(tasks)
    expected = memory.predict(tasks[0])
    assert memory.score(tasks[0]) > 90 and set(expected) >= {"0", "1"}

    bare = lg.Memory()  # It has met no task, and has no statistics.
    bare.embedder, bare.items = module.Embedder("node", memory.embedder.features, 0.9), memory.items
    assert bare.predict(tasks[0]) == expected
    swapped = replace(memory.items[0], y=1 - memory.items[0].y)
    memory.items = swapped, *memory.items[1:]
    assert memory.score(tasks[0]) < 10


@pytest.mark.parametrize(
    ("method", "options"), [("ridge", {}), ("herding", {}), ("sntk", {"steps": 2})]
)
def test_a_task_is_gone_and_every_byte_that_stays_is_counted(method, options, home):
    tasks = lg.load_tasks("digits", classes_per_task=5)
    memory = learnt(tasks, method, **options)
    watched = [weakref.ref(part) for task in tasks for part in (task, task.graph.x, task.train.y)]
    del tasks
    gc.collect()
    assert not any(each() is not None for each in watched)
    assert not home.exists()

    # Storage, as a view of a few rows would keep all the others alive.
    tensors = [each for each in reachable(memory) if isinstance(each, Tensor)]
    held = sum(each.untyped_storage().nbytes() for each in tensors)
    rows = 30 + (10 + 16 + 1) * (method == "ridge")
    assert rows * 64 * 4 < held <= memory.bytes < held + 1500


def test_at_graph_level_only_the_first_tasks_backbone_stays_beside_the_counted_bytes(shapes):
    first, second = lg.load_tasks(shapes)
    memory = learnt([first], pretrain_steps=3)
    weights = fingerprint(memory.embedder)
    memory.learn(second)
    assert fingerprint(memory.embedder) == weights and memory.score(first) > 90
    model = {each.data_ptr() for each in memory.embedder.weights.values()}
    rest = [t for t in reachable(memory) if isinstance(t, Tensor) and t.data_ptr() not in model]
    assert 0 <= memory.bytes - sum(each.untyped_storage().nbytes() for each in rest) < 1500


def test_test_labels_never_reach_the_memory():
    tasks = lg.load_tasks("blocks-300")
    wrong = [replace(task, test=replace(task.test, y=task.test.y.flip(0))) for task in tasks]
    assert fingerprint(learnt(tasks).items) == fingerprint(learnt(wrong).items)


@pytest.mark.parametrize(
    ("level", "method"),
    [(at, name) for at in ("node", "graph") for name in methods_at(at) if name != "whole"],
)
def test_every_method_fills_the_memory(level, method, shapes):
    tasks = lg.load_tasks(shapes if level == "graph" else "blocks-300")
    options = {"steps": 2} if METHODS[method].synthetic else {}
    if level == "graph" or method == "lightgntk":
        options["pretrain_steps"] = 2
    if method == "sntk-guided":
        options["shape"] = "pairs"  # A chain is one item of three nodes.
    memory = learnt(tasks, method, **options)
    assert len(memory) == 15
    assert all((items.ids is None) == METHODS[method].synthetic for items in memory.items)
    # Two steps take sntk nowhere from its noise. Chance is 20.
    assert method == "sntk" or min(map(memory.score, tasks)) > 40


def test_a_saved_memory_goes_on_in_a_new_process_as_if_it_had_not_stopped(tmp_path):
    tasks, path = lg.load_tasks("blocks-300", classes_per_task=1), tmp_path / "memory.safetensors"
    learnt(tasks[:4], seed=7).save(path)
    script = """if True:
        import sys, lightgntk_core as lg
        memory = lg.Memory.load(sys.argv[1])
        memory.learn(lg.load_tasks("blocks-300", classes_per_task=1)[4])
        memory.save(sys.argv[1])"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    resumed, straight = lg.Memory.load(path), learnt(tasks, seed=7)
    assert [items.ids for items in resumed.items] == [items.ids for items in straight.items]
    assert resumed.predict(tasks[0]) == straight.predict(tasks[0])
    assert 0 < path.stat().st_size - resumed.bytes < 500


def test_seeds_differ_and_the_callers_random_state_is_left_alone():
    tasks, state = lg.load_tasks("blocks-300"), torch.get_rng_state()
    picks = [learnt(tasks, "random", seed=seed).items[1].ids for seed in (0, 0, 1)]
    assert picks[0] == picks[1] != picks[2] and torch.equal(state, torch.get_rng_state())


def test_a_class_smaller_than_the_budget_is_taken_whole():
    memory = lg.Memory(per_class=50)
    notes = [memory.learn(task).notes for task in lg.load_tasks("blocks-300")]
    assert len(memory) == 180 and "block 0 (36)" in notes[0][0]


def test_a_refused_or_cancelled_task_changes_nothing():
    first, second = lg.load_tasks("blocks-300")
    memory = learnt([first])
    before = fingerprint((memory.items, memory.statistics))
    lacking = replace(second, train=second.train[second.train.y != 1])
    refusals = {
        "already holds class block 0, block 1": first,
        "32 feature columns .* has nodes with 64": lg.load_tasks("digits")[0],
        "scaled alike": replace(
            second, graph=replace(second.graph, schema=FeatureSchema("halved"))
        ),
        "block 3 has no training sample": lacking,
        "only link and non-link": lg.load("blocks-300", "edge"),
    }
    for message, task in refusals.items():
        with pytest.raises(lg.UserError, match=message):
            memory.learn(task)

    def cancel(stage, done, /, **point):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        memory.learn(second, cancel)
    assert fingerprint((memory.items, memory.statistics)) == before


def test_misuse_is_explained(tmp_path):
    task = lg.load_tasks("blocks-300", classes_per_task=1)[0]
    with pytest.raises(lg.UserError, match="empty"):
        lg.Memory().predict(task)
    with pytest.raises(lg.UserError, match="no size"):
        lg.Memory(size=10)
    with pytest.raises(lg.UserError, match="two classes in a task"):
        lg.Memory("gcond").learn(task)
    contents = {
        "damaged": b"junk",
        "not a memory": encode(task),
        "upgrade": encode({"memory": memory_file.FORMAT + 1}),
    }
    with pytest.raises(lg.UserError, match="Check the path"):
        lg.Memory.load(tmp_path / "file")
    for message, content in contents.items():
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(lg.UserError, match=message):
            lg.Memory.load(tmp_path / "file")


@pytest.mark.cuda
def test_a_memory_moves_between_devices(tmp_path):
    tasks = lg.load_tasks("digits")
    learnt(tasks[:3], device="cpu").save(tmp_path / "file")
    memory = lg.Memory.load(tmp_path / "file", "cuda")
    for task in tasks[3:]:
        memory.learn(task)
    assert memory.items[0].h.is_cuda
    assert memory.score(tasks[0]) == pytest.approx(
        learnt(tasks, device="cpu").score(tasks[0]), abs=5
    )


def test_a_later_file_must_have_the_same_columns(tmp_path):
    memory, later = lg.Memory(per_class=2), network()
    memory.learn(lg.load(network()))
    memory.save(tmp_path / "memory")
    memory = lg.Memory.load(tmp_path / "memory")
    later["nodes"]["label"] += " again"
    other = later | {"nodes": later["nodes"].replace("green", "blue")}
    with pytest.raises(lg.UserError, match="'colour=green' as feature 2, .* 'colour=blue'"):
        memory.learn(lg.load(other))
    assert len(memory.learn(lg.load(later))) == 6
