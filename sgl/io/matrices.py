"""Detects and reads dense adjacency matrices, which would otherwise be misread as edge lists."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sgl.graph.column_names import infer_role, is_item_name
from sgl.graph.ids import format_id, parse_integer_ids
from sgl.io.columns import is_named_header
from sgl.io.table import SAMPLE_ROWS, TEXT, Sample, Table
from sgl.io.values import BLANKS, is_number, is_sequence_from, list_option_values, parse_number, parse_rating
from sgl.utils import SglError, format_option, validate_choice

MAX_RATING, MAX_SMALL_RATING = 100, 10
_CHECKED_SIZE = 50  # rows and columns
_FULL_SAMPLE_ROWS = SAMPLE_ROWS - 10  # allows for a title and a header
_MAX_EDGE_TABLE_WIDTH = 4
_MIN_WIDTH_OF_RATINGS_ALONE = 8
_MIN_NON_ID_FRACTION = 0.3
_MIN_ID_OVERLAP = 0.7


class MatrixOptions(NamedTuple):
    is_matrix: bool | None
    keeps_zeros: bool


class MatrixLayout(NamedTuple):
    has_header: bool
    has_row_ids: bool


def build_matrix_options(
    matrix: bool | None, columns: Any, zero: str | None, negative: Any
) -> MatrixOptions | None:
    """Validate these options of `read_graph`. None if they imply that each row is an edge."""
    validate_choice("matrix", matrix, (None, True, False))
    if matrix and columns is not None:
        raise SglError(f"{format_option('columns')}= does not apply with {format_option('matrix')}=true")
    keeps_zeros = zero == "negative" or 0 in list_option_values(negative)
    return None if matrix is False or columns is not None else MatrixOptions(matrix, keeps_zeros)


def detect_matrix(
    rows: Sample, options: MatrixOptions, has_header: bool | None = None, has_row_ids: bool | None = None
) -> MatrixLayout | None:
    """The layout of the matrix that starts with `rows`, or None for edges. Raises `SglError` if ambiguous."""
    if len(rows) < 2 or (not options.is_matrix and (len(rows[1]) < 3 or is_named_header(rows[0], None))):
        return None
    if all(row[-1] == "" for row in rows) and len(rows[1]) > _MAX_EDGE_TABLE_WIDTH:  # a trailing separator
        rows = [row[:-1] for row in rows]
    has_header = _has_header(rows[0], len(rows[1])) if has_header is None else has_header
    header, body = (rows[0], rows[1:]) if has_header else ((), rows)
    layout = MatrixLayout(has_header, _has_row_ids(header, body) if has_row_ids is None else has_row_ids)
    return layout if options.is_matrix or _is_matrix(header, body, layout.has_row_ids) else None


def _is_range(fields: Sequence[str]) -> bool:
    return len(fields) > 2 and (is_sequence_from(0, fields) or is_sequence_from(1, fields))


def _has_header(first: Sequence[str], width: int) -> bool:
    corner, *others = first
    if len(first) == width - 1 or None in map(parse_rating, others):
        return True
    are_ids = len(set(others)) == len(others) and all(map(str.isdigit, others))
    return are_ids and (_is_range(first) or _is_range(others) or not is_number(corner))


def _has_row_ids(header: Sequence[str], body: Sample) -> bool:
    first_column, width = [row[0] for row in body], len(body[0])
    if len(set(first_column)) < len(first_column):
        return False
    if None in map(parse_rating, first_column):
        return True
    if not header:
        return _is_range(first_column) and (len(body) > _MAX_EDGE_TABLE_WIDTH or width == len(body) + 1)
    corner = header[0]
    if not corner or infer_role(corner) == "source" or (header[-1].isdigit() and not corner.isdigit()):
        return True
    return len(header) == width - 1 or (_is_range(first_column) and width != len(body))


def _is_matrix(header: Sequence[str], body: Sample, has_row_ids: bool) -> bool:
    """Decide by the labels of the table and then by its entries. Raises `SglError` if ambiguous."""
    entries, width = _parse_entries([row[has_row_ids:] for row in body]), len(body[0]) - has_row_ids
    if entries is None or len(body) < 2 or (header and len(header) not in (width, len(body[0]))):
        return False
    column_ids, row_ids = list(header[-width:]), [row[0] for row in body] if has_row_ids else []
    corner, magnitudes = header[0] if len(header) > width else "", np.abs(np.nan_to_num(entries))
    is_wide = width > _MAX_EDGE_TABLE_WIDTH
    is_square = len(body) == width or _FULL_SAMPLE_ROWS <= len(body) < width
    is_hollow = is_square and width > 2 and not magnitudes.diagonal().any()
    # pandas writes the same labels on both axes for three or four edges in unnamed columns.
    is_pandas_default = not is_wide and column_ids[:1] == ["0"] and _is_range(column_ids)
    if has_row_ids and is_square and set(row_ids) <= set(column_ids) and (is_hollow or not is_pandas_default):
        return True
    if any(infer_role(name) in ("target", "sign", "time") for name in column_ids[:_MAX_EDGE_TABLE_WIDTH]):
        return False
    if corner and len(column_ids) > 3 and all(map(str.isdigit, column_ids)) and not corner.isdigit():
        return True

    # These would be ids in an edge list. With a named corner or no header, the row ids are its sources.
    ids = entries[:, : 1 if has_row_ids and (corner or not header) else 2]
    has_text_ids = bool(header) and not all(map(is_number, row_ids))
    are_signs, are_small = np.isin(magnitudes, (0, 1)).all(), magnitudes.max() <= MAX_SMALL_RATING
    are_ratings = are_small and (ids < 0).any() and np.mean(~(ids > 0)) >= _MIN_NON_ID_FRACTION
    if (is_hollow and (is_wide or are_ratings)) or ((are_signs or are_ratings) and (is_wide or has_text_ids)):
        return True
    has_invalid_ids = (ids < 0).any() or (ids % 1 > 0).any() or np.isnan(ids).sum() > 1
    may_be_ratings = magnitudes.max() <= MAX_RATING and width > 2 and (is_wide or are_signs or has_row_ids)
    has_many_columns = width >= _MIN_WIDTH_OF_RATINGS_ALONE or (has_text_ids and width > 3)
    if is_hollow or (has_invalid_ids and may_be_ratings) or (are_small and has_many_columns):
        option = format_option("matrix")
        raise SglError(f"could be an adjacency matrix or an edge list: set {option}=true or {option}=false")
    return False


def _parse_entries(rows: Sample) -> np.ndarray | None:
    """The top left block as numbers with NaN for a blank, or None if it holds anything else."""
    block = [row[:_CHECKED_SIZE] for row in rows[:_CHECKED_SIZE]]
    ratings = {field: parse_rating(field) for row in block for field in row}
    if None in ratings.values() or len(set(map(len, block))) > 1:
        return None
    return np.array([[ratings[field] for field in row] for row in block], np.float64)


def label_missing_axes(entries: pd.DataFrame, column_ids: Any, has_row_ids: bool) -> pd.DataFrame:
    """An axis without ids takes those of the other axis if the matrix is square, or else its indices."""
    is_square = entries.shape[0] == entries.shape[1]
    if column_ids is None:
        column_ids = entries.index if has_row_ids and is_square else range(entries.shape[1])
    row_ids = entries.index if has_row_ids else column_ids if is_square else range(len(entries))
    return entries.set_axis(row_ids).set_axis(column_ids, axis=1)


def build_matrix_table(entries: pd.DataFrame, options: MatrixOptions) -> Table:
    """An edge for each entry that is neither blank nor, by default, zero. The frame's axes hold the ids."""
    if entries.empty:
        raise SglError("the adjacency matrix has no entries")
    rows, columns, ratings = _find_edges(entries.to_numpy(), options.keeps_zeros)
    row_ids, column_ids = ([format_id(label).strip() for label in axis] for axis in entries.axes)
    if any(len(set(ids) - {""}) < len(ids) - ids.count("") for ids in (row_ids, column_ids)):
        raise SglError("the adjacency matrix has two rows or two columns with the same id")
    if {row_ids[-1].lower(), column_ids[-1].lower()} & {"total", "grand total", "sum"}:
        raise SglError("the adjacency matrix ends in a row or a column of totals: remove it")
    if list(map(_normalize_label, row_ids)) == [_normalize_label(label) for label in column_ids if label]:
        column_ids = [*row_ids, *column_ids[len(row_ids) :]]
    source = parse_integer_ids(pa.array(row_ids, TEXT).take(rows))
    target = parse_integer_ids(pa.array(column_ids, TEXT).take(columns))
    return Table(
        {"source": source, "target": target, "sign": ratings},
        lambda edge: f"row {rows[edge] + 1}, column {columns[edge] + 1} of the adjacency matrix",
        **_infer_sides(row_ids, column_ids, [str(axis.name) for axis in entries.axes]),
    )


