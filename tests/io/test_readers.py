import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import sgl
from sgl.io.readers import read_pairs
from tests.graph.test_signed_graph import list_signed_edges

EXPECTED_ROWS = [("ann", "bob", 1), ("bob", "cy", -1), ("cy", "ann", 1), ("ann", "cy", 0)]
BODY = "ann,bob,1\nbob,cy,-1\ncy,ann,1\nann,cy,\n"
HEADER = "source,target,sign\n"

DIALECTS = {
    "header": HEADER + BODY,
    "no header": BODY,
    "no last newline": BODY.strip(),
    "semicolons": (HEADER + BODY).replace(",", ";"),
    "tabs": BODY.replace(",", "\t"),
    "pipes": BODY.replace(",", "|"),
    "spaces": "  ann   bob  1 \nbob\tcy -1\n\ncy ann\t1\nann cy\n",
    "bom and crlf": "\ufeff" + (HEADER + BODY).replace("\n", "\r\n"),
    "cr": BODY.replace("\n", "\r"),
    "quotes": '"source","target","sign"\n"ann","bob","1"\n"bob", "cy" , "-1"\n"cy","ann",1\n"ann","cy",""\n',
    "blank rows": "\n\n" + HEADER + ",,\n" + BODY.replace("\n", "\n\n  \n") + ",,\n",
    "comments": "# a, b, c\n%x\n" + HEADER + BODY.replace("cy,ann", "# note, with, 1\n#more\ncy,ann"),
    "title": "Ratings, as of May\n\n" + HEADER + BODY,
    "padded title": "Ratings,,\nExported,2024-05-01,\n,,\n" + HEADER + BODY,
    "title and no header": "My ratings\n" + BODY,
    "longer names": "to_name,Rating (stars),fromName\nbob,1,ann\ncy,-1,bob\nann,1,cy\ncy,,ann\n",
    "excel separator line": "sep=;\n" + (HEADER + BODY).replace(",", ";"),
    "spaces around fields": (HEADER + BODY).replace(",", " , "),
    "other names": "Rating,To,FROM\n1,bob,ann\n-1,cy,bob\n1,ann,cy\n,cy,ann\n",
    "commented names": "# sign dst src\n1 bob ann\n-1 cy bob\n1 ann cy\nNA cy ann\n",
    "unusual names": "who,whom,score\n" + BODY,
    "pandas index": ",source,target,sign\n0,ann,bob,1.0\n1,bob,cy,-1.0\n2,cy,ann,1.0\n3,ann,cy,\n",
    "pandas index, no header": "0,ann,bob,1\n1,bob,cy,-1\n2,cy,ann,1\n3,ann,cy,\n",
    "extra columns": 'src,dst,sign,text,x\nann,bob,1,"a,\n""b""",3\nbob,cy,-1\ncy,ann,1,;,\nann,cy,,,\n',
    "decimal commas": "ann;bob;+1\nbob;cy;-0,5\ncy;ann;2,5\nann;cy;\n",
    "words": "ann,bob,Positive\nbob,cy,NEGATIVE\ncy,ann,+\nann,cy,?\n",
    "unicode minus": BODY.replace("-", "\u2212"),
    "concatenated files with BOMs": "\ufeff" + HEADER + BODY.replace("cy,ann", "\ufeff" + HEADER + "cy,ann"),
    "quotes in comments": HEADER + 'ann,bob,1\n# a, "b\nbob,cy,-1\n# c"\n"# d, e",,\ncy,ann,1\nann,cy,\n',
    "a comment under an index": ","
    + HEADER
    + "0,ann,bob,1\n# 1,bob,ann,1\n2,bob,cy,-1\n3,cy,ann,1\n4,ann,cy,\n",
    "prose that names roles": "# source: SNAP, target: users, note\n" + BODY,
    "a title with from and to": ("Ratings from users to users\n" + HEADER + BODY).replace(",", " "),
    "a comment with from and to": ("# from x to\n" + BODY).replace(",", " "),
    "spaces and decimal commas": "ann bob 0,5\nbob cy -0,5\ncy ann 1,5\nann cy NA\n",
    "pandas with no names": ",0,1,2\n0,ann,bob,1\n1,bob,cy,-1\n2,cy,ann,1\n3,ann,cy,\n",
    "concatenated files": HEADER + BODY.replace("cy,ann", HEADER + "cy,ann"),
    "neutral row and self-loop": BODY + "bob,ann,0\nbob,bob,1\n",
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_the_same_graph(write_file, text):
    assert list_signed_edges(sgl.read_graph(write_file(text))) == EXPECTED_ROWS


def compress_zip(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("edges.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("extension", "compress"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("ZIP", compress_zip)],
)
def test_compressed_files(write_file, extension, compress):
    assert (
        list_signed_edges(sgl.read_graph(write_file(compress(BODY.encode()), f"edges.csv.{extension}")))
        == EXPECTED_ROWS
    )
    with pytest.raises(sgl.SglError, match="cannot be read"):
        sgl.read_graph(write_file(compress(BODY.encode())[:-9], f"truncated.csv.{extension}"))


def test_parquet(tmp_path):
    frame = pd.DataFrame(EXPECTED_ROWS, columns=["From", "To", "weight"], index=[5, 3, 2, 9]).replace(
        0, np.nan
    )
    frame = frame.astype({"From": "category"}).assign(date=pd.to_datetime("1970-01-02"))
    frame.to_parquet(tmp_path / "edges.parquet")
    graph = sgl.read_graph(tmp_path / "edges.parquet")
    assert (list_signed_edges(graph), set(graph.time)) == (EXPECTED_ROWS, {86_400})


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (BODY.replace("-1", "0"), "zero=", {"zero": "negative"}),
        ("ann,bob,5\nbob,cy,1\ncy,ann,4\nann,cy,\n", "positive=", {"positive": [4, 5], "negative": [1, 2]}),
        (BODY.replace("-1", "rival").replace("1", "pal"), "line 1: 'pal'", {"negative": ["Rival"]}),
        (BODY.replace("-1", "0") + "bob,ann,neutral\n", "zero=", {"zero": "negative"}),
        ("Exported today\n" + BODY.replace(",", " "), "line 1 .* header=", {"header": True}),
        ("src,dst,side,score\n" + BODY.replace("\n", ",7\n"), "columns=", {"columns": "src,dst,side"}),
        ("a,b,c\n" + BODY, "header=", {"header": True}),
        (BODY.encode("utf-16"), "encoding=", {"encoding": "utf-16"}),
        (("# \xe9\n" + BODY).encode("cp1252"), "line 1 .* encoding=", {"encoding": "cp1252"}),
        (
            "src,dst,rating,weight\n" + BODY.replace("\n", ",7\n"),
            "columns=",
            {"columns": ["src", "dst", "rating"]},
        ),
        (
            BODY.replace(",1", ",9,1").replace(",-1", ",9,-1").replace(",\n", ",9,\n"),
            "columns=",
            {"columns": [0, 1, 3]},
        ),
        ("1,ann,bob\n-1,bob,cy\n1,cy,ann\n?,ann,cy\n", "columns=", {"columns": ["sign", "source", "target"]}),
        (BODY.replace("\n", ",01/02/2024\n"), "line 1: day and month.*dayfirst=", {"dayfirst": True}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_resolves_it(write_file, content, message, options):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(content))
    assert list_signed_edges(sgl.read_graph(write_file(content), **options)) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no edges"),
        (HEADER, "no edges"),
        ("a\nb\nc\n", "one column"),
        (HEADER + "\n# note\n" + BODY + "bob,ann,banana\n", "line 8: 'banana'"),
        ("1,2,x\n2,3,1\n3,1,-1\n", "line 1: 'x'"),
        (HEADER + BODY + "\nbob\n", "line 7: expected 3 fields, found 1"),
        (HEADER + BODY + "bob,ann,-0,5\n", "line 6: expected 3 fields, found 4"),
        (HEADER + BODY + ",ann,1\n", "line 6: the source is missing"),
        (HEADER + BODY + "bob,ann,inf\n", "line 6"),
        ("1 2 1 1095171960\n2 3 -1 1095171961\n3 1 1095171962\n", "line 3"),
        ('src,dst,sign,text\na,b,1,"two\nlines"\nb,c,x,\n', "line 4: 'x'"),
        ('src,dst,sign,text\na,b,1,"open\nb,c,-1,fine\nc,a,1,fine\n', "line 2: a quote"),
        ("src,dst,sign,time\na,b,1,2024-01-01\nb,c,-1,soon\n", "line 3: 'soon' is not a time"),
        (BODY + "#bob,ann,1\n", "line 5: .* commented-out"),
        (HEADER + BODY + "bob,ann,-\n", "line 6: '-'"),
        ("src,dst,sign,date,time\na,b,1,2024-01-01,1000\n", "cannot infer"),
        pytest.param("x" * 2**21, "limit", id="long line"),
    ],
)
def test_invalid_files(write_file, content, message):
    with pytest.raises(sgl.SglError, match=message) as error_info:
        sgl.read_graph(write_file(content))
    assert "edges.csv" in str(error_info.value)
    assert "\n" not in str(error_info.value)


