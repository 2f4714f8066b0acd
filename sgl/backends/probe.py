"""The GPU self-test: its kernels and a captured training step must reproduce the CPU's results."""

from functools import cache
from importlib.util import find_spec

import numpy as np

from sgl.backends.dispatch import fill_counts
from sgl.backends.layout import FEATURE_NAMES
from sgl.graph import GraphView, SignedGraph
from sgl.utils import Array, cast_array, create_full, to_device, to_numpy


@cache
def diagnose_device(device: str) -> str | None:
    """The reason that the CUDA `device` is unusable, or None if it is usable."""
    if find_spec("cupy") is None:
        return "CuPy is not installed (install sgl's cuda12 or cuda13 extra)"
    import torch

    if not torch.cuda.is_available():
        return "torch detects no GPU" if torch.version.cuda else "this build of torch has no CUDA support"
    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        return f"torch detects only {torch.cuda.device_count()} GPUs"
    return diagnose_kernels(device)


def diagnose_kernels(device: str) -> str | None:
    """Run each check on `device` and on the CPU. Return the reason for a failure or a mismatch, or None."""
    checks = {"counts": _compute_counts, "sums": _compute_sums, "captured training steps": _train_weights}
    for name, compute in checks.items():
        try:
            results = list(map(to_numpy, compute(device)))
        except Exception as error:  # drivers, NVRTC and CuPy raise unrelated exception types
            return f"its {name} failed to run ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
        # The margin admits TF32 products, which a program may have enabled.
        tolerance = 1e-2 if compute is _train_weights else 1e-4
        pairs = zip(results, map(to_numpy, compute("cpu")), strict=True)
        if not all(np.allclose(actual, expected, tolerance, tolerance) for actual, expected in pairs):
            return f"its {name} differ from the CPU's on test data"
    return None


def _compute_counts(device: str) -> list[Array]:
    from sgl.backends.cuda.counts import BINS

    bounds, rng = [max_length for *_, max_length in BINS[:-1]], np.random.default_rng(0)
    degrees = np.repeat([*bounds, bounds[-1] + 1], 2)  # two hubs for each bin, with the same neighbors
    hubs = np.repeat(np.arange(len(degrees)), degrees)
    leaves = len(degrees) + np.concatenate([np.arange(degree) for degree in degrees])
    source, target = np.append(hubs, leaves[::3]), np.append(leaves, hubs[::3])
    graph = SignedGraph.from_edges(source, target, rng.integers(-1, 2, len(source)))
    hub_pairs = [(hub, hub ^ 1) for hub in range(len(degrees))]
    pairs = graph.locate_pairs([*hub_pairs, (0, leaves[0]), (leaves[0], 1), (0, -1)], device)
    keys = to_device(rng.integers(4, size=graph.num_edges, dtype=np.int8), device)
    index = graph.get_index(device)
    # The weights are integers, so that sums are exact in any order.
    cases = [(None, None), (keys, None), (None, cast_array(keys, "float32"))]
    results = [create_full(keys, (len(pairs[0]), len(FEATURE_NAMES)), -1, "float32") for _ in cases]
    for (view_keys, weights), out in zip(cases, results, strict=True):
        fill_counts(GraphView(index, view_keys), *pairs, out, weights)
    return results


def _compute_sums(device: str) -> list[Array]:
    import torch

    from sgl.backends.node_sums import sum_neighbors, sum_residuals
    from sgl.backends.paths import PathLists, sum_paths

    node_count, degree, rng = 16, 40, np.random.default_rng(0)
    arrays = (
        np.arange(node_count + 1, dtype=np.int32) * degree,
        rng.integers(2 * node_count, size=(2, node_count * degree), dtype=np.int32),
        rng.integers(1, 4, size=(3, node_count), dtype=np.int32),
        rng.random((node_count, 4), np.float32),
    )
    starts, entries, (weights, source, target), table = (
        torch.as_tensor(array, device=device) for array in arrays
    )
    biases = table.T.contiguous()
    residuals, totals = sum_residuals(starts, entries[1], biases[0], biases[1])
    lists = PathLists(starts, entries[0], starts, entries[1], weights, biases[2], residuals.abs())
    return [totals, sum_neighbors(starts, entries[0], table, residuals), sum_paths(lists, source, target)]


def _train_weights(device: str) -> list[Array]:
    """Gradient descent on least squares, with a different batch and rate in each step."""
    import torch

    from sgl.backends.steps import StepRunner

    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(9, 16, 4)), np.linspace(0.03, 0.01, 9), np.ones((4, 4))
    batches, rates, weights = (torch.as_tensor(array.astype(np.float32), device=device) for array in arrays)

    def run_block(block_batches: torch.Tensor, block_rates: torch.Tensor) -> None:
        for batch, rate in zip(block_batches, block_rates, strict=True):
            weights.sub_(rate * batch.T @ (batch @ weights - 1))

    StepRunner(block_size=2).run_steps(run_block, batches, rates)
    return [weights]
