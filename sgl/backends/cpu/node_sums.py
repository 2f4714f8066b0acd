"""The sums of `sgl.backends.node_sums` on the CPU."""

import numpy as np
from numpy import float32, uint32, uint64
from torch import Tensor

from sgl.utils import kernel, run_parallel

_CHUNK_SIZE = 4096  # workers take interleaved chunks of this many nodes
_ENTRIES_PER_ITEM = 32  # for `run_parallel`: an entry costs far less than a pair


def fill_neighbor_sums(
    starts: Tensor, entries: Tensor, table: Tensor, weights: Tensor | None, out: Tensor
) -> None:
    weights = table.new_empty(0) if weights is None else weights
    run_parallel(
        _sum_neighbors,
        len(entries) // _ENTRIES_PER_ITEM,
        _convert_to_arrays(starts, entries, table, weights, out),
    )


def fill_residual_sums(*tensors: Tensor) -> None:
    run_parallel(_sum_residuals, len(tensors[1]) // _ENTRIES_PER_ITEM, _convert_to_arrays(*tensors))


def _convert_to_arrays(starts: Tensor, entries: Tensor, *floats: Tensor) -> tuple[np.ndarray, ...]:
    return starts.numpy().view(uint32), entries.numpy().view(uint32), *(tensor.numpy() for tensor in floats)


@kernel
def _sum_neighbors(worker: int, worker_count: int, arrays: tuple[np.ndarray, ...]) -> None:
    starts, entries, table, weights, out = arrays
    for chunk_start in range(worker * _CHUNK_SIZE, len(out), worker_count * _CHUNK_SIZE):
        for first in range(uint64(0), uint64(table.shape[1]), uint64(4)):
            c0, c1, c2, c3 = first, first + uint64(1), first + uint64(2), first + uint64(3)
            for node in range(uint64(chunk_start), uint64(min(chunk_start + _CHUNK_SIZE, len(out)))):
                p0 = p1 = p2 = p3 = n0 = n1 = n2 = n3 = float32(0)  # scalars stay in registers
                for index in range(uint64(starts[node]), uint64(starts[node + uint64(1)])):
                    row, weight = entries[index] >> uint32(1), weights[index] if len(weights) else float32(1)
                    n = weight * float32(entries[index] & uint32(1))
                    p, a, b, c, d = weight - n, table[row, c0], table[row, c1], table[row, c2], table[row, c3]
                    p0, p1, p2, p3 = p0 + p * a, p1 + p * b, p2 + p * c, p3 + p * d
                    n0, n1, n2, n3 = n0 + n * a, n1 + n * b, n2 + n * c, n3 + n * d
                out[node, 0, c0], out[node, 0, c1], out[node, 0, c2], out[node, 0, c3] = p0, p1, p2, p3
                out[node, 1, c0], out[node, 1, c1], out[node, 1, c2], out[node, 1, c3] = n0, n1, n2, n3


@kernel
def _sum_residuals(worker: int, worker_count: int, arrays: tuple[np.ndarray, ...]) -> None:
    starts, entries, own_odds, neighbor_odds, residuals, out = arrays
    for chunk_start in range(worker * _CHUNK_SIZE, len(own_odds), worker_count * _CHUNK_SIZE):
        for node in range(uint64(chunk_start), uint64(min(chunk_start + _CHUNK_SIZE, len(own_odds)))):
            gradient, curvature, odds = float32(0), float32(0), own_odds[node]
            for index in range(uint64(starts[node]), uint64(starts[node + uint64(1)])):
                entry = entries[index]
                p = float32(1) / (float32(1) + odds * neighbor_odds[entry >> uint32(1)])
                residuals[index] = residual = float32(~entry & uint32(1)) - p
                gradient, curvature = gradient + residual, curvature + p * (float32(1) - p)
            out[0, node], out[1, node] = gradient, curvature
