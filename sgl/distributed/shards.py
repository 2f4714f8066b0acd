"""Independently readable shards of Parquet data, and the bucketed Arrow files that tasks exchange."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from sgl.io import prefix_errors
from sgl.io.columns import Columns
from sgl.io.parquet import ParquetDataset, is_parquet, open_parquet
from sgl.io.table import Table
from sgl.utils import PathLike, SglError, expand_path

SHARD_ROWS = 2**20


@dataclass(frozen=True)
class Shard:
    """A range of rows of the data at `path`, the option `columns`, and the column `roles` to read."""

    path: str
    dataset: ParquetDataset
    columns: Columns | None
    roles: Sequence[str]

    def read(self) -> Table:
        return self.dataset.read(self.columns, self.roles)

    def get_column_names(self) -> dict[str, str]:
        """Return the column name of each role."""
        return self.dataset.assign_roles(self.columns, self.roles).names


def list_shards(path: PathLike, columns: Columns | None, roles: Sequence[str]) -> list[Shard]:
    file = expand_path(path).resolve()
    with prefix_errors(path):
        if not file.exists():
            raise SglError("no such file")
        if not is_parquet(file):
            raise SglError("engine=dask reads a Parquet file or directory")
        shards = [Shard(str(path), rows, columns, roles) for rows in open_parquet(file).split(SHARD_ROWS)]
        shards[0].get_column_names()  # validates `columns`
    return shards


def write_buckets(table: pa.Table, buckets: np.ndarray, bucket_count: int, path: Path) -> None:
    """Write one record batch for each bucket, in stable row order. The write is atomic and idempotent."""
    order = np.argsort(buckets, kind="stable")
    table = table.combine_chunks()
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        with pa.ipc.new_file(str(temporary_path), table.schema) as writer:
            for rows in np.split(order, np.bincount(buckets, minlength=bucket_count).cumsum()[:-1]):
                columns = [column.take(rows).combine_chunks() for column in table.columns]
                writer.write_batch(pa.record_batch(columns, schema=table.schema))
        temporary_path.replace(path)


def read_bucket(paths: Iterable[Path], bucket: int) -> pa.Table:
    """Concatenate the batch `bucket` of each file that `write_buckets` wrote."""
    batches = []
    for path in paths:
        with pa.OSFile(str(path)) as file:
            batches.append(pa.ipc.open_file(file).get_batch(bucket))
    return pa.Table.from_batches(batches)
