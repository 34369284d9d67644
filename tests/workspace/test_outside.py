"""Sets that were made elsewhere are scored as stored runs."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.workspace import model_store
from lightgntk_core.workspace.result import spec_of
from lightgntk_core.workspace.runs import Run

NODES = "blocks-200"
QUICK = {"pretrain_steps": 2, "width": 8}
PAIRS = {"dataset": NODES, "level": "edge", "evaluator": "krr"}
RUNS = {
    "picked nodes": {"dataset": NODES, "evaluator": "prototype", **QUICK},
    "picked graphs": {"dataset": "motifs-100", "evaluator": "prototype", **QUICK},
    "picked pairs": {**PAIRS, "evaluator": "prototype", **QUICK},
    "nodes": {"dataset": NODES, "method": "sntk", "steps": 2, "variant": "xa", "ridge": 0.5},
    "graphs": {
        "dataset": "motifs-100",
        "method": "kidd",
        "steps": 2,
        "evaluator": "prototype",
        **QUICK,
    },
    "pairs": {**PAIRS, "method": "doscond", "steps": 2, "evaluator": "sft", **QUICK},
}


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        with pytest.raises(SystemExit, match=str(status)):
            main(shlex.split(line))
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in line else " ".join(err.split())

    return call


def nodes(task, **changes):
    x, y = task.graph.raw_features()[task.train.anchors[:12]], task.train.y[:12]
    return Data(**{"x": x, "y": y, "edge_index": torch.tensor([[0], [1]])} | changes)


@pytest.mark.parametrize("kind", RUNS)
def test_an_export_gets_the_score_of_its_run(call, kind):
    made = lg.run(lg.Spec(**RUNS[kind], seed=3, per_class=2))
    for name in ("set.npz", "set.pt", *(["set.csv"] if "picked" in kind else [])):
        call(f"export {made.run} --out {name}")
        scored = call(f"evaluate {name} --dataset {made.spec.dataset} --json")
        first = Run.find(scored["run"]).read("result")["seeds"][0]
        assert (scored["scores"], first["validation"]) == (made.scores, made.seeds[0].validation)
        assert scored.get("selected") == made.summary().get("selected")


def test_the_run_keeps_its_split_and_outlives_the_file(call, tmp_path):
    made = lg.run(lg.Spec(dataset=NODES, method="random", evaluator="krr", seed=3))
    for name in ("mine.csv", "mine.npz"):
        call(f"export {made.run} --out {name}")
        assert "split seed 3" in call(f"evaluate {name} --dataset {NODES} --split-seed 0", 2)
        scored = call(f"evaluate {name} --dataset {NODES} --seed 0 --seeds 2 --json")
        assert scored["scores"] == made.scores * 2
        (tmp_path / name).unlink()
    spec = spec_of(Run.find(scored["run"]))
    again = call(spec.command().removeprefix("lightgntk") + " --json")
    assert spec_of(Run.find(again["run"])) == spec and "mine" in spec.label
    assert {(each.size, each.split_seed) for each in spec.baselines()[:-1]} == {(made.size, 3)}
    with pytest.raises(lg.UserError, match="another dataset, level or split"):
        lg.run(lg.Spec(**spec.model_dump() | {"split_seed": 0}))


def test_a_table_of_your_own_rows_leaves_out_the_validation_labels_that_ridge_fitted(call):
    ids = [f"=n{at}" for at in range(60)]
    table = pd.DataFrame(
        {"id": ids, "label": [0, 1] * 30, "size": np.random.default_rng(0).random(60)}
    )
    table["split"] = ["train"] * 10 + ["valid"] * 30 + ["test"] * 20
    name = lg.load(
        {"nodes": table, "edges": pd.DataFrame({"source": ids[1:], "target": ids[:-1]})}
    ).name
    made = lg.run(lg.Spec(dataset=name, evaluator="krr", seed=2, per_class=2, **QUICK))
    call(f"export {made.run} --out set.csv")
    scored = call(f"evaluate set.csv --dataset {name} --json")
    first, again = (distilled_set(Run.find(run)) for run in (made.run, scored["run"]))
    assert torch.equal(first.fitted, again.fitted) and scored["scores"] == made.scores


def test_ids_are_read_from_lists_and_files(tmp_path):
    task = lg.load(NODES, split_seed=2)
    ids = task.names(task.train.anchors[:20])
    texts = {"a.txt": " ".join(map(str, ids)), "a.json": json.dumps(ids)}
    texts["a.csv"] = "\n".join(map(str, ["id", *ids]))
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    for given in (ids + ids[:3], np.array(ids), *(tmp_path / name for name in texts)):
        evaluation = lg.evaluate(task, given, "krr")
        assert distilled_set(Run.find(evaluation.run)).ids == ids
    unstored = lg.evaluate(lg.load(NODES, split_seed=2, in_memory=True), ids, "krr")
    assert unstored == evaluation and unstored.run is None
    assert lg.evaluate(task, lg.distill(task, "random"), "krr").run is None and len(Run.all()) == 5


def test_weights_soft_labels_units_and_unlabelled_nodes_are_kept():
    values = np.random.default_rng(0).normal(size=(60, 2)) * [1, 500] + [0, 9000]
    ring = torch.stack([torch.arange(60), torch.arange(60).roll(1)])
    task = lg.load(
        Data(x=torch.tensor(values).float(), y=torch.arange(60) % 2, edge_index=ring), scale=True
    )
    soft, mask = torch.rand(12, 2).softmax(1), torch.arange(12) > 3
    data = nodes(task, y=soft, edge_weight=torch.tensor([0.25]), train_mask=mask)
    run = Run.find(lg.evaluate(task, data, "krr").run)
    kept = distilled_set(run)
    assert task.graph.schema.scaling and torch.equal(kept.y, soft[mask])
    assert torch.equal(kept.graph.x, task.graph.x[task.train.anchors[:12]].to_dense())
    assert kept.tensors()["edge_weight"].tolist() == [0.25, 0.25]
    assert SetKernels.of(RunEmbeddings.of(run, 0)).kernels["SNTK"][0].shape == (8, 8)


def test_a_set_that_does_not_fit_is_refused_and_nothing_is_kept(tmp_path):
    task = lg.load(NODES)
    good = nodes(task)
    torch.save(pd.Timestamp(0), tmp_path / "code.pt")
    faults = {
        "test ids": task.names(task.test.anchors[:2]),
        "validation ids": task.names(task.valid.anchors[:2]),
        "no training node": [10**6],
        "one id": [],
        "3 features": nodes(task, x=good.x[:, :3]),
        "NaN": nodes(task, x=good.x / 0),
        "y must hold": nodes(task, y=good.y + 9),
        "2 classes": nodes(task, y=torch.rand(12, 2)),
        "edge_index must": nodes(task, edge_index=torch.tensor([[0], [12]])),
        "none below 0": nodes(task, edge_weight=torch.tensor([-1.0])),
        "each node": [nodes(task, y=good.y[:1])] * 2,
        "more than tensors": tmp_path / "code.pt",
    }
    for message, given in faults.items():
        with pytest.raises(lg.UserError, match=message):
            lg.evaluate(task, given)
    assert not Run.all() and not model_store.names("sets")


def test_graphslim_files_go_out_and_come_back(call, tmp_path):
    made = lg.run(lg.Spec(**RUNS["nodes"], seed=1, size=16))
    call(f"export {made.run} --graphslim --out slim")
    adj = tmp_path / "slim" / f"adj_{NODES}_0.1_1.pt"
    assert call(f"evaluate slim --dataset {NODES} --json")["scores"] == made.scores
    torch.save((torch.load(adj) + torch.eye(16)).to_sparse(), adj)
    assert call(f"evaluate {adj} --dataset {NODES} --json")["scores"] == made.scores

    label = adj.with_name(adj.name.replace("adj", "label"))
    label.unlink()
    assert "is missing" in call(f"evaluate slim --dataset {NODES}", 2)
    assert "--force" in call(f"export {made.run} --graphslim --out slim", 2)
    assert not label.exists() and torch.load(adj).is_sparse
