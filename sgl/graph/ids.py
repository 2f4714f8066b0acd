"""Node ids, and their mapping to the node indices 0..n-1.

An id is an integer or text. The number 7 and the text "7" are one node; "007" is another.
In a bipartite graph, sources and targets have separate ids.
"""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.graph.columns import HostColumn, export_host_state, get_stored
from sgl.utils import Array, SglError, get_device, get_namespace, is_on_gpu, kernel, to_device, to_numpy

MAX_NODES = 2**28 - 1  # an adjacency entry packs a node index and four relation bits into 32 bits
MAX_EXACT_FLOAT = 2**53

Endpoints = tuple[Array, Array]
"""The node indices of the sources and of the targets."""


def validate_node_count(node_count: int) -> None:
    if node_count > MAX_NODES:
        raise SglError(f"{node_count:,} nodes exceed the limit of {MAX_NODES:,}")


class NodeIds:
    """The ids of a graph's nodes, in order of first appearance: int64, or objects that are all `str`."""

    values = HostColumn[np.ndarray]()

    def __init__(self, values: Array) -> None:
        validate_node_count(len(values))
        self.values = values

    __getstate__ = export_host_state

    def __len__(self) -> int:
        return len(get_stored(self, "values")[0])

    @cached_property
    def _sorted_ids(self) -> dict[str, Any]:
        """By GPU: the ids in ascending order, and their node indices."""
        return {}

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values, dtype=self.values.dtype)

    @cached_property
    def _column(self) -> pd.Index:
        return pd.Index(self.values)  # pandas may keep text in Arrow, whose `take` makes no Python objects

    @cached_property
    def _hashes(self) -> np.ndarray:
        return hash_ids(self.values)

    def get_side(self, side: int) -> tuple[NodeIds, int]:
        """Return the ids of the sources (`side` 0) or of the targets (1), and the first one's node index."""
        return self, 0

    def validate_endpoints(self, source: Array, target: Array) -> None:
        """Raise SglError if a node index is outside the range of its side."""
        for side, indices in enumerate((source, target)):
            ids, offset = self.get_side(side)
            if len(indices) and not offset <= indices.min() <= indices.max() < offset + len(ids):
                raise SglError(f"an edge names a node outside 0..{len(ids) - 1}")

    def take(self, indices: np.ndarray, side: int) -> pd.Index:
        """Return the ids of node `indices` on one `side`, as a table column."""
        ids, offset = self.get_side(side)
        return ids._column.take(indices - offset if offset else indices)

    def compute_hashes(self, indices: np.ndarray) -> np.ndarray:
        """Apply `hash_ids` to the ids of node `indices`."""
        return self._hashes[indices] if len(indices) > len(self) // 16 else hash_ids(self.values[indices])

    def find(self, ids: Any, device: str = "cpu") -> Array:
        """Return the node index of each id, on `device`. An unknown id gets `len(self)`, the unseen node."""
        (values,) = get_stored(self, "values")
        if _is_gpu_integers(ids) and values.dtype != object and len(self):
            return to_device(self._find_on_gpu(ids.long().contiguous(), values), device)
        column = normalize_ids(ids)
        if self.values.dtype == object:
            indices = self._index.get_indexer(pd.Index(_cast_to_text(column).to_numpy(False), dtype=object))
        elif isinstance(column, np.ndarray):
            indices = self._index.get_indexer(column)
        else:
            integers = _parse_integers_or_null(column)
            indices = self._index.get_indexer(integers.fill_null(0).to_numpy())
            indices[integers.is_null().to_numpy(False)] = -1
        return to_device(np.where(indices < 0, len(self), indices).astype(np.int32), device)

    def _find_on_gpu(self, ids: Array, values: Array) -> Array:
        torch, device = get_namespace(ids), get_device(ids)
        if device not in self._sorted_ids:
            self._sorted_ids[device] = tuple(to_device(values, device).sort())
        sorted_ids, order = self._sorted_ids[device]
        positions = torch.searchsorted(sorted_ids, ids).clamp(max=len(self) - 1)
        return torch.where(sorted_ids[positions] == ids, order[positions], len(self)).int()


class BipartiteIds(NodeIds):
    """The sources' ids, then the targets'. One id may occur in both, and then names two nodes."""

    def __init__(self, sources: NodeIds, targets: NodeIds) -> None:
        sides: list[Array] = [get_stored(side, "values")[0] for side in (sources, targets)]
        sides = sides if all(map(is_on_gpu, sides)) else [sources.values, targets.values]
        super().__init__(get_namespace(sides[0]).concatenate(sides))
        self.sources, self.targets = sources, targets

    def get_side(self, side: int) -> tuple[NodeIds, int]:
        return (self.targets, len(self.sources)) if side else (self.sources, 0)

    def find(self, ids: Any, device: str = "cpu") -> Array:
        """Return the node index of each id as a source if it is one, else as a target."""
        as_source, as_target = (side.find(ids, device) for side in (self.sources, self.targets))
        is_source = as_source < len(self.sources)
        return get_namespace(as_source).where(is_source, as_source, as_target + len(self.sources))


