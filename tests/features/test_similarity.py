import math
from itertools import compress, pairwise

import networkx
import pytest

from sgl.features.similarity import PathSimilarity
from sgl.graph import GraphView
from tests.graphs import build_graph
from tests.oracles import generate_random_edges


def compute_expected_similarity(edges, u, v):
    network = networkx.Graph(list(edges))
    other_edges = {pair: sign for pair, sign in edges.items() if pair != (u, v)}

    def compute_link_similarity(*endpoints):
        status = sum(
            sign * ((b == node) - (a == node)) for node in endpoints for (a, b), sign in other_edges.items()
        )
        return 0 if status == 1 else 1 / (status - 1)

    if u == v or u not in network or v not in network or not networkx.has_path(network, u, v):
        return 0
    paths = networkx.all_shortest_paths(network, u, v)
    return max(math.prod(compute_link_similarity(*link) for link in pairwise(path)) for path in paths)


@pytest.mark.parametrize("seed", range(5))
def test_similarities_equal_the_definition(seed):
    edges = generate_random_edges(seed, node_count=26, density=0.04 + 0.02 * seed)
    edges |= {(seed, leaf): 1 for leaf in range(100, 100 + 40 * seed)}  # a hub, whose list is searched
    graph, pairs = build_graph(edges), [(u, v) for u in range(27) for v in range(27)]
    expected = [compute_expected_similarity(edges, *pair) for pair in pairs]
    assert PathSimilarity(GraphView(graph.get_index()))(*graph.locate_pairs(pairs)).tolist() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("directed", [True, False])
def test_hop_counts_exclude_the_pairs_own_edge(directed):
    edges = generate_random_edges(1, node_count=22, density=0.1, directed=directed)
    graph, pairs, expected = build_graph(edges, directed), [(u, v) for u in range(22) for v in range(22)], []
    for u, v in pairs:
        network = networkx.Graph([pair for pair in edges if pair != (u, v) and (directed or pair != (v, u))])
        network.add_nodes_from([u, v])
        expected.append(networkx.single_source_shortest_path_length(network, u).get(v, math.inf))
    is_distinct = [u != v for u, v in pairs]
    hops = PathSimilarity(GraphView(graph.get_index())).count_hops(*graph.locate_pairs(pairs))
    assert hops[is_distinct].tolist() == list(compress(expected, is_distinct))
