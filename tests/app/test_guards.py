"""What pages must not do: change a read-only workspace, download, train, or show stale data."""

import os
import shutil
import subprocess
import sys

import pytest
from streamlit.testing.v1 import AppTest

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_app.shared import actions, panels
from lightgntk_core.datasets import files
from lightgntk_core.datasets.importing import building, opening
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.encoders import pretraining
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.imports import saving
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run
from tests.app.test_explorer import opened, quick
from tests.datasets.importing.samples import molecules
from tests.datasets.test_readers import tu_files

pytestmark = pytest.mark.usefixtures("read_only")


def refusal(name, **query):
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=120)
    app.query_params.update(query)
    assert not app.switch_page(f"pages/{name}.py").run().exception
    return app.error[0].value.replace("\\", "")


def test_a_read_only_app_offers_no_change_and_refuses_each(home):
    def stored():
        return {path: path.read_bytes() for path in home.glob("workspace/**/*.json")}

    whole = lg.run(
        lg.Spec(dataset="motifs-100", method="whole", evaluator="prototype", pretrain_steps=0)
    )
    spec = whole.spec
    for kind, each in ("runs", spec), ("continual", lg.ContinualSpec(dataset="digits")):
        for state in ("failed", "queued"):
            Run.create(each.model_dump(), "one", kind).report(state, error="")
    for state in ("cancelled", "queued"):
        Run.create({"files": ["a.csv"]}, "one", "imports").report(state)
    for name in ("launch", "results", "kernel", "coreset", "compare", "runs", "continual", "data"):
        app = AppTest.from_file(services.ROOT / "app.py", default_timeout=120)
        assert not app.switch_page(f"pages/{name}.py").run().exception and app.button
        assert all(each.proto.disabled for each in [*app.button, *app.get("file_uploader")]), name
    offered = opened("results", run=whole.run).get("download_button")
    assert [button.proto.label for button in offered] == ["backbone"]

    before = stored()
    for act in (actions.cancel, actions.resume, actions.delete):
        assert act(Run.all()) is None
    actions.launch([spec]), actions.complete([spec]), actions.submit(spec.model_dump, "runs")
    assert stored() == before and not any(run.cancelled for run in Run.all())


def test_pages_follow_a_raw_file_and_never_download_it(data, monkeypatch):
    tu_files(data / "TUDataset/MUTAG/raw", "MUTAG")
    monkeypatch.setattr(files, "SETTLED_SECONDS", 0)
    run = quick("MUTAG").run

    def facts():
        return [each.value for each in opened("launch", dataset="MUTAG").markdown]

    before = facts()
    assert opened("coreset", run=run, tab="List").dataframe
    labels = data / "TUDataset/MUTAG/raw/MUTAG_graph_labels.txt"
    was, lines = labels.stat(), labels.read_bytes().splitlines(keepends=True)
    labels.write_bytes(
        b"".join(line.replace(b"1", b"7") for line in lines[:12]) + b"".join(lines[12:])
    )
    os.utime(labels, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert labels.stat().st_size == was.st_size and facts() != before
    assert "MUTAG has changed since run" in refusal("coreset", run=run)
    shutil.rmtree(data)
    assert "Launch a run on it to download it" in refusal("kernel", run=run)


def test_a_name_that_is_imported_again_shows_none_of_its_old_data():
    table = molecules()[["smiles", "label"]]
    run = quick(lg.load(table, name="mols").name).run
    assert opened("coreset", run=run, tab="List").dataframe
    imported.delete("mols")
    assert quick(lg.load(table[:40], name="mols").name).spec.dataset == "mols-2"
    assert "'mols' has been deleted" in refusal("coreset", run=run)


@pytest.mark.parametrize("name", ["../../outside", "/outside", "..\\outside", ".."])
def test_the_name_of_an_upload_or_a_dataset_is_never_a_path(name, tmp_path):
    table = molecules()[["smiles", "label"]].to_csv(index=False).encode()
    draft = building.build(opening.from_uploads({f"{name}/a.csv": table}).source(), Mapping())
    assert [saving.save(draft, name)] == imported.names()
    assert {path.parents[1] for path in tmp_path.rglob("*.parquet")} == {imported.root()}


def test_a_run_with_no_backbone_borrows_one_and_the_page_trains_none(home, monkeypatch):
    options = {"dataset": "blocks-300", "method": "sntk", "per_class": 1, "steps": 1}
    run, steps, pretrain = lg.run(lg.Spec(**options)).run, [], pretraining.pretrain
    monkeypatch.setattr(pretraining, "pretrain", lambda *a: steps.append(a[3]) or pretrain(*a))
    launched = []
    monkeypatch.setattr(actions, "launch", launched.extend)
    untrained = opened("coreset", run=run, tab="List")
    assert steps == [0]
    monkeypatch.setattr(services, "read_only", lambda: False)
    opened("coreset", run=run, tab="List").button[0].click().run()

    lg.run(*launched)
    shutil.rmtree(home / "cache")
    trained = opened("coreset", run=run, tab="List")
    assert steps == [0, 100] and not trained.button
    assert not trained.dataframe[0].value.equals(untrained.dataframe[0].value)


def test_runs_that_differ_have_different_titles():
    changes = {}, {"rounds": 3}, {"depth": 3}, {"ridge": 2}, {"seed": 1}, {"split_seed": 1}
    specs = [lg.Spec(dataset="digits", method="sntk", **change) for change in changes]
    stored = [spec_of(Run.create(spec.model_dump())) for spec in specs]
    assert len({(spec.label, panels.title(spec)) for spec in stored}) == len(changes)
    assert panels.title(stored[1]).endswith("1 seed · rounds 3")


def test_the_help_and_the_first_page_do_not_wait_for_torch():
    code = f"""if True:
        import sys
        from streamlit.testing.v1 import AppTest
        from lightgntk_app.shared import panels
        from lightgntk_core.cli import make_cli
        make_cli()(["run", "--help"], standalone_mode=False)
        panels.dataset_facts = lambda *_: None  # The last thing drawn, which reads the dataset.
        app = AppTest.from_file({str(services.ROOT / "app.py")!r}, default_timeout=60).run()
        print([button.label for button in app.button], "torch" in sys.modules)
    """

    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert b"--per-class" in done.stdout and done.stdout.rstrip().endswith(b"['Launch'] False")
