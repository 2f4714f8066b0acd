"""Tables whose ids, signs, direction or layout follow another program's conventions."""

import io

import numpy as np
import pandas as pd
import pytest

import sgl
from sgl.io.readers import read_pairs
from tests.graph.test_signed_graph import list_signed_edges

TRIANGLE = [("u", "v", 1), ("v", "w", -1), ("w", "u", 1)]
NUMBERED_TRIANGLE = [(1, 2, 1), (2, 3, -1), (3, 1, 1)]


def format_triangle(template, positive=1, negative=-1, edges=TRIANGLE):
    return "".join(
        template.format(source=source, target=target, sign=positive if sign > 0 else negative, row=row) + "\n"
        for row, (source, target, sign) in enumerate(edges, 1)
    )


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("", ["source", "target", "_", "sign"]),
        ("", "source,target,_,sign"),
        ("a,b,c,d\n", ["source", "target", "_", "sign"]),
        ("buyer,seller,order,stars\n", ["buyer", "seller", "_", "stars"]),
    ],
)
def test_an_underscore_skips_a_column(write_file, header, columns):
    path = write_file(header + format_triangle("{source},{target},k{row},{sign}"))
    assert list_signed_edges(sgl.read_graph(path, columns=columns, header=bool(header))) == TRIANGLE


@pytest.mark.parametrize(
    "template",
    [
        "{source}.0,{target}.0,{sign}",
        "{source},{target}.00,{sign}",
        "{source:.18e} {target:.18e} {sign:.18e}",
    ],
)
def test_ids_saved_as_floats_are_integers(write_file, template):
    graph = sgl.read_graph(write_file(format_triangle(template, edges=NUMBERED_TRIANGLE)))
    assert list_signed_edges(graph) == NUMBERED_TRIANGLE
    assert [graph.nodes.find([node])[0] for node in (1, 1.0, "1")] == [0, 0, 0]
    assert read_pairs(write_file("1.0,3.0\n"), graph).tolist() == [[1, 3]]


def test_ids_in_scientific_notation_are_integers(write_file):
    assert list_signed_edges(sgl.read_graph(write_file("1e+05,7,1\n7,100001,-1\n"))) == [
        (100_000, 7, 1),
        (7, 100_001, -1),
    ]


def test_version_numbers_stay_text(write_file):
    graph = sgl.read_graph(write_file("source,target,sign\n1.0,1.5,1\n2.0,1.0,-1\n"))
    assert graph.nodes.values.tolist() == ["1.0", "1.5", "2.0"]
    assert read_pairs(write_file("source,target\n1.0,2.0\n"), graph).tolist() == [["1.0", "2.0"]]


@pytest.mark.parametrize(
    "words",
    ["yes no", "Y N", "TRUE FALSE", "t f", "like dislike", "Agree Disagree", "upvote downvote", "ally enemy"],
)
@pytest.mark.parametrize("header", ["", "source,target,trust\n", "source,target,is_friend\n"])
def test_sign_words(write_file, header, words):
    assert (
        list_signed_edges(
            sgl.read_graph(write_file(header + format_triangle("{source},{target},{sign}", *words.split())))
        )
        == TRIANGLE
    )


def test_a_boolean_column_that_may_mean_distrust_needs_a_list(write_file):
    path = write_file("source,target,blocked\n" + format_triangle("{source},{target},{sign}", "no", "yes"))
    with pytest.raises(sgl.SglError, match=r"'blocked'.*negative="):
        sgl.read_graph(path)
    assert list_signed_edges(sgl.read_graph(path, negative=["yes"])) == TRIANGLE
    frame = pd.DataFrame(TRIANGLE, columns=["source", "target", "sign"])
    assert list_signed_edges(sgl.from_pandas(frame.assign(sign=frame["sign"] > 0))) == TRIANGLE


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type,Id,Label,timeset,Weight\n"
        + format_triangle("{source},{target},Directed,{row},,,{sign}"),
        '"from" "to" "sign"\n' + format_triangle('"{row}" "{source}" "{target}" {sign}'),
        '"V1" "V2" "V3"\n' + format_triangle('"{row}" "{source}" "{target}" {sign}'),
        "from to sign\n" + format_triangle("{row} {source} {target} {sign}"),
        "who,whom,like\n" + format_triangle("{source},{target},{sign}"),
        format_triangle("{source}\t{target}\t{sign}\t8000000{row}", "Activation", "Repression"),
        format_triangle("{source}\t{target}\t{sign}\t8000000{row}").replace("02\n", "02;80000009\n"),
    ],
)
def test_exports_of_other_programs(write_file, text):
    graph = sgl.read_graph(write_file(text))
    assert (list_signed_edges(graph), graph.directed, graph.time) == (TRIANGLE, True, None)


