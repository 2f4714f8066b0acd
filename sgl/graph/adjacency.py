"""Adjacency lists, with both directions of a link merged into one entry.

An entry has 32 bits: `neighbor << 4 | relation`. The relation's low two bits describe the edge to the
neighbor, and its high two bits the edge from it. Merging also detects repeated and mirrored pairs.
"""

from functools import cached_property

import numpy as np
from numpy import uint32, uint64

from sgl.utils import group_by_key, kernel, run_parallel

ABSENT, POSITIVE, NEGATIVE, UNKNOWN = range(4)
IN, OUT = np.divmod(np.arange(16), 4)
"""[relation]: the state of its incoming edge, and of its outgoing edge."""

MIRRORED_RELATION = (OUT << 2 | IN).astype(np.uint8)
"""[relation]: the same link from the neighbor's side."""

DEGREE_INCREMENTS = np.c_[OUT == POSITIVE, OUT == NEGATIVE, IN == POSITIVE, IN == NEGATIVE].astype(np.int32)
"""[relation]: what one neighbor adds to a node's four degrees."""

_BLOCK_SIZE = 4096  # blocks of nodes are assigned to workers round-robin, which balances heavy-tailed work


def get_source_relations(directed: bool) -> np.ndarray:
    """[sign + 1]: the relation of an edge at its source. An undirected edge sets both directions."""
    relations = np.array([NEGATIVE, UNKNOWN, POSITIVE], np.uint8)
    return relations if directed else relations | MIRRORED_RELATION[relations]


