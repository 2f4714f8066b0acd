"""Counting on the CPU.

Pairs are grouped by their hub: the endpoint with more neighbors. The hub's relations are written into a
marker array once, and each pair then scans only its shorter list, so a star takes linear time.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy import uint32, uint64

from sgl.backends import layout
from sgl.backends.cpu.simd import LANE_COUNT, add_bytes, create_zero_lanes, flush_lanes, prefetch
from sgl.graph import GraphView
from sgl.graph.adjacency import MIRRORED_RELATION
from sgl.utils import group_by_key, kernel, run_parallel

_CHUNK_SIZE = 4096  # workers take interleaved chunks of this many pairs, which balances heavy-tailed work
_PREFETCH_DISTANCE = 8  # pairs between a prefetch and its use
_MAX_RESCAN_LENGTH = 32  # for a longer list, looking up the reverse pair is cheaper than scanning again
_MAX_SEGMENT = 63  # neighbors whose counts fit in 8-bit lanes: each adds at most 4, to common_edges
_COUNTS_PER_PAGE = 1024
_COLUMN_COUNT = len(layout.FEATURE_NAMES)
_SHARED_START, _SHARED_COUNT = len(layout.DEGREE_NAMES), len(layout.SHARED_NAMES)


def _build_increments() -> np.ndarray:
    """[side, hub's relation << 4 | other's relation, lane], flat; no row spans two cache lines."""
    buffer, shared = np.zeros(513 * LANE_COUNT, np.uint8), layout.SHARED_INCREMENTS
    table = buffer[-buffer.ctypes.data % LANE_COUNT :][: 512 * LANE_COUNT]
    table.reshape(512, -1)[:, :_SHARED_COUNT] = np.vstack([shared, shared[:, layout.REVERSED_COLUMNS]])
    return table


_INCREMENTS = _build_increments()


@cache
def _build_own_edge_table(directed: bool) -> np.ndarray:
    """[side, relation, hub or other, degree]."""
    own = layout.build_own_edge_degrees(directed).reshape(16, 2, 4)
    return np.stack([own, own[MIRRORED_RELATION, ::-1]])


def fill_counts(
    view: GraphView, source: np.ndarray, target: np.ndarray, out: np.ndarray, weights: np.ndarray | None
) -> None:
    adjacency = view.index.adjacency
    sizes = adjacency.sizes

    def group_or_prefault(worker: int, worker_count: int) -> Any:
        if worker == 0:
            return _group_by_hub(source, target, sizes)
        # Page faults are slow, so the other workers trigger those of `out` while worker 0 groups.
        return np.array_split(out.reshape(-1)[::_COUNTS_PER_PAGE], worker_count - 1)[worker - 1].fill(0)

    hubs, items = run_parallel(group_or_prefault, len(source) // 8)[0]
    lists = adjacency.starts, sizes, view.entries
    tables = view.degrees, _build_own_edge_table(view.index.directed), _INCREMENTS, layout.REVERSED_COLUMNS
    edge_values = None if weights is None else adjacency.rows, weights

    def run_worker(worker: int, worker_count: int) -> None:
        scratch = np.zeros(len(sizes), np.uint8), np.zeros(len(sizes), uint32)
        arguments: list[Any] = [items, hubs, *lists, *tables, *edge_values, *scratch, out]
        _count_pairs(worker, worker_count, *arguments)

    run_parallel(run_worker, len(items))


def _group_by_hub(source: np.ndarray, target: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hubs, items = np.empty(len(source), np.int32), np.empty(len(source), np.int64)
    _select_hubs(source.view(uint32), target.view(uint32), sizes, hubs, items)
    if len(hubs) * 16 < len(sizes):  # for few pairs, avoid a counting sort's pass over all nodes
        return hubs, items[np.argsort(hubs)]
    return hubs, group_by_key(hubs, items, len(sizes))[1]


@kernel
def _select_hubs(
    source: np.ndarray, target: np.ndarray, sizes: np.ndarray, hubs: np.ndarray, items: np.ndarray
) -> None:
    """Write each pair's hub, and its item: `row << 32 | other << 1 | side`. Side is 1 if the hub is v."""
    for row in range(len(source)):
        u, v = np.int64(source[row]), np.int64(target[row])
        # The node index breaks ties, so that (u, v) and (v, u) have the same hub.
        side = np.int64(np.int64(sizes[source[row]]) << 32 | u < np.int64(sizes[target[row]]) << 32 | v)
        hubs[row] = u + side * (v - u)
        items[row] = row << 32 | (v + side * (u - v)) << 1 | side


