"""Edge lookup by endpoints: a hash table of row indices with linear probing, at 8 bytes per edge."""

import numpy as np
from numpy import uint64

from sgl.graph.ids import Endpoints
from sgl.utils import kernel

_HASH_MULTIPLIER = uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio


class EdgeLookup:
    """An index of edges whose endpoints are int32 node indices. No pair may be repeated."""

    def __init__(self, source: np.ndarray, target: np.ndarray, directed: bool) -> None:
        self._table = np.full(2 * len(source) + 1, -1, np.int32), (source, target), directed
        _probe(*self._table, (source, target), np.empty(0, np.int32))

    def find_rows(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the row of each pair's edge, or -1."""
        pairs = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
        rows = np.empty(len(source), np.int32)
        _probe(*self._table, pairs, rows)
        return rows


@kernel
def _probe(slots: np.ndarray, edges: Endpoints, directed: bool, pairs: Endpoints, rows: np.ndarray) -> None:
    """Fill `rows` with the row of each pair. If `rows` is empty, insert the pairs into `slots` instead."""
    (edge_source, edge_target), (source, target) = edges, pairs
    for index in range(len(source)):
        u, v = source[index], target[index]
        high, low = (u, v) if directed or u < v else (v, u)
        key = (uint64(high) << uint64(32) | uint64(low)) * _HASH_MULTIPLIER
        slot = ((key ^ key >> uint64(32)) * _HASH_MULTIPLIER >> uint64(32)) * uint64(len(slots)) >> uint64(32)
        while slots[slot] >= 0:
            if len(rows):
                edge_u, edge_v = edge_source[slots[slot]], edge_target[slots[slot]]
                if (edge_u == u and edge_v == v) or (edge_u == v and edge_v == u and not directed):
                    break
            slot = slot + uint64(1) if slot + uint64(1) < len(slots) else uint64(0)
        if len(rows):
            rows[index] = slots[slot]
        else:
            slots[slot] = index
