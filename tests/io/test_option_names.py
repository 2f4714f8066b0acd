"""Within `prefix_options`, an error names the prefixed option, and changes no other text."""

import ast
import re
from pathlib import Path

import pytest

import sgl
from sgl.io import READ_OPTIONS, read_pairs
from sgl.utils import prefix_options

OPTION_PATTERN = rf"\b({'|'.join(READ_OPTIONS)})="


@pytest.mark.parametrize(
    ("content", "options", "option"),
    [
        ("a,b,c\nann,bob,1\nbob,cy,-1\n", {}, "header"),
        ("4 9\n0 1 1\n1 2 -1\n2 3 1\n", {}, "header"),
        ("0,1,1\n1,0,-1\n1,2,0\n", {}, "matrix"),
        ("a,b,1\n", {"matrix": True, "columns": [0, 1]}, "matrix"),
        ("a,b,1\n", {"columns": [0, 7]}, "columns"),
        ("src,dst,rating,weight\na,b,1,7\n", {}, "columns"),
        ("src,dst,sign,date,time\na,b,1,2024-01-01,1000\n", {}, "columns"),
        ("src,dst,sign,round\na,b,1,2\na,b,-1,1\n", {}, "columns"),
        ("src,dst,sign\na,b,rival\n", {}, "positive"),
        ("src,dst,blocked\na,b,yes\nb,c,no\n", {}, "negative"),
        ("% asym dynamic\n1 2 1 5\n", {}, "negative"),
        ("from,to,type,sign\na,b,Directed,1\nb,c,Undirected,-1\n", {}, "directed"),
        ("a,b,1,01/02/2024\n", {}, "dayfirst"),
        ("a,b,1,24-01-15\n", {}, "dayfirst"),
        ("a,b,1\n".encode("utf-16"), {}, "encoding"),
        ("a,b,1\n", {"encoding": "hex"}, "encoding"),
        ("a,b,1\n", {"sheet": "May"}, "sheet"),
    ],
)
def test_an_error_names_the_prefixed_option(write_file, content, options, option):
    path = write_file(content)
    with pytest.raises(sgl.SglError) as unprefixed:
        sgl.read_graph(path, **options)
    with (
        prefix_options("source_", READ_OPTIONS),
        pytest.raises(sgl.SglError, match=f"source_{option}=") as prefixed,
    ):
        sgl.read_graph(path, **options)
    assert str(prefixed.value) == re.sub(OPTION_PATTERN, r"source_\1=", str(unprefixed.value))


def test_a_path_or_a_field_that_contains_an_option_name_is_unchanged(write_file):
    graph, path = (
        sgl.read_graph(write_file("ann,bob,1\nbob,cy,-1\n")),
        write_file("one,sheet=x\nann,bob\n", "header=1.csv"),
    )
    with prefix_options("pairs_", READ_OPTIONS), pytest.raises(sgl.SglError) as error_info:
        read_pairs(path, graph)
    assert str(error_info.value).startswith(f"{path}: line 1 ('one sheet=x')")
    assert str(error_info.value).endswith("set pairs_header=true or pairs_header=false")


def test_no_message_has_a_literal_option_name():
    for path in Path(sgl.io.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        literals = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        assert not [text for text in literals if re.search(OPTION_PATTERN, str(text))], path