def test_long_column_names(write_file):
    header = "SOURCE_FORUM\tTARGET_FORUM\tPOST_ID\tTIMESTAMP\tLINK_SENTIMENT\tPROPERTIES\n"
    body = format_triangle("{source}\t{target}\tp{row}\t1970-01-01 00:00:0{row}\t{sign}\t1.0,2.5")
    graph = sgl.read_graph(write_file(header + body))
    assert (list_signed_edges(graph), graph.time.tolist()) == (TRIANGLE, [1, 2, 3])
    with pytest.raises(sgl.SglError, match=r"'TIMESTAMP', 'OUTCOME_OF_THE_LINK', 'PROPERTIES'.*columns="):
        sgl.read_graph(write_file(header.replace("LINK_SENTIMENT", "OUTCOME_OF_THE_LINK") + body))


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type,Weight\n" + format_triangle("{source},{target},Undirected,{sign}"),
        "source,target,sign,directed\n" + format_triangle("{source},{target},{sign},FALSE"),
        "# Undirected graph: triangle.txt\n" + format_triangle("{source} {target} {sign}"),
    ],
)
def test_the_file_declares_undirected_edges(write_file, text):
    graph = sgl.read_graph(write_file(text))
    assert (list_signed_edges(graph), graph.directed) == (TRIANGLE, False)
    assert sgl.read_graph(write_file(text), directed=True).directed


def test_parquet_keeps_the_direction_that_to_pandas_recorded(tmp_path):
    sgl.to_pandas(sgl.SignedGraph.from_edges([1], [2], [1], directed=False)).to_parquet(
        tmp_path / "g.parquet"
    )
    assert not sgl.read_graph(tmp_path / "g.parquet").directed


@pytest.mark.parametrize("preamble", ["3 3\n", "3\t3\n", "# counts\n3 3\n", "3 3 3\n"])
def test_a_size_line_is_not_an_edge(write_file, preamble):
    separator = "\t" if "\t" in preamble else " "
    body = format_triangle(separator.join(["{source}", "{target}", "{sign}"]), edges=NUMBERED_TRIANGLE)
    graph = sgl.read_graph(write_file(preamble + body))
    assert (list_signed_edges(graph), graph.bipartite, graph.row_counts.rows) == (NUMBERED_TRIANGLE, False, 3)


@pytest.mark.parametrize("first_row", [(9, 9, 1), (5, 6, 10), (2, 2, 3), (9, 8, -3)])
def test_a_first_edge_with_large_ids_is_not_a_size_line(write_file, first_row):
    edges = [first_row, (1, 2, 2), (2, 3, -4), (3, 1, 1)]
    graph = sgl.read_graph(write_file("".join("{} {} {}\n".format(*edge) for edge in edges)))
    assert (graph.row_counts.rows, graph.bipartite) == (4, False)


def generate_matrix(row_count, column_count):
    matrix = np.random.default_rng(row_count).choice([-2, -1, 0, 0, 1, 3], (row_count, column_count))
    matrix[1, 0] = -1
    np.fill_diagonal(matrix, 0)
    return matrix


@pytest.mark.parametrize("shape", [(4, 4), (5, 5), (40, 40), (350, 350), (9, 6), (6, 20)])
@pytest.mark.parametrize("labels", ["none", "numbers", "header", "names", "R"])
@pytest.mark.parametrize("interface", ["csv", "pandas"])
def test_adjacency_matrices(write_file, interface, labels, shape):
    matrix, is_square = generate_matrix(*shape), shape[0] == shape[1]
    frame = pd.DataFrame(matrix)
    if labels in ("names", "R"):
        frame = frame.rename(index="n{}".format, columns=("n{}" if is_square else "m{}").format)
    has_labels = labels != "none"
    text = frame.to_csv(
        header=has_labels,
        index=has_labels and labels != "header",
        index_label=False if labels == "R" else None,
    )
    graph = sgl.read_graph(write_file(text)) if interface == "csv" else sgl.from_pandas(frame)
    expected = [(frame.index[i], frame.columns[j], np.sign(matrix[i, j])) for i, j in np.argwhere(matrix)]
    assert (list_signed_edges(graph), graph.bipartite) == (expected, not is_square)
    if interface == "pandas" and labels == "names":
        assert list_signed_edges(sgl.from_pandas(pd.read_csv(io.StringIO(text)))) == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "edge_count"),
    [
        ("0,1,1\n1,0,-1\n1,2,0\n", "adjacency matrix.*matrix=false", {"matrix": False}, 2),
        ("0,1,1\n1,0,-1\n1,2,0\n", "matrix=true", {"matrix": True}, 6),
        (",a,b,c\n0,1,2,1\n1,-2,3,-1\n2,3,4,1\n3,4,1,1\n", "matrix=false", {"matrix": False}, 4),
        ("3 4 6\n1 1 5\n1 2 -5\n2 2 7\n3 3 -8\n3 4 1\n2 1 2\n", "size line", {"header": True}, 6),
        ("9,3,\n1,2,1\n2,3,-1\n3,4,1\n", "size line", {"header": False}, 4),
        (
            "a b 0.5\nb c 2.5\nc a 4.5\nc b 4\n",
            r"positive=\[4,4.5\] negative=\[0.5\]",
            {"negative": [0.5]},
            4,
        ),
        ("4 9\n0 1 1\n1 2 -1\n2 3 1\n", "size line.*header=true", {"header": True}, 3),
        ("% asym dynamic\n1 2 1 5\n2 3 1 6\n1 2 -1 7\n", "removes an edge.*negative=", {"negative": [-1]}, 2),
        ("from,to,type,sign\na,b,Directed,1\nb,c,Undirected,-1\n", "directed=", {"directed": False}, 2),
        ("from,to,weight\na,b,3\nb,c,0.5\n", r"columns=\[from,to\]", {"columns": ["from", "to"]}, 2),
        ("a b 3\nb c 17\n", r"columns=\[source,target\]", {"columns": ["source", "target"]}, 2),
    ],
)
def test_the_error_names_the_option_that_resolves_it(write_file, text, message, options, edge_count):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(text))
    assert sgl.read_graph(write_file(text), **options).num_edges == edge_count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,1\n2,3,-1\n3,2.0,1\n", "line 3: the id 2.0 is saved as a float"),
        (",a,b,c\na,0,1,-1\nb,-1,0,0\nc,1,0,0\nTotal,0,1,-1\n", "totals"),
        ("9007199254740994.0,2.0,1\n2.0,3.0,-1\n", "lost digits"),
        ('{"source":"u","target":"v"}\n', r"JSON.*\.jsonl"),
    ],
)
def test_rejected_tables(write_file, text, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(text))


