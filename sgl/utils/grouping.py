"""Grouping by small integer keys, in linear time on the CPU and with no synchronization on a GPU."""

import numpy as np

from sgl.utils.arrays import Array, create_range, get_namespace, is_on_gpu
from sgl.utils.jit import kernel


def group_by_key(keys: Array, items: Array, key_count: int) -> tuple[Array, Array]:
    """A stable sort. The items of key k are `grouped[offsets[k]:offsets[k + 1]]`; offsets are int32.

    Callers pack every field that they need into the item, so that reading a group causes no cache misses.
    """
    if is_on_gpu(keys):
        sorted_keys, order = keys.int().sort(stable=True)
        bounds = create_range(keys, key_count + 1)
        return get_namespace(keys).searchsorted(sorted_keys, bounds, out_int32=True), items[order]
    offsets, grouped = np.zeros(key_count + 2, np.uint32), np.empty_like(items)
    _counting_sort(np.ascontiguousarray(keys, np.int32).view(np.uint32), items, offsets, grouped)
    return offsets[:-1].view(np.int32), grouped


def list_groups(offsets: Array) -> list[tuple[int, slice]]:
    """Each key that has items, and their slice. It reads `offsets` back from a GPU."""
    bounds = offsets.tolist()
    return [
        (key, slice(start, bounds[key + 1]))
        for key, start in enumerate(bounds[:-1])
        if start < bounds[key + 1]
    ]


@kernel
def _counting_sort(keys: np.ndarray, items: np.ndarray, offsets: np.ndarray, grouped: np.ndarray) -> None:
    counts, cursors = offsets[2:], offsets[1:]
    for row in range(len(keys)):
        counts[keys[row]] += 1
    for key in range(len(counts)):
        counts[key] += cursors[key]
    for row in range(len(keys)):
        index = cursors[keys[row]]
        grouped[index], cursors[keys[row]] = items[row], index + 1
