"""Reads a Parquet file, or a directory of them as Spark, Dask and pandas write it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from sgl.graph.ids import parse_integer_ids
from sgl.io.columns import ColumnRoles, Columns, assign_roles
from sgl.io.table import SAMPLE_ROWS, TEXT, Sample, Table
from sgl.io.typed_tables import build_typed_table, format_sample
from sgl.utils import SglError, quote_value

PARQUET_EXTENSIONS = (".parquet", ".pq")
_INDEX_PREFIXES = ("__index_level_", "__null_dask_index__")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class RowGroup(NamedTuple):
    file: Path
    group_index: int
    row_count: int
    keys: dict[str, str | None]
    """The partition keys in the names of its directories, as in sign=1/."""


@dataclass(frozen=True)
class ParquetDataset:
    """Consecutive row groups, of which the first row has the index `start` in the whole dataset."""

    groups: list[RowGroup]
    types: dict[str, pa.DataType | str]
    """For each column, a type that holds every file's values, or an error message if there is none."""
    sample: Sample
    attributes: dict[str, Any]
    """The `attrs` of the DataFrame that it was saved from."""
    start: int = 0

    @property
    def row_count(self) -> int:
        return sum(group.row_count for group in self.groups)

    def assign_roles(self, columns: Columns | None, roles: Sequence[str]) -> ColumnRoles:
        return assign_roles(list(self.types), self.sample, len(self.types), columns, roles)

    def read(self, columns: Columns | None, roles: Sequence[str]) -> Table:
        table = build_typed_table(self.assign_roles(columns, roles), self._read_column, self.start)
        # `to_pandas` records these. pandas keeps them through any edit, so the defaults are not trusted.
        if self.attributes.get("directed") is False:
            table = replace(table, directed=False)
        return replace(table, bipartite=True) if self.attributes.get("bipartite") is True else table

    def split(self, max_rows: int) -> list["ParquetDataset"]:
        """Split into shards of at most `max_rows` rows, or of one larger row group."""
        shards, row = [replace(self, groups=[])], self.start
        for group in self.groups:
            if shards[-1].groups and row + group.row_count - shards[-1].start > max_rows:
                shards.append(replace(self, groups=[], start=row))
            shards[-1].groups.append(group)
            row += group.row_count
        return shards

    def _read_column(self, position: int) -> pa.ChunkedArray:
        name, data_type = list(self.types.items())[position]
        if isinstance(data_type, str):
            raise SglError(data_type)
        chunks = []
        for file, file_groups in groupby(self.groups, lambda group: group.file):
            groups = list(file_groups)
            with _open_file(file) as reader:
                if name in groups[0].keys:
                    key = pa.scalar(groups[0].keys[name], TEXT)
                    arrays = [pa.repeat(key, group.row_count) for group in groups]
                else:
                    arrays = reader.read_row_groups([group.group_index for group in groups], [name])[0].chunks
                chunks += [array.cast(data_type) for array in arrays]
        return pa.chunked_array(chunks, data_type)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET_EXTENSIONS or path.is_dir()


def open_parquet(path: Path) -> ParquetDataset:
    """Read the footers and the first rows. Files are in natural order, so part.2 precedes part.10."""
    if (path / "_delta_log").exists():
        raise SglError("is a Delta table, whose directory also holds superseded rows: export it as Parquet")
    files = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    data_files = [file for file in files if not any(part.startswith((".", "_")) for part in file.parts)]
    groups, schemas = [], {}
    for file in sorted(data_files, key=_get_natural_key) if path.is_dir() else [Path()]:
        partitions = (part.split("=", 1) for part in file.parent.parts if "=" in part)
        keys = {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in partitions}
        with _open_file(path / file) as reader:
            sizes = [reader.metadata.row_group(index).num_rows for index in range(reader.num_row_groups)]
            types = {field.name: field.type for field in reader.schema_arrow}
        groups += [RowGroup(path / file, index, size, keys) for index, size in enumerate(sizes) if size]
        if any(sizes):
            schemas[file] = types | {key: parse_integer_ids(pa.array([keys[key]], TEXT)).type for key in keys}
    if not groups:
        raise SglError("contains no Parquet rows")
    names = dict.fromkeys(name for schema in schemas.values() for name in schema)
    types = {name: _unify_types(name, schemas) for name in names if not name.startswith(_INDEX_PREFIXES)}
    return ParquetDataset(groups, types, *_read_head(groups[0], list(types)))


def _read_head(group: RowGroup, names: list[str]) -> tuple[Sample, dict[str, Any]]:
    """A sample of the first row group, and the attributes that pandas saved with its file."""
    with _open_file(group.file) as reader:
        schema = reader.schema_arrow
        flat = [field.name for field in schema if field.name in names and not pa.types.is_nested(field.type)]
        head = next(reader.iter_batches(SAMPLE_ROWS, [group.group_index], flat, use_threads=False))
        values = {name: _list_values(head[name]) for name in flat}
        attributes = json.loads((schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    columns = [values.get(name) or [group.keys.get(name)] * len(head) for name in names]
    return format_sample(columns), attributes


def _list_values(column: pa.Array) -> list[Any]:
    """Arrow formats the times, because Python's types support neither nanoseconds nor every year."""
    return (column.cast(TEXT) if pa.types.is_temporal(column.type) else column).to_pylist()


def _get_natural_key(path: Path) -> list[str | int]:
    tokens = re.split("([0-9]+)", path.as_posix())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)]


def _unify_types(name: str, schemas: dict[Path, dict[str, pa.DataType]]) -> pa.DataType | str:
    """A type that holds the column `name` of every file, or an error message."""
    first_files: dict[pa.DataType, Path] = {}
    for file, schema in schemas.items():
        if (data_type := schema.get(name)) is None:
            return f"the column {quote_value(name)} is in some of its files, but not in {file}"
        first_files.setdefault(data_type.value_type if pa.types.is_dictionary(data_type) else data_type, file)
    types = [data_type for data_type in first_files if data_type != pa.null()] or [pa.null()]
    if len(types) == 1:
        return types[0]
    if all(pa.types.is_integer(item) or item in (pa.string(), pa.string_view(), TEXT) for item in types):
        return pa.int64() if all(map(pa.types.is_signed_integer, types)) else TEXT
    try:
        variants = [pa.schema({name: data_type}) for data_type in types]
        return pa.unify_schemas(variants, promote_options="permissive").types[0]
    except pa.ArrowException:
        conflict = " but ".join(f"{data_type} in {first_files[data_type]}" for data_type in types[:2])
        return f"the column {quote_value(name)} is {conflict}"


@contextmanager
def _open_file(file: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """Open `file`, and convert any read error within the block to `SglError`."""
    try:
        with pyarrow.parquet.ParquetFile(file) as reader:
            yield reader
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError):
            raise
        cause = " ".join(str(error).split())[:200]
        raise SglError(f"{file.name} cannot be read as Parquet: {cause}") from None