def test_ids_are_opaque(write_file):
    ids = ["007", "7", "NA", "Zoë O'Neil", str(2**64), "#tag", "7.0", "null"]
    text = HEADER + "".join(f"{u},{v},1\n" for u, v in zip(ids, ids[1:] + ids[:1], strict=True))
    assert sgl.read_graph(write_file(text)).nodes.values.tolist() == ids
    assert sgl.read_graph(write_file("007,7,1\n7,8,-1\n")).num_nodes == 3


@pytest.mark.parametrize(
    "times",
    [
        ("1707868800", "1706745600.0"),
        ("2024-02-14", "2024-02-01T01:00:00+01:00"),
        ("14/02/2024", "01/02/2024"),
        ("2/14/24 12:00 AM", "2/1/24 12:00 AM"),
        ("14.02.2024 00:00", "01.02.2024 00:00"),
        ("14 Feb 2024", "1 Feb 2024"),
        ("2024/02/14", "2024/02/01"),
        ("2/14/2024 00:00", "2/1/2024"),
        ("2024-02-14 00:00:00 UTC", "2024-02-01 00:00:00.000 UTC"),
    ],
)
def test_times(write_file, times):
    graph = sgl.read_graph(write_file("src,dst,sign,date\na,b,1,{}\nb,c,-1,{}\nc,a,1,\n".format(*times)))
    np.testing.assert_array_equal(graph.time, [1707868800, 1706745600, np.nan])