def hash_ids(ids: Any) -> np.ndarray:
    """Hash each id to a uint64, equally for 7 and "7". Checkpoints depend on these values."""
    return pd.util.hash_array(_cast_to_text(normalize_ids(ids)).to_numpy(False), categorize=False)


def index_nodes(source: Any, target: Any, bipartite: bool = False) -> tuple[NodeIds, Array, Array]:
    """Return the distinct ids of two columns, and both columns as node indices. They stay on a GPU."""
    source, target = normalize_endpoints(source, target)
    if len(source) != len(target):
        raise SglError(f"source has {len(source):,} rows and target has {len(target):,}")
    if bipartite:
        (sources, source, _), (targets, target, _) = (index_nodes(ids, ids) for ids in (source, target))
        return BipartiteIds(sources, targets), source, target + len(sources)
    if len(source) == 0:
        return NodeIds(np.empty(0, np.int64)), np.empty(0, np.int32), np.empty(0, np.int32)
    if is_on_gpu(source):
        from sgl.graph.device import index_ids

        tensors = index_ids(source, target)
        return NodeIds(tensors[0]), tensors[1], tensors[2]
    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        max_id = int(max(ids.view(np.uint64).max() for ids in (source, target)))  # a negative id exceeds 2^63
        if max_id < 8 * len(source):  # a direct-address table is faster than hashing
            distinct_ids, source, target = _index_small_ids(source, target, max_id + 1)
            return NodeIds(distinct_ids), source, target
        columns = pa.chunked_array([source, target])
    else:
        columns = pa.chunked_array([_cast_to_text(source), _cast_to_text(target)])
    source, target = columns.dictionary_encode().chunks
    ids = source.dictionary  # shared by both chunks
    codes, source, target = _index_small_ids(source.indices.to_numpy(), target.indices.to_numpy(), len(ids))
    return NodeIds(ids.to_numpy(False)[codes]), source, target


def normalize_endpoints(source: Any, target: Any) -> tuple[Any, Any]:
    """`normalize_ids` of two columns, except that integers on one GPU stay there."""
    if _is_gpu_integers(source) and _is_gpu_integers(target) and source.device == target.device:
        return source.long(), target.long()
    return normalize_ids(source), normalize_ids(target)


def _is_gpu_integers(ids: Any) -> bool:
    return is_on_gpu(ids) and ids.ndim == 1 and str(ids.dtype).startswith("torch.int")


def normalize_ids(ids: Any) -> np.ndarray | pa.Array:
    """Convert a one-dimensional collection of ids to an int64 array if possible, else to Arrow text."""
    if isinstance(getattr(ids, "dtype", None), pd.StringDtype):
        ids = pa.array(ids, pa.large_string())
    elif isinstance(getattr(ids, "dtype", None), pd.ArrowDtype):
        ids = pa.array(ids)
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()  # which always copies
    if isinstance(ids, pa.Array):
        ids = normalize_arrow_type(ids)
        _reject_missing_ids(ids.is_null().to_numpy(False))
        if pa.types.is_string(ids.type) or pa.types.is_large_string(ids.type):
            return _cast_to_text(ids)
        ids = ids.to_numpy(False)
    values = to_numpy(ids) if hasattr(ids, "__array__") else np.fromiter(ids, object)
    if values.ndim != 1:
        raise SglError(f"ids must be one-dimensional, not of shape {values.shape}")
    if values.dtype.kind in "iu" and (values.dtype != np.uint64 or values.max(initial=0) < 2**63):
        return np.ascontiguousarray(values, np.int64)
    _reject_missing_ids(pd.isna(values))
    if values.dtype.kind == "f":
        max_exact = 2 ** (np.finfo(values.dtype).nmant + 1)
        if (np.abs(values) > max_exact).any():
            raise SglError("ids this large lose digits as floats: pass them as integers or text")
        if (values == np.floor(values)).all():
            return values.astype(np.int64)
    value_type = pd.api.types.infer_dtype(values)
    if value_type == "integer":
        with suppress(OverflowError):
            return values.astype(object).astype(np.int64)
    return pa.array(values if value_type == "string" else list(map(format_id, values)), pa.large_string())


