"""Source 5 and target 5 are two nodes. The oracle is the same graph with a prefix on each side's ids."""

import gzip
import os
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import sgl
from sgl.io.cache import read_graph_cached
from sgl.io.readers import read_pairs
from tests.graph.test_signed_graph import list_signed_edges

VOTES = [(1, 1, 1), (1, 2, -1), (2, 1, 1), (2, 2, 1), (3, 1, -1), (3, 4, 1)]
VOTE_LINES = "".join("{} {} {}\n".format(*vote) for vote in VOTES)


def generate_votes(row_count=900):
    rng = np.random.default_rng(0)
    source, target = np.divmod(rng.choice(40 * 60, row_count, replace=False), 60)
    sign = np.where(rng.normal(size=60)[target] + rng.normal(size=row_count) > 0, 1, -1)
    return pd.DataFrame({"source": source, "target": target, "sign": sign})


def add_side_prefixes(frame):
    return frame.assign(source="s" + frame["source"].astype(str), target="t" + frame["target"].astype(str))


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("g.txt", "% bip signed\n% 6 3 4\n" + VOTE_LINES, {}),
        ("g.txt", "3 4 6\n" + VOTE_LINES, {}),
        ("g.txt", "3 4 60\n" + VOTE_LINES, {}),
        ("g.txt", "user_id item_id rating\n" + VOTE_LINES, {}),
        ("g.txt", "userId movieId rating genre\n" + VOTE_LINES.replace("\n", " drama\n"), {}),
        ("g.txt", "user_id:token item_id:token rating:float\n" + VOTE_LINES, {}),
        ("g.txt", "user_id business_id stars review_id\n" + VOTE_LINES.replace("\n", " r\n"), {}),
        ("g.txt", "user_id gadget_id rating\n" + VOTE_LINES, {"bipartite": True}),
        ("g.txt", "customer product stars\n" + VOTE_LINES, {}),
        ("g.txt", "user_id item_id rating\n" + VOTE_LINES, {"columns": ["user_id", "item_id", "rating"]}),
        ("g.txt", VOTE_LINES, {"columns": ["user", "item", "rating"]}),
        ("g.txt", VOTE_LINES, {"bipartite": True}),
        ("g.txt", "4 4 6\n" + VOTE_LINES, {"bipartite": True}),
        ("g.mtx", "%%MatrixMarket matrix coordinate integer general\n3 4 6\n" + VOTE_LINES, {}),
    ],
)
def test_bipartite_files_are_detected_and_cached(write_file, tmp_path, name, text, options):
    path = write_file(text, name)
    for graph in (
        sgl.read_graph(path, **options),
        *(read_graph_cached(path, options, tmp_path) for _ in range(2)),
    ):
        assert list_signed_edges(graph) == VOTES
        assert graph.format_summary().startswith("3 + 3 nodes")


@pytest.mark.parametrize("edges", ["*Edges\n1 3 1,5\n3 2 -1\n", "*Matrix\n1\n-1\n"])
def test_two_mode_pajek_file_is_bipartite(write_file, edges):
    graph = sgl.read_graph(write_file('*Vertices 3 2\n1 "a"\n2 "b"\n3 "x"\n' + edges, "g.net"))
    assert (list_signed_edges(graph), graph.bipartite) == ([("a", "x", 1), ("b", "x", -1)], True)


@pytest.mark.parametrize(
    "text",
    ["4 4 6\n" + VOTE_LINES, "user_id gadget_id rating\n" + VOTE_LINES, generate_votes().to_csv(index=False)],
    ids=["size", "names", "ids"],
)
def test_ambiguous_file_requires_the_bipartite_option(write_file, text):
    with pytest.raises(sgl.SglError, match=r"bipartite=true.*bipartite=false"):
        sgl.read_graph(write_file(text))
    assert sgl.read_graph(write_file(text), bipartite=False).row_counts.self_loops > 0
    assert sgl.read_graph(write_file(text), bipartite=True).row_counts.self_loops == 0


@pytest.mark.parametrize(
    "text",
    [
        "buyer,seller,item,rating\n1,2,7,1\n2,3,7,-1\n",
        "author,post_id,parent_author,sentiment\n1,7,2,1\n2,8,3,-1\n",
        "rater,seller,rating,review\n1,2,1,fine\n2,3,-1,late\n",
        "thread,u,v,sign\n7,1,2,1\n7,2,3,-1\n",
        "artist_id,similar_artist_id,sign\n1,2,1\n2,3,-1\n",
        "product,related,sign\n1,2,1\n2,3,-1\n",
    ],
)
def test_item_column_alone_does_not_imply_bipartite(write_file, text):
    graph = sgl.read_graph(write_file(text))
    assert (list_signed_edges(graph), graph.bipartite) == ([(1, 2, 1), (2, 3, -1)], False)


