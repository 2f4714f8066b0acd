import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sgl
from sgl.io import cache
from sgl.utils import compute_checksum
from tests.graph.test_signed_graph import list_signed_edges

TEXT = "rater,ratee,stars,time\nann,bob,4,1\nbob,cy,-1,2\nann,cy,,3\nann,cy,,4\ncy,cy,1,5\ncy,ann,0,6\n"


@pytest.fixture
def parse_calls(monkeypatch):
    calls = []

    def read_graph(path, **options):
        calls.append(path)
        return sgl.read_graph(path, **options)

    monkeypatch.setattr(cache, "read_graph", read_graph)
    return calls


@pytest.fixture
def cache_directory(tmp_path):
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


def get_state(graph):
    arrays = graph.time, graph.strength, graph.blank_rows, graph.nodes.values
    return list_signed_edges(graph), graph.directed, graph.row_counts, [array.tolist() for array in arrays]


def test_concurrent_jobs_parse_equal_content_once(write_file, cache_directory, parse_calls):
    paths = [write_file(TEXT, f"{index}.csv") for index in range(4)]
    with ThreadPoolExecutor(4) as pool:
        graphs = list(pool.map(lambda path: cache.read_graph_cached(path, {}, cache_directory), paths))
    assert len(parse_calls) == 1
    assert all(get_state(graph) == get_state(sgl.read_graph(paths[0])) for graph in graphs)


def test_the_key_includes_content_and_options(write_file, cache_directory):
    path = write_file(TEXT)
    original, stat = cache.read_graph_cached(path, {}, cache_directory), path.stat()
    assert (
        cache.read_graph_cached(path, {"zero": "negative"}, cache_directory).num_edges
        == original.num_edges + 1
    )
    os.utime(write_file(TEXT.replace("ann,bob", "bob,ann")), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert cache.read_graph_cached(path, {}, cache_directory).edges[0].tolist() == ["bob", "ann"]


@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])]
)
def test_a_corrupt_entry_is_replaced(write_file, cache_directory, parse_calls, corrupt):
    expected = get_state(cache.read_graph_cached(write_file(TEXT), {}, cache_directory))
    (entry,) = (path for path in cache_directory.iterdir() if not path.suffix)
    entry.write_bytes(corrupt(entry.read_bytes()))
    for _ in range(2):
        assert get_state(cache.read_graph_cached(write_file(TEXT), {}, cache_directory)) == expected
    assert len(parse_calls) == 2


@pytest.mark.parametrize(("new_text", "elapsed_ns"), [("x,y,1\n", 0), (TEXT.replace("ann", "eve"), 10**10)])
def test_a_file_that_changes_while_it_is_read_is_not_cached(
    write_file, cache_directory, monkeypatch, new_text, elapsed_ns
):
    def modify_and_read(path):
        stat = path.stat()
        os.utime(write_file(new_text), ns=(stat.st_atime_ns, stat.st_mtime_ns + elapsed_ns))
        return sgl.read_graph(path)

    with monkeypatch.context() as patch:
        patch.setattr(cache, "read_graph", modify_and_read)
        cache.read_graph_cached(write_file(TEXT), {}, cache_directory)
    assert cache.read_graph_cached(write_file(TEXT), {}, cache_directory).edges[0].tolist() == ["ann", "bob"]


def test_a_cache_hit_does_not_hash_the_file_again(write_file, cache_directory, parse_calls, monkeypatch):
    path = write_file(TEXT)
    cache.read_graph_cached(path, {}, cache_directory)
    monkeypatch.setattr(cache, "compute_checksum", lambda _: pytest.fail("the file was hashed"))
    cache.read_graph_cached(path, {}, cache_directory, checksum=compute_checksum(path))
    assert parse_calls == [path]


def test_a_file_that_changed_after_it_was_hashed_is_not_stored(write_file, cache_directory):
    checksum = compute_checksum(write_file(TEXT))
    cache.read_graph_cached(write_file(TEXT + "dee,ann,1,7\n"), {}, cache_directory, checksum=checksum)
    assert cache.read_graph_cached(write_file(TEXT), {}, cache_directory).num_edges == 3


def test_a_parquet_directory_is_cached(write_file, tmp_path, cache_directory, parse_calls):
    sgl.to_pandas(sgl.read_graph(write_file(TEXT))).to_parquet(tmp_path / "edges", partition_cols=["source"])
    for _ in range(2):
        assert cache.read_graph_cached(tmp_path / "edges", {}, cache_directory).num_edges == 3
    assert len(parse_calls) == 1


def test_the_code_digest_covers_every_module_of_the_reader(write_file, monkeypatch):
    script = (
        "import sys, sgl.io.cache; sgl.io.cache.read_graph(sys.argv[1]); "
        "paths = [module.__file__ for name, module in sys.modules.items() if name.startswith('sgl.')]; "
        "print(*paths, sep='\\n')"
    )
    output = subprocess.check_output([sys.executable, "-c", script, write_file(TEXT)], text=True)
    imported, hashed = {Path(line).resolve() for line in output.splitlines()}, set()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: hashed.add(path.resolve()) or b"")
        cache._hash_reader_code.__wrapped__()
    assert "delimited.py" in {path.name for path in imported}
    assert imported <= hashed
