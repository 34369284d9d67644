import io
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.cli import main
from lightgntk_core.storage.export import to_npz
from tests.helpers import pair_set, task_at


def exported(distilled):
    return dict(np.load(io.BytesIO(to_npz(distilled)), allow_pickle=False))


def test_molecules_keep_their_ids_bonds_and_original_features():
    import pandas as pd
    import rdkit

    from lightgntk_core.data.ogb_offline import smiles2graph

    distilled = lg.distill(lg.load("chembl"), "random", per_class=2)
    arrays, graphs = exported(distilled), distilled.to_pyg()
    source = Path(rdkit.__file__).parent / "Contrib/FreeWilson/data/CHEMBL2321810.smi"
    smiles = pd.read_csv(source, sep=" ", header=None, index_col=1)[0]
    assert "category codes" in str(arrays["encoding"]) and len(graphs) == 4
    for index, name in enumerate(arrays["ids"]):
        molecule = smiles2graph(smiles[int(name)])
        assert np.array_equal(
            arrays["x"][slice(*arrays["ptr"][index : index + 2])], molecule["node_feat"]
        )
        assert pair_set(graphs[index].edge_index.T) == pair_set(molecule["edge_index"].T)
        assert graphs[index].validate() and graphs[index].y == arrays["y"][index]


@pytest.mark.parametrize("level", ["node", "edge"])
def test_anchors_locate_the_selected_items(level):
    task = task_at(level)
    arrays = exported(lg.distill(task, "random", size=5))
    assert np.array_equal(arrays["x"][arrays["anchor"]], task.graph.x[arrays["ids"]])
    assert arrays["edge_index"].max() < len(arrays["x"])


def test_synthetic_sets_carry_weights_and_soft_labels():
    distilled = lg.distill(task_at("node"), "sntk", size=4, steps=2, variant="xa")
    arrays = exported(distilled)
    assert arrays["edge_index"].shape == (2, 12) and arrays["edge_weight"].shape == (12,)
    assert arrays["y"].shape == (4, 5) and "ids" not in arrays
    assert distilled.to_pyg().validate()


@pytest.mark.real_data
def test_documented_example_trains_a_stock_gcn_to_our_score(tmp_path, monkeypatch):
    import shutil

    from tests.conftest import DATA

    text = (Path(__file__).parents[2] / "docs/export.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "Planetoid/Cora/raw", "Planetoid/Cora/raw")
    result = lg.run(lg.Spec(dataset="Cora", method="sntk-guided", size=70, seeds=3))
    scores = []
    for seed in range(3):
        with pytest.raises(SystemExit, match="0"):
            main(["export", result.run, "--out", "cora-70.npz", "--seed", str(seed), "--force"])
        torch.manual_seed(seed)
        exec(example, scope := {})
        scores.append(100 * scope["test"])
    assert np.mean(scores) == pytest.approx(result.mean, abs=1)