@pytest.mark.parametrize("name", ["created_utc", "rated_at", "Time (UTC)", "timestamp"])
@pytest.mark.parametrize("columns", [None, ["source", "target", "sign"]])
def test_the_latest_rating_is_kept_for_any_time_column_name(write_file, name, columns):
    path = write_file(f"source,target,sign,{name}\na,b,-1,2024-05-01\na,b,1,2020-01-01\n")
    assert sgl.read_graph(path, columns=columns).sign.tolist() == [-1]


def test_pairs_use_the_column_names_of_the_graph(write_file):
    graph = sgl.read_graph(
        write_file("seller,buyer,stars\n1,2,1\n2,3,-1\n"), columns=["buyer", "seller", "stars"]
    )
    assert read_pairs(write_file("seller,buyer\n1,3\n"), graph).tolist() == [[3, 1]]
    assert read_pairs(write_file("1,3\n"), graph).tolist() == [[1, 3]]
    with pytest.raises(sgl.SglError, match="row numbers"):
        read_pairs(write_file("0,3,2\n1,2,3\n2,1,3\n"), graph)


def test_konect_and_matrix_market(write_file):
    konect = sgl.read_graph(
        write_file("% sym signed\n% 2 3 3\n1 2 1\t1095171960\n3 2 -1\t1095171961\n", "out.x")
    )
    market = sgl.read_graph(
        write_file("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 2 1\n3 2 -1\n")
    )
    assert list_signed_edges(konect) == list_signed_edges(market) == [(1, 2, 1), (3, 2, -1)]
    assert not konect.directed and not market.directed
    assert konect.time.tolist() == [1095171960, 1095171961]


def test_election_records(write_file):
    content = (
        b"# votes\r\nE\t1\r\nT\t2005-01-09 00:00:00\r\nU\t1\tna\x85me\r\nN\t2\tx\r\n"
        b"V\t1\t3\t2005-01-02 00:00:00\t\xff\x85\r\nV\t0\t4\t2005-01-02 00:00:00\ty\r\n"
        b"V\t-1\t3\t2005-01-01 00:00:00\tz\r\nV\t-1\t5\t2070-01-01 00:00:00\tz\r\n"
    )
    graph = sgl.read_graph(write_file(content, "votes.txt"))
    assert list_signed_edges(graph) == [(3, 1, 1), (5, 1, -1)]
    assert np.isnan(graph.time).tolist() == [False, True]
    with pytest.raises(sgl.SglError, match="line 10"):
        sgl.read_graph(write_file(content + b"V\t1\r\n", "votes.txt"))


def test_request_records(write_file):
    votes = [
        ("Ann", 1, "00:01, 1 Janry 1970"),
        ("", 1, ""),
        ("Bo: b", -1, "31:00, 2 May 2010"),
        ("Di", 0, ""),
    ]
    text = "".join(
        f"SRC:{u}\nTGT:Cy\nVOT:{vote}\nRES:1\nYEA:1\nDAT:{date}\nTXT:\n\n" for u, vote, date in votes
    )
    graph = sgl.read_graph(write_file(text, "requests.txt"))
    assert list_signed_edges(graph) == [("Ann", "Cy", 1), ("Bo: b", "Cy", -1)]
    np.testing.assert_array_equal(graph.time, [60, np.nan])
    with pytest.raises(sgl.SglError, match="line 33"):
        sgl.read_graph(write_file(text + "SRC:Ed\n", "requests.txt"))


