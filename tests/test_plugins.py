"""Methods and evaluators from outside the package, beginning with the tutorial's own code."""

import json
import shlex
import sys
import time
from dataclasses import replace

import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.execution.workers import Workers
from lightgntk_core.studies.sweeps import grid
from lightgntk_core.studies.sweeps.ledger import standings
from lightgntk_core.studies.sweeps.running import complete
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import ACTIVE, Run
from tests import plug_ins
from tests.helpers import LEVELS, task_at
from tests.test_docs import lines, page

QUICK = {"per_class": 2, "pretrain_steps": 2}


@pytest.fixture
def site(tmp_path, monkeypatch):
    with plug_ins.installed(tmp_path, monkeypatch) as folder:
        yield folder


@pytest.fixture(autouse=True)
def unregistered():
    yield
    plug_ins.restart()


def command(capsys, words, status=0):
    with pytest.raises(SystemExit, match=str(status)):
        main(shlex.split(words))
    printed = capsys.readouterr()
    return printed.err if status else printed.out


def method(distill, **attributes):
    body = {"name": "mine", "about": "Mine", "distill": lambda self, problem: distill(problem)}
    return lg.register(type("Mine", (lg.Method,), body | {"__module__": __name__} | attributes))


def test_the_tutorial_registers_its_method_by_a_call(tmp_path, monkeypatch):
    with plug_ins.installed(tmp_path, monkeypatch, entry_points=""):
        exec(plug_ins.USE, scope := {})
    small = scope["small"]
    assert small.y.bincount().tolist() == [5] * len(scope["task"].classes)
    assert small.origin["spec"]["centre"] == "median"


def test_the_tutorial_command_finds_the_entry_point(site, capsys):
    [words] = lines(page("plugins.md"))
    summary = json.loads(command(capsys, f"{shlex.join(words)} --evaluator nearest --json"))
    assert summary["size"] == 15 and summary["evaluator"] == "nearest" and summary["mean"] > 50
    shown = " ".join(command(capsys, "run --help").split())
    assert "--noise FLOAT For central: Noise added" in shown
    assert "--steps VALUE Optimisation steps. For odd: steps" in shown


@pytest.mark.parametrize("level", LEVELS)
def test_the_tutorial_works_at_every_level(site, level):
    task = task_at(level)
    small = lg.distill(task, "central", **QUICK)
    nearest, everyone = (lg.evaluate(task, small, "nearest", neighbours=k) for k in (1, 99))
    assert len(small) == 2 * len(task.classes) and nearest.score > everyone.score


def test_options_keep_their_own_types_and_the_command_reproduces_them(site, capsys):
    flags = "--steps 0.25 --rounds 99 --kernel true --gradient 2 --ridge high --cap 3 --no-twice"
    run = f"run --dataset blocks-300 --method odd --evaluator sgc --json {flags}"
    [note] = json.loads(command(capsys, run))["notes"]
    expected = {"group": 5, "steps": 0.25, "rounds": 99, "kernel": True, "gradient": 2}
    assert note == repr(expected | {"ridge": "high", "cap": 3, "twice": False, "remark": "none"})
    again = Result.of(Run.all()[0]).spec.command().removeprefix("lightgntk ")
    assert json.loads(command(capsys, f"{again} --json"))["notes"] == [note]
    assert "cap must be greater than 0" in command(capsys, run.replace("--cap 3", "--cap 0"), 2)
    assert "steps must be" in command(capsys, "run --dataset blocks --method sntk --steps 0.5", 2)


def test_a_method_never_sets_an_evaluators_option_of_the_same_name(site):
    with pytest.raises(lg.UserError, match="odd and krr both have an option called kernel"):
        lg.Spec(dataset="blocks", method="odd", evaluator="krr")
    assert "krr" not in evaluators_for("odd", "node") and "krr" in evaluators_for("sntk", "node")


@pytest.mark.parametrize("name", ["central --noise 0.1", "odd --rounds 7"])
def test_a_plug_in_fills_a_continual_memory(site, capsys, name):
    words = f"continual --dataset digits --classes-per-task 5 --size 1.2% --method {name}"
    command(capsys, words)
    rows = lg.ContinualResult.of(Run.all("continual")[0]).rows
    assert rows[name.split()[0]].courses[0].items == 20  # Two for each class, out of 22.


def test_a_sweep_resumes_until_the_plug_in_is_edited(site, tmp_path, capsys):
    (file := tmp_path / "grid.toml").write_text(
        'dataset = "blocks-300"\nmethod = ["central", "random"]\nevaluator = "nearest"\n'
        'centre = ["mean", "median"]\nsize = [6, "5%"]\npretrain_steps = 2\n'
    )
    table = command(capsys, f"sweep {file} --table {tmp_path / 'table.tex'}")
    assert "median" in table and table.index("6 in all") < table.index("5% in all")
    assert r"5\% in all" in (tmp_path / "table.tex").read_text()
    complete(grid.read(file).cells)
    assert sorted(Result.of(run).size for run in Run.all()) == [6, 6, 6, 15, 15, 15]

    (site / "central.py").write_text(plug_ins.CENTRAL + "# Edited.\n")
    plug_ins.restart()
    stale = [
        spec.method for spec, found in standings(grid.read(file).cells).items() if found.wanted
    ]
    assert stale == ["central"] * 4


