"""The path sums of every back end, compared with dense matrix products."""

import numpy as np
import pytest
import torch

from sgl.backends import MAX_WEIGHT, PathLists, sum_paths
from sgl.backends.paths import MAX_ENDPOINT_DEGREE, MAX_MIDDLE_DEGREE
from tests.conftest import parametrize_backends

SOURCE_COUNT, PAIR_COUNT = 8, 90


def build_dense_matrices(lists, max_length):
    """[is negative, node, neighbor]: 1 for the first `max_length` entries of each node's list."""
    matrices = np.zeros((2, len(lists), len(lists)), np.float32)
    for node, entries in enumerate(lists):
        matrices[entries[:max_length] % 2, node, entries[:max_length] // 2] = 1
    return matrices


@parametrize_backends()
@pytest.mark.parametrize(("node_count", "max_degree"), [(12, 9), (3000, 3), (1500, 1300)])
def test_path_sums_equal_dense_products(backend_device, node_count, max_degree, monkeypatch):
    # With memory for three rows of scores, each block reuses its row.
    monkeypatch.setattr("sgl.backends.cuda.runtime.get_free_bytes", lambda _: 3 * 8 * 8 * node_count)
    rng = np.random.default_rng(node_count)
    degrees = rng.integers(max_degree + 1, size=(2, node_count))
    degrees[:, 0] = max_degree
    out_lists, in_lists = (
        [2 * rng.permutation(node_count)[:degree] + rng.integers(2, size=degree) for degree in row]
        for row in degrees
    )
    out_starts, in_starts = np.pad(degrees.cumsum(1), ((0, 0), (1, 0)))
    weights = rng.integers(1, MAX_WEIGHT + 1, node_count)
    in_entries = np.concatenate(in_lists)
    rater_weights, residuals = (rng.random(size, np.float32) for size in (node_count, len(in_entries)))
    values = rater_weights[in_entries // 2, None] * np.c_[1 - in_entries % 2, in_entries % 2, residuals]
    arrays = out_starts, np.concatenate(out_lists), in_starts, in_entries, weights
    lists = [*(torch.tensor(array).int() for array in arrays), *map(torch.tensor, (rater_weights, residuals))]
    source, target = rng.integers(SOURCE_COUNT, size=PAIR_COUNT), rng.integers(node_count, size=PAIR_COUNT)
    target[0] = 0

    first_hop = build_dense_matrices(out_lists, MAX_ENDPOINT_DEGREE)[:, :SOURCE_COUNT] * weights
    second_hop = build_dense_matrices(in_lists, MAX_MIDDLE_DEGREE)
    scores = np.stack([first @ second for second in second_hop for first in first_hop], axis=1)
    expected = [
        scores[u][:, in_lists[v][:MAX_ENDPOINT_DEGREE] // 2]
        @ values[in_starts[v] : in_starts[v + 1]][:MAX_ENDPOINT_DEGREE]
        for u, v in zip(source, target, strict=True)
    ]
    pairs = (torch.tensor(nodes).int().to(backend_device) for nodes in (source, target))
    actual = sum_paths(PathLists(*(tensor.to(backend_device) for tensor in lists)), *pairs).cpu()
    np.testing.assert_allclose(actual, expected, rtol=1e-4)
