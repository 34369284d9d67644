import csv
import io
import shutil
from pathlib import Path

import pytest

import lightgntk_core as lg
from lightgntk_core import version
from lightgntk_core.cli import main
from lightgntk_core.encoders import pretraining
from lightgntk_core.execution import running
from lightgntk_core.methods.selection import ridge as ridge_method
from lightgntk_core.studies.sweeps import formats, grid, published
from lightgntk_core.studies.sweeps.layout import Layout
from lightgntk_core.studies.sweeps.ledger import Standing, standings
from lightgntk_core.studies.sweeps.table import beats, tabulate
from lightgntk_core.workspace.runs import Run

SHIPPED = sorted((Path(__file__).parents[2] / "sweeps").rglob("*.toml"))
FILE = """
title = "=Motifs & <b>more</b> | 100%"
dataset = ["motifs-150", "NCI1"]
method = ["ridge", "random", "whole"]
per_class = [1, 2]
pretrain_steps = 3
seeds = 2
"""


def sweep(tmp_path, text, *options):
    (tmp_path / "grid.toml").write_text(text, encoding="utf-8")
    with pytest.raises(SystemExit) as ended:
        main(["sweep", str(tmp_path / "grid.toml"), *map(str, options)])
    return ended.value.code


def test_a_cell_drops_the_options_that_it_cannot_use():
    methods = ["ridge", "lightgntk", "gntk", "random", "whole"]
    cells = grid.cells(
        {"dataset": "NCI1", "method": methods, "spectrum": ["exact", "top"], "p": [0.2, 0.5]}
    )
    assert Layout((*cells,), grid.ROWS).columns == [
        "ridge (exact)",
        "ridge (top, p 0.2)",
        "ridge (top, p 0.5)",
        "lightgntk (p 0.2)",
        "lightgntk (p 0.5)",
        "gntk",
        "random",
        "whole",
    ]


@pytest.mark.parametrize(
    "options, columns",
    [
        ({"split_seed": 7}, ["herding", "random (split_seed 7)"]),
        ({"seed": 2}, ["herding (seed 0)", "random (seed 2)"]),
        ({"per_class": 1}, ["herding (10 per class)", "random (1 per class)"]),
    ],
)
def test_cells_with_another_protocol_say_so_and_do_not_compete(options, columns):
    cells = (
        lg.Spec(dataset="digits", level="node", method="herding", seeds=2),
        lg.Spec(dataset="digits", method="random", seeds=2, **{"level": "node"} | options),
    )
    table = tabulate(grid.Sweep("", cells, ("dataset",)), dict.fromkeys(cells, Standing()))
    assert table.columns == columns and "Bold" not in table.caption


def test_p_alone_leaves_an_exact_method_exact():
    cells = grid.cells({"dataset": "NCI1", "method": ["ridge", "lightgntk"], "p": [0.1, 0.5]})
    assert [spec.p for spec in cells] == [None, 0.1, 0.5]


def test_a_cell_that_fails_stops_no_other(tmp_path, data, monkeypatch, capsys):
    monkeypatch.setattr(ridge_method.RidgeSelection, "distill", lambda *_, **__: 1 / 0)
    assert sweep(tmp_path, FILE) == 0 and "ZeroDivisionError" in capsys.readouterr().out
    assert sorted(run.status()["state"] for run in Run.all()) == ["done"] * 3 + ["failed"] * 2


def test_a_sweep_resumes_shares_stages_and_lists_what_did_not_run(
    tmp_path, data, monkeypatch, home
):
    pretrained, finished = [], []
    pretrain, one_seed = pretraining.pretrain, running._one_seed
    monkeypatch.setattr(pretraining, "pretrain", lambda *a: pretrained.append(1) or pretrain(*a))

    def interrupted(*arguments):
        if len(finished) == 5:
            finished.append(None)
            raise KeyboardInterrupt
        finished.append(one_seed(*arguments))
        return finished[-1]

    monkeypatch.setattr(running, "_one_seed", interrupted)
    assert sweep(tmp_path, FILE) == 130
    assert sweep(tmp_path, FILE, "--table", tmp_path / "out.csv") == 0
    assert len(pretrained) == 2 and len(Run.all()) == 5 and len(finished) == 12
    shutil.rmtree(home / "cache")
    assert sweep(tmp_path, FILE, "--table", tmp_path / "out.md") == 0 and len(finished) == 12

    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text(encoding="utf-8"))))
    cells = {(r["dataset"], r["budget"], r["column"], r["source"]): r for r in rows}
    result = lg.run(
        lg.Spec(dataset="motifs-150", method="ridge", per_class=2, pretrain_steps=3, seeds=2)
    )
    assert float(cells["motifs-150", "2 per class", "ridge", "ours"]["mean"]) == result.mean
    assert cells["NCI1", "1 per class", "random", "ours"]["remark"] == "not run"
    assert cells["NCI1", "1 per class", "random", "published"]["mean"] == "57.4"
    assert rows[0]["table"].startswith("'=Motifs")
    text = (tmp_path / "out.md").read_text(encoding="utf-8")
    assert r"\<b\>more\</b\> \| 100%" in text and "NCI1 is not on this machine" in text


