"""Batches of complete records, parsed independently so that a file can be parsed on several threads."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sgl.graph.ids import parse_integer_ids
from sgl.io.columns import ENDPOINTS
from sgl.io.content import MAX_LINE_BYTES
from sgl.io.table import TEXT, Arrays
from sgl.io.text.comments import COMMENT_MARKS, mask_non_edge_rows
from sgl.io.text.dialect import Dialect, split_line
from sgl.io.values import is_text
from sgl.utils import quote_value

BATCH_BYTES = 2**21
QUOTED_FIELD = rb'"[^"]*+(?:""[^"]*+)*+"'


class Batch(NamedTuple):
    columns: Arrays
    """Trimmed text, or int64 for a column of integer ids."""
    has_row: np.ndarray
    """For each record, whether it produced a row of `columns`."""


class RecordError(Exception):
    """Its arguments are the record's index in its batch (None if unknown), and the message."""


def iterate_batches(body: bytes, separator: str) -> Iterator[memoryview]:
    """Split `body` at line ends that are outside quotes. A quote opens only at the start of a field."""
    balanced = re.compile(rb'(?:[^"]++|(?<=[^%s\n])"|%s)*+' % (re.escape(separator).encode(), QUOTED_FIELD))
    start, size = 0, BATCH_BYTES
    while start < len(body):
        stop = body.find(b"\n", start + size) + 1 or len(body)
        if stop == len(body) or body.find(b'"', start, stop) < 0 or balanced.fullmatch(body, start, stop):
            yield memoryview(body)[start:stop]
            start, size = stop, BATCH_BYTES
        else:
            size = stop - start + size // 4


def parse_batch(text: memoryview, dialect: Dialect, positions: dict[str, int]) -> Batch:
    """The columns at `positions`, without blank rows, comments and repeated headers."""
    columns, has_row = _parse_records(text, dialect, positions)
    ids = {role: parse_integer_ids(columns[role]) for role in ENDPOINTS}
    starts_with_non_id = any(position == 0 and role not in ENDPOINTS for role, position in positions.items())
    if starts_with_non_id or any(map(is_text, ids.values())):
        is_edge = ~mask_non_edge_rows(columns, dialect.names, positions)
        if not is_edge.all():
            columns = {role: column.filter(is_edge) for role, column in columns.items()}
            ids = {role: parse_integer_ids(columns[role]) for role in ENDPOINTS}
            has_row[has_row.copy()] = is_edge
    return Batch(columns | ids, has_row)


def _parse_records(text: memoryview, dialect: Dialect, positions: dict[str, int]) -> Batch:
    skipped_records: list[int] = []
    padded_records: dict[int, list[str]] = {}
    errors: list[RecordError] = []
    # A row may omit trailing optional fields, but a space separator cannot show which field is missing.
    min_width = max(position for role, position in positions.items() if role in (*ENDPOINTS, "sign")) + 1
    if dialect.separator == " ":
        min_width = 2 if dialect.width == 3 and positions.get("sign", 2) == 2 else dialect.width

    def handle_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        record, fields = row.number - 1, split_line(row.text[: csv.field_size_limit()], dialect.separator)
        skipped_records.append(record)
        if not any(fields) or fields[0].startswith(COMMENT_MARKS):
            return "skip"
        if len(fields) < min_width or any(fields[dialect.width :]):
            problem = f"expected {dialect.width} fields, found {len(fields)} in {quote_value(row.text)}"
            errors.append(RecordError(record, problem))
            return "error"
        padded_records[record] = fields + [""] * dialect.width
        return "skip"

    names = [str(position) for position in range(dialect.width)]
    selected = [names[position] for position in positions.values()]
    # Copy into Arrow's memory: an Arrow thread that released a Python buffer at exit would abort the process.
    buffer = pa.BufferOutputStream()
    buffer.write(text)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(buffer.getvalue()),
            # Arrow reports row numbers only when it is single-threaded.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * MAX_LINE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=handle_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(selected, TEXT), include_columns=selected),
        )
    except pa.ArrowInvalid as error:
        raise errors[0] if errors else RecordError(None, f"is not a table: {quote_value(error)}") from None
    trimmed = (pc.utf8_trim_whitespace(table[name]).combine_chunks() for name in selected)
    columns = dict(zip(positions, trimmed, strict=True))
    has_row = np.ones(table.num_rows + len(skipped_records), np.bool_)
    has_row[skipped_records] = False
    if padded_records:
        order = np.argsort(np.append(np.flatnonzero(has_row), list(padded_records)), kind="stable")
        has_row[list(padded_records)] = True
        for role, position in positions.items():
            padded = pa.array([fields[position] for fields in padded_records.values()], TEXT)
            columns[role] = pa.concat_arrays([columns[role], padded]).take(order)
    return Batch(columns, has_row)
