import uuid
from decimal import Decimal

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse

import sgl


def get_edge_attributes(graph):
    frame = sgl.to_pandas(graph).fillna(0)
    key_type = tuple if graph.directed else frozenset
    return graph.directed, {key_type(row[:2]): tuple(row[2:]) for row in frame.to_numpy().tolist()}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("ids", [["c", "007", "a", "7"], [40, 3, 1, 2]])
@pytest.mark.parametrize("library", ["pandas", "networkx", "pyg", "scipy"])
def test_round_trips(library, ids, directed):
    time = None if library == "scipy" else [5, 6, 7.5, 8]
    graph = sgl.SignedGraph.from_edges(ids, np.roll(ids, 1), [2, -1, 0, 1], time=time, directed=directed)
    options = {"ids": graph.nodes.values, "directed": directed} if library == "scipy" else {}
    converted = getattr(sgl, f"to_{library}")(graph)
    assert get_edge_attributes(getattr(sgl, f"from_{library}")(converted, **options)) == get_edge_attributes(
        graph
    )


def test_scipy_entries():
    dense = [[0, 1, 0], [0, 0, -1], [1, -1, 0]]
    graph = sgl.from_scipy(scipy.sparse.csc_array(dense))
    assert get_edge_attributes(graph)[1] == {(0, 1): (1,), (1, 2): (-1,), (2, 0): (1,), (2, 1): (-1,)}
    assert sgl.to_scipy(graph).toarray().tolist() == dense
    with pytest.raises(sgl.SglError, match="square"):
        sgl.from_scipy(np.ones((2, 3)), bipartite=False)
    with pytest.raises(sgl.SglError, match="once"):
        sgl.from_scipy(dense, ids=["a", "a", "b"])


def test_frames_with_mixed_id_types_or_default_labels():
    frame = pd.DataFrame({"Rating": [1, -4, 0], "From": [7, "x", "7"], "To": ["x", 2**70, 9]})
    assert get_edge_attributes(sgl.from_pandas(frame))[1] == {("7", "x"): (1,), ("x", str(2**70)): (-4,)}
    assert sgl.from_pandas(pd.DataFrame([(1, 2, 1), (2, 3, -1)])).sign.tolist() == [1, -1]


def test_networkx_weights():
    network = networkx.DiGraph([("a", "b", {"weight": -2}), ("b", "c", {"weight": 1}), ("c", "a", {})])
    assert sgl.from_networkx(network).sign.tolist() == [-1, 1, 0]
    with pytest.raises(sgl.SglError, match="attribute"):
        sgl.from_networkx(network, sign="trust")


@pytest.mark.parametrize("seed", range(3))
def test_duplicate_scipy_entries_are_summed(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice(np.int8([-100, -1, 1, 100]), 200)
    coordinates = tuple(rng.integers(8, size=(2, 200)))
    expected = scipy.sparse.coo_array((values.astype(int), coordinates)).toarray()
    np.fill_diagonal(expected, 0)
    matrix = scipy.sparse.coo_array((values, coordinates))
    np.testing.assert_array_equal(sgl.to_scipy(sgl.from_scipy(matrix)).toarray(), expected)
    assert matrix.nnz == 200


UUIDS = [uuid.UUID(int=number * 2**70 + 255) for number in range(3)]


@pytest.mark.parametrize(
    ("values", "arrow_type", "expected"),
    [
        ([Decimal(1), Decimal(20), Decimal(3)], pa.decimal128(10, 2), [1, 20, 3]),
        ([Decimal(1), Decimal("2.5"), Decimal(10**20)], pa.decimal128(38, 8), ["1", "2.5", str(10**20)]),
        (UUIDS, pa.uuid(), list(map(str, UUIDS))),
        (["a", "b", "longer than twelve bytes"], pa.string_view(), ["a", "b", "longer than twelve bytes"]),
    ],
)
@pytest.mark.parametrize("interface", ["parquet", "pandas", "arrow_pandas", "arrays"])
def test_arrow_id_types_match_plain_ids(tmp_path, interface, values, arrow_type, expected):
    columns = {"source": pa.array(values, arrow_type), "target": pa.array(expected[1:] + expected[:1])}
    table = pa.table(columns | {"sign": [1, -1, 1]})
    pyarrow.parquet.write_table(table, tmp_path / "edges.parquet")
    graph = {
        "parquet": lambda: sgl.read_graph(tmp_path / "edges.parquet"),
        "pandas": lambda: sgl.from_pandas(pd.DataFrame(table.to_pydict())),
        "arrow_pandas": lambda: sgl.from_pandas(table.to_pandas(types_mapper=pd.ArrowDtype)),
        "arrays": lambda: sgl.SignedGraph.from_edges(*table.columns),
    }[interface]()
    assert graph.nodes.values.tolist() == expected


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_listed_fraction_matches_any_float_type(dtype):
    frame = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 1], "sign": np.array([0.8, 0.2, 1], dtype)})
    options = {"positive": [0.8, 1], "negative": [0.2]}
    assert sgl.from_pandas(frame, **options).sign.tolist() == [1, -1, 1]
    assert sgl.SignedGraph.from_edges(*(frame[name] for name in frame), **options).sign.tolist() == [1, -1, 1]
