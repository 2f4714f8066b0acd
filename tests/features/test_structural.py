from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

import sgl
from sgl.features.ratings import Ratings
from sgl.features.structural import StructuralFeatures, _fit_additive_model
from sgl.graph import GraphView
from sgl.graph.index import ALL_LATER_KEYS
from sgl.utils import to_device
from tests.backends.complexity import run_with_timeout
from tests.conftest import parametrize_backends
from tests.graphs import build_graph
from tests.oracles import generate_random_edges


@pytest.mark.parametrize("seed", range(3))
def test_inputs_equal_their_definitions(seed):
    edges = generate_random_edges(seed)
    graph, signed = build_graph(edges), {pair: sign for pair, sign in edges.items() if sign}
    pairs = [(u, v) for u in range(15) for v in range(15) if (u, v) not in signed]
    features = StructuralFeatures(GraphView(graph.get_index()))
    columns = features(*graph.locate_pairs(pairs)).split([len(block.columns) for block in features.blocks], 1)
    inputs = {block.name: values for block, values in zip(features.blocks, columns, strict=True)}
    for row, (u, v) in enumerate(pairs):
        assert inputs["reverse"][row].tolist() == [edges.get((v, u)) == sign for sign in (1, -1, 0)]
        for group, node, endpoint in (("u_out", u, 0), ("u_in", u, 1), ("v_out", v, 0), ("v_in", v, 1)):
            reverse_signs = [
                [signed.get(pair[::-1]) for pair in signed if (pair[endpoint], signed[pair]) == (node, sign)]
                for sign in (1, -1)
            ]
            reciprocity = [
                signs.count(sign) / (len(signs) + 1) for signs in reverse_signs for sign in (1, -1)
            ]
            expected = [*np.log1p([*map(len, reverse_signs)]), *reciprocity]
            np.testing.assert_allclose(inputs[group][row, 2:8], expected, rtol=1e-5)
        out_degree, in_degree = (Counter(endpoints) for endpoints in zip(*signed, strict=True))
        path_sums = np.zeros((2, 2, 2))
        for (w, x), sign in signed.items():
            if (u, x) in signed and (w, v) in signed:
                weight = ((in_degree[x] + 3) * (out_degree[w] + 3)) ** -0.5
                path_sums[int(sign < 0), int(signed[u, x] < 0), int(signed[w, v] < 0)] += weight
        np.testing.assert_allclose(inputs["paths"][row, :8].expm1() / 20, path_sums.ravel(), rtol=0.02)


def test_additive_model_converges_to_ridge_regression(planted_graph, monkeypatch):
    monkeypatch.setattr("sgl.features.structural._NEWTON_ITERATIONS", 200)
    graph = planted_graph.subgraph(slice(600))
    biases = _fit_additive_model(Ratings(GraphView(graph.get_index()), False), torch.tensor(1.0))
    source_bias, target_bias = (bias.numpy() for bias in biases)
    residual = (graph.sign > 0) - 1 / (1 + np.exp(-1 - source_bias[graph.source] - target_bias[graph.target]))
    for bias, nodes in (
        (source_bias, graph.source),
        (target_bias, graph.target),
    ):  # the penalized gradient is zero
        np.testing.assert_allclose(np.bincount(nodes, residual, len(bias)), bias, atol=1e-3)


@pytest.mark.parametrize("options", [{"timed": True}, {"future_scale": 3000}])
def test_only_the_order_of_times_matters(timed_graph, options):
    graph, queries = timed_graph.subgraph(slice(3000)), (timed_graph.source[3000:], timed_graph.target[3000:])
    inputs, transformed, reordered = (
        StructuralFeatures(GraphView(replace(graph, time=time).get_index()), **options)(*queries)
        for time in (graph.time, 1e12 + graph.time**2, graph.time[::-1].copy())
    )
    assert torch.equal(inputs, transformed)
    assert not torch.allclose(inputs, reordered, atol=0.01)


def test_an_unknown_edge_does_not_change_its_own_inputs(timed_graph):
    pair = timed_graph.source[:1], timed_graph.target[:1]
    unknown, absent = (
        StructuralFeatures(GraphView(graph.get_index()), True)(*pair)
        for graph in (timed_graph.hide_signs([0]), timed_graph.subgraph(slice(1, None)))
    )
    assert torch.equal(unknown, absent)


def test_hubs_take_linear_time():
    """Without the limits on list length, a million in-neighbors of one node would make 10^12 paths."""

    def check_features(n):
        graph = sgl.SignedGraph.from_edges(np.arange(1, n + 1), np.zeros(n, int), np.ones(n))
        assert (
            StructuralFeatures(GraphView(graph.get_index()))(graph.source, graph.target)[:, :2]
            .isfinite()
            .all()
        )

    run_with_timeout(check_features, 1_000_000)


@parametrize_backends()
@pytest.mark.parametrize(("directed", "span"), [(True, 1), (False, 1), (True, ALL_LATER_KEYS)])
@pytest.mark.parametrize("options", [{}, {"timed": True}, {"future_scale": 300}])
def test_a_view_gives_the_features_of_its_subgraph(backend_device, directed, span, options):
    graph, rng = build_graph(generate_random_edges(0, 30, 0.3, directed), directed), np.random.default_rng(0)
    graph = replace(graph, time=rng.choice([np.nan, *range(40)], graph.num_edges))
    keys = rng.integers(-1, 4, graph.num_edges, np.int8)
    is_hidden, pairs = (keys == 2) if span == 1 else (keys >= 2), rng.integers(31, size=(60, 2))
    view = GraphView(graph.get_index(backend_device), to_device(keys, backend_device), 2, span)
    actual = StructuralFeatures(view, **options)(*graph.locate_pairs(pairs, backend_device))
    extract = StructuralFeatures(GraphView(graph.subgraph(~is_hidden).get_index()), **options)
    torch.testing.assert_close(actual.cpu(), extract(*graph.locate_pairs(pairs)), atol=1e-4, rtol=1e-4)
