import numpy as np
import pytest

import sgl


@pytest.mark.parametrize("edge_count", [1, 2, 77, 30_000])
def test_generated_graph_is_deterministic_and_has_no_loops_or_repeats(edge_count):
    graph = sgl.generate_graph(edge_count, seed=3)
    cleaned = sgl.SignedGraph.from_edges(graph.source, graph.target, graph.sign, directed=True)
    assert cleaned.num_edges == edge_count
    assert graph.edges.tolist() == sgl.generate_graph(edge_count, seed=3).edges.tolist()


def test_generated_graph_has_social_network_statistics():
    graph = sgl.generate_graph()
    assert graph.degree.max() > 50 * np.median(graph.degree)
    assert 0.3 < np.mean(graph.find_edges(graph.target, graph.source) >= 0) < 0.6
    assert (sgl.edge_features(graph, graph.edges)[:, 8] > 0).float().mean() > 0.5
    assert 0.1 < np.mean(graph.sign < 0) < 0.3
    assert (graph.sign != sgl.generate_graph(seed=1).sign).any()
