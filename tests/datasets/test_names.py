"""A word that could be a dataset or a path, and where a result says that its data came from."""

import json
import shutil
from pathlib import Path

import pytest

import lightgntk_core as lg
from lightgntk_core.cli import terminal
from lightgntk_core.studies.sweeps import grid
from lightgntk_core.workspace import library
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import file, molecules, network, write
from tests.datasets.test_readers import tu_files
from tests.test_cli import call  # noqa: F401


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, data):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("word", ["chembl", "Cora", "blocks-300", "MUTAG"])
def test_a_word_that_is_a_dataset_and_a_path_is_refused_with_both_spellings(here, word):
    write(here / word, network())
    for load in (lg.load, lg.load_tasks):
        with pytest.raises(lg.UserError, match=rf"Write \./{word} for the path, or name:{word} "):
            load(word)
    assert resolve(f"name:{word}") == library.ready(lg.Spec(dataset=f"name:{word}")).dataset == word
    assert resolve(f"./{word}") == resolve(Path(word)) == f"my-{word}"


def test_the_command_line_stops_too(here, call):  # noqa: F811
    write(here / "chembl", {"molecules": molecules()})
    status, _, error = call("run --dataset chembl")
    assert status == 2 and "name:chembl" in error and Run.all() == []


def test_a_set_imported_from_elsewhere_is_not_mistaken_for_a_folder_of_its_name(here, tmp_path):
    assert resolve(write(tmp_path / "net", network())) == "net"
    write(here / "net", network())
    assert resolve("net") == "net"  # The same data, either way.
    write(here / "net", network(90))
    with pytest.raises(lg.UserError, match=r"net is both a dataset \(imported from net\)"):
        resolve("net")
    assert [lg.load(word).graph.nodes for word in ("name:net", "./net")] == [60, 90]


@pytest.mark.parametrize(
    "held", [{}, {"plot.png": "?"}, {"notes.txt": "To do"}, {"scores.csv": "method,mean\na,71\n"}]
)
def test_a_folder_with_nothing_to_import_does_not_hide_a_dataset(here, held):
    (here / "chembl").mkdir()
    for name, text in held.items():
        file(here / "chembl", text, name)
    assert resolve("chembl") == "chembl"


def test_a_benchmarks_own_files_do_not_hide_it_until_they_differ(here, data):
    tu_files(here / "MUTAG/raw", "MUTAG")
    assert resolve("MUTAG") == "MUTAG"
    shutil.copytree(here / "MUTAG", data / "TUDataset/MUTAG")
    assert resolve("MUTAG") == "MUTAG"
    tu_files(here / "MUTAG/raw", "MUTAG", graph_labels=[0] * 15 + [1] * 15)
    with pytest.raises(lg.UserError, match="MUTAG is both"):
        resolve("MUTAG")


def test_a_sweep_looks_for_the_path_beside_its_file(here, tmp_path):
    def dataset(word):
        return grid.read(file(tmp_path, f'dataset = "{word}"', "sweep.toml")).cells[0].dataset

    write(here / "digits", network())
    assert dataset("digits") == "digits"
    write(tmp_path / "digits", network())
    with pytest.raises(lg.UserError, match="sweep.toml: digits is both"):
        dataset("digits")
    assert (dataset("name:digits"), dataset("./digits")) == ("digits", "my-digits")


def test_each_kind_of_dataset_says_where_it_is_from(here, data):
    tu_files(data / "TUDataset/Toy/raw")
    sources = {
        "chembl": "built in",
        "motifs-200": "generated",
        "Toy": f"the benchmark in {data / 'TUDataset/Toy'}",
        resolve(file(here, molecules())): "imported from sample.csv",
    }
    assert {name: library.origin(library.find(name)) for name in sources} == sources


@pytest.mark.parametrize("command", ["run", "continual"])
def test_a_result_says_where_its_data_came_from(call, command):  # noqa: F811
    line = f"{command} --dataset blocks-300 --method random --per-class 1"
    line += " --pretrain-steps 1" if command == "run" else ""
    assert "Data: generated" in call(line)[1]
    assert json.loads(call(f"{line} --json")[1])["source"] == "generated"


def test_a_result_stored_with_no_source_claims_none(home, capsys):
    shutil.copytree(Path(__file__).parents[1] / "workspace/formats/1", home / "workspace")
    terminal.print_result(result := lg.Result.of(Run.all()[0]))
    assert result.summary()["source"] is None and "Data:" not in capsys.readouterr().out
