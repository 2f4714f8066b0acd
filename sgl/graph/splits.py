"""Test splits, folds and time steps. No split depends on whether a sign is positive or negative."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sgl.graph.columns import EdgeTable
from sgl.graph.index import ALL_LATER_KEYS, GraphIndex, GraphView
from sgl.graph.signed_graph import SignedGraph, validate_graph
from sgl.utils import (
    Array,
    InsufficientDataError,
    SglError,
    cast_array,
    count_by_key,
    create_full,
    create_range,
    find_nonzero,
    format_option,
    get_device,
    get_namespace,
    group_by_key,
    hash_integers,
    is_on_gpu,
    list_groups,
    to_device,
    track_progress,
)
from sgl.utils.validation import validate_integer, validate_number

TEST_SIZE = 0.2
FOLD_COUNT = 10
MAX_TRAINING_ROWS = 1_500_000
TOO_FEW_TIMES_MESSAGE = "split=time needs more distinct times: some to train on, and later ones to predict"
_REPLAY_EDGE_BUDGET = 12_000_000
_HISTORY_EDGE_BUDGET = 15_000_000
_MIN_HISTORY_STEPS = 20
_CPU_HASH_ROWS, _GPU_HASH_ROWS = 2**15, 2**26
_SAMPLING_LEVELS = 2**30

Split = tuple[GraphView, Array]
"""A view of a graph, and the rows that it hides and whose features are computed from it."""


@dataclass(frozen=True, eq=False)
class Splits:
    """An iterable of `Split`, with one for each key that has rows. All the views share `index`.

    Attributes:
        keys, span: As in `GraphView`.
        rows: The rows of every split, in order.
        groups: Each split's key, and its slice of `rows`.
    """

    index: GraphIndex
    keys: Array
    span: int
    rows: Array
    groups: list[tuple[int, slice]]

    def __iter__(self) -> Iterator[Split]:
        label = "Computing out-of-fold features" if self.span == 1 else "Replaying history"
        for key, rows in track_progress(self.groups, label, len(self.groups)):
            yield GraphView(self.index, self.keys, key, self.span), self.rows[rows]

    def select_rows(self, mask: Array) -> "Splits":
        """The same splits, with only the rows that `mask` marks. A split with no such row is omitted."""
        return _group_rows(self.index, self.keys, self.span, self.rows, mask, self.groups[-1][0] + 1)

    def list_directed_rows(self) -> Array:
        """`rows`, with each split's rows twice in an undirected graph: once for each direction."""
        if self.index.directed or not self.groups:
            return self.rows
        return get_namespace(self.rows).concatenate(
            [self.rows[rows] for _, rows in self.groups for _ in range(2)]
        )


def validate_signed(sign: Array) -> None:
    """Raise InsufficientDataError if no sign is known."""
    if not sign.any():
        hint = f"the data needs a sign or rating column (see {format_option('columns')}=)"
        raise InsufficientDataError(f"no edge has a sign: {hint}")


def find_signed_rows(graph: SignedGraph) -> np.ndarray:
    """Return the rows with a known sign, or raise InsufficientDataError if there are none."""
    validate_signed(validate_graph(graph).sign)
    return np.flatnonzero(graph.sign)


def sample_test_mask(graph: SignedGraph, test_size: float, seed: int) -> np.ndarray:
    """Sample a mask of the fraction `test_size` of the signed edges. An undirected link is one edge."""
    validate_integer("seed", seed, minimum=0)
    rows, is_test = find_signed_rows(graph), np.zeros(graph.num_edges, np.bool_)
    test_count = compute_test_count(len(rows), test_size)
    is_test[np.random.default_rng(seed).choice(rows, test_count, replace=False)] = True
    return is_test


def compute_test_count(row_count: int, test_size: float) -> int:
    validate_number("test_size", test_size, 0, 1)
    test_count = round(row_count * test_size)
    if not 0 < test_count < row_count:
        raise SglError(f"{row_count} signed edges are too few to split with test_size={test_size}")
    return test_count


def assign_folds(edges: EdgeTable, seed: int) -> Array:
    """Assign each edge a fold by a hash of its endpoints and `seed`, independently of the other edges."""
    validate_integer("seed", seed, minimum=0)
    return _hash_edges(edges, int(np.random.default_rng(seed).integers(2**63)), FOLD_COUNT, "int8")


