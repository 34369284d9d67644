"""Names, the stored format, the background job and the command line."""

import json
import shutil
from pathlib import Path

import pytest

import lightgntk_core as lg
from lightgntk_core.datasets.importing import building
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.errors import Cancelled
from lightgntk_core.workspace import imported, library
from lightgntk_core.workspace.imports import job, saving
from lightgntk_core.workspace.imports.resolving import resolve
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import (
    features,
    file,
    labelled,
    molecules,
    network,
    unseen,
    write,
)
from tests.test_cli import call  # noqa: F401


def test_the_same_content_keeps_its_name_and_other_content_gets_another(tmp_path, monkeypatch):
    path = file(tmp_path, molecules(), "My mols (1).csv")
    assert resolve(path) == resolve(path, label="LABEL") == "My-mols-1"
    assert resolve(file(tmp_path, molecules()[1:], path.name)) == "My-mols-1-2"
    assert resolve(path, name="../Cora") == "my-Cora" and library.find("cora").urls
    assert resolve(path, name="motifs-200") == "my-motifs-200"
    monkeypatch.delattr(building, "build")
    assert resolve(file(tmp_path, molecules(), "copy.csv")) == resolve("my-MOLS-1") == "My-mols-1"
    assert [entry.imported for entry in library.entries()[:5]] == [True] * 4 + [False]


def test_a_deleted_name_returns_only_for_the_same_content():
    name = resolve(molecules())
    imported.delete(name)
    assert [path.name for path in (imported.root() / name).iterdir()] == ["content"]
    with pytest.raises(lg.UserError, match="has been deleted"):
        library.find(name)
    assert resolve(molecules()[1:]) == f"{name}-2" and resolve(molecules()) == name


def test_a_folder_named_like_its_dataset_is_read_again_once_it_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "net", network())
    assert resolve("net", ignore="colour") == resolve("net") == "net"
    write(tmp_path / "net", network(90))
    assert lg.load("net").graph.nodes == 90
    (tmp_path / "sample").mkdir()
    assert resolve(file(tmp_path, molecules())) == resolve("sample") == "sample"


def test_a_spec_never_reads_a_path(tmp_path):
    with pytest.raises(lg.UserError, match="Import a file first"):
        lg.run(lg.Spec(dataset=str(file(tmp_path, molecules()))))
    assert imported.names() == []


@pytest.mark.parametrize("version", range(1, imported.FORMAT + 1))
def test_sets_stored_by_every_format_open(version):
    """The fixtures are `network(12)` with an income column, and `molecules()[:20]`."""
    shutil.copytree(Path(__file__).parent / "formats" / str(version), imported.root())
    tables = network(12)
    tables["nodes"]["income"] = range(50_000, 62_000, 1000)
    task = lg.load("network")
    assert features(task)[:, 3].tolist() == tables["nodes"]["income"].tolist()
    assert labelled(task)["007"][1] == "=1+1" and len(task.graph.edges) == 12
    assert (unseen("network", tables).graph.x == task.graph.x).all()
    assert imported.rows("molecules")["smiles"].tolist() == molecules()["smiles"][:20].tolist()
    expected = unseen("chembl", molecules()[:20]).graph.raw_features()
    assert (features(lg.load("molecules")) == expected).all()


def test_a_newer_or_damaged_set_hides_no_other_and_explains_itself():
    good, newer, damaged = (resolve(molecules()[at:]) for at in range(3))
    (imported.root() / newer / imported.RECORD).write_text(json.dumps({"format": 99}))
    (imported.root() / damaged / imported.RECORD).write_text("{")
    assert [entry.name for entry in library.entries() if entry.imported] == [good]
    (imported.root() / good / imported.TENSORS).write_text("")
    for name, cause in {newer: "newer LightGNTK", damaged: "is damaged", good: "damaged"}.items():
        with pytest.raises(lg.UserError, match=cause):
            lg.load(name)


def queued(**mapping):
    uploads = {"../mols.csv": molecules().to_csv(index=False).encode()}
    return Run.create(job.prepare(uploads, Mapping(**mapping)), "launch", "imports")


def test_a_background_check_saves_nothing_until_it_is_published(home):
    job.execute(run := queued())
    assert run.status()["state"] == "done" and imported.names() == []
    assert saving.publish(job.staged(run)) == "mols" and len(lg.load("mols").ids) == 60
    assert list((home / "workspace/uploads").iterdir()) == []


def test_a_background_check_fails_plainly_and_can_be_cancelled(monkeypatch):
    with pytest.raises(lg.UserError):
        job.execute(failed := queued(label="pIC50", metric="accuracy"))
    assert "is continuous" in failed.status()["error"]
    run, report = queued(), Run.report

    def cancel_midway(self, state, **progress):
        report(self, state, **progress)
        if progress.get("done", 0) > 0:
            self.cancel()

    monkeypatch.setattr("lightgntk_core.datasets.molecules.AT_ONCE", 10)
    monkeypatch.setattr(Run, "report", cancel_midway)
    with pytest.raises(Cancelled):
        job.execute(run)
    assert run.status()["state"] == "cancelled" and not job.staged(run).exists()


def test_the_command_line_imports_lists_reports_and_deletes(call, tmp_path, caplog):  # noqa: F811
    table = molecules().rename(columns={"id": "code"})
    table.loc[0, "smiles"] = "?"
    line = f"run --dataset {file(tmp_path, table).as_posix()} --pretrain-steps 2 --per-class 2"
    status, out, _ = call(f"{line} --label pic50 --threshold 7 --column id=code --json")
    assert status == 0 and set(json.loads(out)["selected"][0]) < set(table["code"])
    assert "Imported sample.csv as sample" in caplog.text
    assert call("datasets")[1].splitlines()[1].split()[:4] == [
        "sample",
        "graph",
        "accuracy",
        "imported",
    ]
    assert "Row 2, id '000': dropped: not a SMILES" in call("datasets --report SAMPLE")[1]
    assert call("datasets --delete sample")[0] == 0 and imported.names() == []
    for wrong, cause in {
        f"{line} --column code": "ROLE=COLUMN",
        "datasets --delete ..": "not an",
    }.items():
        status, _, err = call(wrong)
        assert status == 2 and cause in err
