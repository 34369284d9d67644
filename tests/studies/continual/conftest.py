import networkx as nx
import numpy as np
import pytest

SHAPES = nx.path_graph, nx.cycle_graph, nx.star_graph, nx.wheel_graph, nx.ladder_graph


@pytest.fixture
def shapes(data):
    """A graph-level dataset of five classes, in the TU format."""
    folder = data / "TUDataset/SHAPES/raw"
    folder.mkdir(parents=True)
    labels = np.arange(100) % len(SHAPES)
    sizes = np.random.default_rng(0).integers(5, 12, len(labels))
    graphs = [SHAPES[label](int(size)) for label, size in zip(labels, sizes, strict=True)]
    tables = {
        "A": np.array(nx.disjoint_union_all(graphs).edges) + 1,
        "graph_indicator": np.repeat(np.arange(len(graphs)), list(map(len, graphs))) + 1,
        "graph_labels": labels,
    }
    for name, table in tables.items():
        np.savetxt(folder / f"SHAPES_{name}.txt", table, "%d", ", ")
    return "SHAPES"
