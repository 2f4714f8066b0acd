"""The CUDA kernels compared with CuPy's sparse products and plain torch, and checked against the CPU.

As `python -m benchmarks.counting_gpu`, it needs no Hydra and, on its default graph, no download.
"""

import argparse
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks.common import Measurement, Table, format_data_label, format_number, load_graph, run_benchmark
from benchmarks.counting import (
    count_with_sgl,
    count_with_sparse_products,
    gather_edge_counts,
    get_edge_arrays,
)
from sgl.backends import diagnose_device, fill_counts, resolve_device
from sgl.graph import GraphView
from sgl.utils import get_device_name

_WEDGES_PER_CHUNK = 2**26
_COLUMNS = ("GPU", "data", "method", "ms", "relative time", "GB")


def count_with_torch(u: np.ndarray, v: np.ndarray, sign: np.ndarray, device: str) -> torch.Tensor:
    """Scan the edges of each pair's lower-degree endpoint, and binary-search for those that close a triad."""
    source, target, is_negative = (torch.as_tensor(column, device=device) for column in (u, v, sign < 0))
    node_count = int(max(u.max(), v.max())) + 1
    # (node, neighbor, direction), where direction 0 is an edge out of the node.
    out_keys, in_keys = (source * node_count + target) * 2, (target * node_count + source) * 2 + 1
    keys, order = torch.cat([out_keys, in_keys]).sort()
    del out_keys, in_keys  # they would count towards the measured peak memory
    is_negative = is_negative.repeat(2)[order].long()
    offsets = torch.searchsorted(keys, torch.arange(node_count + 1, device=device) * node_count * 2)
    degree = offsets.diff()
    swap = degree[source] > degree[target]
    scanned, searched = torch.where(swap, target, source), torch.where(swap, source, target)
    counts = torch.zeros(len(u) * 16, dtype=torch.int32, device=device)
    chunk_count = 1 + int(degree[scanned].sum()) // _WEDGES_PER_CHUNK
    for rows in torch.arange(len(u), device=device).chunk(chunk_count):
        lengths = degree[scanned[rows]]
        row = rows.repeat_interleave(lengths)
        base_index = (offsets[scanned[rows]] - lengths.cumsum(0) + lengths).repeat_interleave(lengths)
        scan_index = base_index + torch.arange(len(row), device=device)
        for direction in (0, 1):
            query_keys = (searched[row] * node_count + keys[scan_index] // 2 % node_count) * 2 + direction
            match_index = torch.searchsorted(keys, query_keys).clamp(max=len(keys) - 1)
            is_match = keys[match_index] == query_keys
            pair, scan_entry, match_entry = row[is_match], scan_index[is_match], match_index[is_match]
            u_entry = torch.where(swap[pair], match_entry, scan_entry)
            v_entry = torch.where(swap[pair], scan_entry, match_entry)
            directions = 2 * (keys[u_entry] % 2) + 1 - keys[v_entry] % 2
            triad_index = 4 * directions + 2 * is_negative[u_entry] + is_negative[v_entry]
            counts.index_add_(0, pair * 16 + triad_index, torch.ones_like(triad_index, dtype=torch.int32))
    return counts.view(-1, 16)


def count_with_cupy(u: np.ndarray, v: np.ndarray, sign: np.ndarray) -> list[Any]:
    import cupy
    import cupyx.scipy.sparse

    return count_with_sparse_products(*map(cupy.asarray, (u, v, sign)), cupyx.scipy.sparse)


def release_device_memory() -> None:
    """Return torch's and CuPy's cached blocks to the driver: neither library can reclaim the other's."""
    import cupy

    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()


def measure_on_gpu(workload: Callable[[], Any], repeats: int) -> Measurement:
    """Time `workload`. `gigabytes` is the device memory that torch's and CuPy's pools reserved."""
    release_device_memory()
    free_bytes = torch.cuda.mem_get_info()[0]
    measurement = run_benchmark({"": lambda: (workload(), torch.cuda.synchronize())[0]}, repeats)[""]
    measurement.gigabytes = (free_bytes - torch.cuda.mem_get_info()[0]) / 1e9
    return measurement


def compare_methods(name: str, repeats: int, table: Table) -> None:
    device, graph = resolve_device("cuda"), load_graph(name)
    edges = get_edge_arrays(graph)
    expected = count_with_sgl(*edges).numpy()
    reference = measure_on_gpu(partial(count_with_sgl, *edges, device), repeats)

    def add_row(*fields: str) -> None:
        table.add(
            dict(zip(_COLUMNS, (get_device_name(device), format_data_label(name), *fields), strict=True))
        )

    def add_result(method: str, measurement: Measurement, result: np.ndarray) -> None:
        np.testing.assert_array_equal(result, expected[:, -result.shape[1] :], err_msg=method)
        ratio = measurement.seconds / reference.seconds
        add_row(method, *map(format_number, (1000 * measurement.seconds, ratio, measurement.gigabytes)))

    add_result("sgl, from host arrays", reference, reference.result.cpu().numpy())
    endpoints = [torch.as_tensor(nodes, device=device) for nodes in (graph.source, graph.target)]
    view, out = GraphView(graph.get_index(device)), reference.result.zero_()
    measurement = measure_on_gpu(partial(fill_counts, view, *endpoints, out), repeats)
    add_result("sgl, counts alone", measurement, reference.result.cpu().numpy())
    measurement = measure_on_gpu(partial(count_with_torch, *edges, device), repeats)
    add_result("torch", measurement, measurement.result.cpu().numpy())
    try:
        measurement = measure_on_gpu(partial(count_with_cupy, *edges), repeats)
    except (MemoryError, RuntimeError) as error:  # with hubs, the unmasked products can exceed device memory
        add_row("CuPy", f"failed: {type(error).__name__}", "", "")
    else:
        products = [product.get() for product in measurement.result]
        add_result("CuPy", measurement, gather_edge_counts(products, *edges[:2]))


def run(options: argparse.Namespace | SimpleNamespace, table: Table) -> None:
    if reason := diagnose_device("cuda"):
        return table.add({"not run": reason})
    for name in options.data:
        compare_methods(name, options.repeats, table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["841372"], help="names, paths or edge counts")
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()
    if reason := diagnose_device("cuda"):
        parser.exit(1, f"no GPU: {reason}\n")
    run(arguments, Table())
