import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import sgl
from sgl.datasets import snap

CONTENT = gzip.compress(b"1,2,1\n2,3,-1\n")


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.request_count += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.request_count = CONTENT, 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("SGL_DATA", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(snap, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setitem(
            snap.DATASETS, "tiny", snap.Dataset("t.csv.gz", hashlib.sha256(CONTENT).hexdigest())
        )
        yield server
        server.shutdown()


def test_dataset_is_downloaded_once_with_a_progress_bar(server, tmp_path, capsys):
    assert sgl.load_dataset("tiny", progress=True).num_edges == sgl.load_dataset("tiny").num_edges == 2
    assert (server.request_count, [path.name for path in tmp_path.iterdir()]) == (1, ["t.csv.gz"])
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("body", [CONTENT[:9], CONTENT[::-1]])
def test_truncated_or_corrupt_download_leaves_no_file(server, tmp_path, body):
    server.body = body
    with pytest.raises(sgl.SglError, match=r"t\.csv\.gz"):
        sgl.load_dataset("tiny")
    assert not list(tmp_path.iterdir())


def test_connection_error_names_the_url_and_the_directory(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(sgl.SglError) as error_info:
        sgl.load_dataset("tiny")
    assert f"{snap.BASE_URL}t.csv.gz" in str(error_info.value)
    assert str(tmp_path) in str(error_info.value)


def test_existing_file_with_a_wrong_checksum_is_preserved(server, write_file):
    path = write_file("user data", "t.csv.gz")
    with pytest.raises(sgl.SglError, match="checksum"):
        sgl.load_dataset("tiny")
    assert path.read_text() == "user data"


@pytest.mark.parametrize(
    ("name", "expected_counts"),
    [
        ("epinions", (841_372, 131_828, 840_799)),
        ("slashdot", (545_671, 81_867, 545_671)),
        ("wiki_elec", (114_040, 7_194, 103_689)),
        ("bitcoin_otc", (35_592, 5_881, 35_592)),
        ("bitcoin_alpha", (24_186, 3_783, 24_186)),
    ],
)
def test_public_datasets_have_the_expected_size(load_public_dataset, name, expected_counts):
    graph = load_public_dataset(name)
    assert (graph.row_counts.rows, graph.num_nodes, graph.num_edges) == expected_counts
