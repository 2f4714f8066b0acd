"""Each format, written by another library or given as a literal, must yield the graph that was written."""

import gzip
import io
import random

import networkx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import sgl
from sgl.io.readers import read_pairs
from tests.graph.test_signed_graph import list_signed_edges

EDGES = [("ann", "bo b", 2), ("bo b", "zoë", -1), ("zoë", "007", 1), ("007", "ann", -3)]
SIGNS = sorted((source, target, np.sign(rating)) for source, target, rating in EDGES)
FRAME = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
MATRIX = scipy.sparse.coo_array(([2, -1, 1, -3], ([0, 1, 2, 3], [1, 2, 3, 0])))
BANNER = "%%MatrixMarket matrix "


def serialize(extension, directed=True):
    stream = io.BytesIO()
    network = networkx.from_pandas_edgelist(
        FRAME, edge_attr=True, create_using=networkx.DiGraph if directed else networkx.Graph
    )
    {
        "jsonl": lambda: FRAME.to_json(stream, orient="records", lines=True),
        "json": lambda: FRAME.to_json(stream, orient="records", indent=1),
        "xlsx": lambda: FRAME.to_excel(stream, index=False),
        "graphml": lambda: networkx.write_graphml(network, stream),
        "gml": lambda: networkx.write_gml(network, stream),
        "net": lambda: networkx.write_pajek(network, stream),
        "mtx": lambda: scipy.io.mmwrite(stream, MATRIX),
        "npz": lambda: scipy.sparse.save_npz(stream, MATRIX.tocsr(), compressed=False),
    }[extension]()
    return stream.getvalue()


@pytest.fixture(autouse=True)
def _require_excel_libraries():
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")


@pytest.mark.parametrize("extension", ["jsonl", "json", "xlsx", "graphml", "gml", "net"])
def test_named_nodes(write_file, extension):
    content = serialize(extension)
    for path in (
        write_file(content, f"g.{extension.upper()}"),
        write_file(gzip.compress(content), f"g.{extension}.gz"),
    ):
        graph = sgl.read_graph(path)
        assert (sorted(list_signed_edges(graph)), graph.directed, sorted(graph.strength)) == (
            SIGNS,
            True,
            [1, 1, 2, 3],
        )
        assert sorted(read_pairs(path, graph).tolist()) == sorted(graph.edges.tolist())
    assert not sgl.read_graph(path, columns=["source", "target"]).sign.any()


@pytest.mark.parametrize("extension", ["graphml", "gml", "net"])
def test_undirected_graph_files(write_file, extension):
    graph = sgl.read_graph(write_file(serialize(extension, directed=False), f"g.{extension}"))
    assert not graph.directed
    assert graph.get_signs(*graph.locate_pairs(FRAME)).tolist() == [1, -1, 1, -1]


@pytest.mark.parametrize(("extension", "first_id"), [("mtx", 1), ("npz", 0)])
def test_sparse_matrices(write_file, extension, first_id):
    graph = sgl.read_graph(write_file(serialize(extension), f"g.{extension}"))
    assert list_signed_edges(graph) == [
        (node + first_id, (node + 1) % 4 + first_id, (-1) ** node) for node in range(4)
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected", "directed"),
    [
        ("g.mtx", BANNER + "coordinate pattern general\n3 3 2\n1 2\n2 3\n", [(1, 2, 0), (2, 3, 0)], True),
        (
            "g.mtx",
            BANNER + "coordinate integer general\n3 3 2\n1 2 +0.5\n2 3 -0,5",
            [(1, 2, 1), (2, 3, -1)],
            True,
        ),
        ("g.mtx", BANNER + "coordinate real general\n2 2 2\n1 2 -3\n1 2 1\n", [(1, 2, -1)], True),
        ("g.mtx", BANNER + "coordinate real skew-symmetric\n2 2 1\n2 1 4\n", [(2, 1, 1), (1, 2, -1)], True),
        ("g.mtx", BANNER + "array real general\n2 2\n0\n-1\n1\n0\n", [(1, 2, 1), (2, 1, -1)], True),
        (
            "g.net",
            "% note\n*Vertices 3\n*Arcs\n*Edges\n1 2 1\n% 1 3 1\n2 3 -1\n",
            [(1, 2, 1), (2, 3, -1)],
            False,
        ),
        (
            "g.gml",
            "graph [ node [ id 4 ] node [ id 5 ] edge [ source 4 target 5 value -1 ] ]",
            [(4, 5, -1)],
            False,
        ),
        (
            "g.jsonl",
            '{"to":7,"from":"x","rating":-2,"extra":{"a":1}}\n\n{"from":"7","to":"x","rating":null,"extra":1}\n',
            [("x", "7", -1), ("7", "x", 0)],
            True,
        ),
        ("g.json", '{"source":1,"target":2}\n{"source":2,"target":3}\n', [(1, 2, 0), (2, 3, 0)], True),
        (
            "g.gml",
            "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 directed 1 value 1 ] "
            "edge [ source 1 target 2 directed 1 value -1 ] "
            "edge [ source 2 target 1 directed 1 value NaN\n] ]",
            [(1, 2, -1), (2, 1, 0)],
            True,
        ),
        ("g.jsonl", '{"source":9007199254740993,"target":2}\n', [(9007199254740993, 2, 0)], True),
    ],
)
def test_variants_of_each_format(write_file, name, text, expected, directed):
    graph = sgl.read_graph(write_file(text, name))
    assert (list_signed_edges(graph), graph.directed) == (expected, directed)


