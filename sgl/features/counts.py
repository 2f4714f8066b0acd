"""The 26 degree and triad counts of a pair."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from sgl.backends import FEATURE_NAMES, fill_counts, get_chunk_size, report_out_of_memory, resolve_data_device
from sgl.graph import GraphView, SignedGraph, Splits, validate_graph
from sgl.utils import Array, get_constant, get_namespace, iterate_chunks, to_device, to_numpy

if TYPE_CHECKING:
    import torch

PAIR_CHUNK_SIZE = 2**21
_GPU_PAIR_BYTES = 400  # a pair's counts, a copy of them, and its sort buffers


@report_out_of_memory()
def edge_features(graph: SignedGraph, pairs: Any, device: Any = "auto") -> "torch.Tensor":
    """Count the degrees, common neighbors and triads of each pair of nodes.

    The edge u->v is never counted in the features of (u, v). Even so, do not train on the counts of a
    graph's own edges: each row's sign leaks into the other rows of its nodes. Use `training_table`.

    Args:
        graph: The graph to count on.
        pairs: n x 2 node ids, or `graph.edges`. A node that is not in `graph` has zero counts.
        device: "auto", "cpu", "cuda", "cuda:N" or a torch.device.

    Returns:
        A float32 tensor [n, 26] on `device`, with the columns of `FEATURE_NAMES`. A result that exceeds
        the GPU's memory is counted there in chunks, and returned on the CPU.

    Raises:
        SglError: `graph` is not a `SignedGraph`, `pairs` is malformed, or `device` is unusable.
    """
    import torch

    device = resolve_data_device(device, validate_graph(graph))
    view, pairs = GraphView(graph.get_index(device)), graph.locate_pairs(pairs, device)
    with suppress(torch.OutOfMemoryError):
        return torch.as_tensor(count_on_device(view, *pairs), device=device)
    return torch.as_tensor(count_to_host(view, *pairs), device="cpu")


def count_on_device(
    view: GraphView, source: Array, target: Array, dtype: str = "float32", weights: Array = None
) -> Array:
    """The counts of pairs of node indices. Arguments and result are arrays of the view's device."""
    xp = get_namespace(source)
    counts = xp.empty((len(source), len(FEATURE_NAMES)), dtype=getattr(xp, dtype), device=source.device)
    for rows in _iterate_pair_chunks(view, len(source)):
        fill_counts(view, source[rows], target[rows], counts[rows], weights)
    return counts


def count_to_host(
    view: GraphView,
    source: Array,
    target: Array,
    dtype: str = "float32",
    weights: np.ndarray | None = None,
    names: Sequence[str] = FEATURE_NAMES,
) -> np.ndarray:
    """The columns `names` for pairs of node indices, as a NumPy array. A GPU holds one chunk at a time.

    With `weights` for the edges, the 16 triads are sums of products of weights; the rest stay counts.
    """
    device = view.index.device
    weights = None if weights is None else to_device(weights.astype(np.float32), device)
    source, target = (to_device(nodes, device) for nodes in (source, target))
    if device == "cpu" and names == FEATURE_NAMES:
        return count_on_device(view, source, target, dtype, weights)
    counts = np.empty((len(source), len(names)), dtype)
    columns = get_constant(tuple(map(FEATURE_NAMES.index, names)), "int64", device)
    for rows in _iterate_pair_chunks(view, len(source)):
        counts[rows] = to_numpy(count_on_device(view, source[rows], target[rows], dtype, weights)[:, columns])
    return counts


def count_pairs(
    graph: SignedGraph, source: Array, target: Array, device: str, *args: Any, **kwargs: Any
) -> np.ndarray:
    """`count_to_host` on the whole `graph`, with the kernels of `device`."""
    return count_to_host(GraphView(graph.get_index(device)), source, target, *args, **kwargs)


def count_splits(splits: Splits) -> tuple[Array, Array]:
    """The counts of each split's edges in its view, and each one's row, on the device of `splits`."""
    index, xp = splits.index, get_namespace(splits.rows)
    edges = splits.list_directed_rows()
    counts, start = xp.empty((len(edges), len(FEATURE_NAMES)), dtype=xp.float32, device=edges.device), 0
    for view, rows in splits:
        for source, target in index.list_directions(index.source[rows], index.target[rows]):
            fill_counts(view, source, target, counts[start : start + len(rows)])
            start += len(rows)
    return counts, edges


def _iterate_pair_chunks(view: GraphView, pair_count: int) -> Iterable[slice]:
    return iterate_chunks(
        pair_count, get_chunk_size(view.index.device, _GPU_PAIR_BYTES, PAIR_CHUNK_SIZE), "Counting"
    )
