import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import sgl
from sgl import SignedGraph
from sgl.graph.ids import parse_integer_ids
from sgl.utils import prefix_options


def list_signed_edges(graph):
    return [(*pair, sign) for pair, sign in zip(graph.edges.tolist(), graph.sign.tolist(), strict=True)]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("with_time", [True, False])
@pytest.mark.parametrize("row_count", [60, 100_000])
def test_repeated_pair_keeps_its_latest_signed_row(directed, with_time, row_count):
    rng = np.random.default_rng(row_count)
    source, target = rng.integers(0, int(row_count**0.5), (2, row_count)).tolist()
    sign, time = rng.integers(-1, 2, row_count).tolist(), rng.integers(0, 4, row_count) * with_time
    latest = {}
    for row, (u, v) in enumerate(zip(source, target, strict=True)):
        key = (u, v) if directed else frozenset((u, v))
        rank = (1, time[row], row) if sign[row] else (0, 0, -row)
        if u != v and (key not in latest or rank > latest[key][0]):
            latest[key] = rank, row
    graph = SignedGraph.from_edges(source, target, sign, time=time if with_time else None, directed=directed)
    assert list_signed_edges(graph) == [
        (source[row], target[row], sign[row]) for row in sorted(row for _, row in latest.values())
    ]
    counts = graph.row_counts
    assert counts.self_loops == np.equal(source, target).sum()
    assert counts.rows == row_count == counts.self_loops + counts.repeated + graph.num_edges


def test_integer_id_equals_only_its_canonical_text():
    graph = SignedGraph.from_edges(["007", "7", "NA", str(2**70)], [7, "NA", 2**70, "007"], [1, -1, 1, 1])
    assert graph.nodes.values.tolist() == ["007", "7", "NA", str(2**70)]
    assert [indices.tolist() for indices in graph.locate_pairs([(7, "007"), (7.0, 8)])] == [[1, 1], [0, 4]]
    nodes = SignedGraph.from_edges([7, 2**63 - 1], [0, 7], [1, -1]).nodes
    assert nodes.find(["7", "007", "x", str(2**63 - 1), str(2**63), "0"]).tolist() == [0, 3, 3, 2, 3, 1]


@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        torch.tensor,
        pd.Series,
        lambda x: np.array(x, float),
        lambda x: pd.Series(x, dtype="Int64"),
    ],
)
def test_from_edges_accepts_any_container(container):
    graph = SignedGraph.from_edges(container([5, 9]), container([9, 2]), container([1, -1]))
    assert list_signed_edges(graph) == [(5, 9, 1), (9, 2, -1)]


def test_edges_act_as_an_array_of_node_ids():
    edges = SignedGraph.from_edges(["a", "b", "c"], ["b", "c", "a"], [1, -1, 1]).edges
    assert edges.shape == (3, 2)
    assert edges[1].tolist() == ["b", "c"]
    assert edges[:, 0].tolist() == ["a", "b", "c"]
    assert [tuple(pair) for pair in edges[::2]] == [("a", "b"), ("c", "a")]
    other = SignedGraph.from_edges(["c"], ["b"], [1])
    assert [indices.tolist() for indices in other.locate_pairs(edges)] == [[2, 1, 0], [1, 0, 2]]


@pytest.mark.parametrize(
    ("sign", "options", "expected"),
    [
        ([3, -0.5, 0], {}, [1, -1, 0]),
        ([1, np.nan, -1], {}, [1, 0, -1]),
        ([1, None, -1], {}, [1, 0, -1]),
        ([1, 0, 1], {"zero": "negative"}, [1, -1, 1]),
        ([True, False, True], {"zero": "negative"}, [1, -1, 1]),
        ([True, False, True], {}, [1, -1, 1]),
        ([1, 0, 1], {"zero": "neutral"}, [1, 1]),
        ([1, 0, 1], {"zero": "unknown"}, [1, 0, 1]),
        ([5, 3, 1], {"positive": [4, 5], "negative": [1, 2]}, [1, -1]),
        ([1, 2, np.nan], {"negative": [2]}, [1, -1, 0]),
        ([5, 0, 1], {"positive": [5], "zero": "unknown"}, [1, 0, -1]),
        (None, {}, [0, 0, 0]),
    ],
)
def test_values_are_converted_to_signs(sign, options, expected):
    assert SignedGraph.from_edges([1, 2, 3], [2, 3, 4], sign, **options).sign.tolist() == expected


