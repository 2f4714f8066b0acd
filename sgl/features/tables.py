"""The counts as data frames with node ids, in chunks of bounded size."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from sgl.backends import FEATURE_NAMES, resolve_data_device
from sgl.features.counts import PAIR_CHUNK_SIZE, count_pairs, count_to_host
from sgl.graph import TEST_SIZE, GraphView, Pairs, SignedGraph, sample_test_mask, split_by_fold
from sgl.utils import iterate_chunks, to_numpy

_SPOOL_BYTES = 2**26
_CACHED_ROWS = 2048


def training_table(
    graph: SignedGraph, seed: int = 0, *, test_size: float = TEST_SIZE, device: Any = "auto"
) -> pd.DataFrame:
    """Build a table of counts to train and test any classifier on, without label leakage.

    The `test` rows are held out first and counted on the remaining edges. Each `train` row is counted on the
    training edges outside its fold. No `test` sign affects any feature.

    Args:
        graph: The graph whose signed edges become rows.
        seed: Seeds the test split and the folds.
        test_size: The fraction of signed edges in the `test` split.
        device: "auto", "cpu", "cuda", "cuda:N" or a torch.device.

    Returns:
        `source`, `target`, the 26 counts, `sign` and `split` for each signed edge, in the graph's order.

    Raises:
        SglError: An argument is invalid, `device` is unusable, or a split would be empty.
    """
    return pd.concat(iterate_training_tables(graph, seed, test_size, device), ignore_index=True)


def iterate_training_tables(
    graph: SignedGraph, seed: int, test_size: float, device: Any, temporary_directory: str | None = None
) -> Iterator[pd.DataFrame]:
    """`training_table` in chunks. Each fold's counts are spooled, to `temporary_directory` if it is set."""
    is_test = sample_test_mask(graph, test_size, seed)
    device = resolve_data_device(device, graph, is_size_aware=True)
    spool_indices = np.full(graph.num_edges, -1, np.int8)
    spools: list[SpooledTemporaryFile[bytes]] = []
    max_bytes = _SPOOL_BYTES if temporary_directory else 0  # with 0, a spool never moves to disk
    with ExitStack() as stack:
        for view, rows in _iterate_splits(graph, is_test, seed, device):
            spool_indices[rows] = len(spools)
            spool = stack.enter_context(SpooledTemporaryFile(max_bytes, dir=temporary_directory))
            for chunk_rows in np.split(rows, range(PAIR_CHUNK_SIZE, len(rows), PAIR_CHUNK_SIZE)):
                source, target = graph.source[chunk_rows], graph.target[chunk_rows]
                spool.write(count_to_host(view, source, target, "int32").data)
            spool.seek(0)
            spools.append(spool)
        del view  # and with it the index, before the output is built
        for chunk in iterate_chunks(graph.num_edges, PAIR_CHUNK_SIZE, "Writing"):
            rows = chunk.start + np.flatnonzero(graph.sign[chunk])
            if len(rows) == 0:
                continue
            counts, row_spools = np.empty((len(rows), len(FEATURE_NAMES)), np.int32), spool_indices[rows]
            for spool_index, spool in enumerate(spools):
                indices = np.flatnonzero(row_spools == spool_index)
                buffer = spool.read(len(indices) * counts.shape[1] * counts.itemsize)
                counts[indices] = np.frombuffer(buffer, np.int32).reshape(-1, counts.shape[1])
            split = pd.Series(["train", "test"]).array.take(is_test[rows].astype(np.intp))
            frame = build_count_frame(graph.edges[rows].to_frame(), counts)
            yield frame.assign(sign=graph.sign[rows], split=split)


def _iterate_splits(
    graph: SignedGraph, is_test: np.ndarray, seed: int, device: str
) -> Iterator[tuple[GraphView, np.ndarray]]:
    """The folds of the training edges, then the test edges. Rows index the edges of `graph`."""
    index, train_rows = graph.subgraph(~is_test).get_index(device), np.flatnonzero(~is_test).astype(np.int32)
    for view, rows in split_by_fold(index, seed):
        yield view, train_rows[to_numpy(rows)]
    yield GraphView(index), np.flatnonzero(is_test)


def iterate_count_tables(graph: SignedGraph, pairs: Pairs, device: Any = "auto") -> Iterator[pd.DataFrame]:
    """Chunks of `source`, `target` and the counts of `pairs` on the whole `graph`."""
    device = resolve_data_device(device, graph, is_size_aware=True)
    source, target = graph.locate_pairs(pairs)
    for rows in iterate_chunks(len(pairs), PAIR_CHUNK_SIZE, "Counting"):
        endpoints = pairs[rows].to_frame()
        yield build_count_frame(endpoints, count_pairs(graph, source[rows], target[rows], device, "int32"))


def build_count_frame(endpoints: pd.DataFrame, counts: np.ndarray) -> pd.DataFrame:
    """The columns of `endpoints`, then those of `counts` [rows, 26], stored in column-major order."""
    columns = np.empty_like(counts, order="F")
    for start in range(0, len(counts), _CACHED_ROWS):  # a blocked transpose is several times as fast
        columns[start : start + _CACHED_ROWS] = counts[start : start + _CACHED_ROWS]
    return pd.concat([endpoints, pd.DataFrame(columns, columns=FEATURE_NAMES, copy=False)], axis=1)
