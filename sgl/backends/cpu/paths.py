"""The path sums of `sgl.backends.paths` on the CPU."""

import numpy as np
from numpy import float32, uint32, uint64
from torch import Tensor, from_numpy

from sgl.backends.cpu.simd import add_scaled_words, create_zero_sums, get_sum, prefetch
from sgl.backends.paths import MAX_ENDPOINT_DEGREE, MAX_MIDDLE_DEGREE, PathLists
from sgl.utils import kernel, run_parallel

_CHUNK_SIZE = 32  # sources that a worker takes at a time
_PREFETCH_DISTANCE = 3  # lists between a prefetch and its use


def sum_paths(lists: PathLists, source: Tensor, target: Tensor) -> Tensor:
    sources, out = source.numpy(), np.empty((len(source), 4, 3), np.float32)
    rows = np.sort(sources.astype(np.int64) << 32 | np.arange(len(sources))).astype(np.int32)
    starts = np.flatnonzero(np.diff(sources[rows], prepend=-1, append=-1)).astype(np.int32)
    arrays = [
        sources[rows[starts[:-1]]],
        starts,
        rows,
        target.numpy()[rows],
        *(t.numpy() for t in lists),
        out,
    ]
    unsigned = tuple(array.view(uint32) if array.dtype == np.int32 else array for array in arrays)
    run_parallel(_sum_paths, 16 * len(source), unsigned)
    return from_numpy(out)


@kernel
def _get_list_range(starts: np.ndarray, node: int, max_length: int) -> tuple[uint64, uint64]:
    return uint64(starts[node]), uint64(min(starts[node + 1], starts[node] + max_length))


@kernel
def _prefetch_list(entries: np.ndarray, start: int) -> None:
    for cache_line in range(4):
        prefetch(entries, start + 16 * cache_line)


@kernel
def _sum_paths(worker: int, worker_count: int, arrays: tuple[np.ndarray, ...]) -> None:
    """Write the sums of this worker's sources. `arrays` holds the groups, the `PathLists` and the result."""
    sources, group_starts, rows, targets = arrays[:4]
    out_starts, out_entries, in_starts, in_entries, weights, rater_weights, residuals, out = arrays[4:]
    scores = np.zeros(len(weights), uint64)
    half_scores = scores.view(uint32)  # indexed by entry: [w -> x is positive, w -> x is negative]
    for chunk_start in range(worker * _CHUNK_SIZE, len(sources), worker_count * _CHUNK_SIZE):
        for group in range(chunk_start, min(chunk_start + _CHUNK_SIZE, len(sources))):
            pairs = range(uint64(group_starts[group]), uint64(group_starts[group + 1]))
            first_edge, edge_stop = _get_list_range(out_starts, sources[group], MAX_ENDPOINT_DEGREE)
            max_length = MAX_ENDPOINT_DEGREE if first_edge < edge_stop else 0
            for pair in pairs:
                upcoming = in_starts[
                    targets[min(pair + uint64(_PREFETCH_DISTANCE), uint64(len(targets) - 1))]
                ]
                _prefetch_list(in_entries, upcoming)
                _prefetch_list(residuals, upcoming)
                for index in range(*_get_list_range(in_starts, targets[pair], max_length)):
                    scores[in_entries[index] >> uint32(1)] = 0

            for edge in range(first_edge, edge_stop):
                upcoming = out_entries[
                    min(edge + uint64(_PREFETCH_DISTANCE), edge_stop - uint64(1))
                ] >> uint32(1)
                _prefetch_list(in_entries, in_starts[upcoming])
                x = out_entries[edge] >> uint32(1)
                weight = uint32(weights[x] << 16 * (out_entries[edge] & 1))
                for index in range(*_get_list_range(in_starts, x, MAX_MIDDLE_DEGREE)):
                    half_scores[in_entries[index]] += weight

            for pair in pairs:
                positive = negative = residual = create_zero_sums()
                for index in range(*_get_list_range(in_starts, targets[pair], max_length)):
                    w = in_entries[index] >> uint32(1)
                    negative_weight = rater_weights[w] * float32(in_entries[index] & uint32(1))
                    positive = add_scaled_words(positive, scores[w], rater_weights[w] - negative_weight)
                    negative = add_scaled_words(negative, scores[w], negative_weight)
                    residual = add_scaled_words(residual, scores[w], rater_weights[w] * residuals[index])
                for lane in range(4):
                    out[rows[pair], lane, 0], out[rows[pair], lane, 1] = (
                        get_sum(positive, lane),
                        get_sum(negative, lane),
                    )
                    out[rows[pair], lane, 2] = get_sum(residual, lane)
