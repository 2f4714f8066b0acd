"""Exact sparse reconstruction: minimize |f - D z|_1 with z >= 0, sum(z) <= alpha and at most k non-zeros."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from sgl.transfer.relaxation import solve_relaxations
from sgl.transfer.search import EXCLUDED, FREE, Incumbent, Nodes, Problem, expand_nodes, presolve
from sgl.utils import SglError, get_thread_count, map_in_order, to_numpy, track_progress
from sgl.utils.validation import validate_integer, validate_number

K, ALPHA, CANDIDATES = 2, 1.0, 32
STAGES = ("repeat", "presolve", "root", "enumeration", "branching", "open")
STATUSES = ("optimal", "time_limit", "node_limit", "imprecise")
_OPTIMAL, _TIME_LIMIT, _NODE_LIMIT, _IMPRECISE = range(len(STATUSES))

_MAX_VERTICES = 3000  # of one support; above that, an LP is faster than enumeration
_UNIT_COST_VERTICES = 20  # a support with up to this many vertices has a `support_cost` of 1
_BATCH_ATOMS = 2**13  # the candidates of all the vectors in one thread's batch
_LP_VARIABLES = 2**10  # of one LP: call overhead dominates smaller ones, and the cost of a pivot larger ones


@dataclass(frozen=True)
class Codes:
    """The result of `solve`. Each attribute has one row for each vector, in order.

    Attributes:
        code: [vectors, atoms]. `code @ atoms` is the reconstruction. Of equal atoms, the first is used.
        lower: A lower bound on the error of any code over the same candidates.
        upper: The error of `code`.
        status: One of `STATUSES`: "optimal" if the bounds meet within the tolerance, or why they do not.
        stage: Which of `STAGES` closed the gap.
        nodes: The number of relaxations that were solved.
    """

    code: scipy.sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray
    status: np.ndarray
    stage: np.ndarray
    nodes: np.ndarray

    def compute_stage_fractions(self) -> dict[str, float]:
        """The fraction of the vectors at each of `STAGES`."""
        return {stage: np.count_nonzero(self.stage == stage) / max(len(self.stage), 1) for stage in STAGES}


def solve(
    vectors: Any,
    atoms: Any,
    *,
    k: int = K,
    alpha: float = ALPHA,
    candidates: int | str = CANDIDATES,
    tolerance: float = 1e-8,
    time_limit: float | None = None,
    node_limit: int | None = None,
) -> Codes:
    """Reconstruct each row of `vectors` from rows of `atoms`, by branch and bound on all cores.

    Args:
        vectors: [vectors, features]: the rows to reconstruct.
        atoms: [atoms, features]: the rows to combine.
        k: The maximum number of atoms in a code.
        alpha: The maximum sum of a code's weights.
        candidates: How many of the nearest distinct atoms each vector may use, or "all".
        tolerance: The gap that counts as closed, as a fraction of the vector's L1 norm.
        time_limit: Seconds for the whole call, after which no node is expanded. Presolve always runs.
        node_limit: The maximum number of relaxations for one vector.

    Returns:
        The best code found for each vector, with its bounds.

    Raises:
        SglError: An option is invalid, a matrix is not finite and numeric, or their widths differ.
    """
    start_time = perf_counter()
    validate_options(k, alpha, candidates, time_limit, node_limit)
    validate_number("tolerance", tolerance, 0, 1)
    vectors, atoms = _validate_matrix("vectors", vectors), _validate_matrix("atoms", atoms)
    if vectors.shape[1] != atoms.shape[1]:
        raise SglError(f"vectors have {vectors.shape[1]} features, but atoms have {atoms.shape[1]}")
    distinct, inverse = _find_distinct_rows(vectors)
    dictionary = Dictionary(atoms, candidates)
    problem = _build_problem(min(k, dictionary.candidate_count), alpha, vectors.shape[1])

    def solve_batch(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        candidate_rows = dictionary.find_candidates(vectors[rows])
        search = _BatchSearch(problem, vectors[rows], atoms[candidate_rows], tolerance)
        search.close_nodes(start_time + (time_limit or math.inf), node_limit or math.inf)
        # Index -1 marks an empty slot, whose weight is zero.
        support = np.take_along_axis(np.pad(candidate_rows, ((0, 0), (0, 1))), search.best.atoms, axis=1)
        return support, search.best.weights, *search.collect_results()

    max_batch_size = _BATCH_ATOMS // max(dictionary.candidate_count, 1)
    batch_size = max(1, min(max_batch_size, len(distinct) // (4 * get_thread_count())))
    batches = np.split(distinct, range(batch_size, len(distinct), batch_size))
    results = track_progress(map_in_order(solve_batch, batches), "Reconstructing", len(batches))
    columns = (np.concatenate(column)[inverse] for column in zip(*results, strict=True))
    support, weights, lower, upper, status, stage, node_counts = columns
    is_repeat = distinct[inverse] != np.arange(len(vectors))
    stage[is_repeat & (status == _OPTIMAL)], node_counts[is_repeat] = STAGES.index("repeat"), 0
    is_used = weights != 0
    coordinates = np.nonzero(is_used)[0], support[is_used]
    code = scipy.sparse.csr_array((weights[is_used], coordinates), (len(vectors), len(atoms)))
    status, stage = np.array(STATUSES, object)[status], np.array(STAGES, object)[stage]
    return Codes(code, lower, upper, status, stage, node_counts)


def validate_options(
    k: int, alpha: float, candidates: int | str, time_limit: float | None, node_limit: int | None
) -> None:
    validate_integer("k", k)
    validate_number("alpha", alpha, 0, math.inf)
    if not isinstance(candidates, str):
        validate_integer("candidates", candidates)
    elif candidates != "all":
        raise SglError(f"candidates={candidates} must be an integer, or all")
    if time_limit is not None:
        validate_number("time_limit", time_limit, 0, math.inf)
    if node_limit is not None:
        validate_integer("node_limit", node_limit)


class Dictionary:
    """A nearest-neighbor index of the distinct non-zero atoms."""

    def __init__(self, atoms: np.ndarray, candidates: int | str) -> None:
        distinct, _ = _find_distinct_rows(atoms)
        self._rows = rows = distinct[atoms[distinct].any(axis=1)]
        self.candidate_count = len(rows) if candidates == "all" else min(int(candidates), len(rows))
        self._tree = KDTree(atoms[rows]) if self.candidate_count < len(rows) else None

    def find_candidates(self, vectors: np.ndarray) -> np.ndarray:
        """[vectors, candidate_count]: the rows of the atoms nearest to each vector, by L1 distance."""
        shape = len(vectors), self.candidate_count
        if self._tree is None:
            return np.broadcast_to(self._rows, shape)
        return self._rows[self._tree.query(vectors, self.candidate_count, p=1)[1].reshape(shape)]


class _BatchSearch:
    """Branch and bound on a batch of vectors. Their open nodes share a stack, and are relaxed in groups."""

    def __init__(self, problem: Problem, vectors: np.ndarray, atoms: np.ndarray, tolerance: float) -> None:
        self.problem, self.vectors, self.atoms = problem, vectors, atoms
        norm, shape = np.abs(vectors).sum(axis=1), (len(vectors), problem.k)
        self.best = Incumbent(norm.copy(), np.full(shape, -1), np.zeros(shape), norm.copy(), tolerance * norm)
        presolve(problem, vectors, atoms, self.best)
        is_exact = self.best.error <= self.best.tolerance
        self.best.lower_bound[is_exact] = 0
        # Presolve has tried every single atom.
        roots = np.flatnonzero(~is_exact & (problem.k > min(1, problem.max_support)))
        self.stack = Nodes(roots, np.full((len(roots), atoms.shape[1]), FREE, np.int8), np.zeros(len(roots)))
        self.node_counts = np.zeros(len(vectors), np.int64)
        self.closed_at_root = np.zeros(len(vectors), np.bool_)
        self.stop_reason = np.full(len(vectors), _IMPRECISE, np.int8)

    def close_nodes(self, deadline: float, node_limit: float) -> None:
        """Expand nodes until none is open or `deadline` passes, at most `node_limit` for each vector."""
        best, group_size = self.best, max(1, _LP_VARIABLES // (self.atoms.shape[1] + self.atoms.shape[2]))
        while len(self.stack.bounds) and perf_counter() < deadline:
            indices, states, bounds = (array[-group_size:] for array in self.stack)
            earlier_counts = np.tril(indices[:, None] == indices, -1).sum(axis=1)
            exceeds_limit = self.node_counts[indices] + earlier_counts >= node_limit
            self.stop_reason[indices[exceeds_limit]] = _NODE_LIMIT
            is_open = ~exceeds_limit & (bounds < best.error[indices] - best.tolerance[indices])
            np.minimum.at(best.lower_bound, indices[~is_open], bounds[~is_open])
            nodes = Nodes(indices[is_open], states[is_open], bounds[is_open])
            children = self._expand_nodes(nodes, deadline - perf_counter()) if is_open.any() else nodes
            # Reversed, so that the children with the lowest bounds are popped first.
            arrays = zip(self.stack, children, strict=True)
            self.stack = Nodes(*(np.concatenate([old[:-group_size], new[::-1]]) for old, new in arrays))
        if perf_counter() >= deadline:
            self.stop_reason[self.stop_reason != _NODE_LIMIT] = _TIME_LIMIT
        np.minimum.at(best.lower_bound, self.stack.vector_indices, self.stack.bounds)

    def _expand_nodes(self, nodes: Nodes, time_limit: float) -> Nodes:
        indices, allowed, alpha = nodes.vector_indices, nodes.states != EXCLUDED, self.problem.alpha
        relaxed = solve_relaxations(self.vectors[indices], self.atoms[indices], allowed, alpha, time_limit)
        children, is_closed = expand_nodes(self.problem, self.vectors, self.atoms, self.best, nodes, *relaxed)
        self.closed_at_root[indices[is_closed & (self.node_counts[indices] == 0)]] = True
        np.add.at(self.node_counts, indices, 1)
        return children

    def collect_results(self) -> tuple[np.ndarray, ...]:
        """Each vector's lower bound, upper bound, status index, stage index and node count."""
        upper, lower = self.best.error, np.minimum(self.best.lower_bound, self.best.error)
        is_closed = lower >= upper - self.best.tolerance
        rules = {
            "open": ~is_closed,
            "presolve": self.node_counts == 0,
            "root": self.closed_at_root,
            "enumeration": self.node_counts == 1,
        }
        stage = np.select(list(rules.values()), list(map(STAGES.index, rules)), STAGES.index("branching"))
        return lower, upper, np.where(is_closed, _OPTIMAL, self.stop_reason), stage, self.node_counts


