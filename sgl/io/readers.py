"""Reads graphs and pairs from files of any supported format."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.graph import Pairs, SignedGraph
from sgl.graph.bipartite import format_bipartite_hint, resolve_bipartite
from sgl.graph.cleaning import NEUTRAL
from sgl.graph.ids import index_nodes, normalize_ids, parse_integer_ids
from sgl.graph.index import MAX_ROWS
from sgl.io import formats
from sgl.io.columns import ENDPOINTS, ROLES, Columns
from sgl.io.content import get_extension, read_blocks, transcode_to_utf8
from sgl.io.matrices import MatrixOptions, build_matrix_options, detect_matrix
from sgl.io.numeric_ids import restore_integer_ids
from sgl.io.parquet import is_parquet, open_parquet
from sgl.io.table import Table
from sgl.io.text.delimited import read_delimited
from sgl.io.times import TIME_PARTS, read_times
from sgl.io.typed_tables import read_frame
from sgl.io.values import is_text, read_direction, read_signs
from sgl.io.wikipedia import read_votes
from sgl.utils import PathLike, SglError, expand_path, format_option, quote_value, validate_choice


def read_graph(
    path: PathLike,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    matrix: bool | None = None,
    zero: str | None = None,
    header: bool | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    positive: Sequence[float | str] | None = None,
    negative: Sequence[float | str] | None = None,
    dayfirst: bool | None = None,
) -> SignedGraph:
    """Read a table of edges, an adjacency matrix or a graph file; docs/data.md lists the formats.

    A blank sign is unknown. In a column with negative values, 0 is neutral: it retracts earlier ratings.

    Args:
        path: A file, which may be compressed, or a directory of Parquet files.
        directed: False if each row is a link in both directions.
        bipartite: True if source 7 and target 7 are two nodes, such as a user and an item.
        matrix: Whether the table is a dense adjacency matrix.
        zero: What 0 means: "negative", "neutral" or "unknown".
        header: Whether the first row names the columns.
        columns: The names or positions (from 0) of source, target, sign and time, as a list in that order or
            as a dict; or each column's role in the file's order, with "_" for one to skip.
        encoding: The text encoding, if not UTF-8.
        sheet: The name of the worksheet, if a workbook has several.
        positive, negative: The values that mean each sign, for scales such as 1 to 5 or other words.
        dayfirst: Whether 01/02/2024 is in February.

    Returns:
        The graph, without self-loops and with the latest rating of each pair.

    Raises:
        SglError: If the file is invalid or ambiguous. The options are needed only for an ambiguous file,
            and the message names the one to set.
    """
    with prefix_errors(path):
        matrix_options = build_matrix_options(matrix, columns, zero, negative)
        table = read_table(path, ROLES, None, header, columns, encoding, sheet, matrix_options)
        return build_graph(table, directed, bipartite, zero, positive, negative, dayfirst)


READ_OPTIONS = tuple(read_graph.__kwdefaults__ or ())
"""The names of the options of `read_graph`."""


def read_pairs(path: PathLike, graph: SignedGraph, columns: Columns | None = None, **options: Any) -> Pairs:
    """Read query pairs for `graph`: every row, in order. `options` are `header`, `encoding` and `sheet`."""

    def read(columns: Columns | None) -> Table:
        return read_table(path, ENDPOINTS, graph, columns=columns, **options)

    with prefix_errors(path):
        table = read_with_graph_columns(read, columns, graph.row_counts.columns if graph.row_counts else {})
        pairs = _extract_pairs(table, graph.bipartite)
        if len(pairs) == 0:
            raise SglError("contains no pairs")
        if all((indices == graph.num_nodes).all() for indices in graph.locate_pairs(pairs)):
            query_id, graph_id = quote_value(pairs.nodes.values[0]), quote_value(graph.nodes.values[0])
            problem = f"none of its ids, such as {query_id}, is in the graph, whose ids look like {graph_id}"
            raise SglError(f"{problem}: check the files, or set {format_option('columns')}=")
        return pairs


def read_with_graph_columns[Result](
    read: Callable[[Columns | None], Result], columns: Columns | None, names: Mapping[str, str]
) -> Result:
    """Call `read(columns)`. If `columns` is None, first try the `names` of the graph's endpoint columns."""
    if columns is None and names.keys() >= set(ENDPOINTS):
        with suppress(SglError):
            return read({role: names[role] for role in ENDPOINTS})
    return read(columns)