def test_pairs_keep_every_row(write_file):
    graph = sgl.read_graph(write_file(BODY))
    expected = [["new", "ann"], ["bob", "bob"], ["new", "ann"]]
    for preamble in ("", "source,target\n", "0,1\n"):
        assert read_pairs(write_file(preamble + "new,ann\nbob,bob\nnew,ann\n"), graph).tolist() == expected
    assert read_pairs(write_file("ann,bob\n"), graph).tolist() == [["ann", "bob"]]
    with pytest.raises(sgl.SglError, match="header="):
        read_pairs(write_file("one,other\nann,bob\n"), graph)
    with pytest.raises(sgl.SglError, match="none of its ids"):
        read_pairs(write_file("1,2\n"), graph)


def test_corrupt_bytes_give_a_graph_or_a_one_line_error(write_file):
    rng = np.random.default_rng(0)
    samples, rejected_count = [text.encode() for text in DIALECTS.values()], 0
    for _ in range(400):
        content = bytearray(samples[rng.integers(len(samples))])
        for index in rng.integers(len(content), size=3):
            content[index] = rng.choice(list(b'\n\r\t ,;"#%-0a\xff'))
        try:
            assert sgl.read_graph(write_file(bytes(content))).num_edges > 0
        except sgl.SglError as error:
            assert "\n" not in str(error)
            rejected_count += 1
    assert 0 < rejected_count < 400


@pytest.mark.parametrize("ids", ["{}", "é{}"])
def test_the_result_is_independent_of_batch_size(write_file, monkeypatch, planted_graph, ids):
    edges = [(ids.format(u), ids.format(v), sign) for u, v, sign in list_signed_edges(planted_graph)]
    edges.append(("last", ids.format(1), 1))
    non_edge_lines = {500: "# a, b, c", 900: "", 1500: "source,target,sign,text", 2500: "% x"}
    lines = [f"{non_edge_lines[index]}\r\n" if index in non_edge_lines else "" for index in range(len(edges))]
    texts = {7: "", 9: ',5" nail'} | dict.fromkeys(range(10, 4000, 9), ',"two ""\r\nlines"')
    body = "".join(
        f"{extra}{u},{v},{sign}{texts.get(index, ',x')}\r\n"
        for index, (extra, (u, v, sign)) in enumerate(zip(lines, edges, strict=True))
    )
    monkeypatch.setattr("sgl.io.content.MAX_LINE_BYTES", 101)  # blocks end inside UTF-8 characters and CRLF
    monkeypatch.setattr("sgl.io.text.batches.BATCH_BYTES", 300)
    text = "source,target,sign,text\r\n" + body
    assert list_signed_edges(sgl.read_graph(write_file(text))) == edges
    with pytest.raises(sgl.SglError, match=f"line {text.count(chr(10)) + 1}: 'maybe'"):
        sgl.read_graph(write_file(text + "1,2,maybe,x"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1,24-01-15\na,b,-1,23-02-20\n", "year could be first"),
        ("a,b,0,5\nb,c,-0,5\nc,a,-1,5\n", "decimal comma"),
        ("1.23457E+17,2,1\n5,2,-1\n", "lost digits"),
    ],
)
def test_values_that_would_be_misread_are_rejected(write_file, text, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(text))


@pytest.mark.parametrize(
    "preamble", ["% sym signed", "%%MatrixMarket matrix coordinate integer symmetric\n3 3 2"]
)
def test_a_direction_declared_below_a_blank_line(write_file, preamble):
    graph = sgl.read_graph(write_file(f"\n{preamble}\n2 1 1\n3 2 -1\n"))
    assert (graph.directed, graph.num_edges) == (False, 2)


@pytest.mark.parametrize("text", ["0,8,209\n26,417,3\n", "0,ann,bob\n1,bob,cy\n"])
def test_pairs_with_an_index_column_and_no_header(write_file, planted_graph, text):
    with pytest.raises(sgl.SglError, match="row numbers"):
        read_pairs(write_file(text), planted_graph)
    assert read_pairs(write_file("0,8,5\n26,417,3\n"), planted_graph).tolist() == [[0, 8], [26, 417]]


def test_a_quoted_comment_mark_is_text(write_file):
    text = 'text,source,target\n"# 1 fan",ann,bob\n"a\n# b",bob,cy\n# c,cy,ann\n'
    assert sgl.read_interactions(write_file(text))["text"].tolist() == ["# 1 fan", "a\n# b"]


def test_negative_zero_is_zero(write_file):
    assert sgl.read_graph(write_file("a,b,1\nb,c,-0\n"), zero="negative").sign.tolist() == [1, -1]
