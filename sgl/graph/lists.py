"""Each node's signed edges in one direction."""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from sgl.utils import Array, is_on_gpu, kernel


class EdgeLists(NamedTuple):
    """Node n's edges are at `starts[n]:starts[n + 1]` of the other int32 arrays, which may be longer."""

    starts: Array
    entries: Array  # neighbor << 1 | is_negative
    rows: Array  # the edge's row in the graph
    reverse_rows: Array  # the row of the opposite edge, or -1; always -1 in an undirected graph

    def select_edges(self, is_selected: Array) -> "EdgeLists":
        """The lists of the edges that `is_selected` marks by row, in the same order. Nothing is sorted."""
        if is_on_gpu(is_selected):
            from sgl.graph.device import select_entries

            starts, indices = select_entries(self.starts, is_selected[self.rows])
            return EdgeLists(starts, *(column[indices] for column in self[1:]))
        selected = EdgeLists(*map(np.empty_like, self))
        count = _copy_selected(is_selected, tuple(self), tuple(selected))
        return EdgeLists(selected.starts, *(column[:count] for column in selected[1:]))


@kernel
def _copy_selected(
    is_selected: np.ndarray, lists: tuple[np.ndarray, ...], out: tuple[np.ndarray, ...]
) -> int:
    starts, entries, rows, reverse_rows = lists
    out_starts, out_entries, out_rows, out_reverse_rows = out
    count, out_starts[0] = uint64(0), 0
    for node in range(len(starts) - 1):
        for index in range(
            uint64(starts[node]), uint64(starts[node + 1])
        ):  # branchless: the next one overwrites
            out_entries[count], out_rows[count] = entries[index], rows[index]
            out_reverse_rows[count] = reverse_rows[index]
            count += uint64(is_selected[uint32(rows[index])])
        out_starts[node + 1] = count
    return int(count)