@pytest.mark.parametrize("extension", ["graphml", "gml"])
def test_node_attribute_orients_an_undirected_file(tmp_path, extension):
    network, path = networkx.Graph([("u1", "i1"), ("u2", "i1")]), tmp_path / f"g.{extension}"
    getattr(networkx, f"write_{extension}")(network, path)
    with pytest.raises(sgl.SglError, match="no direction"):
        sgl.read_graph(path, bipartite=True)
    networkx.set_node_attributes(network, {"u1": 0, "u2": 0, "i1": 1}, "bipartite")
    getattr(networkx, f"write_{extension}")(network, path)
    assert sgl.read_graph(path, bipartite=True).edges.tolist() == [["u1", "i1"], ["u2", "i1"]]


def test_checkpoint_preserves_column_roles(write_file, tmp_path):
    graph = sgl.read_graph(write_file("senator motion_no vote\n" + VOTE_LINES), bipartite=True)
    sgl.LogisticPredictor().fit(graph).save(tmp_path / "model")
    restored = sgl.load_model(tmp_path / "model").graph_
    assert read_pairs(write_file("motion_no,senator\n4,1\n"), restored).tolist() == [[1, 4]]


@pytest.mark.parametrize("directed", [True, False])
def test_features_equal_those_of_prefixed_ids(directed):
    votes = generate_votes()
    pairs = pd.DataFrame([(5, 5), (3, 50), (50, 3), (99, 1)], columns=["source", "target"])
    graph = sgl.from_pandas(votes, bipartite=True, directed=directed)
    oracle = sgl.from_pandas(add_side_prefixes(votes), directed=directed)
    for queries in (pairs, votes, graph.edges[:3].to_frame()):
        expected = sgl.edge_features(oracle, add_side_prefixes(queries))
        assert sgl.edge_features(graph, queries).tolist() == expected.tolist()
    assert graph.num_nodes == 100


@pytest.mark.parametrize("model_type", [sgl.SignPredictor, sgl.LogisticPredictor])
def test_models_preserve_node_ids(tmp_path, write_file, model_type):
    votes = generate_votes()
    votes["target"] = votes["target"].astype(str).replace("59", "last")
    graph = sgl.from_pandas(votes, bipartite=True)
    result = sgl.evaluate(model_type(), graph)
    assert result.metrics["auc"] > 0.7
    assert len(result.predictions.merge(votes, on=["source", "target"])) == len(result.predictions)
    result.model.save(tmp_path / "model")
    pairs = read_pairs(write_file("item,user\n5,5\nlast,1\n2,77\n"), graph)
    table = sgl.load_model(tmp_path / "model").predict_table(pairs)
    assert table[["source", "target"]].to_numpy().tolist() == [[5, "5"], [1, "last"], [77, "2"]]
    np.testing.assert_allclose(
        table["p_positive"], result.model.predict_proba(pairs.tolist())[:, 1], atol=1e-5
    )
    with pytest.raises(sgl.SglError, match="bipartite=true"):
        result.model.predict(pairs, sgl.from_pandas(votes, bipartite=False))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("library", ["pandas", "networkx", "pyg", "scipy"])
def test_conversion_round_trip_preserves_the_graph(library, directed):
    graph = sgl.SignedGraph.from_edges(*zip(*VOTES, strict=True), bipartite=True, directed=directed)
    ids = graph.nodes.sources.values, graph.nodes.targets.values
    options = {"ids": ids, "bipartite": True, "directed": directed} if library == "scipy" else {}
    result = getattr(sgl, f"from_{library}")(getattr(sgl, f"to_{library}")(graph), **options)
    assert (sorted(list_signed_edges(result)), result.bipartite, result.directed) == (VOTES, True, directed)


def test_rectangular_scipy_matrix_is_bipartite():
    graph = sgl.from_scipy(scipy.sparse.csr_array([[1, 0, -1], [0, -1, 0]]))
    assert (list_signed_edges(graph), graph.num_nodes) == ([(0, 0, 1), (0, 2, -1), (1, 1, -1)], 5)


@pytest.mark.parametrize("name", ["senate1to10-1", "bonanza-1"])
@pytest.mark.parametrize("split", ["training", "testing"])
def test_public_splits_are_read_as_bipartite(name, split):
    path = Path(os.environ.get("SGL_DATA", ""), "bipartite", f"{name}_{split}.txt.gz")
    if not path.exists():
        pytest.skip(f"{path.name} is not in SGL_DATA/bipartite")
    expected = [tuple(map(int, line.split())) for line in gzip.decompress(path.read_bytes()).splitlines()[1:]]
    assert (
        list_signed_edges(sgl.read_graph(path, bipartite=True))
        == list_signed_edges(sgl.read_graph(path))
        == expected
    )