class Adjacency:
    """Node n's entries are the first `sizes[n]` from `starts[n]`, unsorted. The last node is the unseen one.

    Attributes:
        degrees: [node]: the positive and negative out-degree, then the positive and negative in-degree.
        relation_counts: [incoming state, outgoing state]: the number of entries.
        has_repeats: Whether two edges join one pair, in which case the other attributes are invalid.
    """

    def __init__(
        self, source: np.ndarray, target: np.ndarray, sign: np.ndarray, node_count: int, directed: bool
    ) -> None:
        self._edges, self._directed, forward = (source, target), directed, get_source_relations(directed)
        # Two entries per edge, for fewer than 2^31 edges, keep every offset within uint32.
        self.starts, self.entries = np.zeros(node_count + 2, uint32), np.empty(2 * len(source), uint32)
        edges = source.view(uint32), target.view(uint32), sign
        _scatter_edges(*edges, forward, MIRRORED_RELATION[forward], self.starts, self.entries)
        self.sizes = np.empty(node_count + 1, uint32)
        self.degrees = np.empty((node_count + 1, 4), np.int32)

        def merge_lists(worker: int, worker_count: int) -> np.ndarray:
            lists = self.starts, self.sizes, self.entries
            relations, counts = np.zeros(node_count + 1, np.uint8), np.zeros(16, np.int64)
            _merge_entries(worker, worker_count, *lists, relations, DEGREE_INCREMENTS, self.degrees, counts)
            return counts

        self.relation_counts = np.sum(run_parallel(merge_lists, len(source) // 8), axis=0).reshape(4, 4)
        self.has_repeats = self.relation_counts[:, POSITIVE:].sum() < len(source) * (1 if directed else 2)

    @cached_property
    def rows(self) -> np.ndarray:
        """[entries, 2]: the row of each entry's outgoing edge and of its incoming edge, or -1."""
        rows, positions = np.full((len(self.entries), 2), -1, np.int32), np.empty(len(self.sizes), uint32)
        for side, (nodes, neighbors) in enumerate((self._edges, self._edges[::-1])):
            items = np.arange(0, len(nodes) << 32, 1 << 32)
            items |= neighbors
            groups = group_by_key(nodes, items, len(self.sizes))
            lists = self.starts, self.sizes, self.entries
            columns = (side, side) if self._directed else (0, 1)
            _write_rows(*groups, *lists, *columns, positions, rows)
        return rows

    def hide_edges(self, keys: np.ndarray, start: int, span: int) -> tuple[np.ndarray, np.ndarray]:
        """`entries` and `degrees` without the edges whose key is from `start` to `start + span - 1`.

        An entry whose edges are all hidden remains, with the relation 0, which adds nothing to any count.
        """
        entries, degrees = np.empty_like(self.entries), np.empty_like(self.degrees)
        lists = self.starts, self.sizes, self.entries, self.rows
        increments = DEGREE_INCREMENTS.view(np.int64)
        _mask_entries(lists, keys, start, span, increments, entries, degrees.view(np.int64))
        return entries, degrees


@kernel
def _mask_entries(
    lists: tuple[np.ndarray, ...],
    keys: np.ndarray,
    hidden_start: int,
    hidden_span: int,
    increments: np.ndarray,
    out: np.ndarray,
    degrees: np.ndarray,
) -> None:
    """`increments` and `degrees` are viewed as int64, so that one addition advances two degrees."""
    starts, sizes, entries, rows = lists
    for node in range(len(sizes)):
        out_degrees = in_degrees = 0
        for index in range(uint64(starts[node]), uint64(starts[node] + sizes[node])):
            # An absent edge has no bits to clear, so any key serves it.
            is_out_hidden = uint32(keys[uint32(max(rows[index, 0], 0))] - hidden_start) < uint32(hidden_span)
            is_in_hidden = uint32(keys[uint32(max(rows[index, 1], 0))] - hidden_start) < uint32(hidden_span)
            out[index] = entry = entries[index] & ~uint32(3 * is_out_hidden + 12 * is_in_hidden)
            out_degrees += increments[entry & uint32(15), 0]
            in_degrees += increments[entry & uint32(15), 1]
        degrees[node, 0], degrees[node, 1] = out_degrees, in_degrees


@kernel
def _write_rows(
    offsets: np.ndarray,
    items: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    entries: np.ndarray,
    first_column: int,
    second_column: int,
    positions: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Write each of a node's `items`, `row << 32 | neighbor`, to two columns of that neighbor's entry."""
    for node in range(len(sizes)):
        if offsets[node] < offsets[node + 1]:
            for index in range(uint64(starts[node]), uint64(starts[node] + sizes[node])):
                positions[entries[index] >> uint32(4)] = index
            for index in range(uint64(offsets[node]), uint64(offsets[node + 1])):
                position = positions[uint32(items[index])]
                rows[position, first_column] = rows[position, second_column] = items[index] >> 32


@kernel
def _scatter_edges(
    source: np.ndarray,
    target: np.ndarray,
    sign: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Add each edge to the lists of both its endpoints."""
    for row in range(len(source)):
        starts[source[row]] += 1
        starts[target[row]] += 1
    for node in range(len(starts) - 1):
        starts[node + 1] += starts[node]
    for row in range(len(source)):  # each list fills from its end, which leaves `starts` at its start
        u, v, sign_index = source[row], target[row], uint32(sign[row] + 1)
        starts[u] -= 1
        entries[starts[u]] = v << 4 | forward[sign_index]
        starts[v] -= 1
        entries[starts[v]] = u << 4 | backward[sign_index]


@kernel
def _merge_entries(
    worker: int,
    worker_count: int,
    starts: np.ndarray,
    sizes: np.ndarray,
    entries: np.ndarray,
    relations: np.ndarray,
    degree_increments: np.ndarray,
    degrees: np.ndarray,
    relation_counts: np.ndarray,
) -> None:
    """Merge the two entries of each reciprocated link in place. Fill `degrees` and `relation_counts`."""
    for block_start in range(worker * _BLOCK_SIZE, len(sizes), worker_count * _BLOCK_SIZE):
        for node in range(block_start, min(block_start + _BLOCK_SIZE, len(sizes))):
            start = stop = uint64(starts[node])
            for index in range(start, uint64(starts[node + 1])):
                entry = entries[index]
                neighbor = entry >> uint32(4)
                previous = relations[neighbor]
                relations[neighbor] = previous | (entry & uint32(15))
                entries[stop] = entry
                stop += uint64(previous == 0)
            out_positive = out_negative = in_positive = in_negative = 0
            for index in range(start, stop):
                neighbor = entries[index] >> uint32(4)
                merged, relations[neighbor] = relations[neighbor], 0
                entries[index] |= merged
                relation_counts[merged] += 1
                out_positive += degree_increments[merged, 0]
                out_negative += degree_increments[merged, 1]
                in_positive += degree_increments[merged, 2]
                in_negative += degree_increments[merged, 3]
            sizes[node] = stop - start
            degrees[node, 0], degrees[node, 1] = out_positive, out_negative
            degrees[node, 2], degrees[node, 3] = in_positive, in_negative
