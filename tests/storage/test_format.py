"""Runs stored by every released format must open, whole. Add a folder for each new format."""

import json
import shutil
from pathlib import Path

import pytest

from lightgntk_core import UserError, load
from lightgntk_core.data.metrics import measure
from lightgntk_core.evaluation.training import Classifier
from lightgntk_core.experiments.result import Result
from lightgntk_core.experiments.stored import distilled_set
from lightgntk_core.storage import weights
from lightgntk_core.storage.export import to_npz
from lightgntk_core.storage.runs import FORMAT, Run

FIXTURES = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_stored_runs_open(version, home):
    shutil.copytree(FIXTURES / str(version), home / "workspace/runs")
    runs = Run.all()
    assert {Result.of(run).spec.method for run in runs} == {"ridge", "sntk"}
    for run in runs:
        result, distilled, stored = Result.of(run), distilled_set(run), run.read("result")
        assert result.scores == [seed["score"] for seed in stored["seeds"]]
        assert distilled.ids == stored["seeds"][0]["selected"]
        assert len(distilled) == result.size and to_npz(distilled)
        assert result.spec.command().startswith("lightgntk run --dataset")


def test_a_newer_or_damaged_run_hides_no_other_and_explains_itself():
    good, newer, damaged = (Run.create({}) for _ in range(3))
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
    assert measure("accuracy", logits, task.test.y) == pytest.approx(96.7, abs=0.1)
