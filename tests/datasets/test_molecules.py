import numpy as np
import pytest
import torch

import lightgntk_core as lg
from lightgntk_core.datasets import molecules
from lightgntk_core.datasets.ogb_offline import smiles2graph
from lightgntk_core.workspace.imports.smiles import smiles_of
from tests.helpers import pair_set

ODD = [
    "[Na+].[Cl-]",
    "C[C@H](N)C(=O)O",
    "[CH3]",
    "*c1ccccc1",
    "[2H]O[2H]",
    "[Fe+6]",
    "[H][H]",
    "FS(F)(F)(F)(F)F",
    "Cl[Pt@SP1](Cl)(N)N",
    "N->[Cu]<-N",
    "CN(=O)=O",
    "C/C=C/C",
    "C\\C=C\\C",
    "CCC |^1:0|",
    "CC(N)C(=O)O |(0,1.5,;0,0,;1.3,-0.7,;-1.3,-0.7,;-2.6,0,;-1.3,-2.2,),wU:1.0|",
    "C#N",
]


def test_graphs_from_several_processes_are_ogbs(monkeypatch):
    monkeypatch.setattr(molecules, "cpu_count", lambda: 2)
    monkeypatch.setattr(molecules, "PER_WORKER", 4)
    monkeypatch.setattr(molecules, "AT_ONCE", 4)
    read = molecules.parse([*ODD[:5], "c1cc", *ODD[5:]])
    assert list(read.rejected) == [5]
    for at, smiles in enumerate(ODD):
        ours, theirs = read.graph.take(torch.tensor([at])), smiles2graph(smiles)
        assert np.array_equal(ours.raw_features(), theirs["node_feat"])
        assert pair_set(ours.edges) == pair_set(theirs["edge_index"].T)
        stereo = ours.listing.of_edges[1].values
        assert np.array_equal(stereo, theirs["edge_feat"][::2, 1])


def test_scaffolds_ignore_side_chains_and_salts_but_not_rings_or_linkers():
    same = ["c1ccccc1Cc1ccncc1", "Cl.n1ccc(C(O)c2ccc(CCC)cc2)cc1"]
    others = ["c1ccccc1CCc1ccncc1", "c1ccccc1Cc1cccnc1", "C1CCCCC1Cc1ccncc1", "CCO"]
    scaffolds = molecules.parse([*same, *others]).scaffolds
    assert scaffolds[0] == scaffolds[1] and len(scaffolds.unique()) == 5


@pytest.mark.parametrize(
    "name", ["chembl", pytest.param("ogbg-molbace", marks=pytest.mark.real_data)]
)
def test_smiles_follow_the_graphs(name):
    graph = lg.load(name).graph
    assert torch.equal(molecules.parse(smiles_of(name)[-50:]).graph.sizes, graph.sizes[-50:])
    assert len(smiles_of(name)) == len(graph.sizes) and smiles_of("motifs") is None
