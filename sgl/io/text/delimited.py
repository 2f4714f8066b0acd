"""Reads delimited text as an edge table or an adjacency matrix."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.io.columns import ENDPOINTS, ColumnRoles, Columns, assign_roles
from sgl.io.formulas import unescape_formulas
from sgl.io.matrices import MatrixLayout, MatrixOptions, build_matrix_table, detect_matrix, label_missing_axes
from sgl.io.table import TEXT, Table
from sgl.io.text.batches import QUOTED_FIELD, Batch, RecordError, iterate_batches, parse_batch
from sgl.io.text.comments import has_comment_marks, reject_commented_ids
from sgl.io.text.dialect import Dialect, Row, infer_dialect, read_declarations, split_rows
from sgl.io.text.size_line import SizeLine
from sgl.io.values import is_text
from sgl.utils import SglError, map_in_order, quote_value

_SNIFFED_LINES = 2000


def read_delimited(
    blocks: Iterator[bytes],
    header: bool | None,
    columns: Columns | None,
    roles: Sequence[str],
    is_id: Callable[[str], bool],
    matrix: MatrixOptions | None,
) -> Table:
    """The columns of UTF-8 text that have `roles`, as trimmed text, or int64 for a column of integer ids."""
    head = _read_head(blocks)
    if re.match(rb"\d+::\d+::", head):  # MovieLens
        head, blocks = _join_blocks(head, blocks).replace(b"::", b"\t"), iter(())
    raw_lines = list(islice(io.BytesIO(head), _SNIFFED_LINES))
    lines = [line.decode().rstrip("\n")[: csv.field_size_limit()] for line in raw_lines]
    separator, rows = split_rows(lines)

    def read_body(first_line: int, remainder: Iterator[bytes]) -> bytes:
        offset = sum(map(len, raw_lines[:first_line]))
        return _normalize_text(_join_blocks(head[offset:], remainder), separator)

    def parse_table(remainder: Iterator[bytes], rows: Sequence[Row], header: bool | None) -> Table:
        dialect = infer_dialect(lines, separator, rows, header, columns, is_id)
        assignment = assign_roles(dialect.names, dialect.sample, dialect.width, columns, roles)
        table = _parse_body(read_body(dialect.first_line, remainder), dialect, assignment)
        for role in (*ENDPOINTS, "text"):
            if role in table.columns and is_text(table.columns[role]):
                table.columns[role] = unescape_formulas(table.columns[role])
        return replace(table, **read_declarations(lines[: dialect.first_line]))

    size_line = None if header is False or (matrix and matrix.is_matrix) else SizeLine.find(rows)
    if size_line:
        buffered = list(blocks)
        table = parse_table(iter(buffered), rows[1:], False if header else None)
        if header or size_line.confirm(table):
            return table if table.bipartite is not None else replace(table, **size_line.get_declarations())
        blocks = iter(buffered)
    elif matrix:
        untitled = list(dropwhile(lambda row: sum(map(bool, row.fields)) == 1, rows))
        if layout := detect_matrix([row.fields for row in untitled], matrix, header):
            body = read_body(untitled[layout.has_header].line, blocks)
            return build_matrix_table(_parse_matrix(body, separator, layout, untitled[0].fields), matrix)
    return parse_table(blocks, rows, header)


def _parse_matrix(body: bytes, separator: str, layout: MatrixLayout, header: list[str]) -> pd.DataFrame:
    """The entries of an adjacency matrix, with the ids as the axes."""
    has_header, has_row_ids = layout
    try:
        frame = pd.read_csv(io.BytesIO(body), sep=separator, header=None, dtype=object, na_filter=False)
    except ValueError as error:
        raise SglError(f"is an adjacency matrix with rows of unequal length: {quote_value(error)}") from None
    has_trailing_separator = not header[-1] and not frame.iloc[:, -1].any()
    if has_trailing_separator and (has_header or frame.shape[1] == len(frame) + 1 + has_row_ids):
        frame, header = frame.iloc[:, :-1], header[:-1]
    if has_row_ids:
        frame = frame[(frame != "").any(axis=1)].set_index(0).rename_axis(header[0] if has_header else None)
    width = frame.shape[1]
    if has_header and len(header) - width not in (0, has_row_ids):
        raise SglError(f"the adjacency matrix has {width:,} columns, and {len(header):,} ids in its header")
    return label_missing_axes(frame, header[-width:] if has_header else None, has_row_ids)


def _read_head(blocks: Iterator[bytes]) -> bytes:
    """Consume `blocks` until they hold more than `_SNIFFED_LINES` lines."""
    head, line_count = [], 0
    for block in blocks:
        head.append(block)
        if (line_count := line_count + block.count(b"\n")) > _SNIFFED_LINES:
            break
    return b"".join(head)


def _join_blocks(first: bytes, blocks: Iterator[bytes]) -> bytes:
    body, last = io.BytesIO(), b""  # unlike bytes.join, this never holds two copies of the text
    for block in chain([first], blocks):
        body.write(block)
        last = block or last
    body.write(b"" if last.endswith(b"\n") else b"\n")
    return body.getvalue()


def _normalize_text(body: bytes, separator: str) -> bytes:
    """Arrow supports no comments, only a one-character separator, and a quote only directly after it."""
    delimiter = b" \t" if separator == " " else re.escape(separator).encode()
    if has_comment_marks(body):  # a comment line is emptied, which preserves the line numbers
        pattern = rb"(?m)^ *[#%%](?=[\s#%%])[^\n]*|((?<![^%s\n]) *%s)" % (delimiter, QUOTED_FIELD)
        body = re.sub(pattern, rb"\1", body)
    if separator == " ":
        body = body.replace(b"\t", b" ")
        if body.startswith(b" ") or any(padding in body for padding in (b"  ", b"\n ", b" \n")):
            body = re.sub(rb'(?m)("[^"\n]*")|^ +|(?<! ) +$|( ) +', rb"\1\2", body)
    elif b'"' in body and (b' "' in body or b'" ' in body):  # a search for one byte is much faster
        body = re.sub(rb"(?m)(^|%s) *+(%s) *+(?=%s|$)" % (delimiter, QUOTED_FIELD, delimiter), rb"\1\2", body)
    return body


def _parse_body(body: bytes, dialect: Dialect, assignment: ColumnRoles) -> Table:
    """Parse the normalized text below the header, in concurrent batches."""

    def format_record_location(record: int) -> str:
        if b'"' not in body:
            return f"line {dialect.first_line + record + 1}"
        return f"line {next(islice(_iterate_record_lines(body, dialect), record, None), '?')}"

    batches: list[Batch] = []
    positions = assignment.positions
    parse = partial(parse_batch, dialect=dialect, positions=positions)
    try:
        for batch in map_in_order(parse, iterate_batches(body, dialect.separator)):
            batches.append(batch)
    except RecordError as error:
        record, problem = error.args
        if record is None:
            _validate_quotes(body, dialect)
            raise SglError(problem) from None
        record += sum(len(batch.has_row) for batch in batches)
        raise SglError(f"{format_record_location(record)}: {problem}") from None
    has_row, has_marks = np.concatenate([batch.has_row for batch in batches]), has_comment_marks(body)
    if b'"' in body and len(has_row) < body.count(b"\n"):
        _validate_quotes(body, dialect)
    else:
        body = b""  # each record is one line, so the text is not needed to locate a record
    arrays = {role: _concatenate([batch.columns.pop(role) for batch in batches]) for role in positions}
    table = assignment.build_table(arrays, lambda row: format_record_location(np.flatnonzero(has_row)[row]))
    if body and dialect.separator == "\t" and "text" in arrays:  # tab-separated files often have no quoting
        spans_rows = pc.match_substring_regex(arrays["text"], r"\n[^\t\n]+\t[^\t\n]+\t").to_numpy(False)
        if spans_rows.any():
            raise table.build_error(spans_rows.argmax(), "a quote seems to enclose other rows: save as CSV")
    if has_marks:
        reject_commented_ids(table, positions)
    return table


def _concatenate(chunks: list[pa.Array]) -> pa.Array:
    """One column, which is text if any of its `chunks` is."""
    has_text = any(map(is_text, chunks))
    return pa.concat_arrays([chunk.cast(TEXT) if has_text else chunk for chunk in chunks])


def _validate_quotes(body: bytes, dialect: Dialect) -> None:
    """An unclosed quote makes one field of all the rows below it, and Arrow does not report that."""
    for _ in _iterate_record_lines(body, dialect):
        pass


def _iterate_record_lines(body: bytes, dialect: Dialect) -> Iterator[int]:
    """The first line number of each record; a quoted field may span lines. Rejects an unclosed quote."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(body), "utf-8"), delimiter=dialect.separator, strict=True)
    try:
        yield (line := dialect.first_line + 1)
        for _ in reader:
            yield (line := dialect.first_line + reader.line_num + 1)
    except csv.Error as error:
        problem = "a quote is opened and not closed at the end of its field"
        if "limit" in str(error):
            problem = f"a quoted field exceeds {csv.field_size_limit():,} characters"
        raise SglError(f"line {line}: {problem}") from None