def normalize_arrow_type(column: pa.Array) -> pa.Array:
    """Decode dictionaries and views. Convert integral decimals to int64, other decimals and UUIDs to text."""
    if pa.types.is_dictionary(column.type):
        return normalize_arrow_type(column.dictionary).take(column.indices)
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary())
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):
            return cast_fail_fast(column, pa.int64())
    elif column.type != pa.uuid():
        return column
    encoded = (column.storage if column.type == pa.uuid() else column).dictionary_encode()
    distinct = encoded.dictionary.cast(column.type).to_pylist()
    return pa.array(map(format_id, distinct), pa.large_string()).take(encoded.indices)


def cast_fail_fast(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    """`column.cast(data_type)` that fails early: Arrow continues after an invalid value, and each is slow."""
    column[:64].cast(data_type)
    return column.cast(data_type)


def parse_integer_ids(text: pa.Array) -> pa.Array:
    """Convert text ids to int64 if every one is an integer in canonical form. Otherwise, return the text."""
    if len(text) == text.null_count:
        return text.cast(pa.int64())
    text = _cast_to_text(text)
    _, offsets, data = text.buffers()
    offsets = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    integers = np.empty(len(text), np.int64)
    characters = np.frombuffer(data or b"", np.uint8)
    offsets.flags.writeable = characters.flags.writeable = False  # avoids a second compiled signature
    return pa.array(integers) if _parse_canonical_integers(offsets, characters, integers) else text


@kernel
def _parse_canonical_integers(offsets: np.ndarray, characters: np.ndarray, integers: np.ndarray) -> bool:
    """Fill `integers`. Return False if a text is not an int64, or has a plus sign or a leading zero."""
    for row in range(len(integers)):
        start, stop = offsets[row], offsets[row + 1]
        is_negative = start < stop and characters[start] == ord("-")
        start += is_negative
        if not 0 < stop - start <= 19 or (characters[start] == ord("0") and stop - offsets[row] > 1):
            return False
        magnitude = np.uint64(0)
        for index in range(start, stop):
            digit = np.uint64(characters[index]) - np.uint64(ord("0"))
            if digit > 9:
                return False
            magnitude = magnitude * np.uint64(10) + digit
        if magnitude > np.uint64(2**63 - 1) + np.uint64(is_negative):
            return False
        integers[row] = -np.int64(magnitude) if is_negative else np.int64(magnitude)
    return True


def format_id(value: Any) -> str:
    """Format an id of any Python type as text. An integral value gets no decimal point."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return text.rstrip("0").removesuffix(".") if "." in text else text
    is_exact_float = isinstance(value, float | np.floating) and abs(float(value)) <= MAX_EXACT_FLOAT
    return str(int(value) if is_exact_float and value % 1 == 0 else value)


def _cast_to_text(column: np.ndarray | pa.Array) -> pa.Array:
    return (pa.array(column) if isinstance(column, np.ndarray) else column).cast(pa.large_string())


def _parse_integers_or_null(text: pa.Array) -> pa.Array:
    is_canonical = pc.match_substring_regex(text, r"^(0|-?[1-9][0-9]{0,18})$")
    decimals = pc.if_else(is_canonical, text, None).cast(pa.decimal128(19))
    low, high = (pa.scalar(Decimal(bound), decimals.type) for bound in (-(2**63), 2**63))
    is_in_range = pc.and_(pc.greater_equal(decimals, low), pc.less(decimals, high))
    return pc.if_else(is_in_range, decimals, None).cast(pa.int64())


def _reject_missing_ids(is_missing: np.ndarray) -> None:
    if is_missing.any():
        raise SglError(f"the id at position {is_missing.argmax()} is missing")


def _index_small_ids(source: np.ndarray, target: np.ndarray, bound: int) -> tuple[np.ndarray, ...]:
    """Index the ids in 0..bound-1 by first appearance, so that renaming the nodes changes no result."""
    ids = np.empty(min(bound, 2 * len(source)), np.int64)
    indices = np.empty(len(source), np.int32), np.empty(len(source), np.int32)
    node_count = _assign_indices(source, target, np.zeros(bound, np.int32), ids, indices)
    return ids[:node_count].copy(), *indices


@kernel
def _assign_indices(
    source: np.ndarray, target: np.ndarray, table: np.ndarray, ids: np.ndarray, indices: Endpoints
) -> int:
    """Fill `ids` and `indices`. `table` holds each id's node index plus one, or zero until it appears."""
    source_indices, target_indices = indices
    count = 0
    for row in range(len(source)):
        u, v = np.uint64(source[row]), np.uint64(target[row])
        if table[u] == 0:
            ids[count], table[u], count = u, count + 1, count + 1
        if table[v] == 0:
            ids[count], table[v], count = v, count + 1, count + 1
        source_indices[row], target_indices[row] = table[u] - 1, table[v] - 1
    return count
