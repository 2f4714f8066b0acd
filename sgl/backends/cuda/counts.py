"""Counting on a GPU."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from sgl.backends import layout
from sgl.backends.cuda import runtime
from sgl.graph import GraphView
from sgl.utils import create_range, get_constant, group_by_key

_MAX_SEGMENT = 8192  # list entries that are added up in 16-bit lanes
# (kernel name, threads per pair, maximum length of the pair's shorter list). The last bin is unbounded.
BINS = (
    ("count_by_thread", 1, 4),
    ("count_by_octet", 8, 96),
    ("count_by_warp", runtime.WARP_SIZE, 1024),
    ("count_by_block", runtime.BLOCK_SIZE, 2**31),
)
_C_TYPES = {torch.float32: "float", torch.int32: "int", torch.int8: "int8"}
# Each row as five 64-bit words of 16-bit lanes, so that one addition advances four counts.
_INCREMENTS = np.ascontiguousarray(np.pad(layout.SHARED_INCREMENTS, ((0, 0), (0, 2))), np.uint16).view(
    np.int64
)


def get_source(count_type: torch.dtype, key_type: torch.dtype, is_weighted: bool) -> runtime.KernelSource:
    types = f"-DCOUNT={_C_TYPES[count_type]}", f"-DKEY={_C_TYPES[key_type]}"
    return runtime.KernelSource(
        "count_pairs.cu", (*types, f"-DWEIGHTED={is_weighted:d}", f"-DMAX_SEGMENT={_MAX_SEGMENT}")
    )


@cache
def _list_tables(directed: bool) -> list[tuple[tuple[int, ...], str]]:
    tables = layout.build_own_edge_degrees(directed), _INCREMENTS
    return [(tuple(table.ravel().tolist()), table.dtype.name) for table in tables]


def fill_counts(view: GraphView, source: Tensor, target: Tensor, out: Tensor, weights: Tensor | None) -> None:
    """The bins' sizes stay on the device, so each grid suits all the pairs, and loops over its own bin."""
    adjacency, device = view.index.adjacency, view.index.device
    shorter_sizes = torch.minimum(adjacency.sizes[source], adjacency.sizes[target])
    bins = torch.bucketize(shorter_sizes, get_constant(tuple(bound for *_, bound in BINS), "int64", device))
    offsets, rows = group_by_key(bins, create_range(source, len(source)), len(BINS))
    tables = [get_constant(*table, device) for table in _list_tables(view.index.directed)]
    edge_rows = None if view.keys is None and weights is None else adjacency.rows
    edge_values = edge_rows, view.keys, np.int32(view.start), np.int32(view.span), weights
    arguments = source, target, adjacency.starts, view.entries, view.degrees, *tables, *edge_values, out
    code = get_source(out.dtype, torch.int8 if view.keys is None else view.keys.dtype, weights is not None)
    for index, (name, threads_per_pair, _) in enumerate(BINS):
        block_count = runtime.count_blocks(len(source) * threads_per_pair, source.device)
        runtime.launch_kernel(code, name, block_count, [rows, offsets[index:], *arguments])