def build_graph(
    table: Table,
    directed: bool | None,
    bipartite: bool | None,
    zero: str | None,
    positive: Sequence[float | str] | None,
    negative: Sequence[float | str] | None,
    dayfirst: bool | None,
) -> SignedGraph:
    """Convert `table`, which loses its id columns. The other parameters are those of `read_graph`."""
    validate_choice("dayfirst", dayfirst, (None, True, False))
    if table.is_change_log and positive is None and negative is None:
        raise SglError(
            "is a dynamic KONECT network, in which -1 removes an edge and is not a negative sign: "
            f"set {format_option('negative')}=[-1] only if a removal should count as one"
        )
    bipartite = table.bipartite if bipartite is None else bipartite
    if bipartite and not table.is_oriented:
        option = format_option("bipartite")
        raise SglError(f"{option}=true needs each link's source first, but these links have no direction")
    if is_text(table.columns["source"]) != is_text(table.columns["target"]):  # typed columns of 1 and "1.0"
        restore_integer_ids(table, lambda _: False)
    pairs = _extract_pairs(table, bipartite)
    if bipartite is None and table.bipartite_evidence and (pairs.source == pairs.target).any():
        hint = format_bipartite_hint()
        raise SglError(f"{table.bipartite_evidence}, and some ratings have equal ids: {hint}")
    sign, rating = read_signs(table, len(pairs), zero, positive, negative)
    time, names = None, table.names
    with suppress(SglError) if table.is_time_inferred else nullcontext():
        time = read_times(table, dayfirst) if "time" in table.columns else None
    if time is None:
        names = {role: name for role, name in names.items() if role not in ("time", *TIME_PARTS)}
    directed = read_direction(table) if directed is None else directed
    graph = SignedGraph.from_rows(pairs, sign, time, rating, directed, names, table.has_retractions)
    is_candidate_read = table.is_time_inferred and time is not None
    if table.time_hint and not is_candidate_read and _has_ties(graph, pairs, sign, time):
        raise SglError(table.time_hint)
    return graph


def _has_ties(graph: SignedGraph, pairs: Pairs, sign: np.ndarray, time: np.ndarray | None) -> bool:
    """Whether the order of the rows, and not their times, determined the sign of any pair."""
    assert graph.row_counts is not None
    if graph.row_counts.repeated + graph.row_counts.neutral == 0:
        return False
    edges = graph.find_edges(pairs.source, pairs.target)
    is_tied = (sign != 0) & (pairs.source != pairs.target)
    if time is not None and graph.time is not None:
        is_tied &= (edges >= 0) & (time == graph.time[edges])
    is_overridden = np.where(edges >= 0, graph.sign[edges], 0) != np.where(sign == NEUTRAL, 0, sign)
    return bool((is_tied & is_overridden).any())


@contextmanager
def prefix_errors(path: PathLike) -> Iterator[None]:
    """Prepend `path` to the message of any `SglError` raised within the block."""
    try:
        yield
    except SglError as error:
        raise SglError(f"{path}: {error}") from None


def read_table(
    path: PathLike,
    roles: Sequence[str],
    graph: SignedGraph | None,
    header: bool | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    matrix_options: MatrixOptions | None = None,
) -> Table:
    """The columns that have `roles`, in any format. The ids of `graph` help to detect a header."""

    def is_id(field: str) -> bool:
        return graph is not None and graph.nodes.find([field])[0] < graph.num_nodes

    validate_choice("header", header, (None, True, False))
    file = expand_path(path)
    if not file.exists():
        raise SglError("no such file")
    extension = get_extension(file)
    is_workbook = extension in formats.EXCEL_EXTENSIONS
    if sheet is not None and not is_workbook:
        raise SglError(f"{format_option('sheet')}= applies only to a workbook")
    if is_parquet(file):
        dataset = open_parquet(file)
        if dataset.row_count > MAX_ROWS:
            raise SglError(f"its rows exceed the limit of {MAX_ROWS:,} for one process: see engine=dask")
        if matrix_options and detect_matrix([list(dataset.types), *dataset.sample], matrix_options, True):
            return read_frame(pd.read_parquet(file), columns, roles, matrix_options)
        return dataset.read(columns, roles)
    if extension in formats.FORMATS:
        table = formats.FORMATS[extension].read(read_blocks(file, has_lines=False), encoding, columns, roles)
    else:
        blocks = iter([formats.convert_sheet_to_text(file, sheet)]) if is_workbook else read_blocks(file)
        first = next(blocks, b"")
        if re.match(formats.MATRIX_MARKET_BANNER, first):
            table = formats.FORMATS[".mtx"].read(chain([first], blocks), encoding, columns, roles)
        elif votes := read_votes(first, blocks, encoding):
            table = votes
        else:
            text = transcode_to_utf8(chain([first], blocks), None if is_workbook else encoding)
            table = read_delimited(text, header, columns, roles, is_id, matrix_options)
    for role in ENDPOINTS:
        if is_text(table.columns[role]):
            table.columns[role] = parse_integer_ids(table.columns[role])
    restore_integer_ids(table, is_id)
    return table


def _extract_pairs(table: Table, bipartite: bool | None) -> Pairs:
    """Index the endpoints and delete their columns, which may use more memory than all the others."""
    source, target = map(normalize_ids, get_endpoint_columns(table))
    pairs = Pairs(*index_nodes(source, target, resolve_bipartite(bipartite, source, target)))
    del source, target, table.columns["source"], table.columns["target"]
    pa.default_memory_pool().release_unused()
    return pairs


def get_endpoint_columns(table: Table) -> list[pa.Array]:
    """The source and target columns. Raises `SglError` for a missing id."""
    for role in ENDPOINTS:
        ids = table.columns[role]
        is_missing = pc.equal(ids, "").fill_null(True) if is_text(ids) else ids.is_null(nan_is_null=True)
        if pc.any(is_missing).as_py():
            raise table.build_error(pc.index(is_missing, True).as_py(), f"the {role} is missing")
    return [table.columns[role] for role in ENDPOINTS]
