"""Writes tables to CSV or Parquet, atomically."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from sgl.io.formulas import escape_formulas
from sgl.io.parquet import PARQUET_EXTENSIONS
from sgl.io.values import is_text
from sgl.utils import PathLike, SglError, atomic_write, get_thread_count

Writer = Callable[[pa.Table], int | None]
"""Writes a table, and returns the number of fields that it escaped, or None."""


class WriteSummary(NamedTuple):
    row_count: int
    escaped_count: int
    """The fields that were given a leading apostrophe, so that a spreadsheet reads them as text."""


def validate_output_extension(path: PathLike) -> None:
    if not str(path).lower().endswith((".csv", ".csv.gz", *PARQUET_EXTENSIONS)):
        raise SglError(f"out={path} must end in .csv, .csv.gz or .parquet")


def write_tables(frames: Iterable[pd.DataFrame], path: PathLike) -> WriteSummary:
    """Write `frames`, which have the same columns, as one table, with at most two in memory."""
    validate_output_extension(path)
    tables = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    table, row_count, escaped_count = next(tables), 0, 0
    open_writer = _open_parquet if Path(path).suffix.lower() in PARQUET_EXTENSIONS else _open_csv
    compression = "gzip" if str(path).lower().endswith(".gz") else None
    with (
        atomic_write(path) as temporary_path,
        pa.output_stream(temporary_path, compression=compression) as stream,
        open_writer(stream, table.schema) as write,
        ThreadPoolExecutor(1) as executor,
    ):
        while table is not None:
            row_count, future = row_count + len(table), executor.submit(write, table)
            if get_thread_count() == 1:
                future.result()
            table = next(tables, None)  # computed while the previous table is encoded
            escaped_count += future.result() or 0
    return WriteSummary(row_count, escaped_count)


@contextmanager
def _open_parquet(stream: pa.NativeFile, schema: pa.Schema) -> Iterator[Writer]:
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        yield writer.write_table


@contextmanager
def _open_csv(stream: pa.NativeFile, schema: pa.Schema) -> Iterator[Writer]:
    def write(table: pa.Table) -> int:
        escaped_count, quoting = 0, "none"  # Arrow quotes all text or none
        for position, column in enumerate(table.columns):
            if is_text(column):
                column, count = escape_formulas(column)
                table = table.set_column(position, schema.names[position], column)
                escaped_count += count
                if pc.any(pc.match_substring_regex(column, r'[",\r\n]|^[\s#%]|\s$')).as_py():
                    quoting = "needed"
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(table, stream, options)
        return escaped_count

    stream.write((",".join(schema.names) + "\n").encode())
    yield write