VOTES = "{},b1,b2,b3,b4,b5\nA,{y},{n},{y},,{y}\nB,{n},{y},,{y},{y}\nC,{y},{y},{n},{n},{y}\n"


@pytest.mark.parametrize(
    ("text", "options", "summary"),
    [
        (
            VOTES.format("senator", y="yes", n="no"),
            {},
            "3 + 5 nodes (bipartite), 13 directed edges: 9 positive",
        ),
        (VOTES.format("", y=1, n=0), {"zero": "negative"}, "13 directed edges: 9 positive"),
        (VOTES.format("", y=5, n=1), {"matrix": True, "negative": [1]}, "13 directed edges: 9 positive"),
        (
            "userId,1,2,3,4,5\n1,5,1,2,4,2\n2,4,2,5,,1\n3,1,4,4,5,2\n",
            {"negative": [1, 2]},
            "3 + 5 nodes (bipartite), 14",
        ),
        ('"V1" "V2" "V3"\n"1" 0 1 -1\n"2" -1 0 0\n"3" 1 0 0\n', {}, "3 nodes, 4"),
        (",Ann.Lee,Bo,Cy\nAnn Lee,0,1,-1\nBo,-1,0,0\nCy,1,0,0\n", {}, "3 nodes, 4"),
        (",a,b,c,d,\na,0,1,-1,0,\nb,-1,0,0,1,\nc,1,0,0,0,\nd,0,0,1,0,\n", {}, "4 nodes, 6"),
        ("from,a,b,c,d\na,,1,-1,\nb,-1,,,1\nd,,,1,\n", {}, "4 nodes, 5"),
        ("0,0,1,1,5\n0,0,1,2,5\n0,1,-1,3,5\n1,2,1,4,5\n", {}, "3 nodes, 2"),
        ("a,b,yes\nb,c,no\nc,a,nay\n", {}, "1 positive, 2 negative"),
        ("1::2::1::978300760\n2::3::-1::978300761\n", {}, "3 nodes, 2"),
        ("# Undirected links were removed\n1 2 1\n", {}, "1 directed"),
        (
            "300 150\n" + "".join(f"{row * 7} {row * 9 + 1} {row % 2 * 2 - 1}\n" for row in range(150)),
            {},
            "0 unknown",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_inferred_layout_gives_the_expected_summary(write_file, text, options, summary):
    assert summary in sgl.read_graph(write_file(text), **options).format_summary()


def test_a_matrix_keeps_its_index_in_a_dataframe_and_in_parquet(tmp_path):
    text = "userId,10,20,30,40,50\n1,1,-1,,,\n2,,,1,-1,\n3,-1,,,,\n"
    frame = pd.read_csv(io.StringIO(text), index_col=0)
    frame.to_parquet(tmp_path / "matrix.parquet")
    expected = [(1, 10, 1), (1, 20, -1), (2, 30, 1), (2, 40, -1), (3, 10, -1)]
    assert (
        list_signed_edges(sgl.from_pandas(frame))
        == list_signed_edges(sgl.read_graph(tmp_path / "matrix.parquet"))
        == expected
    )
