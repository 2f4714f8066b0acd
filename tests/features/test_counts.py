from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import sgl
from sgl.graph import assign_folds
from tests.graphs import build_graph
from tests.oracles import count_by_brute_force, generate_random_edges

FEATURES = list(sgl.FEATURE_NAMES)


def test_feature_names():
    degrees = "u_out_pos u_out_neg u_in_pos u_in_neg v_out_pos v_out_neg v_in_pos v_in_neg"
    triads = [
        f"{directions}_{signs}"
        for directions in ("ff", "fb", "bf", "bb")
        for signs in ("pp", "pn", "np", "nn")
    ]
    assert [*degrees.split(), "common_nodes", "common_edges", *triads] == FEATURES


def test_features_are_independent_of_pair_format_and_chunk_size(planted_graph, monkeypatch):
    expected = sgl.edge_features(planted_graph, planted_graph.edges)
    assert (expected.dtype, expected.shape) == (torch.float32, (4000, 26))
    monkeypatch.setattr("sgl.features.counts.PAIR_CHUNK_SIZE", 333)
    ids = np.asarray(planted_graph.edges)
    frame = pd.DataFrame({"dst": ids[:, 1], "Src": ids[:, 0], "note": 0})
    for pairs in (ids, ids.tolist(), ids.astype(str), torch.as_tensor(ids), frame):
        assert torch.equal(sgl.edge_features(planted_graph, pairs), expected)
    assert sgl.edge_features(planted_graph, []).shape == (0, 26)
    with pytest.raises(sgl.SglError, match="n x 2"):
        sgl.edge_features(planted_graph, ids.T)


def test_flipping_test_signs_changes_no_feature(planted_graph):
    table = sgl.training_table(planted_graph, seed=3)
    is_test = (table["split"] == "test").to_numpy()
    flipped = sgl.training_table(
        replace(planted_graph, sign=np.where(is_test, -planted_graph.sign, planted_graph.sign)), seed=3
    )
    assert is_test.sum() == 800
    pd.testing.assert_frame_equal(table.drop(columns="sign"), flipped.drop(columns="sign"))
    assert (table["sign"] != flipped["sign"]).tolist() == is_test.tolist()


@pytest.mark.parametrize("directed", [True, False])
def test_each_row_is_counted_without_test_edges_and_its_own_fold(directed):
    edges = generate_random_edges(0, node_count=16, density=0.6, directed=directed)
    graph = build_graph(edges, directed)
    table = sgl.training_table(graph, seed=1).set_index(["source", "target"])
    assert table.index.tolist() == [pair for pair, sign in edges.items() if sign]
    fold = dict(zip(edges, assign_folds(graph, 1), strict=True))
    group = {pair: "test" if table["split"][pair] == "test" else fold[pair] for pair in table.index}
    for pair in table.index:
        context_edges = {
            other: sign for other, sign in edges.items() if group.get(other) not in ("test", group[pair])
        }
        assert table.loc[pair, FEATURES].tolist() == count_by_brute_force(context_edges, *pair, directed)
