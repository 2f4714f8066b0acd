"""The product of an unweighted adjacency matrix and a dense one."""

import numpy as np
from numpy import uint32, uint64

from sgl.backends.cpu.simd import prefetch
from sgl.utils import kernel

_PREFETCH_DISTANCE = 16  # entries between a prefetch and its use
_CACHE_LINE_VALUES = 8


@kernel
def multiply_lists(starts: np.ndarray, entries: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each list of an `EdgeLists`, the sum of its neighbors' rows of the float64 `table`.

    SciPy's product waits for each row in turn once `table` exceeds the cache. This one prefetches them.
    """
    out, width = np.zeros((len(starts) - 1, table.shape[1])), table.shape[1]
    for node in range(len(out)):
        for index in range(starts[node], starts[node + 1]):
            prefetch_row = entries[uint64(min(index + _PREFETCH_DISTANCE, len(entries) - 1))] >> 1
            for column in range(0, width + _CACHE_LINE_VALUES - 1, _CACHE_LINE_VALUES):
                prefetch(table, prefetch_row * width + column)
            row = uint32(entries[uint64(index)] >> 1)
            for column in range(width):
                out[node, column] += table[row, column]
    return out
