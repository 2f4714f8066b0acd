"""The features, compared with reference implementations that use sets and loops."""

import numpy as np
import pytest
from scipy.stats import ks_2samp, rankdata

import sgl
from sgl.transfer.blind import PRIOR_WEIGHTS
from sgl.transfer.features import PaperFeatures
from sgl.transfer.unsigned import RankedFeatures, UnsignedFeatures


@pytest.fixture(scope="module")
def graph():
    return sgl.generate_graph(600, 3)


def compute_reference_counts(graph):
    """For each edge: u's other positive and negative out-edges, v's in-edges, and the common neighbors."""
    edges = list(zip(graph.source, graph.target, graph.sign, strict=True))
    neighbors = {node: set() for node in range(graph.num_nodes)}
    for u, v, _ in edges:
        neighbors[u].add(v)
        neighbors[v].add(u)
    return np.array(
        [
            [
                *(sum(a == u and b != v and s == sign for a, b, s in edges) for sign in (1, -1)),
                *(sum(a != u and b == v and s == sign for a, b, s in edges) for sign in (1, -1)),
                len(neighbors[u] & neighbors[v]),
            ]
            for u, v, _ in edges
        ]
    )


def test_paper_features_match_reference_counts(graph):
    signed = compute_reference_counts(graph)
    unsigned = np.add.reduceat(signed, [0, 2, 4], axis=1)
    scale = np.log1p(unsigned.max(axis=0))
    for setting, expected in (
        ("blind", np.log1p(unsigned) / scale),
        ("context", np.log1p(signed) / scale[[0, 0, 1, 1, 2]]),
    ):
        np.testing.assert_allclose(PaperFeatures(graph, setting, "cpu")(graph.source, graph.target), expected)


@pytest.mark.parametrize("directed", [True, False])
def test_training_rows_match_their_endpoints_and_signs(graph, directed):
    graph = sgl.SignedGraph.from_edges(graph.source, graph.target, graph.sign, directed=directed)
    # With these factors, the last two features of a row are its endpoints' node indices.
    node_indices = np.tile(np.arange(graph.num_nodes + 1)[:, None], (2, 1, 1))
    features = PaperFeatures(graph, "context", "cpu", node_indices)
    inputs, sign = features.compute_training_rows(0)
    source, target = inputs[:, -2:].T.astype(graph.source.dtype)
    assert len(sign) == graph.num_edges * (1 if directed else 2)
    np.testing.assert_array_equal(graph.get_signs(source, target), sign)
    full_inputs = features(source, target)
    assert (inputs <= full_inputs).all() and (inputs < full_inputs).any()  # each row excludes one fold


def test_ranked_features_match_reference_ranks(graph):
    def compute_ranks(values):
        return (rankdata(np.round(values, 9)) - 0.5) / len(values) - 0.5

    def rank_means(values, nodes, endpoints):
        return compute_ranks(
            [values[endpoints == node].sum() / (np.sum(endpoints == node) + 2) for node in nodes]
        )

    u, v = graph.source, graph.target
    pairs = set(zip(u, v, strict=True))
    reciprocated = np.array([(b, a) in pairs for a, b in zip(u, v, strict=True)], float)
    degree = np.bincount([*u, *v])
    expected = {
        "reciprocated": compute_ranks(reciprocated),
        "common": compute_ranks(compute_reference_counts(graph)[:, 4]),
        "status": compute_ranks(degree[v] / degree[u]),
        "unreciprocated": compute_ranks([np.sum(1 - reciprocated[u == node]) for node in u]),
        "reciprocated@u_in": rank_means(compute_ranks(reciprocated), u, v),
        "reciprocated@v_out": rank_means(compute_ranks(reciprocated), v, u),
        "reciprocated@v_in@u_out": rank_means(rank_means(compute_ranks(reciprocated), v, v), u, u),
    }
    ranked = RankedFeatures(graph, "cpu")
    assert set(PRIOR_WEIGHTS) <= set(ranked.names)
    for name, values in expected.items():  # ranks are interpolated from 1,024 quantiles
        np.testing.assert_allclose(ranked(u, v)[:, ranked.names.index(name)], values, atol=0.02, err_msg=name)


def test_similarity_matches_scipy_ks_distance(graph, planted_graph):
    first, second = UnsignedFeatures(graph, "cpu"), UnsignedFeatures(planted_graph, "cpu")
    samples = first(graph.source, graph.target), second(planted_graph.source, planted_graph.target)
    distances = [
        ks_2samp(samples[0][name], samples[1][name], method="asymp").statistic
        for name in ("reciprocated", "common", "ff", "bf", "u_out", "u_in", "v_out", "v_in")
    ]
    expected = pytest.approx(1 - np.mean(distances), abs=0.002)
    assert first.compute_similarity(second) == second.compute_similarity(first) == expected
    assert first.compute_similarity(first) == 1
