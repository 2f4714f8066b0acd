import networkx
import pytest

import sgl
from sgl.graph.sampling import sample_connected_subgraph


@pytest.mark.parametrize("seed", range(3))
def test_sample_is_balanced_and_connected(seed):
    graph = sgl.generate_graph()
    sample = sample_connected_subgraph(graph, 5000, seed)
    assert 5000 <= sample.num_edges < 7000
    assert sample.sign.sum() == 0
    assert networkx.is_weakly_connected(sgl.to_networkx(sample))
    with pytest.raises(sgl.SglError, match="no balanced, connected subgraph"):
        sample_connected_subgraph(sample.subgraph(slice(99)), 5000, seed)