@pytest.mark.parametrize(
    ("source", "target", "sign", "message"),
    [
        ([1, 2], [2, 3], [1, 0], "zero=negative"),
        ([1, 2], [2, 3], [1, 5], "positive="),
        ([1, 2, 3, 4], [2, 1, 4, 3], [1, 1, -1, -1], "directed="),
        ([], [], [], "no edges"),
        ([1], [1], [1], "self-loop"),
        ([1, 2], [2], [1], "rows"),
        ([1, 2], [2, 3], [1], "shape"),
        ([1, None], [2, 3], [1, -1], "position 1 is missing"),
        (np.array([2.0**60]), [2], [1], "lose digits"),
        ([1], [2], ["good"], "numbers"),
        ([1], [2], [np.inf], "infinite"),
    ],
)
def test_invalid_input_is_rejected(source, target, sign, message):
    with pytest.raises(sgl.SglError, match=message):
        SignedGraph.from_edges(source, target, sign)


@pytest.mark.parametrize(
    ("sign", "options", "message"),
    [
        ([1, 0, 1, 1], {}, "set x_zero=negative, x_zero=neutral or x_zero=unknown"),
        ([1, 0, 1, 1], {"zero": "absent"}, "x_zero=absent is not one of"),
        ([1, 5, 3, 1], {}, "x_positive=[5] x_negative=[1]"),
        ([1, 5, 3, 1], {"positive": [2]}, "x_positive=[2] matches no row"),
        ([1, 5, 3, 1], {"positive": [5], "negative": [5]}, "x_positive= and x_negative="),
        ([1, 1, -1, -1], {}, "x_directed=false"),
    ],
)
def test_error_messages_use_the_option_prefix(sign, options, message):
    names = ("zero", "positive", "negative", "directed")
    with prefix_options("x_", names), pytest.raises(sgl.SglError, match=re.escape(message)):
        SignedGraph.from_edges([1, 2, 3, 4], [2, 1, 4, 3], sign, **options)


def test_clean_input_is_not_copied_and_keeps_its_adjacency():
    edges = SignedGraph.from_edges([1, 2], [2, 3], [1, -1]).edges
    graph = SignedGraph.from_rows(edges, np.array([1, -1], np.int8), None, None, True)
    assert graph.source is edges.source
    assert "adjacency" in vars(graph.get_index())


def test_mirrored_graph_is_detected_despite_unknown_signs():
    source, target = np.arange(100), np.arange(100) + 100
    sign = np.resize([1, -1], 100)
    partly_unknown = np.where(source < 20, 0, sign)
    with pytest.raises(sgl.SglError, match="directed="):
        SignedGraph.from_edges(
            [*source, *target, *source], [*target, *source, *target + 1], [*sign, *partly_unknown, *sign * 0]
        )
    with pytest.raises(sgl.SglError, match="directed="):
        SignedGraph.from_edges([*source, *target], [*target, *source])


def test_mirrors_of_opposite_sign_are_not_identical():
    assert SignedGraph.from_edges([1, 2], [2, 1], [1, -1]).directed
    assert SignedGraph.from_edges([1, 2, 2], [2, 1, 1], [1, 1, -1]).num_edges == 2


