"""What a dataset says of its edges and nodes, from the import to each export."""

import io
import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch

import lightgntk_core as lg
from lightgntk_core.datasets.importing import building, objects
from lightgntk_core.datasets.importing.mapping import Mapping
from lightgntk_core.datasets.ogb_offline import smiles2graph
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.nested import moved
from lightgntk_core.tasks.dataset import Dataset
from lightgntk_core.tasks.splits import make_task
from lightgntk_core.workspace.export import formats
from lightgntk_core.workspace.imports import saving
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing import samples
from tests.datasets.test_molecules import ODD
from tests.datasets.test_readers import table, tu_files
from tests.helpers import pair_set, random_graph, seeded
from tests.workspace.test_export import exported, read_zip


def numbered(graph, directed=True):
    """Each link listed both ways and some twice, in no order. Times are the edges' numbers."""
    ends = torch.cat([graph.edges, graph.edges.flip(1), graph.edges[::3]])
    ends = ends[torch.randperm(len(ends), generator=seeded())]
    times = {"time": np.arange(len(ends)), "node_time": np.arange(graph.nodes)}
    return replace(graph, listing=Listing.of(ends, graph.ptr, directed, **times)), ends


def assert_holds_just_its_own_edges(graph, ends):
    origin = graph.listing.of_nodes[0].values.long()
    numbers = graph.listing.of_edges[0].values.long()
    assert torch.equal(origin[graph.listing.ends], ends[numbers])
    linked = pair_set(origin[graph.edges])
    own = [at for at, pair in enumerate(ends.tolist()) if frozenset(pair) in linked]
    assert sorted(numbers.tolist()) == own and own
    owners = torch.repeat_interleave(graph.sizes)[graph.listing.ends[:, 0]]
    assert torch.equal(owners, torch.repeat_interleave(graph.listing.ptr.diff()))


def test_edges_follow_graphs_and_nodes():
    graph, ends = numbered(random_graph([6, 1, 9, 5]))
    parts = [graph, graph.take(torch.tensor([3, 1, 0])), graph.take(slice(1, 3))]
    for part in [*parts, graph.subgraph(torch.arange(4, 19).flip(0))]:
        assert_holds_just_its_own_edges(part, ends)
    assert graph.unions(torch.arange(4), 100)[0].listing is None
    assert moved(graph, "meta").listing.of_edges[0].values.is_meta


@pytest.mark.parametrize("level", ["graph", "node", "edge"])
def test_nothing_held_out_is_visible_and_no_hash_changes(level):
    graph, ends = numbered(random_graph([5] * 60 if level == "graph" else [60], degree=8))
    dataset = Dataset(
        graph, torch.arange(60) % 2, ("a", "b"), inductive=level == "node", split_by="random"
    )
    task = make_task(dataset, "toy", level)
    for each in (task.graph, task.visible.graph):
        assert_holds_just_its_own_edges(each, ends)
    seen = ends[task.visible.graph.listing.of_edges[0].values.long()]
    if level == "edge":
        assert not pair_set(seen) & pair_set((task.valid + task.test).anchors)
    else:
        items = seen // 5 if level == "graph" else seen
        assert not torch.isin(items, task.test.anchors).any()
    plain = make_task(replace(dataset, graph=graph.bare), "toy", level)
    assert task.fingerprint == plain.fingerprint


def test_a_list_that_says_no_more_than_the_adjacency_is_not_kept():
    graph = random_graph([9])
    both = torch.cat([graph.edges, graph.edges.flip(1)])
    assert Listing.of(graph.edges, graph.ptr, False) is None
    assert Listing.of(both, graph.ptr, None) is None
    assert Listing.of(both[:0], graph.ptr, None) is None
    assert Listing.of(both[1:], graph.ptr, None).directed
    assert Listing.of(both, graph.ptr, None, weight=np.arange(len(both))).directed
    with pytest.raises(ValueError, match="weight has 1 values"):
        Listing.of(both, graph.ptr, None, weight=[1])


def test_repeats_and_one_way_edges_line_up_with_the_adjacency():
    ends = torch.tensor([[1, 0], [1, 2], [2, 1], [1, 0], [2, 2]])
    graph = Graph.single(torch.eye(3), adjacency_of(ends, 3))
    given = {"weight": [1, 2, 4, 8, 16], "features": {"kind": list("abcde")}}
    assert graph.edge_features().shape == (7, 0)
    graph = replace(graph, listing=Listing.of(ends, graph.ptr, True, **given))
    assert graph.edge_features()[:, 0].tolist() == [-1, 0, 0, -1, 1, 2, -1]
    data = lg.Selection(y=torch.zeros(1), picks=torch.zeros(1), graph=graph).to_pyg()[0]
    assert data.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert data.edge_weight.tolist() == [9, 9, 2, 4]
    assert data.edge_forward.tolist() == [False, True, True, True]
    assert torch.equal(data.listed_edge_index, ends.T)
    assert data.listed_edge_weight.tolist() == given["weight"]


