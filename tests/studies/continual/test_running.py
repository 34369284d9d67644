import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.datasets import files
from lightgntk_core.errors import Cancelled
from lightgntk_core.execution import running
from lightgntk_core.studies.continual.memory_file import FORMAT
from lightgntk_core.studies.continual.result import KIND, Course, Row, memory_path
from lightgntk_core.studies.continual.spec import ADDED
from lightgntk_core.studies.continual.stored import final_memory
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.workspace import library
from lightgntk_core.workspace.export.formats import to_npz
from lightgntk_core.workspace.runs import Run
from lightgntk_core.workspace.sets import restore
from tests.helpers import assert_close

ROOT = Path(__file__).parents[3]


def run(**options):
    result = lg.run_continual(
        lg.ContinualSpec(**{"dataset": "blocks-300", "per_class": 2} | options)
    )
    return result, Run.find(result.run, KIND)


def test_ap_and_af():
    course = Course(matrix=[[90], [80, 100], [60, 95, 70]], items=0, bytes=0, seconds=0)
    assert (course.ap, course.af) == (75, -17.5)
    partial = course.model_copy(update={"matrix": [[70]]})
    assert Row(courses=[course, partial]).matrix == [[80], [80, 100], [60, 95, 70]]


def test_a_run_agrees_with_memories_taken_through_the_tasks_by_hand():
    result, stored = run(dataset="digits", seed=3, seeds=2)
    assert lg.ContinualResult.of(stored).summary() == result.summary()
    tasks = lg.load_tasks("digits", split_seed=4)
    for method in ("ridge", "random", "herding"):
        memory, matrix = lg.Memory(method, per_class=2, seed=4), []
        for index, task in enumerate(tasks):
            memory.learn(task)
            matrix.append([memory.score(seen) for seen in tasks[: index + 1]])
        course = result.rows[method].courses[1]
        assert (course.matrix, course.items, course.bytes) == (matrix, 20, memory.bytes)

    rows = result.rows
    assert rows["herding, equal bytes"].mean("bytes") >= rows["ridge"].mean("bytes")
    assert rows["no memory"].matrix[-1][:-1] == [0] * 4 and rows["no memory"].matrix[-1][-1] > 95
    assert rows["joint"].mean("items") == sum(len(task.train) for task in tasks)
    assert min(rows[name].mean("ap") for name in ("joint", "closed form")) > 98
    assert rows["joint"].mean("ap") > result.ap > rows["random"].mean("ap")


def test_a_cancelled_run_keeps_what_it_measured(monkeypatch):
    monkeypatch.setattr(running, "REPORT_SECONDS", 0)

    def cancel_in_the_third_task(status):
        if status["stage"] == "random" and status["done"] > 0.4:
            Run.all(KIND)[0].cancel()

    with pytest.raises(Cancelled):
        lg.run_continual(lg.ContinualSpec(dataset="digits", per_class=1), cancel_in_the_third_task)
    [stored] = Run.all(KIND)
    result = lg.ContinualResult.of(stored)
    assert stored.status()["state"] == "cancelled" and list(result.finished) == ["ridge"]
    assert [len(row.matrix) for row in result.rows.values()] == [5, 2]


@pytest.mark.parametrize("level", ["node", "graph"])
@pytest.mark.parametrize("method", ["ridge", "doscond"])
def test_the_final_memory_is_a_set_of_the_whole_task(level, method, shapes):
    options = {"dataset": shapes, "pretrain_steps": 2, "order": "3"} if level == "graph" else {}
    options |= {"steps": 2} if method == "doscond" else {}
    _, stored = run(method=method, **{"order": "block 3"} | options)
    task, distilled, h = final_memory(stored)
    assert task.classes[0][-1] == "3" and distilled.y.bincount().tolist() == [2] * 5
    memory = lg.Memory.load(memory_path(stored, 0))
    if method == "ridge":
        assert distilled.ids == [name for items in memory.items for name in items.ids]
        assert torch.equal(task.train.y[distilled.picks], distilled.y)
        assert_close(h[distilled.picks], distilled.trace["embeddings"])
    else:
        assert_close(
            memory.embedder(distilled.graph, distilled.split), distilled.trace["embeddings"]
        )
    assert len(h) == len(task.train) and to_npz(distilled)


def test_the_final_memory_needs_its_seed_and_its_data(monkeypatch):
    _, stored = run()
    with pytest.raises(lg.UserError, match="no memory of seed 1"):
        final_memory(stored, 1)
    read = files.read
    monkeypatch.setattr(files, "read", lambda entry: replace(read(entry), y=read(entry).y.flip(0)))
    with pytest.raises(lg.UserError, match="has changed"):
        final_memory(stored)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_stored_runs_and_memories_open(version, home):
    shutil.copytree(Path(__file__).parent / "formats" / str(version), home / "workspace" / KIND)
    [stored] = Run.all(KIND)
    result, memory = lg.ContinualResult.of(stored), lg.Memory.load(memory_path(stored, 0))
    assert result.spec.command().startswith("lightgntk continual --dataset blocks-300")
    tasks = lg.load_tasks("blocks-300")
    assert list(map(memory.score, tasks)) == result.matrix[-1]
    assert len(restore(stored.set_path(0)).picks) == len(memory) == 5
    memory.learn(replace(tasks[0], target=Classes(("new", "newer"), "accuracy")))
    assert len(memory.statistics.means) == 7


