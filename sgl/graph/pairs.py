"""Ordered pairs of nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgl.graph.column_names import infer_role, is_item_name
from sgl.graph.columns import HostColumn, export_host_state, get_stored
from sgl.graph.ids import Endpoints, NodeIds, index_nodes
from sgl.utils import Array, SglError, find_nonzero, get_device, get_namespace, is_on_gpu, to_device, to_numpy


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """Acts as an n x 2 array of node ids. It stores node indices, so its own graph needs no id lookup."""

    nodes: NodeIds
    source: HostColumn[np.ndarray] = HostColumn()
    target: HostColumn[np.ndarray] = HostColumn()

    __getstate__ = export_host_state

    @classmethod
    def from_any(cls, pairs: Any) -> Pairs:
        """Convert an n x 2 array, tensor or list of ids, or a DataFrame."""
        return pairs if isinstance(pairs, Pairs) else cls(*index_nodes(*_select_id_columns(pairs)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 2

    def __len__(self) -> int:
        return len(get_stored(self, "source")[0])

    @property
    def device(self) -> str:
        return get_device(get_stored(self, "source")[0])

    def has_columns(self, source: Array, target: Array) -> bool:
        """Whether the pairs are stored in these very arrays."""
        own_source, own_target = get_stored(self, "source", "target")
        return own_source is source and own_target is target

    def convert_rows(self, rows: Any) -> Any:
        """Convert a slice, a mask or row indices to a key for the stored columns."""
        if self.device == "cpu":
            return to_numpy(rows) if hasattr(rows, "__array__") else rows
        if isinstance(rows, slice):
            if rows.step in (None, 1):
                return rows
            rows = np.arange(*rows.indices(len(self)))
        rows = to_device(rows, self.device)
        if rows.dtype != get_namespace(rows).bool:
            return rows.long()
        if len(rows) != len(self):
            raise IndexError(f"the mask has {len(rows):,} values for {len(self):,} rows")
        return find_nonzero(rows)

    def __getitem__(self, key: Any) -> Any:
        """Slices, masks and arrays of rows give `Pairs`; any other key gives ids, as an array would."""
        if isinstance(key, tuple):
            return np.asarray(self)[key]
        if isinstance(key, int | np.integer):
            return self.nodes.values[[self.source[key], self.target[key]]]
        rows = self.convert_rows(key)
        return Pairs(self.nodes, *(column[rows] for column in get_stored(self, "source", "target")))

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.asarray(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.nodes.values[np.stack([self.source, self.target], axis=1)], dtype)

    def __repr__(self) -> str:
        return f"Pairs({np.asarray(self[:5]).tolist()}{', ...' if len(self) > 5 else ''})"

    def tolist(self) -> list[list[Any]]:
        return np.asarray(self).tolist()

    def to_frame(self) -> pd.DataFrame:
        """Return the node ids as the columns `source` and `target`."""
        take = self.nodes.take
        return pd.DataFrame({"source": take(self.source, 0), "target": take(self.target, 1)})

    def find_indices(self, nodes: NodeIds, device: str = "cpu") -> Endpoints:
        """Return both columns as indices into `nodes`, on `device`, with `len(nodes)` for an unknown id."""
        columns, index_maps = [], {}
        for side, indices in enumerate(get_stored(self, "source", "target")):
            if nodes is not self.nodes:
                (own_ids, own_offset), (new_ids, offset) = self.nodes.get_side(side), nodes.get_side(side)
                (ids,) = get_stored(own_ids, "values")
                indices = to_device(indices, get_device(ids)) - own_offset
                if len(own_ids) > 2 * len(self):  # a few pairs of a large graph
                    indices = new_ids.find(ids[indices], get_device(ids))
                else:
                    if (own_ids, new_ids) not in index_maps:
                        index_maps[own_ids, new_ids] = new_ids.find(ids, get_device(ids))
                    indices = index_maps[own_ids, new_ids][indices]
                if new_ids is not nodes:
                    indices = get_namespace(indices).where(
                        indices < len(new_ids), indices + offset, len(nodes)
                    )
            indices = to_device(indices, device)
            columns.append(np.ascontiguousarray(indices) if device == "cpu" else indices.contiguous())
        return columns[0], columns[1]


def _select_id_columns(pairs: Any) -> tuple[Any, Any]:
    """Return the sources and the targets. A DataFrame's column names take precedence over their order."""
    if isinstance(pairs, pd.DataFrame):
        names = [str(name) for name in pairs.columns]
        items_as_targets = ("target" if is_item_name(name) else infer_role(name) for name in names)
        for candidate in (map(str.lower, names), map(infer_role, names), items_as_targets):
            roles = list(candidate)
            if roles.count("source") == roles.count("target") == 1:
                return pairs.iloc[:, roles.index("source")], pairs.iloc[:, roles.index("target")]
        if pairs.shape[1] == 2:
            return pairs.iloc[:, 0], pairs.iloc[:, 1]
    # Without dtype=object, NumPy would round a list that mixes large and negative integers.
    table = pairs
    if not is_on_gpu(pairs):
        table = to_numpy(pairs) if hasattr(pairs, "__array__") else np.array(list(pairs), object)
    if table.shape == (0,):
        table = table.reshape(0, 2)
    if table.ndim != 2 or table.shape[1] != 2:
        raise SglError(
            f"pairs must be n x 2, a source and a target in each row, not of shape {tuple(table.shape)}"
        )
    return table[:, 0], table[:, 1]
