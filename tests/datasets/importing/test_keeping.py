"""An import keeps direction, weights, times, types and edge features, and exports return them."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.workspace.export import formats, tables
from tests.datasets.importing.samples import file, molecules, network, refused, sdf
from tests.datasets.importing.test_published import RING, ROW, draft
from tests.datasets.importing.test_round_trip import save


def rich():
    nodes, edges = network().values()
    days = [f"2020-01-{at % 28 + 1:02}" for at in ROW]
    return {
        "nodes": nodes.assign(type=np.where(ROW % 5, "shop", "bank"), opened=days),
        "edges": edges.assign(
            id=ROW,
            weight=ROW / 4,
            date=days,
            relation=np.where(ROW % 2, "pays", "owes"),
            fee=ROW % 7,
            channel=np.where(ROW % 4, "web", "post"),
            remark=[f"note {at}" for at in ROW],
        ),
    }


def said(listing):
    """Each attribute's values, with categories by name."""
    return {
        prefix + each.name: sorted(
            each.categories[v] if each.categories else v for v in each.values.tolist()
        )
        for prefix, attributes in (("", listing.of_edges), ("node ", listing.of_nodes))
        for each in attributes
    }


def test_roles_come_from_names_and_content_and_options_set_them():
    made = draft(rich())
    kept = said(made.dataset.graph.listing)
    assert set(kept) == {"weight", "time", "type", "fee", "channel", "node time", "node type"}
    assert kept["time"][0] == pd.Timestamp("2020-01-01", tz="UTC").timestamp()
    assert made.record.unused == ["id", "remark"] and "type=bank" in made.record.columns
    assert "Kept for exports: time 'date'; weight 'weight'" in made.record.report("net")
    kept = said(draft(rich(), weight="fee", ignore=["weight"], time="").dataset.graph.listing)
    assert kept["weight"] == sorted(ROW % 7) and "time" not in kept
    refused(rich(), "go without, with weight=''", weight="channel")


@pytest.mark.parametrize("suffix", [".npz", ".zip", ".graphml"])
def test_an_export_imports_again_with_all_of_it(tmp_path, suffix):
    task = lg.load(rich(), directed=True)
    picks = lg.distill(task, method="random", per_class=4)
    pairs = tables.of(picks)["edges"].merge(rich()["edges"], on="weight")
    for end in ("source", "target"):
        named = pairs[~pairs[f"{end}_x"].str.startswith("context")]
        assert len(named) and named[f"{end}_x"].tolist() == named[f"{end}_y"].tolist()
    path = file(tmp_path, formats.FORMATS[suffix].write(picks), f"set{suffix}")
    graph = draft(path).dataset.graph
    assert graph.listing.directed and said(graph.listing) == said(picks.graph.listing)
    assert graph.columns == task.graph.columns


def test_a_plain_list_keeps_nothing_and_one_with_some_reverses_is_directed():
    edges = network()["edges"]
    reverse = edges.rename(columns={"source": "target", "target": "source"})
    assert draft(edges).dataset.graph.listing is None
    assert draft(pd.concat([edges, reverse])).dataset.graph.listing is None
    mixed = pd.concat([edges, reverse[:5]])
    assert draft(mixed).dataset.graph.listing.directed
    assert draft(mixed, directed=False).dataset.graph.listing is None


def test_a_bare_list_has_weights_then_times_and_two_sides_are_types(tmp_path):
    text = "".join(f"{at % 20} {at // 7} {at % 5 - 2} {1_400_000_000 + at}\n" for at in ROW)
    path = file(tmp_path, text, "ratings.txt")
    kept = said(draft(path, bipartite=True, header=False).dataset.graph.listing)
    assert kept["weight"] == sorted(ROW % 5 - 2) and kept["time"][0] == 1_400_000_000
    assert kept["node type"] == ["column 1"] * 20 + ["column 2"] * 9


def test_a_split_of_links_is_not_dropped_unasked():
    edges = network()["edges"].assign(split=np.where(ROW % 5, "train", "test"))
    assert draft(edges).record.split.startswith("Your own: 48 training, 0 validation and 12 test")
    refused(edges.assign(split=ROW % 2), "go without it, with ignore='split'")
    assert draft(edges, ignore="split").record.unused == ["split"]


def test_pyg_keeps_its_arrays():
    arrays = RING | {"edge_weight": ROW / 2, "edge_attr": np.c_[ROW % 2 * 2, ROW % 3]}
    data = Data(
        **{name: torch.tensor(v) for name, v in arrays.items()}, node_type=torch.arange(60) % 2
    )
    listing = draft(data).dataset.graph.listing
    assert listing.directed and said(listing)["node type"] == ["0"] * 30 + ["1"] * 30
    expected = np.c_[ROW / 2, arrays["edge_attr"]].T.tolist()
    assert [each.values.tolist() for each in listing.of_edges] == expected


def test_sdf_and_ogb_folders_keep_their_bonds(tmp_path):
    dataset = draft(file(tmp_path, sdf(molecules()), "set.sdf")).dataset
    graph, listing = dataset.graph, dataset.graph.listing
    files = {
        "edge": listing.ends - graph.ptr[:-1].repeat_interleave(listing.ptr.diff())[:, None],
        "edge-feat": torch.stack([each.values for each in listing.of_edges], 1),
        "node-feat": graph.raw_features().long(),
        "graph-label": dataset.y,
        "num-node-list": graph.sizes,
        "num-edge-list": listing.ptr.diff(),
    }
    save(tmp_path / "ogb", {f"raw/{n}.csv": v.numpy() for n, v in files.items()}, header=False)
    again = draft(tmp_path / "ogb").dataset.graph
    assert "AROMATIC" in said(again.listing)["bond_type"] and not again.listing.directed
    assert torch.equal(again.edge_features(), graph.edge_features())
