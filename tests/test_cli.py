import io
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

from lightgntk_core import Spec
from lightgntk_core.cli import main
from lightgntk_core.workspace import library
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import file, molecules

QUICK = "run --dataset MOTIFS-150 --pretrain-steps 3 --per-class 2"


@pytest.fixture
def call(capsys):
    def call(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return ended.value.code, *capsys.readouterr()

    return call


def test_json_follows_the_contract(call):
    status, out, err = call(f"{QUICK} --seed 5 --seeds 2 --json")
    result = json.loads(out)
    assert status == 0 and "seed 2/2: evaluate" in err
    assert (result["metric"], result["evaluator"], result["size"]) == ("accuracy", "finetune", 6)
    assert result["mean"] == pytest.approx(np.mean(result["scores"]))
    assert result["std"] == pytest.approx(np.std(result["scores"], ddof=1))
    assert np.shape(result["selected"]) == (2, 6)
    assert list(result["seconds"]) == ["load", "pretrain", "kernel", "distill", "evaluate"]
    row = call("runs")[1].splitlines()[1]
    assert row.startswith(result["run"]) and f"finetune   {result['mean']:.1f} ± " in row


@pytest.mark.parametrize(
    "options",
    [
        {
            "use_validation": False,
            "spectrum": "top",
            "p": 0.25,
            "pretrain_steps": 2,
            "split_seed": 0,
        },
        {
            "method": "sntk",
            "size": 3,
            "steps": 2,
            "variant": "xa",
            "evaluator": "sgc",
            "ridge": 1e-5,
        },
    ],
)
def test_the_printed_command_reproduces_the_spec(call, options):
    spec = Spec(dataset="blocks-150", **options)
    status, out, _ = call(spec.command().removeprefix("lightgntk"))
    assert status == 0 and f"({spec.evaluator})" in out
    assert Spec(**Run.all()[0].record["spec"]) == library.ready(spec)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("run --dataset [red]nothing", "Unknown dataset '[red]nothing'"),
        ("run --dataset chembl --p 2", "p must be in (0, 1]"),
        ("run --dataset chembl --level node", "has no node level"),
        ("run --dataset chembl --device cuda:63", "Cannot use cuda:63"),
        ("run --dataset chembl --colour red", "--colour"),
        ("run --dataset chembl --seeds many", "seeds must be"),
        ("export nothing --out a.npz", "No runs in"),
        ("export nothing --out a.xlsx", "must end in .csv"),
    ],
)
def test_bad_input_exits_with_2_and_stores_nothing(call, line, cause):
    status, out, err = call(line)
    assert (status, out) == (2, "") and cause in err and "Traceback" not in err
    assert Run.all() == []


@pytest.mark.parametrize("method, items", [("ridge", 6), ("whole", 120)])
def test_export_writes_the_chosen_seed_and_keeps_an_existing_file(call, tmp_path, method, items):
    result = json.loads(call(f"{QUICK} --method {method} --seeds 2 --json")[1])
    line = f"export {result['run'][-6:]} --out {(tmp_path / 'set.npz').as_posix()}"
    assert call(f"{line} --seed 1")[0] == 0
    assert "already exists" in call(line)[2] and "seeds 0 to 1" in call(f"{line} --seed 2")[2]
    assert np.load(tmp_path / "set.npz")["ids"].tolist() == result["selected"][1]
    assert len(result["selected"][1]) == items


def test_datasets_lists_what_is_here(call, data):
    lines = {line.split()[0]: line for line in call("datasets")[1].splitlines() if line.strip()}
    assert "built in" in lines["chembl"] and "download" in lines["ogbl-collab"]


@pytest.mark.parametrize(
    "module, absent",
    [
        ("cli", ["torch", "streamlit"]),
        (
            "api",
            ["streamlit", "plotly", "ogb", "rdkit", "torch_geometric", "pandas", "scipy.sparse"],
        ),
    ],
)
def test_imports_stay_light(module, absent):
    code = f"import sys, lightgntk_core.{module}; print(sorted(set({absent}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_output_survives_an_encoding_that_lacks_its_characters(encoding, monkeypatch):
    for line, status, name in (("run --help", 0, "stdout"), ("run --dataset λ≥", 2, "stderr")):
        stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
        monkeypatch.setattr(sys, name, stream)
        with pytest.raises(SystemExit, match=str(status)):
            main(line.split())
        assert rb"\u03bb" in stream.buffer.getvalue()


def test_control_characters_never_reach_the_terminal(call, tmp_path, caplog, monkeypatch):
    title = "\x1b]0;x\x07\x9b"
    table = molecules().rename(columns={"pIC50": f"p{title}"})
    table["id"] += title
    table["label"] += title
    path = shlex.quote(str(file(tmp_path, table, "a\x9b.csv")))
    _, *said = call(f"run --dataset {path} --pretrain-steps 0 --per-class 1 --method random")
    said += [*call("datasets")[1:], *call("datasets --report a")[1:], caplog.text]
    said += call(f"sweep {shlex.quote(title)}.toml")[1:]
    predict = f"predict {Run.all()[0].id} {path}"
    assert f"000{title}" in call(predict)[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    said.append(call(predict)[1])
    assert r"000\x1b]0;x\x07\x9b" in said[-1]
    assert not set("".join(said)) & set("\x1b\x07\x9b")
