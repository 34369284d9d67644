"""Summaries of edges, against pandas."""

import numpy as np
import pandas as pd
import pytest
import torch

from lightgntk_core.graphs.graph import Graph, adjacency_of
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.graphs.summaries import summarised, with_summaries

NODES = 30


def sample(seed, directed, sparse=False):
    random = np.random.default_rng(seed)
    edges = pd.DataFrame(random.integers(NODES - 2, size=(80, 2)), columns=["out", "in"])
    edges["amount"] = np.where(random.random(80) < 0.2, np.nan, 50 * random.normal(size=80))
    edges["way"] = random.choice(["card", "cash"], 80)
    ends, ptr = torch.tensor(edges[["out", "in"]].to_numpy()), torch.tensor([0, NODES])
    features = {name: edges[name] for name in ("amount", "way")}
    listing = Listing.of(ends, ptr, directed, features=features, node_type=np.arange(NODES) % 3)
    x = Sparse.one_hot(torch.arange(NODES)[:, None] % 4, 4) if sparse else torch.rand(NODES, 4)
    return edges, Graph(x, adjacency_of(ends, NODES), ptr, listing=listing)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_summaries_match_pandas(seed, directed, sparse):
    edges, graph = sample(seed, directed, sparse)
    made = summarised(graph, torch.ones(NODES, dtype=torch.bool))
    both = pd.concat([edges.assign(edge=edges[end]) for end in ("in", "out")])
    wanted = {f"node_type={kind}": pd.Series(np.arange(NODES) % 3 == kind) for kind in range(3)}
    for side in ("in", "out") if directed else ("edge",):
        rows = edges if directed else both
        own = rows.assign(log=np.arcsinh(rows["amount"])).groupby(side)
        for name, sums in {"count": own.size(), "amount_total": own["amount"].sum()}.items():
            wanted[f"{side}_{name}"] = np.arcsinh(sums.reindex(range(NODES), fill_value=0))
        wanted |= {f"{side}_amount_{how}": own["log"].agg(how) for how in ("mean", "min", "max")}
        for way in ("card", "cash"):
            wanted[f"{side}_way={way}"] = (rows["way"] == way).groupby(rows[side]).mean()
    wanted = pd.DataFrame(wanted, range(NODES)).astype(float)
    names = [each.name for each in made.schema.summaries]
    assert {*names} == {*wanted}
    assert np.allclose(made.raw_summaries(), wanted.fillna(wanted.mean())[names], atol=1e-4)
    assert torch.equal(made.raw_features(), graph.raw_features()) and made.columns == 4
    again = with_summaries(graph, made.schema.summaries)
    assert torch.equal(again.x.to_dense(), made.x.to_dense())
