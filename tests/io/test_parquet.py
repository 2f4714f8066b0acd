import pandas as pd
import pytest

import sgl
from tests.graph.test_signed_graph import list_signed_edges


@pytest.fixture
def write_shards(tmp_path):
    def write(*shards):
        for index, shard in enumerate(shards):
            pd.DataFrame({"source": [index], "target": [99], "sign": [1]} | shard).to_parquet(
                tmp_path / f"part.{index}.parquet"
            )
        (tmp_path / "_SUCCESS").touch()
        return tmp_path

    return write


def test_files_are_read_in_natural_order(write_shards):
    assert sgl.read_graph(write_shards(*[{}] * 12)).edges[:, 0].tolist() == list(range(12))


def test_each_file_may_have_its_own_types(write_shards):
    empty = {name: pd.Series([], dtype=object) for name in ("source", "target", "sign")}
    shards = {"sign": [None]}, {"source": [7]}, {"source": pd.Categorical(["007"]), "sign": [-0.5]}, empty
    assert list_signed_edges(sgl.read_graph(write_shards(*shards))) == [
        ("0", "99", 0),
        ("7", "99", 1),
        ("007", "99", -1),
    ]


def test_schema_conflicts_name_the_files(write_shards, tmp_path):
    with pytest.raises(sgl.SglError, match=r"'sign' is bool in part\.0\.parquet but int64 in part\.1"):
        sgl.read_graph(write_shards({"sign": [True]}, {"sign": [-1]}))
    pd.DataFrame({"source": [1], "target": [2]}).to_parquet(tmp_path / "part.0.parquet")
    with pytest.raises(sgl.SglError, match=r"but not in part\.0"):
        sgl.read_graph(tmp_path)


@pytest.mark.parametrize("key", ["sign", "source"])
def test_partition_keys_are_columns(tmp_path, key):
    edges = [("007", "7", 1), ("7", "a b", -1), ("a b", "007", 1)]
    pd.DataFrame(edges, columns=["source", "target", "sign"]).to_parquet(
        tmp_path / "edges", partition_cols=[key]
    )
    assert sorted(list_signed_edges(sgl.read_graph(tmp_path / "edges"))) == edges