def test_graphml_defaults_and_igraph_names(write_file):
    text = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="s" for="edge" attr.name="sign" attr.type="int"><default>1</default></key>
    <key id="n" for="node" attr.name="name" attr.type="string"/><graph edgedefault="directed">
    <node id="n0"><data key="n">ann</data></node><node id="n1"><data key="n">bob</data></node>
    <edge id="e0" source="n0" target="n1"/><edge source="n1" target="n0"><data key="s">-1</data></edge>
    </graph></graphml>"""
    assert list_signed_edges(sgl.read_graph(write_file(text, "g.graphml"))) == [
        ("ann", "bob", 1),
        ("bob", "ann", -1),
    ]


def test_a_workbook_with_a_title_dates_and_several_sheets(tmp_path):
    path, dates = tmp_path / "g.xlsx", pd.to_datetime([1, 2, 3, 4], unit="D")
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame([["Ratings of May"]]).to_excel(workbook, sheet_name="May", header=False, index=False)
        FRAME.assign(date=dates).to_excel(workbook, sheet_name="May", index=False, startrow=2, startcol=1)
        FRAME.assign(source=10**17).to_excel(workbook, sheet_name="June", index=False)
    with pytest.raises(sgl.SglError, match=r"'May', 'June'.*sheet="):
        sgl.read_graph(path)
    graph = sgl.read_graph(path, sheet="May")
    assert (sorted(list_signed_edges(graph)), (graph.time / 86_400).tolist()) == (SIGNS, [1, 2, 3, 4])
    with pytest.raises(sgl.SglError, match="lost digits"):
        sgl.read_graph(path, sheet="June")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.mtx", BANNER + "coordinate integer general\n4 4 9\n1 2 1\n2 3 -1\n", "(?i)truncated"),
        ("g.mtx", BANNER + "coordinate integer general\n4 4 900000000000\n1 2 1\n", "truncated"),
        ("g.mtx", BANNER + "coordinate pattern general\n2 2 1\n1 2 -1\n", "over 2 fields"),
        ("g.mtx", BANNER + "coordinate complex general\n2 2 1\n1 2 1 -1\n", "complex"),
        ("g.mtx", BANNER + "coordinate complex hermitian\n2 2 1\n2 1 1 -1\n", "hermitian"),
        (
            "g.net",
            '*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2 1\n*Edges\n2 1 -1\n',
            "both directed and undirected",
        ),
        ("g.net", '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcslist\n1 2 3\n', "arcslist"),
        ("g.net", '*Vertices 3\n1 "a"\n2 "a"\n3 "c"\n*Arcs\n1 3 1\n2 3 -1\n', "same label"),
        ("g.jsonl", '{"source":"a","target":"b"}\n{"source":"a"\n', "JSON Lines"),
        ("g.jsonl", '{"source":"a","target":"b"}\n{"source":"a"}\n', "row 2: the target is missing"),
        ("g.xlsx", "source,target\n", "Excel"),
    ],
)
def test_rejected_files(write_file, name, text, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(text, name))


def test_an_npz_is_never_unpickled_or_read_out_of_bounds(tmp_path):
    arrays = {"format": "csr", "shape": (2, 2), "indices": [1], "indptr": [0, 1, 1], "data": [1]}
    for overrides in ({"data": np.array([1], object)}, {"indptr": [0, 10**6, 1]}):
        np.savez(tmp_path / "g.npz", **arrays | overrides)
        with pytest.raises(sgl.SglError, match="cannot be read as SciPy"):
            sgl.read_graph(tmp_path / "g.npz")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("extension", ["jsonl", "json", "xlsx", "graphml", "gml", "net", "mtx", "npz"])
def test_a_corrupt_file_gives_a_graph_or_a_one_line_error(write_file, extension):
    rng, original, rejected_count = random.Random(extension), serialize(extension), 0
    for _ in range(60):
        content, start = bytearray(original), rng.randrange(len(original))
        content[start : start + rng.choice([0, 1, 8])] = rng.choice(
            [b"", b"\n", b" ", b'"', b"-", b"9" * 12, b"\xff"]
        )
        try:
            assert sgl.read_graph(write_file(bytes(content), f"g.{extension}")).num_edges
        except sgl.SglError as error:
            assert "\n" not in str(error)
            rejected_count += 1
    assert rejected_count
