"""One random graph, written in every format as its own tools write it, reads back the same."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import mmwrite

from lightgntk_core.datasets.importing import building, opening
from lightgntk_core.datasets.importing.mapping import Mapping
from tests.helpers import pair_set


class Sample:
    def __init__(self, count, seed):
        random = np.random.default_rng(seed)
        self.x = random.integers(-40, 40, (count, 3)) / 16 + 1 / 32
        self.y = random.permutation(count) % 3
        self.pairs = random.permuted(
            list(nx.gnm_random_graph(count, 3 * count, seed).edges), axis=1
        )
        self.weights = random.integers(2, 40, 3 * count) / 4
        self.matrix = sp.coo_array((self.weights, self.pairs.T), (count, count))
        self.nodes = pd.DataFrame(self.x, columns=list("fgh")).assign(label=self.y)
        self.nodes = self.nodes.reset_index(names="id")
        self.edges = pd.DataFrame(self.pairs, columns=["source", "target"])
        self.weighted = self.edges.assign(weight=self.weights)
        self.graph = nx.DiGraph()
        self.graph.add_nodes_from(self.nodes.set_index("id").to_dict("index").items())
        self.graph.add_weighted_edges_from(self.weighted.itertuples(index=False))
        self.vectors = [", ".join(map(str, row)) for row in self.x]


def save(folder, files, **options):
    for name, table in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(table).to_csv(folder / name, index=False, **options)


def csv(s, folder):
    save(
        folder, {"nodes.csv": s.nodes[::-1], "edges (1).csv": s.weighted.astype({"target": float})}
    )
    return {"directed": True}


def parquet(s, folder):
    s.nodes.to_parquet(folder / "vertices.parquet")
    s.weighted.to_parquet(folder / "links.parquet")


def excel(s, folder):
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        s.weighted.to_excel(book, sheet_name="Edges", index=False)
        s.nodes.to_excel(book, sheet_name="Nodes", index=False)


def gephi(s, folder):
    nodes = s.nodes.rename(columns={"id": "Id", "label": "modularity_class"})
    nodes = nodes.assign(Label="Stop " + nodes["Id"].astype(str), timeset="", X=s.x[:, 0], Size=9)
    edges = s.edges.rename(columns=str.title).assign(
        Type="Directed", Id=s.edges.index, Weight=s.weights
    )
    save(folder, {"Map [Nodes].csv": nodes, "Map [Edges].csv": edges})
    return {"label": "modularity_class"}


def neo4j(s, folder):
    nodes = s.nodes.set_axis(["stop:ID(S)", "f:float", "g:float", "h:float", ":LABEL"], axis=1)
    edges = s.edges.set_axis([":START_ID(S)", ":END_ID(S)"], axis=1)
    edges.insert(0, ":TYPE", "NEAR")
    save(folder, {"nodes.csv": nodes, "relationships.csv": edges})


def dgl(s, folder):
    nodes = {"node_id": s.nodes["id"], "label": s.y, "feat": s.vectors}
    save(
        folder,
        {"nodes.csv": nodes, "edges.csv": {"dst_id": s.pairs[:, 1], "src_id": s.pairs[:, 0]}},
    )


def geom_gcn(s, folder):
    nodes = {"node_id": s.nodes["id"], "feature": [v.replace(" ", "") for v in s.vectors]}
    edges = s.edges.set_axis(["node_id"] * 2, axis=1)
    files = {"out1_node_feature_label.txt": nodes | {"label": s.y}, "out1_graph_edges.txt": edges}
    save(folder, files, sep="\t")


def musae(s, folder):
    save(
        folder, {"de_edges.csv": s.edges, "de_target.csv": {"id": s.nodes["id"], "ml_target": s.y}}
    )
    (folder / "de_features.json").write_text(json.dumps(dict(enumerate(s.x.tolist()))))


def bare_files(s, folder):
    files = {"net.edgelist": s.weighted, "labels.txt": s.nodes[["id", "label"]][::-1]}
    save(folder, files | {"features.txt": s.nodes[["id", *"fgh"]]}, sep=" ", header=False)
    return {"header": False}


def named_by_hand(s, folder):
    save(folder, {"a1.csv": s.edges, "b.csv": s.nodes[["label", "id"]]})
    np.save(folder / "c.npy", s.x)
    return {"files": {"edges": "a1.csv", "labels": "b", "features": "C.npy"}}


def linqs(s, folder):
    save(folder, {"t.content": s.nodes, "t.cites": s.edges}, sep="\t", header=False)


def ogb(s, folder):
    files = {"edge": s.pairs, "node-feat": s.x, "node-label": s.y}
    files |= {"num-node-list": [len(s.x)], "num-edge-list": [len(s.pairs)]}
    save(folder, {f"raw/{name}.csv.gz": table for name, table in files.items()}, header=False)


def adjacency(s, folder):
    save(folder, {"nodes.csv": s.nodes})
    np.savetxt(folder / "adjacency.csv", s.matrix.toarray(), "%g", ",")


def market(s, folder):
    mmwrite(folder / "net.mtx", s.matrix + s.matrix.T)
    mmwrite(folder / "features.mtx", sp.coo_array(s.x))
    np.savetxt(folder / "labels.txt", s.y, "%d")


def scipy_files(s, folder):
    sp.save_npz(folder / "adj.npz", s.matrix.tocsr())
    np.save(folder / "feats.npy", s.x)
    np.save(folder / "labels.npy", s.y)


def npz(s, folder):
    np.savez(
        folder / "g.npz", node_features=s.x, node_labels=s.y, edges=s.pairs, edge_weight=s.weights
    )


def graphml(s, folder):
    text = "\n".join(nx.generate_graphml(s.graph))
    text = text.replace('<node id="7"', '<node id="box"><graph><node id="7"')
    text = text.replace('<node id="11"', '</graph></node><node id="11"')
    (folder / "g.graphml").write_text("<graphml>" + text.partition(">")[2])


def with_kind(graph):
    for _, attributes in graph.nodes(data=True):
        attributes["class"] = attributes.pop("label")
    return graph


def gml(s, folder):
    nx.set_node_attributes(s.graph, dict.fromkeys(s.graph, {"x": 1.0}), "graphics")
    nx.write_gml(with_kind(s.graph), folder / "g.gml")


def gexf(s, folder):
    nx.set_node_attributes(s.graph, dict.fromkeys(s.graph, {"size": 1.0}), "viz")
    nx.write_gexf(with_kind(s.graph), folder / "g.gexf")


WRITERS = [csv, parquet, excel, gephi, neo4j, dgl, geom_gcn, musae, bare_files, named_by_hand]
WRITERS += [linqs, ogb, adjacency, market, scipy_files, npz, graphml, gml, gexf]
DIRECTED = [csv, gephi, linqs, scipy_files, graphml, gml, gexf]
WEIGHTED = [csv, parquet, excel, gephi, bare_files, adjacency, market, scipy_files, npz]
WEIGHTED += [graphml, gml, gexf]


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=2, deadline=None, database=None)
@given(count=st.integers(25, 50), seed=st.integers(0, 999))
def test_a_graph_reads_back_the_same(write, count, seed):
    sample = Sample(count, seed)
    with TemporaryDirectory() as folder:
        mapping = Mapping(**write(sample, Path(folder)) or {})
        dataset = building.build(opening.from_path(folder, mapping).source(), mapping).dataset
    assert list(map(int, dataset.ids or range(count))) == list(range(count))
    assert pair_set(dataset.graph.edges) == pair_set(sample.pairs)
    assert np.array_equal(dataset.graph.raw_features(), sample.x)
    assert dataset.classes == ("0", "1", "2") and dataset.y.tolist() == sample.y.tolist()
    listing = dataset.graph.listing
    assert bool(listing and listing.directed) == (write in DIRECTED)
    if write in WEIGHTED:
        ends = tuple if write in DIRECTED else frozenset
        (weights,) = listing.of_edges
        read = zip(map(ends, listing.ends.tolist()), weights.values.tolist(), strict=True)
        assert set(read) == set(zip(map(ends, sample.pairs.tolist()), sample.weights, strict=True))
        assert weights.role == "weight" and len(listing.ends) == len(sample.pairs)
