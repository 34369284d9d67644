import io
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.nn import GCN, global_add_pool

import lightgntk_core as lg
from lightgntk_core import prediction
from lightgntk_core.cli import main
from lightgntk_core.encoders.user_encoders import Wrapped
from lightgntk_core.execution.reopening import weights_of
from lightgntk_core.inspection.run_embeddings import RunEmbeddings
from lightgntk_core.pipeline.stages import Pipeline
from lightgntk_core.tasks.metrics import metric_named
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.export.formats import FORMATS, provenance
from lightgntk_core.workspace.imports.smiles import smiles_of
from lightgntk_core.workspace.runs import Run
from lightgntk_core.workspace.weights import Weights
from tests.datasets.importing.samples import file, molecules, network, paths
from tests.helpers import DATASET, LEVELS, assert_close, task_at


def command(*words):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, words)])
    return ended.value.code


class Pooled(torch.nn.Module):
    def __init__(self, gcn):
        super().__init__()
        self.gcn = gcn

    def forward(self, data):
        return global_add_pool(self.gcn(data.x, data.edge_index), data.batch)


def spoil(module):
    for parameter in module.parameters(recurse=False):
        parameter.fill_(torch.nan)


def outputs(task, module):
    """The module's embeddings, through stock PyG objects."""
    whole = lg.Synthetic(y=torch.zeros(len(task.graph.sizes)), graph=task.graph)
    with torch.no_grad():
        rows = [module(data.x, data.edge_index) for data in whole.to_pyg()]
    return torch.stack([h.mean(0) for h in rows]) if task.level == "graph" else rows[0]


@pytest.mark.parametrize("level", LEVELS)
def test_a_module_and_its_embeddings_choose_alike(level):
    task = lg.load(DATASET[level], level)
    module = GCN(task.graph.x.shape[1], 16, 2, dropout=0.5).eval()
    before, matrix = deepcopy(module.state_dict()), outputs(task, module)
    wrapped = Pipeline(
        task, lg.Spec(dataset=task.name, level=level), 0, own_encoder=Wrapped(level, module.train())
    )
    looked_up = lg.distill(task, per_class=3, embeddings=matrix.numpy())
    stored = Pipeline(task, wrapped.spec, 0, own_encoder=looked_up.own_encoder)
    assert_close(wrapped.embedded.train, stored.embedded.train, 1e-3)

    small = lg.distill(task, per_class=3, backbone=module)
    assert small.ids == looked_up.ids and small.to_pyg()
    tuned = lg.evaluate(task, small, "sft", backbone=module)
    assert tuned.weights.keys() > {f"backbone.module.{name}" for name in before}
    assert all(torch.equal(value, module.state_dict()[name]) for name, value in before.items())
    assert lg.evaluate(task, looked_up).score > 30 < lg.evaluate(task, looked_up, "prototype").score
    assert '"backbone": "your own GCN"' in provenance(small)
    assert lg.evaluate(task, small, "sft") == tuned


def test_a_changed_module_is_never_served_from_the_cache():
    task = task_at("graph")
    first, second = (lg.distill(task, backbone=Pooled(GCN(32, 8, 2))) for _ in range(2))
    assert first.ids != second.ids


@pytest.mark.parametrize(
    "options, message",
    [
        (
            {"method": "lightgntk", "backbone": GCN(32, 8, 1)},
            "bernoulli spectrum needs LightGNTK's",
        ),
        (
            {"method": "ridge-synth", "embeddings": np.ones((150, 2))},
            "ridge-synth needs LightGNTK's",
        ),
        ({"embeddings": np.ones((149, 2))}, "149"),
        ({"embeddings": np.ones((150, 2)), "pretrain_steps": 5}, "already trained"),
        ({"backbone": torch.nn.Linear(32, 4)}, "It is called as"),
        ({"backbone": GCN(32, 8, 1).requires_grad_(False).apply(spoil)}, "not finite"),
        ({"backbone": 3}, "of type int"),
        ({"backbone": torch.nn.Identity()}, "not a Data"),
    ],
)
def test_what_cannot_work_says_why(options, message):
    with pytest.raises(lg.UserError, match=message):
        lg.distill(task_at("graph"), **options)