def test_dates_order_repeated_rows():
    graph = SignedGraph.from_edges([1, 1], [2, 2], [-3, 1], time=pd.to_datetime(["1970-01-03", "1970-01-02"]))
    assert (graph.sign.tolist(), graph.time.tolist(), graph.strength.tolist()) == ([-1], [172_800], [3])


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("with_time", [True, False])
def test_later_neutral_rating_retracts_the_edge(directed, with_time):
    rng = np.random.default_rng(0)
    events = pd.DataFrame(rng.integers(0, 20, (600, 2)), columns=["source", "target"])
    events = events.assign(
        sign=rng.choice([-1, 0, 1, np.nan], 600), time=rng.integers(5, size=600) * with_time
    )
    ratings, blank_pairs = {}, set()
    for source, target, sign, _ in events.sort_values("time", kind="stable").itertuples(index=False):
        pair = (source, target) if directed else tuple(sorted((source, target)))
        if np.isnan(sign):
            blank_pairs.add(pair)
        else:
            ratings[pair] = sign
    expected = dict.fromkeys(blank_pairs, 0) | {pair: sign for pair, sign in ratings.items() if sign}
    graph = sgl.from_pandas(events if with_time else events.drop(columns="time"), directed=directed)
    assert sorted(
        (*(row[:2] if directed else sorted(row[:2])), row[2]) for row in list_signed_edges(graph)
    ) == sorted((*pair, sign) for pair, sign in expected.items() if pair[0] != pair[1])
    counts = graph.row_counts
    assert counts.self_loops + counts.neutral + counts.repeated + graph.num_edges == 600


def generate_mirrored_rows(missing_fraction, negative_fraction=0.5, flipped_fraction=0):
    rng, links = np.random.default_rng(0), sgl.generate_graph(3000)
    links = SignedGraph.from_edges(links.source, links.target, directed=False)
    sign = np.where(rng.random(links.num_edges) < negative_fraction, -1, 1)
    mirror_sign = np.where(rng.random(links.num_edges) < flipped_fraction, -sign, sign)
    edges = np.c_[[links.source, links.target, sign], [links.target, links.source, mirror_sign]]
    return edges[:, rng.random(edges.shape[1]) >= missing_fraction]


@pytest.mark.parametrize("negative_fraction", [0.5, 0.05])
@pytest.mark.parametrize(
    ("missing_fraction", "flipped_fraction"), [(0.02, 0), (0.04, 0.02), (0.1, 0), (0.3, 0)]
)
def test_undirected_list_with_missing_mirrors_requires_directed(
    missing_fraction, flipped_fraction, negative_fraction
):
    with pytest.raises(sgl.SglError, match="directed=false"):
        SignedGraph.from_edges(*generate_mirrored_rows(missing_fraction, negative_fraction, flipped_fraction))


def test_random_mirrored_signs_do_not_leak_when_read_as_undirected():
    graph = SignedGraph.from_edges(*generate_mirrored_rows(0.03), directed=False)
    assert sgl.evaluate(sgl.LogisticPredictor(), graph).metrics["auc"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("missing_fraction", "flipped_fraction"), [(0.15, 0.03), (0, 0.2), (0.6, 0)])
def test_typical_directed_reciprocity_requires_no_option(missing_fraction, flipped_fraction):
    assert SignedGraph.from_edges(*generate_mirrored_rows(missing_fraction, 0.2, flipped_fraction)).directed


@pytest.mark.parametrize("edge_count", [100, 1000, 3000, 10_000])
def test_earliest_bitcoin_ratings_require_no_option(load_public_dataset, edge_count):
    frame = sgl.to_pandas(load_public_dataset("bitcoin_alpha")).sort_values("time")[:edge_count]
    assert SignedGraph.from_edges(frame["source"], frame["target"], np.sign(frame["sign"])).directed


def test_only_canonical_integer_text_is_parsed():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("-+0019x. "), size)) for size in rng.integers(4, size=400)]
    texts += [str(bound + step) for bound in (2**63, -(2**63), 10**19, 2**64) for step in (-1, 0, 1)]
    for text in texts:
        is_canonical = bool(re.fullmatch(r"0|-?[1-9]\d*", text)) and -(2**63) <= int(text) < 2**63
        result = parse_integer_ids(pa.array(["x", "5", text])[1:]).to_pylist()
        assert result == ([5, int(text)] if is_canonical else ["5", text])