def test_a_users_own_graph_runs_by_path_with_its_names_and_its_split(tmp_path, capsys):
    blocks, folder = library.read(library.find("blocks-300")), tmp_path / "mine"
    nodes = pd.DataFrame(blocks.graph.x.numpy()).add_prefix("x")
    nodes["id"] = [f"n{index}" for index in range(300)]
    nodes["kind"] = np.array(["ant", "bee", "cat, wild", "dog", ""])[blocks.y]
    nodes["split"] = np.where(blocks.y < 4, ["train", "valid", "test"] * 100, "")
    edges = pd.DataFrame(nodes["id"].to_numpy()[blocks.graph.edges], columns=["source", "target"])
    folder.mkdir()
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    with pytest.raises(SystemExit):
        main(["continual", f"--dataset={folder}", "--label=kind", '--order="cat, wild"', "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["tasks"] == [["cat, wild", "ant"], ["bee", "dog"]] and printed["ap"] > 80
    kept = final_memory(Run.find(printed["run"], KIND))[1].ids
    assert len(kept) == 40 and set(kept) <= set(nodes["id"][nodes["split"] == "train"])
    assert [len(task.test) for task in lg.load_tasks(folder, label="kind")] == [40, 40]


def test_json_output(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(shlex.split("continual --dataset BLOCKS-300 --per-class 2 --seed 1 --seeds 2 --json"))
    printed = json.loads(capsys.readouterr().out)
    matrix = np.array(printed["matrix"])
    assert stopped.value.code == 0 and matrix.shape == (2, 2) and matrix[0, 1] == 0
    assert printed["ap"] == pytest.approx(matrix[1].mean()) == np.mean(printed["scores"])
    assert printed["af"] == pytest.approx(matrix[1, 0] - matrix[0, 0])
    assert {"no memory", "random", "herding", "joint"} <= printed["references"].keys()


@pytest.mark.parametrize(
    "options",
    [
        {"ridge": 0.3, "size": 11, "order": ["block 2", "block 0"], "damping": 0.5},
        {"method": "sntk-guided", "steps": 1, "ridge": 0.1, "classes_per_task": 3},
    ],
)
def test_a_specs_command_runs_that_spec(options, capsys):
    spec = lg.ContinualSpec(dataset="blocks-300", **options)
    with pytest.raises(SystemExit):
        main(shlex.split(spec.command())[1:])
    result = lg.ContinualResult.of(Run.all(KIND)[0])
    assert result.spec.model_dump() == library.ready(spec).model_dump()
    assert re.search(rf"\n{spec.method} +{result.ap:.1f} ", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("motifs-150", "at least 4 classes, and motifs-150 has 3"),
        ("ogbl-ddi", "only link and non-link"),
        ("blocks-300 --size 3", "leave out 2 of blocks-300's 5 classes"),
        ("blocks-300 --per-class 0", "per_class must be greater than or equal to 1"),
        ("blocks-300 --classes-per-task 4", "Use at most 3 classes a task"),
        ("blocks-300 --classes-per-task 0", "classes_per_task must be"),
        ("digits --order 3,cat", "no class 'cat'"),
        ("digits --order 3,3", "twice"),
        ("digits --split official", "no split of its own"),
        ("digits --p 0.5", "Leave out spectrum and p"),
        ("digits --pretrain-steps 0", "pretrain_steps does nothing for ridge at node level"),
        ("digits --method whole", "joint training"),
        ("motifs --damping 0.5", "damping does nothing"),
    ],
)
def test_bad_input_gets_one_message(arguments, message, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["continual", "--dataset", *arguments.split()])
    assert stopped.value.code == 2 and message in capsys.readouterr().err


def test_the_command_and_the_page_load_without_torch():
    modules = "lightgntk_app.continual.continual_form, lightgntk_app.continual.continual_view"
    script = f"import sys, lightgntk_core.cli, {modules}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manual_names_every_option_and_its_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/continual.md").read_text(encoding="utf-8")
    assert all(f"--{name.replace('_', '-')}" in manual for name in ADDED)
    [example] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example, scope := {})
    assert len(scope["memory"].classes) == 10


@pytest.mark.cuda
@pytest.mark.parametrize("level", ["node", "graph"])
def test_cuda_agrees_with_the_cpu(level, shapes):
    dataset = shapes if level == "graph" else "digits"
    cpu, cuda = (run(dataset=dataset, per_class=10, device=name) for name in ("cpu", "cuda"))
    for name, row in cpu[0].rows.items():
        assert cuda[0].rows[name].mean("ap") == pytest.approx(row.mean("ap"), abs=5)
    assert len(final_memory(cuda[1])[1]) == cpu[0].rows["ridge"].mean("items")