def test_a_changed_stage_makes_a_result_stale(monkeypatch):
    spec = lg.run(lg.Spec(dataset="motifs-150", method="random", pretrain_steps=0)).spec
    assert standings([spec])[spec].state == "done"
    monkeypatch.setitem(version.STAGE_VERSIONS, "distill", 99)
    assert standings([spec])[spec].wanted


def test_a_dry_run_computes_nothing(tmp_path, data, capsys):
    assert sweep(tmp_path, FILE, "--dry-run") == 0 and Run.all() == []
    assert "random on motifs-150, " in capsys.readouterr().out


@pytest.mark.parametrize(
    "text, message",
    [
        ("dataset = Cora", "grid.toml: Invalid value (at line 1"),
        ('dataset = "digits"\nmethods = ["ridge"]', "Did you mean method?"),
        ('dataset = "digits"\nmethod = "random"\np = 0.5', "p does nothing in any cell"),
        ('dataset = "digits"\nmethod = []', "method is an empty list"),
        ('dataset = "digits"\nmethod = "kidd"', "kidd works at graph level"),
        ('dataset = "digits"\nshow = "time"', "Unknown measure 'time'"),
        ('dataset = "digits"\nshow = []', "cannot be empty"),
        ('dataset = "digits"\ngrid = []', "[[grid]] blocks"),
        ('dataset = "digits"\nseeds = [3, 5]', "would share a place"),
        ('method = "ridge"', "has no dataset"),
        ('dataset = "digits"\ngrid = 3', "[[grid]] blocks"),
        ('dataset = "missing.csv"', "missing.csv"),
        (f'dataset = "digits"\nseed = {[*range(200)]}\nsize = {[*range(1, 99)]}', "at most 10,000"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, text, message, capsys):
    assert sweep(tmp_path, text) == 2 and message in capsys.readouterr().err


def test_only_a_lead_beyond_the_noise_is_a_win():
    assert beats([71, 62, 83], [70, 60.9, 81.8])
    assert not beats([75, 60, 83], [70, 61, 81]) and not beats([90], [10])
    assert not beats([70, 70], [70, 70])
    cells = grid.cells(
        {"dataset": "blocks-300", "method": ["ridge", "random"], "seeds": 3, "pretrain_steps": 0}
    )
    ridge, random = map(lg.run, cells)

    def table(scores):
        seeds = [
            s.model_copy(update={"score": x}) for s, x in zip(ridge.seeds, scores, strict=True)
        ]
        results = ridge.model_copy(update={"seeds": seeds}), random
        found = {r.spec: Standing("done", result=r) for r in results}
        return formats.latex([tabulate(grid.Sweep("50% of a_b", (*cells,)), found)])

    ahead = [score + 5 for score in random.scores]
    assert r"\textbf" in table(ahead) and r"\textbf" not in table(
        [ahead[0] + 30, ahead[1], ahead[2] - 20]
    )
    assert r"\caption{50\% of a\_b. Test accuracy" in table(ahead)


@pytest.mark.real_data
@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_sweeps_give_each_cell_a_place_of_its_own(path):
    read = grid.read(path)
    placed = {spec for row in Layout(read.cells, read.rows).rows.values() for spec in row.values()}
    assert placed == {*read.cells}
    if path.stem.startswith("table"):
        assert any(published.published(spec, read.show[0]) for spec in read.cells)


def test_a_queued_cell_that_another_process_holds_is_waited_for():
    spec = lg.Spec(dataset="digits")
    run = Run.create(spec.model_dump())
    assert not standings([spec])[spec].taken
    with run.lock:
        assert standings([spec])[spec].taken


ONE_CELL = 'dataset = "blocks-100"\nmethod = "random"\nevaluator = "prototype"\npretrain_steps = 0'


@pytest.mark.parametrize("suffix", formats.FORMATS)
def test_a_table_replaces_only_a_table_unless_forced(suffix, tmp_path, capsys):
    (out := tmp_path / f"out{suffix}").write_text("smiles,label\nCC,1\n")
    assert sweep(tmp_path, ONE_CELL, "--table", out) == 2 and "--force" in capsys.readouterr().err
    assert out.read_text() == "smiles,label\nCC,1\n" and Run.all() == []
    assert sweep(tmp_path, ONE_CELL, "--table", out, "--force") == 0
    table = out.read_bytes()
    assert sweep(tmp_path, f'title = "Again"\n{ONE_CELL}', "--table", out) == 0
    assert b"Again" in out.read_bytes()
    for paper in (b"My paper\n\n" + table, table + b"\nMy notes\n"):
        out.write_bytes(paper)
        assert sweep(tmp_path, ONE_CELL, "--table", out) == 2 and out.read_bytes() == paper


@pytest.mark.parametrize("suffix", formats.FORMATS)
def test_a_released_table_is_known_as_ours(suffix):
    assert formats.is_ours(Path(__file__).parent / f"formats/1/table{suffix}")


@pytest.mark.parametrize("write", [formats.markdown, formats.latex])
def test_a_table_spells_out_control_characters(write):
    cells = (lg.Spec(dataset="digits", level="node"),)
    text = write([tabulate(grid.Sweep("a\x1b\0\x7f\u202e", cells), {cells[0]: Standing()})])
    assert "x1b" in text and text.replace("\n", "").isprintable()
