"""A workspace of every released format must open, whole. Add a folder for each new format."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lightgntk_core as lg
from lightgntk_app.server import services
from lightgntk_app.shared.text import plain
from lightgntk_core import UserError, load
from lightgntk_core.cli import main
from lightgntk_core.evaluators.training import Classifier
from lightgntk_core.execution.reopening import distilled_set, weights_of
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.workspace import imported, model_store, weights
from lightgntk_core.workspace.export.formats import FORMATS, to_npz
from lightgntk_core.workspace.result import Result, score_text
from lightgntk_core.workspace.runs import FORMAT, Run
from tests.app.test_explorer import opened

FIXTURES = Path(__file__).parent / "formats"
MEMORIES = Path(__file__).parents[1] / "studies/continual/formats"
SCORES = {1: 96.7, 2: 90.0}
"""What the stored weights of each format scored when they were saved."""


@pytest.fixture(params=range(1, FORMAT + 1))
def workspace(request, home):
    """Selected and synthetic sets, an import and a run on it, a backbone, and a continual run."""
    version = str(request.param)
    shutil.copytree(FIXTURES / version, home / "workspace")
    shutil.copytree(MEMORIES / "1", home / "workspace/continual")


def test_a_stored_workspace_opens_exports_and_runs_again(workspace, tmp_path):
    runs, [course] = Run.all(), Run.all("continual")
    assert [Result.of(run).spec.method for run in runs] == ["ridge", "sntk", "ridge"]
    for run in runs:
        result, distilled, stored = Result.of(run), distilled_set(run), run.read("result")
        assert result.scores == [seed["score"] for seed in stored["seeds"]]
        assert distilled.ids == stored["seeds"][0]["selected"]
        assert len(distilled) == result.size == len(np.load(io.BytesIO(to_npz(distilled)))["y"])
        assert all(form.write(distilled) for form in FORMATS.values())
        assert result.spec.command().startswith("lightgntk run --dataset")

    own = Result.of(runs[0])
    assert imported.names() == ["ring"] and model_store.names("backbone") == [own.spec.backbone]
    assert lg.run(lg.Spec(**runs[0].record["spec"])).seeds[0].data == own.seeds[0].data
    assert weights_of(runs[0], stage="pretrained").backbone_for(load("ring"))
    with pytest.raises(SystemExit, match="0"):
        main(["export", course.id, "--out", str(tmp_path / "memory.safetensors")])
    assert len(lg.Memory.load(tmp_path / "memory.safetensors")) == 5


def test_a_stored_workspace_shows_on_every_page(workspace, monkeypatch):
    monkeypatch.setenv(services.READ_ONLY, "1")
    for run in Run.all():
        shown = opened("results", run=run.id).table[0].value.iloc[0, 1]
        assert shown == plain(score_text(Result.of(run).scores))
        assert all(opened(name, run=run.id).get("plotly_chart") for name in ("kernel", "coreset"))
    assert sum("badge[done]" in each.value for each in opened("runs").markdown) == 3
    assert opened("continual").table and opened("data").selectbox[0].value == "ring"
    assert opened("coreset", memory=Run.all("continual")[0].id).get("plotly_chart")


def test_a_newer_or_damaged_run_hides_no_other_and_explains_itself():
    good, newer, damaged = (Run.create(lg.Spec(dataset="digits").model_dump()) for _ in range(3))
    (newer.folder / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    (damaged.folder / "run.json").write_text("{")
    assert Run.all() == [good]
    with pytest.raises(UserError, match="newer LightGNTK"):
        distilled_set(Run.find(newer.id))


@pytest.mark.parametrize("version", range(1, weights.FORMAT + 1))
def test_stored_weights_open_and_still_classify(version):
    saved = weights.Weights.parse((FIXTURES / f"weights-{version}.safetensors").read_bytes(), "")
    task = load(saved.facts["spec"]["dataset"])
    model = Classifier(saved.backbone_for(task), saved.tensors["head"])
    logits = model(model.backbone.batches(task.graph, task.test))
    assert metric_named("accuracy")(logits, task.test.y) == pytest.approx(SCORES[version], abs=0.1)
