from dataclasses import replace

import pytest
import torch
from scipy.sparse import coo_array
from torch_geometric import nn

from lightgntk_core.encoders.architectures import HEADS, WIDTH, architecture
from lightgntk_core.encoders.node_models import SAGE
from lightgntk_core.evaluators.node_gnns import ARCHITECTURES
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.methods.distilled import Synthetic
from lightgntk_core.methods.synthesis.edges import with_loops
from tests.helpers import assert_close, random_graph, seeded


def stock_layer(kind, layer, h, edges):
    """PyG's own layer in float64, with our layer's weights."""
    ours = {name: value.double() for name, value in layer.named_parameters()}
    weight, bias = ours["weight"], ours["bias"]
    inputs, outputs = weight.shape
    if kind == "gcn":
        conv, given = nn.GCNConv(inputs, outputs), {"lin.weight": weight.T, "bias": bias}
    elif kind == "sage":
        conv = nn.SAGEConv(inputs, outputs)
        given = {"lin_l.weight": weight.T, "lin_l.bias": bias, "lin_r.weight": ours["own"].T}
    elif kind == "gat":
        heads = HEADS if outputs == WIDTH else 1
        conv = nn.GATConv(inputs, outputs // heads, heads)
        given = {"lin.weight": weight.T, "bias": bias}
        given |= {"att_src": ours["source"][None], "att_dst": ours["target"][None]}
    elif kind == "gin":
        hidden = (nn.GINConv(torch.nn.Identity())(h, edges) @ weight + bias).relu()
        return hidden @ ours["second.weight"].T + ours["second.bias"]
    else:
        return h @ weight + bias
    return torch.func.functional_call(conv, given, (h, edges))


@pytest.mark.parametrize("classes", [3, 100])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_agrees_with_pyg_in_outputs_and_gradients(name, classes):
    graph, (kind, reach) = random_graph([200]), name.split("-")
    alone = int((graph.degree == 1).nonzero()[0])
    anchors, edges = torch.tensor([7, alone, 30]), torch.cat([graph.edges, graph.edges.flip(1)]).T
    model = architecture(name)(5, classes, seeded()).eval()
    for layer in model.layers:
        layer.bias.data.normal_()
    h = graph.x.double()
    if kind == "sgc":
        h = nn.APPNP(int(reach), 0)(h, edges)
    for index, layer in enumerate(model.layers):
        h = stock_layer(kind, layer, h.relu() if index else h, edges)
    expected = (nn.APPNP(int(reach), 0.1)(h, edges) if kind == "appnp" else h)[anchors]
    slopes = torch.autograd.grad(expected.square().sum(), [*model.parameters()])
    for x in (graph.x, Sparse.from_scipy(coo_array(graph.x.numpy()))):
        actual = model.logits(model.field(replace(graph, x=x), anchors))
        assert_close(actual, expected)
        ours = torch.autograd.grad(actual.square().sum(), [*model.parameters()])
        assert_close(*(torch.cat([part.flatten() for part in each]) for each in (ours, slopes)))


def test_attention_stays_finite_with_large_features():
    graph, model = random_graph([30]), architecture("gat-2")(5, 3, seeded())
    field = model.field(replace(graph, x=1e4 * graph.x), torch.arange(30))
    assert model.logits(field).isfinite().all()


def test_sage_reads_learnt_edges_as_gradient_matching_trained_them():
    links = with_loops(torch.rand(6, 6, generator=seeded()) * torch.linspace(0, 1, 6) ** 2)
    assert links.sum(1).min() < 2 < links.sum(1).max()
    mean = SAGE.operator(Synthetic.of_nodes(torch.eye(6), torch.arange(6), links).graph)
    assert_close(mean.to_dense(), SAGE.dense_operator(links))
    assert_close(mean.row_sums(), torch.ones(6))
