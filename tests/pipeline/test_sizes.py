"""Budgets in percent, backbones of any size, and tasks that never touch the disk."""

import networkx as nx
import pandas as pd
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.execution.reopening import weights_of
from lightgntk_core.methods.budget import total_size
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.ledger import standings
from lightgntk_core.studies.sweeps.table import tabulate
from lightgntk_core.tasks.dataset import Split
from lightgntk_core.tasks.targets import Classes
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import molecules
from tests.helpers import LEVELS, random_graph
from tests.test_docs import examples

SYNTHETIC = {"graph": "ridge-synth", "node": "sntk-guided", "edge": "doscond"}


@pytest.mark.real_data
def test_shares_are_counted_as_the_papers_count_them():
    assert total_size(lg.load("CiteSeer"), "1.8%") == 60
    spec = lg.Spec(dataset="Cora", level="node", method="sntk", size="2.6%", steps=1)
    assert lg.run(spec).size == 70
    ours, published = tabulate(Sweep("", (spec,)), standings([spec])).lines
    assert ours.key == ("Cora", "2.6% in all") and published.published


@pytest.mark.parametrize("layers", [1, 4])
@pytest.mark.parametrize("level", LEVELS)
def test_a_backbone_of_another_size_works_throughout(level, layers, tmp_path):
    if level == "graph":
        data = molecules()
        task = lg.load(data, label="label")
    else:
        data = nx.karate_club_graph()
        nx.set_node_attributes(data, nx.clustering(data), "clustering")
        task = lg.load(data, level, label="club")
    shape = {"width": 12, "layers": layers, "pretrain_steps": 2}
    items = 2 * len(task.classes)
    assert len(lg.distill(task, "lightgntk", per_class=2, p=0.5, **shape)) == items
    synthetic = lg.distill(
        task, SYNTHETIC[level], per_class=2, steps=2, evaluator="finetune", **shape
    )
    assert 0 <= lg.evaluate(task, synthetic, "finetune", **shape).score <= 100

    spec = lg.Spec(
        dataset=task.name, level=level, method="ridge", per_class=2, evaluator="sft", **shape
    )
    result = lg.run(spec)
    saved = weights_of(Run.find(result.run), stage="pretrained")
    assert [len(layer.first.weight) for layer in saved.backbone().layers] == [12] * layers
    saved.save(file := tmp_path / "backbone.safetensors")
    assert lg.distill(task, per_class=2, backbone=str(file)).ids == result.seeds[0].selected
    new = pd.DataFrame({"source": [0, 1], "target": [5, 9]}) if level == "edge" else data
    assert len(lg.predict(result.run, new)) == len(new)


@pytest.mark.parametrize("unwritable", [False, True])
def test_a_task_in_memory_leaves_the_home_untouched(home, unwritable, tmp_path, monkeypatch):
    """A file in the home's place stops even the superuser."""
    monkeypatch.chdir(tmp_path)
    home.touch() if unwritable else home.mkdir()
    exec(examples("usage.md")[1], scope := {})
    assert len(scope["small"]) == 4

    splits = [Split(nodes, nodes % 2) for nodes in torch.arange(60).split(20)]
    task = lg.Task("mine", "node", Classes(("a", "b"), "accuracy"), random_graph([60]), *splits)
    for method, options in {"lightgntk": {"pretrain_steps": 2}, "sntk": {"steps": 2}}.items():
        small = lg.distill(task, method, per_class=2, cache=False, **options)
        assert len(small) == 4 and 0 <= lg.evaluate(task, small, cache=False).score <= 100
    assert list(tmp_path.rglob("*")) == [home]