@kernel
def _count_pairs(
    worker: int,
    worker_count: int,
    items: np.ndarray,
    hubs: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    entries: np.ndarray,
    degrees: np.ndarray,
    own_edge: np.ndarray,
    increments: np.ndarray,
    reversed_columns: np.ndarray,
    edge_rows: Any,
    weights: np.ndarray | None,
    marks: np.ndarray,
    last_step: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the counts of this worker's chunks of `items`, which are grouped by hub.

    By node, `marks` has the hub's relation in its high bits, and `last_step` the last step as `other`.
    """
    if weights is not None:  # Numba prunes these branches when `weights` is None
        hub_indices, sums = np.empty(len(sizes), uint32), np.zeros(16)
    hub, hub_step = uint32(len(sizes) - 1), 0
    for chunk_start in range(worker * _CHUNK_SIZE, len(items), worker_count * _CHUNK_SIZE):
        for step in range(chunk_start, min(chunk_start + _CHUNK_SIZE, len(items))):
            far_item = items[uint64(min(step + 2 * _PREFETCH_DISTANCE, len(items) - 1))]
            near_item = items[uint64(min(step + _PREFETCH_DISTANCE, len(items) - 1))]
            prefetch(hubs, far_item >> 32)
            prefetch(out, (far_item >> 32) * _COLUMN_COUNT)
            prefetch(out, (far_item >> 32) * _COLUMN_COUNT + _COLUMN_COUNT // 2)
            prefetch(out, (far_item >> 32) * _COLUMN_COUNT + _COLUMN_COUNT - 1)
            prefetch(starts, uint32(far_item) >> 1)
            prefetch(sizes, uint32(far_item) >> 1)
            prefetch(degrees, (uint32(far_item) >> 1) * 4)
            for cache_line in range(3):
                prefetch(entries, starts[uint32(near_item) >> uint32(1)] + 16 * cache_line)

            item = uint64(items[uint64(step)])
            row, other, side = item >> uint64(32), uint32(item) >> uint32(1), item & uint64(1)
            if hubs[row] != hub:
                for index in range(uint64(starts[hub]), uint64(starts[hub] + sizes[hub])):
                    marks[entries[index] >> uint32(4)] = 0
                hub, hub_step = uint32(hubs[row]), step
                for index in range(uint64(starts[hub]), uint64(starts[hub] + sizes[hub])):
                    marks[entries[index] >> uint32(4)] = entries[index] << uint32(4)
                    if weights is not None:
                        hub_indices[entries[index] >> uint32(4)] = index
            relation = uint64(marks[other] >> 4)
            hub_offset, other_offset = uint64(4) * side, uint64(4) - uint64(4) * side
            for column in range(uint64(4)):
                out[row, hub_offset + column] = degrees[hub, column] - own_edge[side, relation, 0, column]
                out[row, other_offset + column] = degrees[other, column] - own_edge[side, relation, 1, column]

            start, stop = uint64(starts[other]), uint64(starts[other] + sizes[other])
            if stop - start > _MAX_RESCAN_LENGTH:
                previous = last_step[other]
                last_step[other] = step
                if previous > hub_step and (items[previous] ^ np.int64(item)) & 1:  # reuse (v, u)'s counts
                    reverse_row = uint64(items[previous] >> 32)
                    for column in range(_SHARED_COUNT):
                        reverse_column = uint32(_SHARED_START + reversed_columns[column])
                        out[row, _SHARED_START + column] = out[reverse_row, reverse_column]
                    continue
            for column in range(_SHARED_START, _COLUMN_COUNT):
                out[row, column] = 0
            table = increments[side * uint64(256 * LANE_COUNT) :]  # the half for the hub's side
            while start < stop:
                segment_stop, lanes = min(start + uint64(_MAX_SEGMENT), stop), create_zero_lanes()
                for index in range(start, segment_stop):  # branchless: an unmarked neighbor adds zeros
                    entry = entries[index]
                    relations = marks[entry >> uint32(4)] | entry & uint32(15)
                    lanes = add_bytes(table, relations * uint32(LANE_COUNT), lanes)
                flush_lanes(out, row * uint64(_COLUMN_COUNT) + uint64(_SHARED_START), lanes, _SHARED_COUNT)
                start = segment_stop
            if weights is not None:
                lists = entries, edge_rows, marks, hub_indices
                _sum_triads(lists, starts[other], stop, side, increments, weights, sums)
                for triad in range(16):
                    out[row, 10 + triad] = sums[triad]


@kernel
def _sum_triads(
    lists: tuple[np.ndarray, ...],
    start: int,
    stop: Any,
    side: Any,
    increments: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Scan `entries[start:stop]` again, and write to `sums` each triad type's sum of products of weights."""
    entries, edge_rows, marks, hub_indices = lists
    sums[:] = 0
    for index in range(np.int64(start), np.int64(stop)):
        neighbor = entries[index] >> 4
        if marks[neighbor]:
            offset = LANE_COUNT * (256 * np.int64(side) + (marks[neighbor] | entries[index] & 15)) + 2
            hub_index = np.int64(hub_indices[neighbor])
            u_index, v_index = (index, hub_index) if side else (hub_index, index)
            for triad in range(16):
                if increments[offset + triad]:
                    u_row, v_row = edge_rows[u_index, triad // 8], edge_rows[v_index, 1 - triad // 4 % 2]
                    sums[triad] += weights[u_row] * weights[v_row]