def test_a_saved_backbone_serves_another_dataset_with_the_same_features(tmp_path, capsys):
    task, path = lg.load("motifs-150"), tmp_path / "gin.safetensors"
    lg.pretrain(task, pretrain_steps=5).save(path)
    assert lg.distill(task, backbone=path).ids == lg.distill(task, "ridge", pretrain_steps=5).ids
    assert command("run", "--dataset", "motifs-200", "--backbone", path) == 0
    path.unlink()
    result = lg.Result.of(Run.all()[0])
    assert result.seconds["pretrain"] == 0 and lg.run(result.spec).scores == result.scores
    with pytest.raises(lg.UserError, match="made for motifs-150"):
        lg.distill(lg.load("blocks-300"), backbone=result.spec.backbone)
    path.write_bytes(b"not a model")
    assert command("run", "--dataset", "motifs-200", "--backbone", path) == 2
    assert "not a backbone that LightGNTK saved" in capsys.readouterr().err


def test_a_run_on_embeddings_from_a_file_can_be_explored(tmp_path):
    y = torch.arange(150) % 3
    np.save(tmp_path / "h.npy", torch.nn.functional.one_hot(y) + 0.1 * torch.randn(150, 3))
    assert command("run", "--dataset", "motifs-150", "--embeddings", tmp_path / "h.npy") == 0
    [run] = Run.all()
    assert lg.Result.of(run).mean == 100 and RunEmbeddings.of(run, 0).h.shape == (135, 3)
    with pytest.raises(lg.UserError, match="embeds motifs-150, not blocks-150"):
        lg.run(lg.Spec(dataset="blocks-150", embeddings=run.record["spec"]["embeddings"]))


def test_fine_tuned_weights_never_meet_their_own_labels_in_a_test_set():
    run = Run.find(lg.run(lg.Spec(dataset="motifs-150", method="whole", pretrain_steps=2)).run)
    other = lg.load("motifs-150", split_seed=1)
    with pytest.raises(lg.UserError, match="learnt labels.*split_seed 0"):
        lg.distill(other, backbone=weights_of(run))
    assert not lg.distill(other, backbone=weights_of(run, stage="pretrained")).notes
    [note] = lg.distill(lg.load("motifs-150"), backbone=weights_of(run)).notes
    assert "fine-tuned on labels of motifs-150" in note


def test_predict_and_the_exported_weights_reproduce_the_run(tmp_path, capsys):
    task = lg.load("chembl")
    result = lg.run(lg.Spec(dataset="chembl", pretrain_steps=5, evaluator="sft", per_class=5))
    smiles = [smiles_of("chembl")[at] for at in task.test.anchors]
    table = pd.DataFrame(
        {"id": [f"={at}+1" for at in range(len(smiles) + 1)], "SMILES": ["C(", *smiles]}
    )
    assert command("predict", result.run, file(tmp_path, table, "new.csv")) == 0
    scored = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert scored["id"].tolist() == ["'" + name for name in [*table["id"][1:], "=0+1"]]
    ranking = 100 * roc_auc_score(task.test.y, scored["p(active)"][:-1])
    model = weights_of(Run.find(result.run))
    logits = prediction._logits(model, task.graph, task.test)
    assert metric_named("accuracy")(logits, task.test.y) == pytest.approx(result.mean)
    assert metric_named("roc-auc")(logits, task.test.y) == pytest.approx(ranking, abs=0.1)
    assert scored["skipped"].count() == 1

    assert command("export", result.run, "--out", tmp_path / "m.safetensors") == 0
    saved = Weights.parse((tmp_path / "m.safetensors").read_bytes(), "m")
    kept = weights_of(Run.find(result.run))
    assert lg.Spec(**saved.facts["spec"]) == result.spec
    assert all(torch.equal(saved.tensors[name], value) for name, value in kept.tensors.items())


def test_predict_labels_the_nodes_of_a_new_graph():
    task = lg.load(network(), name="net")
    result = lg.run(lg.Spec(dataset="net", pretrain_steps=5, per_class=3))
    scored = lg.predict(result.run, network()).set_index("id")["prediction"]
    right = scored[task.names(task.test.anchors)] == [task.classes[c] for c in task.test.y]
    assert 100 * right.mean() == pytest.approx(result.mean)
    krr = lg.run(lg.Spec(dataset="net", method="random", evaluator="krr", per_class=3))
    with pytest.raises(lg.UserError, match="holds no fine-tuned model"):
        lg.predict(krr.run, network())