def test_a_run_outlives_its_plug_ins(tmp_path, monkeypatch, capsys):
    with plug_ins.installed(tmp_path, monkeypatch):
        spec = lg.Spec(dataset="blocks-300", method="central", evaluator="nearest", **QUICK)
        result = lg.run(spec)
    assert "central" in command(capsys, "runs")
    for suffix in ("npz", "pt", "csv", "graphml"):
        command(capsys, f"export {result.run} --out {tmp_path / 'set'}.{suffix}")
    assert Result.of(Run.all()[0]).scores == result.scores
    with pytest.raises(lg.UserError, match=r"Unknown method 'central'.* install or register"):
        lg.run(spec)


def nodes(problem, count=2, fill=0.0, label=0):
    x = torch.full((count, problem.task.graph.x.shape[1]), fill)
    return lg.Synthetic.of_nodes(x, torch.full((count,), label))


@pytest.mark.parametrize(
    ("distill", "message"),
    [
        (lambda p: 1 / 0, r"mine raised ZeroDivisionError at line \d+ of test_plugins.py"),
        (lambda p: sys.exit(3), "mine raised SystemExit"),
        (lambda p: [1, 2], "must return a Selection, not a list"),
        (lambda p: p.select(torch.arange(99)), "over its budget"),
        (lambda p: p.quota.append(99) or p.select(torch.arange(99)), "over its budget"),
        (lambda p: p.select([0, 1]), "picks must be a vector"),
        (lambda p: p.select(torch.tensor([0, 0])), "different positions"),
        (lambda p: lg.Selection(y=torch.tensor([0]), picks=torch.tensor([999])), "positions"),
        (lambda p: lg.Selection(y=p.task.train.y[:1] + 1, picks=torch.tensor([0])), "its labels"),
    ],
)
def test_a_faulty_selector_fails_its_run_with_the_reason(distill, message):
    method(distill)
    with pytest.raises(lg.UserError, match=message) as raised:
        lg.run(lg.Spec(dataset="blocks-300", method="mine", evaluator="sgc"))
    assert Run.all()[0].status() == {"state": "failed", "error": str(raised.value)}


@pytest.mark.parametrize(
    ("level", "distill", "message"),
    [
        ("node", lambda p: nodes(p, fill=torch.nan), "not all finite"),
        ("node", lambda p: nodes(p, label=99), "class indices below"),
        ("node", lambda p: replace(nodes(p), y=torch.tensor([0])), "2 items and 1 labels"),
        ("node", lambda p: replace(nodes(p), graph=nodes(p, 99).graph), "99 nodes, over its"),
        ("graph", nodes, "items are not graphs"),
    ],
)
def test_a_faulty_synthetic_set_is_refused(level, distill, message):
    method(distill, synthetic=True)
    with pytest.raises(lg.UserError, match=message):
        lg.distill(task_at(level), "mine")


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        (lambda trial: 80.0, "must return what `trial.conclude` gives"),
        (lambda trial: trial.conclude(torch.zeros(1, 9), 0), "must give outputs of shape"),
        (lambda trial: lg.Evaluation("judge", "accuracy", torch.nan, 0), "not finite"),
        (lambda trial: lg.Evaluation("judge", "accuracy", 101, 0), "not from 0 to 100"),
        (lambda trial: lg.Evaluation("judge", "accuracy", 1, torch.ones(2)), "finite Python"),
    ],
)
def test_a_faulty_evaluator_is_refused(evaluate, message):
    body = {"name": "judge", "about": "", "evaluate": lambda self, trial: evaluate(trial)}
    lg.register(type("Judge", (lg.Evaluator,), body | {"__module__": __name__}))
    task = task_at("node")
    with pytest.raises(lg.UserError, match=message):
        lg.evaluate(task, lg.distill(task, "random"), "judge")


@pytest.mark.parametrize(
    ("option", "kind", "default"),
    [("seed", int, 1), ("K", int, 1), ("hops", list[int] | None, None), ("use_validation", int, 1)],
)
def test_an_option_that_could_not_be_a_flag_is_refused(option, kind, default):
    with pytest.raises(lg.UserError, match=option):
        method(print, __annotations__={option: kind}, **{option: default})


def test_a_broken_package_is_skipped(tmp_path, monkeypatch, caplog):
    entry_points = "[lightgntk.methods]\nlost = lost:Lost\ncentral = central:Central\n"
    with plug_ins.installed(tmp_path, monkeypatch, entry_points):
        assert lg.Spec(dataset="blocks", method="central").noise == 0
    assert "Skipped the plug-in lost: No module named 'lost'" in caplog.text


@pytest.mark.parametrize("level", LEVELS)
def test_a_method_sees_no_test_sample(level):
    seen = []
    method(lambda problem: seen.append(problem.task) or problem.select(torch.arange(2)))
    lg.distill(task_at(level), "mine")
    assert len(seen[0].test) == len(seen[0].test.anchors) == 0


@pytest.mark.slow
def test_a_worker_runs_installed_and_registered_plug_ins(site):
    method(lambda problem: problem.select(torch.arange(3)))
    specs = [{"method": name, "evaluator": "nearest"} for name in ("mine", "central")]
    runs = [Run.create(lg.Spec(dataset="blocks-300", **s, **QUICK).model_dump()) for s in specs]
    workers = Workers()
    try:
        for run in runs:
            workers.submit(run)
        while any(run.status()["state"] in ACTIVE for run in runs):
            time.sleep(0.1)
    finally:
        workers.close()
    assert [Result.of(run).size for run in runs] == [3, 2 * len(task_at("node").classes)]
