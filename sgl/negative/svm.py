"""The paper's support vector machine, with a cost for each sample and a balance term."""

import numpy as np

from sgl.graph import SignedGraph
from sgl.utils import SglError, group_by_key, kernel

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-8
_BLOCK_ROWS = 2048  # a block fits in the CPU cache
_CENTERING, _FRACTION_TO_BOUNDARY = 0.1, 0.99


def compute_balance_penalty(
    links: SignedGraph, source: np.ndarray, target: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """Return X'LX, where L is the Laplacian that joins the pairs (i, k) and (j, k) when i and j are linked.

    X is `inputs`, with a row for each of the pairs, which are distinct and unlinked. L is never stored.
    """
    endpoints = np.stack([links.source, links.target])
    # Each link is listed once, under its endpoint of lower degree, so that hubs have short lists.
    is_reciprocal = links.directed & (links.find_edges(links.target, links.source) >= 0)
    endpoints = endpoints[:, ~is_reciprocal | (links.source < links.target)]
    rank = links.degree[endpoints] * links.num_nodes + endpoints
    lower, higher = np.where(rank[0] < rank[1], endpoints, endpoints[::-1])
    adjacency = group_by_key(lower, higher.astype(np.int64), links.num_nodes + 1)
    pairs_by_target = group_by_key(target, np.arange(len(target)), links.num_nodes + 1)
    product = inputs.T @ _apply_laplacian(*adjacency, *pairs_by_target, source, inputs)
    return (product + product.T) / 2


@kernel
def _apply_laplacian(
    neighbor_offsets: np.ndarray,
    neighbors: np.ndarray,
    pair_offsets: np.ndarray,
    pairs: np.ndarray,
    source: np.ndarray,
    inputs: np.ndarray,
) -> np.ndarray:
    out, pair_by_source = np.zeros_like(inputs), np.full(len(neighbor_offsets), -1)
    for target in range(len(pair_offsets) - 1):
        incoming = pairs[pair_offsets[target] : pair_offsets[target + 1]]
        for pair in incoming:
            pair_by_source[source[pair]] = pair
        for pair in incoming:
            for neighbor in neighbors[neighbor_offsets[source[pair]] : neighbor_offsets[source[pair] + 1]]:
                other = pair_by_source[neighbor]
                if other >= 0:
                    for column in range(inputs.shape[1]):
                        difference = inputs[pair, column] - inputs[other, column]
                        out[pair, column] += difference
                        out[other, column] -= difference
        for pair in incoming:
            pair_by_source[source[pair]] = -1
    return out


def solve_svm(
    inputs: np.ndarray, labels: np.ndarray, costs: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the w and b that minimize w'(I + penalty)w / 2 + costs @ max(0, 1 - labels * (inputs @ w + b)).

    A primal-dual interior-point method, each step of which is linear in the rows. scikit-learn's linear SVM
    would penalize b, and its kernel SVM is quadratic in the rows.
    """
    design = np.column_stack([inputs, np.ones(len(inputs))]) * labels[:, None]
    hessian = np.pad(np.eye(len(penalty)) + penalty, (0, 1))
    solution = np.zeros(design.shape[1])
    variables = np.stack([costs / 2, costs / 2, np.ones(len(costs)), np.ones(len(costs))])
    # Views of the rows: the dual variables and their distance from `costs`; each margin's surplus and slack.
    alpha, mu, surplus, slack = variables
    for _ in range(_MAX_ITERATIONS):
        gap, margin = alpha @ surplus + mu @ slack, design @ solution
        dual_residual = design.T @ alpha - hessian @ solution
        primal_error = np.abs(margin - 1 + slack - surplus).max()
        if max(gap / costs.sum(), np.abs(dual_residual).max() / costs.sum(), primal_error) < _TOLERANCE:
            return solution[:-1], float(solution[-1])
        barrier = _CENTERING * gap / (2 * len(costs))
        scaling, residual = 1 / (surplus / alpha + slack / mu), 1 - margin + barrier / alpha - barrier / mu
        normal_matrix = hessian + _compute_weighted_gram(design, scaling)
        solution_step = np.linalg.solve(normal_matrix, design.T @ (scaling * residual) + dual_residual)
        alpha_step = scaling * (residual - design @ solution_step)
        surplus_step = (barrier - surplus * alpha_step) / alpha - surplus
        slack_step = (barrier + slack * alpha_step) / mu - slack
        steps = np.stack([alpha_step, -alpha_step, surplus_step, slack_step])
        step_size = _FRACTION_TO_BOUNDARY / max(_FRACTION_TO_BOUNDARY, (-steps / variables).max())
        variables += step_size * steps
        solution += step_size * solution_step
    raise SglError("the SVM did not converge: set Cp, Cn and Cb closer to their defaults")


def _compute_weighted_gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    gram = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        scaled = design[rows] * np.sqrt(weights[rows, None])
        gram += scaled.T @ scaled
    return gram
