"""From edge arrays to the counts of every edge, compared with sparse products and a per-edge loop.

sgl indexes the nodes, cleans the rows, builds its index and writes all 26 counts. The baselines receive
clean edges with node indices and compute only the 16 triad counts, which must equal sgl's.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse

import sgl
from benchmarks.common import (
    Measurement,
    Table,
    format_data_label,
    format_number,
    load_graph,
    measure_once,
    run_benchmark,
)
from sgl.backends.layout import TRIAD_NAMES
from sgl.utils import to_device


def list_triad_factors(forward: dict[str, Any], backward: dict[str, Any]) -> list[tuple[Any, Any]]:
    """The two factors of each triad's product, from the adjacency matrices by sign and their transposes."""
    by_direction = {"f": forward, "b": backward}
    return [(by_direction[name[0]][name[3]], by_direction[name[1]][name[4]]) for name in TRIAD_NAMES]


def count_with_sgl(u: np.ndarray, v: np.ndarray, sign: np.ndarray, device: str = "cpu") -> Any:
    graph = sgl.SignedGraph.from_edges(*(to_device(column, device) for column in (u, v, sign)))
    return sgl.edge_features(graph, graph.edges, device)


def count_with_sparse_products(u: Any, v: Any, sign: Any, sparse: Any = scipy.sparse) -> list[Any]:
    """One masked product for each triad. `sparse` is `scipy.sparse` or `cupyx.scipy.sparse`."""
    shape = (int(max(u.max(), v.max())) + 1,) * 2

    def build_matrix(rows: Any) -> Any:
        return sparse.csr_matrix((abs(sign[rows]).astype("float32"), (u[rows], v[rows])), shape=shape)

    forward, mask = {"p": build_matrix(sign > 0), "n": build_matrix(sign < 0)}, build_matrix(slice(None))
    backward = {sign_code: signed.T.tocsr() for sign_code, signed in forward.items()}
    return [mask.multiply(left @ right) for left, right in list_triad_factors(forward, backward)]


def count_with_graphblas(u: np.ndarray, v: np.ndarray, sign: np.ndarray, method: str) -> list[Any]:
    from benchmarks import graphblas

    build_matrix = partial(graphblas.build_matrix, node_count=int(max(u.max(), v.max())) + 1)
    forward = {"p": build_matrix(u[sign > 0], v[sign > 0]), "n": build_matrix(u[sign < 0], v[sign < 0])}
    backward = {sign_code: graphblas.transpose_matrix(signed) for sign_code, signed in forward.items()}
    transposes, mask = [right for _, right in list_triad_factors(backward, forward)], build_matrix(u, v)
    return [
        graphblas.multiply_masked(left, transpose if method == "dot" else right, mask, method)
        for (left, right), transpose in zip(list_triad_factors(forward, backward), transposes, strict=True)
    ]


def count_with_edge_loop(u: np.ndarray, v: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The loop that SiGAT and SDGNN run before they train."""
    from torch_geometric_signed_directed.nn.signed import SiGAT

    neighbors = [defaultdict(set) for _ in range(4)]  # in+, out+, in-, out-
    edges = list(zip(u.tolist(), v.tolist(), sign.tolist(), strict=True))
    for source, target, value in edges:
        neighbors[2 * (value < 0)][target].add(source)
        neighbors[2 * (value < 0) + 1][source].add(target)
    counts = [SiGAT.get_tri_features(None, source, target, neighbors) for source, target, _ in edges]
    return np.array(counts)[:, np.r_[0:8, 12:16, 8:12]]  # SiGAT orders bb before bf


def gather_edge_counts(products: list[Any], u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.stack([np.asarray(product.tocsr()[u, v]).ravel() for product in products], axis=1)


def get_edge_arrays(graph: sgl.SignedGraph) -> list[np.ndarray]:
    return [column.astype(np.int64) for column in (graph.source, graph.target, graph.sign)]


def measure_methods(
    edges: list[np.ndarray], options: SimpleNamespace
) -> Iterator[tuple[str, Measurement, Any]]:
    """The name, measurement and triad counts of sgl, then of each baseline."""
    workloads = {"sgl": partial(count_with_sgl, *edges)}
    warm_up_edges = [column[:99] for column in edges]
    if "graphblas" in options.baselines:
        from benchmarks.graphblas import METHODS, convert_to_scipy

        count_with_graphblas(*warm_up_edges, "default")
        fastest = min(
            METHODS, key=lambda method: measure_once(partial(count_with_graphblas, *edges, method)).seconds
        )
        workloads[fastest] = partial(count_with_graphblas, *edges, fastest)
    measurements = run_benchmark(workloads, options.repeats)
    yield "sgl", measurements["sgl"], measurements["sgl"].result[:, -16:]
    if "graphblas" in options.baselines:
        products = [*map(convert_to_scipy, measurements[fastest].result)]
        yield f"GraphBLAS ({fastest})", measurements[fastest], gather_edge_counts(products, *edges[:2])
    if "scipy" in options.baselines:
        count_with_sparse_products(*warm_up_edges)
        measurement = measure_once(partial(count_with_sparse_products, *edges))
        yield "SciPy", measurement, gather_edge_counts(measurement.result, *edges[:2])
    if "loop" in options.baselines:
        count_with_edge_loop(*warm_up_edges)
        measurement = measure_once(partial(count_with_edge_loop, *edges))
        yield "per-edge loop", measurement, measurement.result


def run(options: SimpleNamespace, table: Table) -> None:
    for name in options.data:
        results = list(measure_methods(get_edge_arrays(load_graph(name)), options))
        _, reference, expected = results[0]
        for method, measurement, triads in results:
            np.testing.assert_array_equal(triads, expected, err_msg=method)
            row = {"data": format_data_label(name), "method": method, "seconds": f"{measurement.seconds:.3g}"}
            ratio = measurement.seconds / reference.seconds
            table.add(row | {"relative time": f"{ratio:.1f}", "GB": format_number(measurement.gigabytes)})