def payments(scale):
    """An import's name, and its edges as a table."""
    draft = building.build(objects.source_of(samples.network()), Mapping())
    graph, ids = draft.dataset.graph, np.array(draft.dataset.ids)
    ends = torch.cat([graph.edges, graph.edges[:9].flip(1), graph.edges[:5], torch.full((1, 2), 7)])
    rows, at = pd.DataFrame(ids[ends], columns=["source", "target"]), np.arange(len(ends))
    rows["weight"], rows["fee"] = scale * (at + 0.1), at
    rows["time"] = pd.Timestamp("2021-03-04 05:06:07.25") + pd.to_timedelta(at, "D")
    rows["type"], rows["memo"] = np.where(at % 2, "card", "wire"), np.where(at % 3, "rent", "a<b")
    listing = Listing.of(
        ends,
        graph.ptr,
        True,
        weight=rows["weight"],
        features={"fee": rows["fee"], "memo": rows["memo"]},
        time=rows["time"],
        edge_type=rows["type"],
        node_type=[f"kind {id[-1]}" for id in ids],
    )
    dataset = replace(draft.dataset, graph=replace(graph, listing=listing))
    return saving.save(replace(draft, dataset=dataset)), rows


def test_an_import_gives_it_all_back_and_no_cache_gives_anothers():
    for scale in (1, 3):  # These have one fingerprint, so the second finds the first's picks.
        name, rows = payments(scale)
        assert payments(scale)[0] == name
        made = lg.distill(lg.load(name), "whole")
        tables, facts = read_zip(formats.to_zip(made))
        graph = nx.read_graphml(io.BytesIO(formats.to_graphml(made)))
        assert graph.is_directed() and facts["directed"]
        columns = ["weight", "time", "type", "fee", "memo"]
        for edges in (tables["edges"], nx.to_pandas_edgelist(graph)):
            edges = edges.astype(rows.dtypes.to_dict()).sort_values("fee", ignore_index=True)
            pd.testing.assert_frame_equal(edges[columns], rows[columns])
            for end in ("source", "target"):
                picked = rows[end].isin(made.ids)
                assert edges[end][picked].tolist() == rows[end][picked].tolist()
        arrays = exported(made)
        types = arrays["node_types"][arrays["node_type"]]
        assert types[arrays["anchor"]].tolist() == [f"kind {id[-1]}" for id in made.ids]
        assert types.tolist() == tables["nodes"]["node_type"].tolist()
        assert np.allclose(arrays["listed_edge_weight"], rows["weight"])
        assert arrays["listed_edge_time"][0] == rows["time"][0].timestamp()
        assert json.loads(str(arrays["edge_categories"])) == {"fee": [], "memo": ["a<b", "rent"]}
        [stored] = torch.load(io.BytesIO(formats.to_pt(made)), weights_only=True)["graphs"]
        for part in ("edge_weight", "edge_attr", "edge_time", "edge_type", "edge_forward"):
            assert np.array_equal(stored[part], arrays[part])
            assert len(arrays[part]) == arrays["edge_index"].shape[1]


def by_ends(edge_index, values):
    return dict(zip(map(tuple, edge_index.T.tolist()), values.tolist(), strict=True))


def test_a_runs_molecules_have_ogbs_bond_features():
    smiles = [*ODD, "F/C=C/F", "F/C=C\\F", "C=CC=O", "[Na+]", *("C" * n for n in range(2, 9))]
    name = lg.load(pd.DataFrame({"smiles": smiles, "label": np.arange(len(smiles)) % 2})).name
    spec = lg.Spec(dataset=name, method="random", per_class=8, evaluator="prototype", seeds=1)
    made = distilled_set(Run.find(lg.run(spec).run))
    graphs = made.to_pyg()
    assert Batch.from_data_list(graphs).edge_attr.dtype == torch.int64
    for id, data in zip(made.ids, graphs, strict=True):
        theirs = smiles2graph(smiles[id])
        assert by_ends(data.edge_index, data.edge_attr) == by_ends(
            theirs["edge_index"], theirs["edge_feat"]
        )
    lone = made.graph.take(torch.tensor([0])).subgraph(torch.tensor([0]))
    assert lone.edge_features().tolist() == [[-1, -1, -1]]


def test_tu_sets_keep_their_edge_labels_and_attributes(data):
    pairs = np.arange(118) // 2
    tu_files(data / "TUDataset/Toy/raw", edge_labels=5 + pairs % 2)
    table(data / "TUDataset/Toy/raw/Toy_edge_attributes.txt", pairs / 2)
    made = lg.distill(lg.load("Toy"), "random", per_class=3)
    assert not made.graph.listing.directed
    for id, graph in zip(made.ids, made.to_pyg(), strict=True):
        first, second = [0, id], [1, id + 0.5]
        assert graph.edge_attr.tolist() == [first, first, second, second][: graph.num_edges]
    assert set(read_zip(formats.to_zip(made))[0]["edges"]["edge_label"].astype(int)) == {5, 6}


@pytest.mark.real_data
def test_ogbs_molecules_keep_their_bond_features():
    made = lg.distill(lg.load("ogbg-molbace"), "random", per_class=3)
    smiles = pd.read_csv(io.BytesIO(formats.to_csv(made)))["smiles"]
    for theirs, data in zip(map(smiles2graph, smiles), made.to_pyg(), strict=True):
        assert by_ends(data.edge_index, data.edge_attr) == by_ends(
            theirs["edge_index"], theirs["edge_feat"]
        )