def _hash_edges(edges: EdgeTable, salt: int, modulus: int, dtype: str) -> Array:
    """Each edge's unsigned 64-bit hash, modulo `modulus`."""
    source, target = edges.source, edges.target
    out = create_full(source, len(source), 0, dtype)
    chunk_size = _GPU_HASH_ROWS if is_on_gpu(source) else _CPU_HASH_ROWS
    for start in range(0, len(source), chunk_size):
        rows = slice(start, start + chunk_size)
        hashes = hash_integers(edges.compute_pair_keys(source[rows], target[rows]) ^ salt)
        half = hashes >> 1 & 2**63 - 1
        out[rows] = (half - half // (modulus // 2) * (modulus // 2)) * 2 + (hashes & 1)  # `%` is slower
    return out


def assign_signed_folds(index: GraphIndex, seed: int) -> Array:
    """`assign_folds`, with -1 for an edge of unknown sign, which no view hides."""
    return get_namespace(index.sign).where(index.sign != 0, assign_folds(index, seed), -1)


def split_by_fold(index: GraphIndex, seed: int, mask: Array | None = None) -> Splits:
    """For each fold, the view without that entire fold, and the fold's signed rows in `mask`."""
    keys = assign_signed_folds(index, seed)
    is_selected = keys >= 0 if mask is None else (keys >= 0) & mask
    return _group_rows(index, keys, 1, create_range(keys, len(keys)), is_selected, FOLD_COUNT)


def _group_rows(
    index: GraphIndex, keys: Array, span: int, order: Array, mask: Array, key_count: int
) -> Splits:
    """Group the rows of `order` that `mask` marks by their keys."""
    labels = get_namespace(keys).where(mask, keys, key_count)[order]
    offsets, rows = group_by_key(labels, order, key_count + 1)
    groups = list_groups(offsets[:-1])
    return Splits(index, keys, span, rows[: groups[-1][1].stop if groups else 0], groups)


def sample_training_mask(index: GraphIndex, seed: int, max_rows: int, min_folds: int) -> Array:
    """Sample a mask of at most about `max_rows` signed edges, where an undirected edge counts twice.

    Each fold costs a pass over the graph, so the sample uses as few as possible, but at least `min_folds`.
    """
    xp, mask = get_namespace(index.sign), index.sign != 0
    fraction = max_rows / int(xp.count_nonzero(mask)) / (1 if index.directed else 2)
    if fraction >= 1:
        return mask
    folds = max(min_folds, math.ceil(fraction * FOLD_COUNT))
    mask &= assign_folds(index, seed) < folds
    levels = _hash_edges(
        index, int(np.random.default_rng([seed, 1]).integers(2**63)), _SAMPLING_LEVELS, "int32"
    )
    mask &= levels < int(_SAMPLING_LEVELS * fraction * FOLD_COUNT / folds)
    for class_mask in (index.sign < 0, index.sign > 0):  # even a very rare class needs one row
        mask[cast_array(class_mask, "uint8").argmax()[None]] |= ~(mask & class_mask).any()
    return mask


def sample_balanced_rows(sign: Array, seed: int) -> Array:
    """Return, in ascending order, all rows of the minority sign and equally many of the majority sign."""
    minority, majority = sorted((find_nonzero(sign > 0), find_nonzero(sign < 0)), key=len)
    sampled = np.random.default_rng(seed).choice(len(majority), len(minority), replace=False)
    rows = get_namespace(sign).concatenate([minority, majority[to_device(sampled, get_device(sign))]])
    return rows[rows.argsort()]


def sort_rows_by_time(index: GraphIndex) -> tuple[Array, Array, int]:
    """Return `GraphIndex.time_order`, and the number of edges at its start that have no time."""
    if index.time is None:
        option = format_option("columns")
        raise SglError(f"split=time needs a time for each edge, and the data has none (see {option}=)")
    order, time = index.time_order
    return order, time, int((time == -np.inf).sum())


def find_step_starts(time: Array, first_row: int, max_steps: int) -> list[int]:
    """Split the sorted `time[first_row:]` into steps of similar length, never between two equal times."""
    xp, step_count = get_namespace(time), min(max_steps, len(time) - first_row)
    starts = np.linspace(first_row, len(time), step_count, endpoint=False).astype(np.int64)
    starts = to_device(starts, get_device(time))
    left, right = (xp.searchsorted(time, time[starts], side=side) for side in ("left", "right"))
    return sorted(
        set(xp.where((starts - left <= right - starts) | (right == len(time)), left, right).tolist())
    )


def split_by_step(index: GraphIndex, steps: int | None, mask: Array) -> Splits:
    """Replay the history in `steps` steps: the view before each, and its signed rows in `mask`.

    Edges with no time count as the oldest, as in prediction. On a large graph, some steps are skipped.
    """
    order, time, undated_count = sort_rows_by_time(index)
    steps = (
        round(get_default_step_count(index.num_edges) * (1 - TEST_SIZE) / TEST_SIZE)
        if steps is None
        else steps
    )
    validate_integer("steps", steps, minimum=2)
    starts = [
        start for start in find_step_starts(time, undated_count, steps) if start
    ]  # each needs a history
    if not starts:
        raise InsufficientDataError(TOO_FEW_TIMES_MESSAGE)
    xp = get_namespace(order)
    keys, is_start = xp.empty_like(order), count_by_key(to_device(np.array(starts), index.device), len(order))
    keys[order] = cast_array(is_start.cumsum(0) - 1, "int32")
    stride = math.ceil(len(starts) / max(_MIN_HISTORY_STEPS, _HISTORY_EDGE_BUDGET // index.num_edges))
    mask = mask & (index.sign != 0) & (keys >= 0) & ((len(starts) - 1 - keys) % stride == 0)
    return _group_rows(index, keys, ALL_LATER_KEYS, order, mask, len(starts))


def get_default_step_count(edge_count: int) -> int:
    """The number of steps in which to replay the test edges. Each step costs a pass over the graph."""
    return int(np.clip(min(_REPLAY_EDGE_BUDGET // edge_count, edge_count // 100), 10, 100))