def _build_problem(k: int, alpha: float, feature_count: int) -> Problem:
    k = min(k, feature_count + 1)  # a vertex has no more non-zeros than there are constraints
    vertex_counts = [math.comb(feature_count + 1, size) for size in range(k + 1)]
    max_support = next((size - 1 for size, count in enumerate(vertex_counts) if count > _MAX_VERTICES), k)
    support_cost = max(1.0, max(vertex_counts[: max_support + 1]) / _UNIT_COST_VERTICES)
    return Problem(int(k), float(alpha), int(max_support), support_cost)


def _validate_matrix(name: str, values: Any) -> np.ndarray:
    """`values` as a contiguous float64 matrix. Errors call it `name`."""
    try:
        matrix = np.ascontiguousarray(to_numpy(values), np.float64)
    except (TypeError, ValueError):
        raise SglError(f"{name} must contain numbers") from None
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise SglError(f"{name} must be a matrix of shape [{name}, features], not {matrix.shape}")
    magnitude = np.abs(matrix).max(axis=1)  # the search takes fourth powers of these
    if not ((magnitude == 0) | ((magnitude > 1e-60) & (magnitude < 1e60))).all():
        raise SglError(f"{name} must be finite, and each row zero or of magnitude from 1e-60 to 1e60")
    return matrix


def _find_distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each distinct row's first occurrence, and each row's index among those."""
    order = np.lexsort(matrix.T)
    is_first = np.ones(len(matrix), np.bool_)
    is_first[1:] = (matrix[order[1:]] != matrix[order[:-1]]).any(axis=1)
    inverse = np.empty(len(matrix), np.intp)
    inverse[order] = np.cumsum(is_first) - 1
    return order[is_first], inverse
