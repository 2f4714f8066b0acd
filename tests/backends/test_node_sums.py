"""The sums over each node's list on every back end, compared with NumPy."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from sgl.backends import sum_neighbors, sum_residuals
from tests.conftest import parametrize_backends

NODE_COUNT = 40


@pytest.fixture
def lists():
    """The starts, each entry's node, and the entries, which are followed by padding."""
    rng = np.random.default_rng(0)
    sizes = rng.choice([0, 1, 5, 32, 100], NODE_COUNT)
    entries = rng.integers(2 * NODE_COUNT, size=sizes.sum() + 7, dtype=np.int32)
    return np.append(0, sizes.cumsum()).astype(np.int32), np.repeat(np.arange(NODE_COUNT), sizes), entries


@parametrize_backends()
@pytest.mark.parametrize("is_weighted", [False, True])
def test_neighbor_sums(backend_device, lists, is_weighted):
    (starts, nodes, entries), rng = lists, np.random.default_rng(1)
    table, weights = rng.random((NODE_COUNT, 8), np.float32), rng.random(len(entries), np.float32)
    tensors = (torch.as_tensor(array, device=backend_device) for array in (starts, entries, table, weights))
    actual = sum_neighbors(*list(tensors)[: 3 + is_weighted]).cpu()
    expected = np.zeros((NODE_COUNT, 2, 8))
    for node, entry, weight in zip(nodes, entries, weights, strict=False):
        expected[node, entry % 2] += table[entry // 2] * (weight if is_weighted else 1)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


@parametrize_backends()
def test_residual_sums(backend_device, lists):
    (starts, nodes, entries), biases = lists, np.random.default_rng(1).normal(size=(2, NODE_COUNT))
    arrays = starts, entries, *biases.astype(np.float32)
    residuals, sums = sum_residuals(*(torch.as_tensor(array, device=backend_device) for array in arrays))
    p = expit(biases[0, nodes] + biases[1, entries[: len(nodes)] // 2])
    expected = 1 - entries[: len(nodes)] % 2 - p
    np.testing.assert_allclose(residuals.cpu()[: len(nodes)], expected, atol=1e-5)
    totals = [np.bincount(nodes, values, NODE_COUNT) for values in (expected, p * (1 - p))]
    np.testing.assert_allclose(sums.cpu(), totals, atol=1e-4)