def _find_edges(values: np.ndarray, keeps_zeros: bool) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The row index, column index and rating of each entry that is an edge."""
    if values.dtype.kind in "biuf":
        rows, columns = np.nonzero(~np.isnan(values) & ((values != 0) | keeps_zeros))
        return rows, columns, pa.array(values[rows, columns].astype(np.float64))
    codes, distinct = pd.factorize(values.ravel(), use_na_sentinel=False)
    codes, fields = codes.reshape(values.shape), [str(field).strip() for field in distinct]
    is_edge = [field.lower() not in BLANKS and (keeps_zeros or parse_number(field) != 0) for field in fields]
    rows, columns = np.nonzero(np.array(is_edge, np.bool_)[codes])
    return rows, columns, pa.array(fields, TEXT).take(codes[rows, columns])


def _normalize_label(label: str) -> str:
    """Ignores letter case, and the changes that R makes to a column name (V1, X1, Ann.Lee)."""
    return re.sub(r"^[vx](?=\d)|\W", "", label.lower())


def _infer_sides(row_ids: list[str], column_ids: list[str], axis_names: list[str]) -> dict[str, Any]:
    """The attributes of `Table` that declare whether rows and columns are different nodes."""
    rows, columns = set(row_ids), set(column_ids) - {""}
    is_numbered = all(map(str.isdigit, rows | columns))
    is_rectangular = len(rows) != len(columns) and row_ids[0] == column_ids[0] == "0" and _is_range(row_ids)
    overlap = len(rows & columns) / (max if is_numbered else min)(len(rows), len(columns))
    if sum(map(is_item_name, axis_names)) == 1 or is_rectangular or overlap < _MIN_ID_OVERLAP:
        return {"bipartite": True}
    if is_numbered and (rows != columns or infer_role(axis_names[0]) == "source"):
        return {"bipartite_evidence": "the matrix's rows and columns are both numbered"}
    return {"bipartite": False}