def tuned(data, **options):
    """A quick run's id, and its task."""
    task = lg.load(data, options.get("level"))
    spec = lg.Spec(dataset=task.name, method="random", per_class=3, pretrain_steps=2, **options)
    return lg.run(spec).run, task


def coloured_paths():
    tables = paths()
    tables["nodes"]["label"] = np.array(["C", "N", "O"])[tables["nodes"].index % 3]
    tables["nodes"]["size"] *= 1000
    return tables


@pytest.mark.parametrize("make", [network, coloured_paths, molecules])
def test_predict_reads_every_export_and_outlives_the_import(tmp_path, make):
    run, task = tuned(make())
    expected, picks = lg.predict(run, make()).set_index("id"), lg.distill(task, "whole")
    for deleted in (False, True):
        if deleted:
            imported.delete(task.name)
        assert lg.predict(run, make()).set_index("id").equals(expected)
        for suffix in (".zip", ".graphml", ".npz"):
            path = file(tmp_path, FORMATS[suffix].write(picks), f"picks{suffix}")
            scored = lg.predict(run, path).set_index("id").loc[picks.ids].filter(like="p(")
            assert np.allclose(scored, expected.loc[picks.ids].filter(like="p("), atol=1e-4)


def test_a_run_that_kept_no_layout_predicts_while_its_dataset_lasts(monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("lightgntk_core.workspace.weights._with_layout", dict)
        run, task = tuned(network())
    assert len(lg.predict(run, network())) == 60
    imported.delete(task.name)
    with pytest.raises(lg.UserError, match="which is gone. Import it again"):
        lg.predict(run, network())


def test_predict_scores_pairs_as_the_run_did(tmp_path):
    run, task = tuned(network(200), level="edge")
    pairs = [["007", "nobody"], *task.names(task.test.anchors)]
    path = file(tmp_path, pd.DataFrame(pairs, columns=["from", "to"]))
    scored = lg.predict(run, path)
    assert scored[["source", "target"]].to_numpy().tolist() == [*pairs[1:], pairs[0]]
    assert "not a node" in scored["skipped"].iloc[-1] and scored["skipped"].count() == 1
    area = 100 * roc_auc_score(task.test.y, scored["p(link)"][:-1])
    assert area == pytest.approx(lg.Result.of(Run.find(run)).mean, abs=0.5)
    for wrong, cause in (network(), "not a table of pairs"), (network()["edges"] + "x", "No pair"):
        with pytest.raises(lg.UserError, match=cause):
            lg.predict(run, wrong)


def test_a_saved_backbone_reads_only_the_columns_that_it_was_made_for(tmp_path):
    def table(count, **changes):
        tables = network(count)
        return tables | {"nodes": tables["nodes"].assign(age=0.5).rename(columns=changes)}

    task, path = lg.load(table(60)), tmp_path / "gin.safetensors"
    lg.pretrain(task, pretrain_steps=2).save(path)
    imported.delete(task.name)
    assert not lg.distill(lg.load(table(63)), backbone=path).notes
    for changes in {"score": "age", "age": "score"}, {"score": "weight"}:
        with pytest.raises(lg.UserError, match=f"'score' as feature 1, .* '{changes['score']}'"):
            lg.distill(lg.load(table(63, **changes)), backbone=path)
    older = Weights.parse(path.read_bytes(), "gin")
    del older.facts["layout"], older.facts["columns"]
    assert "by position" in lg.distill(lg.load(table(63)), backbone=older).notes[0]


def test_imbalanced_labels_are_scored_both_ways():
    table = molecules()[["smiles"]].assign(label=lambda t: (t.index % 5 == 0).astype(int))
    result = lg.run(lg.Spec(dataset=lg.load(table).name, pretrain_steps=0))
    assert result.metric == "roc-auc" and 0 < result.summary()["also"]["pr-auc"][0] <= 100
