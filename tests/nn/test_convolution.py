import pytest
import torch

import sgl
from sgl.graph import GraphView
from sgl.nn import build_messages, embed_nodes, fork_seeded_rng
from sgl.nn.geometric import SignedGCN
from sgl.utils import to_device
from tests.conftest import parametrize_backends


@pytest.mark.pyg_layers
@parametrize_backends()
def test_embeddings_and_gradients_equal_pygs(backend_device, monkeypatch):
    monkeypatch.setattr("sgl.nn.convolution._CPU_BLOCK_ROWS", 7)
    with fork_seeded_rng(0):
        graph, network = sgl.generate_graph(300), SignedGCN(4, 8, 3)
    keys = (torch.arange(300) % 5).char().numpy()
    data = sgl.to_pyg(graph.subgraph(keys != 0))
    positive, negative = (data.edge_index[:, data.edge_sign == sign] for sign in (1, -1))
    degrees = torch.stack(
        [nodes.bincount(minlength=graph.num_nodes + 1) for nodes in (*positive, *negative)], 1
    )

    def compute_gradients(embeddings):
        parameters = [*network.conv1.parameters(), *network.convs.parameters()]
        return [
            tensor.cpu()
            for tensor in (embeddings, *torch.autograd.grad(embeddings.square().sum(), parameters))
        ]

    expected = compute_gradients(network(degrees.float().log1p(), positive, negative))
    (messages,) = build_messages(
        [GraphView(graph.get_index(backend_device), to_device(keys, backend_device))]
    )
    actual = compute_gradients(embed_nodes(network.to(backend_device), messages))
    assert expected[1].any()
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
