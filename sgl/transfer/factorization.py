"""Non-negative tri-factorization of several unsigned graphs, with one shared middle factor."""

import numpy as np

from sgl.backends.cpu.products import multiply_lists
from sgl.graph import EdgeLists, SignedGraph
from sgl.transfer.unsigned import make_all_positive
from sgl.utils import track_progress

_EPSILON = 1e-30
_BLOCK_ROWS = 2**11  # a block and its temporaries fit in the CPU cache


def factorize_graphs(
    graphs: list[SignedGraph], rank: int, iterations: int, penalty: float, seed: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Minimize sum |A - U S V^T|^2 + penalty |S|^2 by multiplicative updates.

    Returns each graph's U and V as one [2, nodes + 1, rank] array, and S. A row of U or V sums to 1, or to 0
    for a node with no edge in that direction.
    """
    rng = np.random.default_rng(seed)
    lists = [make_all_positive(graph).get_index("cpu").get_lists() for graph in graphs]
    factors = [rng.dirichlet(np.ones(rank), (2, graph.num_nodes + 1)) for graph in graphs]
    left_grams = [left.T @ left for left, _ in factors]
    # From a uniform S, the columns of the factors would take many iterations to diverge.
    middle = np.eye(rank) + 0.1 * rng.random((rank, rank))
    for _ in track_progress(range(iterations), "Factorizing", iterations):
        numerator, denominator = np.zeros_like(middle), penalty * middle
        for index, ((outgoing, incoming), (left, right)) in enumerate(zip(lists, factors, strict=True)):
            right_gram, _ = _update_factor(right, incoming, left, left_grams[index], middle.T)
            left_grams[index], projection = _update_factor(left, outgoing, right, right_gram, middle)
            numerator += projection
            denominator += left_grams[index] @ middle @ right_gram
        middle *= numerator / (denominator + _EPSILON)
    return factors, middle


def _update_factor(
    factor: np.ndarray, lists: EdgeLists, other: np.ndarray, other_gram: np.ndarray, middle: np.ndarray
) -> np.ndarray:
    """One in-place step on `factor` in A = factor @ middle @ other.T, where `lists` are the rows of A.

    Takes `other_gram`, which is other.T @ other. Returns factor.T @ factor and factor.T @ A @ other.
    """
    curvature, totals = middle @ other_gram @ middle.T, np.zeros((2, *middle.shape))
    for start in range(0, len(factor), _BLOCK_ROWS):
        block = factor[start : start + _BLOCK_ROWS]
        product = multiply_lists(lists.starts[start : start + _BLOCK_ROWS + 1], lists.entries, other)
        block *= np.sqrt(product @ middle.T / (block @ curvature + _EPSILON))
        block /= block.sum(axis=1, keepdims=True) + _EPSILON
        totals += block.T @ block, block.T @ product
    return totals
