"""Tables whose columns have their own names and types: Parquet files and DataFrames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from sgl.graph.column_names import infer_role
from sgl.graph.ids import format_id, normalize_arrow_type
from sgl.io.columns import ColumnRoles, Columns, assign_roles, validate_width
from sgl.io.matrices import MatrixOptions, build_matrix_table, detect_matrix, label_missing_axes
from sgl.io.table import SAMPLE_ROWS, TEXT, Table
from sgl.io.values import is_sequence_from
from sgl.utils import SglError

_MAX_SAMPLE_CHARACTERS = 64


def build_typed_table(assignment: ColumnRoles, read_column: Callable[[int], Any], start: int = 0) -> Table:
    """Call `read_column(position)` for each role. `start` is the first row's index, for error messages."""
    columns = {}
    for role, position in assignment.positions.items():
        column = pa.chunked_array(read_column(position)).combine_chunks()
        if pa.types.is_nested(column.type):
            raise SglError(f"a {role} cannot be of type {column.type}")
        columns[role] = normalize_arrow_type(column)
    return assignment.build_table(columns, lambda row: f"row {start + row + 1}")


def format_sample(columns: Sequence[Sequence[Any]]) -> list[list[str]]:
    """The first values of each column as rows of text, with None as a blank."""
    rows = zip(*columns, strict=True)
    return [["" if value is None else str(value)[:_MAX_SAMPLE_CHARACTERS] for value in row] for row in rows]


def read_frame(
    frame: pd.DataFrame, columns: Columns | None, roles: Sequence[str], matrix: MatrixOptions | None = None
) -> Table:
    """The columns of a DataFrame that have `roles` or, given `matrix`, the edges of an adjacency matrix."""
    if not isinstance(frame, pd.DataFrame):
        raise SglError(f"expected a DataFrame, not a {type(frame).__name__}")
    has_time_index = isinstance(frame.index, pd.DatetimeIndex) and "time" in roles
    if has_time_index and not any(infer_role(str(name)) == "time" for name in frame):
        frame = frame.assign(time=frame.index)

    def read_column(position: int) -> list[pa.Array]:
        column = frame.iloc[:, position]
        try:
            return [pa.chunked_array(pa.table({"": column})[0]).combine_chunks()]
        except (pa.ArrowException, OverflowError):  # numbers mixed with text, or wider than 64 bits
            return [pa.array(column.map(format_id, na_action="ignore"), TEXT, from_pandas=True)]

    validate_width(frame.shape[1])
    names = [str(name) for name in frame.columns]
    sample = format_sample(frame.iloc[:SAMPLE_ROWS].to_numpy(object).T.tolist())
    if matrix and (entries := _find_matrix_entries(frame, names, sample, matrix)) is not None:
        return build_matrix_table(entries, matrix)
    if columns is None and isinstance(frame.columns, pd.RangeIndex):
        columns = list(range(min(frame.shape[1], len(roles))))
    table = build_typed_table(assign_roles(names, sample, len(names), columns, roles), read_column)
    directed = frame.attrs.get("directed")
    return replace(table, directed=directed, bipartite=frame.attrs.get("bipartite") or table.bipartite)


def _find_matrix_entries(
    frame: pd.DataFrame, names: list[str], sample: list[list[str]], options: MatrixOptions
) -> pd.DataFrame | None:
    """The entries with the ids as the axes, if `frame` is an adjacency matrix."""
    has_header, index = not is_sequence_from(0, names), frame.index
    has_default_index = index.equals(pd.RangeIndex(len(frame))) and index.name is None
    # With default columns, an unnamed integer index is a default index that was filtered or sorted.
    if not has_default_index and (has_header or index.name or not pd.api.types.is_integer_dtype(index)):
        rows = [[str(label), *row] for label, row in zip(index[:SAMPLE_ROWS], sample, strict=True)]
        header = [str(index.name or ""), *names]
        return frame if index.is_unique and detect_matrix([header, *rows], options, True, True) else None
    header = ["" if name.startswith("Unnamed: ") else name for name in names]
    layout = detect_matrix([header, *sample] if has_header else sample, options, has_header)
    if layout is None:
        return None
    entries = frame.set_index(frame.columns[0]) if layout.has_row_ids else frame
    return label_missing_axes(entries, entries.columns if has_header else None, layout.has_row_ids)
