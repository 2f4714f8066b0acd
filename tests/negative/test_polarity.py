import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

import sgl
from sgl.negative import lexicon

SENTIWORDNET_TEXT = (
    "# POS\tID\tPosScore\tNegScore\tSynsetTerms\tGloss\n"
    'a\t1\t0.5\t0\tgood#1\ta "bare quote\n'
    "a\t2\t0\t0.25\tbad#1 scam#1\t\n"
    "a\t3\t0.875\t0.125\tsuper#1 mixed#1\t\n"
    "n\t4\t0\t0.75\tmixed#2\t\n"
    "\t\t\t\t#\t\n"
)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicon") / "words.txt.gz"
    path.write_bytes(gzip.compress(SENTIWORDNET_TEXT.encode()))
    return sgl.PolarityScorer(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a GOOD day", 0.5),
        ("mixed", (0.75 - 0.75 / 2) / 1.5),
        ("Scammers!", -0.25),
        ("", 0),
        (None, 0),
        ("see http://good.example/bad", 0),
        # 1: a modifier multiplies, up to the bounds
        ("super good", 0.75),
        ("very bad", -0.325),
        ("a little good", 0.55),
        ("little good", 0.25),
        ("very, good", 0.5),
        ("it was super", 0.75),
        # 2: repeated modifiers multiply again
        ("really really good", 0.845),
        ("super super good", 1),
        # 3: a negator reverses
        ("not good", -0.5),
        ("isn\u2019t bad", 0.25),
        ("not a good one", -0.5),
        ("not never good", 0.5),
        ("not today. good", 0.5),
        # 4: the order of negator and modifier matters
        ("not very good", 0.35),
        ("really not good", -0.65),
        ("super super not good", -1),
        # 5: emoticons and emoji
        (":(", -1.9 / 4),
        ("see you :)!", 0.5),
        ("ok\U0001f44e\ufe0f", -0.5),
        # a text sums its word scores, strongest first, halving the weight each time
        ("bad\nbut good", 0.5 - 0.25 / 2),
        ("bad, bad, bad", -0.25 * 1.75),
        ("very good very good very good", 1),
    ],
)
def test_rules_match_worked_examples(scorer, text, expected):
    assert scorer([text])[0] == pytest.approx(expected)


def test_texts_are_scored_independently(scorer):
    texts = ["not", "good", "very", "", "bad", "  "]
    np.testing.assert_array_equal(scorer(texts), [0, 0.5, 0, 0, -0.25, 0])
    assert scorer([]).shape == (0,)


def test_vader_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("SGL_DATA", str(tmp_path))
    monkeypatch.setattr(lexicon, "download_file", lambda *_: pytest.fail("a download was attempted"))
    assert sgl.PolarityScorer()(["good", "not good"]).round(3).tolist() == [0.475, -0.475]


@pytest.fixture
def remote_file(tmp_path_factory, monkeypatch):
    """The file that a loopback server returns for `SENTIWORDNET_URL`."""
    directory = tmp_path_factory.mktemp("server")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(lexicon, "SENTIWORDNET_URL", f"http://127.0.0.1:{server.server_port}/words.txt")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield directory / "words.txt"
        server.shutdown()


def test_sentiwordnet_download_is_validated_and_cached(remote_file, tmp_path, monkeypatch):
    monkeypatch.setenv("SGL_DATA", str(tmp_path))
    remote_file.write_text("<html>moved</html>")
    with pytest.raises(sgl.SglError, match="line 1"):
        sgl.PolarityScorer("sentiwordnet")
    assert not list(tmp_path.iterdir())
    remote_file.write_text(SENTIWORDNET_TEXT)
    assert sgl.PolarityScorer("sentiwordnet")(["good"])[0] == 0.5
    remote_file.unlink()
    assert sgl.PolarityScorer("sentiwordnet")(["good"])[0] == 0.5
