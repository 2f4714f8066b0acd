"""The kernels of the branch and bound: presolve, branching, and enumeration of the last levels.

A search node assigns each candidate a state. It represents the codes that use every FORCED atom and no
EXCLUDED one. For any dual values y in [-1, 1], a code on the atoms S has an error of at least
y.f - alpha * max(0, y.d for d in S), where f is the vector. Every bound is computed here from that
inequality, so that none depends on the LP solver's tolerances. `index` is a vector's index in its batch.
"""

from typing import NamedTuple

import numpy as np

from sgl.utils import kernel

Array = np.ndarray

EXCLUDED, FREE, FORCED = range(3)
_MAX_CHILDREN = 8
_SUPPORTS_PER_ATOM = 256  # about as many supports can be pruned in the time that one atom adds to an LP
_EPSILON = 1e-12
_ALPHA_SLACK = 1 + 1e-9  # rounding can put a vertex's sum just above alpha; `_update_incumbent` rescales it


class Problem(NamedTuple):
    """The parameters that all vectors share."""

    k: int
    alpha: float
    max_support: int  # the size of the largest support whose vertices are few enough to enumerate
    support_cost: float  # the cost of enumerating one support, relative to one in a few dimensions


class Incumbent(NamedTuple):
    """The best code found for each vector."""

    error: Array
    atoms: Array  # [vectors, k]: indices of candidates, or -1
    weights: Array
    lower_bound: Array  # the minimum bound of the pruned nodes
    tolerance: Array


class Nodes(NamedTuple):
    """Open nodes of the search."""

    vector_indices: Array
    states: Array  # [nodes, candidates]: EXCLUDED, FREE or FORCED
    bounds: Array


@kernel
def presolve(problem: Problem, vectors: Array, atoms: Array, best: Incumbent) -> None:
    """Find a first incumbent: greedily add k atoms, then exchange atoms until the error stops decreasing."""
    pool, one = np.arange(atoms.shape[1]), np.intp(1)  # a literal would compile `_search_supports` again
    for index in range(len(vectors)):
        vector, candidates = vectors[index], atoms[index]
        for size in range(min(problem.k, problem.max_support)):
            support = best.atoms[index][best.atoms[index] >= 0]
            if len(support) == size:
                _search_supports(problem, vector, candidates, support, pool, one, best, index)
        threshold = np.inf
        while problem.k > 1 and best.tolerance[index] < best.error[index] < threshold:
            threshold = best.error[index] - best.tolerance[index]
            support = best.atoms[index][best.atoms[index] >= 0]
            for atom in support:
                others = support[support != atom]
                _search_supports(problem, vector, candidates, others, pool, one, best, index)


@kernel
def expand_nodes(
    problem: Problem,
    vectors: Array,
    atoms: Array,
    best: Incumbent,
    nodes: Nodes,
    weights: Array,
    duals: Array,
) -> tuple[Nodes, Array]:
    """Prune or branch on `nodes`, given the `weights` and `duals` of their relaxations.

    The free atoms are sorted by y.d. Child i forces the i-th and excludes those before it, so the children's
    bounds increase, and the first that reaches the incumbent ends the list. A small child is enumerated at
    once. When that has cost as much as an LP, the remaining children become one node, for new dual values.

    Returns the children, and for each node whether its relaxation alone closed it.
    """
    capacity, count = len(weights) * (_MAX_CHILDREN + 1), 0
    child_indices, child_bounds = np.empty(capacity, np.intp), np.empty(capacity)
    child_states = np.empty((capacity, atoms.shape[1]), np.int8)
    is_closed = np.zeros(len(weights), np.bool_)
    for node, index in enumerate(nodes.vector_indices):
        vector, candidates, states = vectors[index], atoms[index], nodes.states[node].copy()
        # Try the relaxation's k largest weights. If it has no more than k, they are the node's optimum.
        support = np.flatnonzero(weights[node] > 0)
        support = support[np.argsort(-weights[node][support])[: problem.k]]
        _update_incumbent(problem.alpha, vector, candidates, support, weights[node][support], best, index)

        dual_objective, gain = (duals[node] * vector).sum(), (candidates * duals[node]).sum(axis=1)
        forced, free = np.flatnonzero(states == FORCED), np.flatnonzero(states == FREE)
        # Among atoms of equal gain, those with more weight in the relaxation come first.
        free = free[np.argsort(-gain[free] - _EPSILON * weights[node][free] * np.abs(vector).sum())]
        max_gain = np.zeros(len(free) + 1)  # [i]: the largest gain that remains once i atoms are excluded
        for atom in forced:
            max_gain[-1] = max(max_gain[-1], gain[atom])
        for rank in range(len(free) - 1, -1, -1):
            max_gain[rank] = max(max_gain[rank + 1], gain[free[rank]])

        levels, first_child, total_cost = problem.k - len(forced) - 1, count, 0.0
        lp_cost = _SUPPORTS_PER_ATOM * (len(free) + len(vector))
        for rank in range(len(free) + 1):
            bound = max(nodes.bounds[node], dual_objective - problem.alpha * max_gain[rank])
            if bound >= best.error[index] - best.tolerance[index] or len(free) == 0:
                best.lower_bound[index], is_closed[node] = min(best.lower_bound[index], bound), rank == 0
                break
            if rank == len(free) and problem.k <= problem.max_support:
                _search_supports(problem, vector, candidates, forced, free, np.intp(0), best, index)
                break
            is_last = rank == len(free) or total_cost >= lp_cost or count - first_child == _MAX_CHILDREN
            if not is_last:
                states[free[rank]], remaining = FORCED, free[rank + 1 :]
                cost = problem.support_cost * _count_combinations(len(remaining), levels)
                if problem.k <= problem.max_support and (levels <= 1 or cost <= lp_cost):
                    prefix = np.append(forced, free[rank])
                    _search_supports(problem, vector, candidates, prefix, remaining, levels, best, index)
                    total_cost += cost
                    states[free[rank]] = EXCLUDED
                    continue
            child_indices[count], child_bounds[count] = index, bound
            is_leaf = levels == 0 and not is_last  # k atoms are forced, so all others are excluded
            for candidate, state in enumerate(states):
                child_states[count, candidate] = EXCLUDED if is_leaf and state == FREE else state
            count += 1
            if is_last:
                break
            states[free[rank]] = EXCLUDED
    return Nodes(child_indices[:count], child_states[:count], child_bounds[:count]), is_closed


@kernel
def _count_combinations(item_count: int, size: int) -> float:
    count = 1.0
    for step in range(min(size, item_count)):
        count *= (item_count - step) / (step + 1)
    return count


@kernel
def _update_incumbent(
    alpha: float, vector: Array, atoms: Array, support: Array, weights: Array, best: Incumbent, index: int
) -> None:
    """Scale the positive `weights` of `support` to a sum of at most `alpha`; keep them if they are better."""
    size, total = len(support), 0.0
    for slot in range(size):
        total += weights[slot]
    scale, error = alpha / max(total, alpha), 0.0
    for feature in range(len(vector)):
        reconstruction = 0.0
        for slot in range(size):
            reconstruction += weights[slot] * atoms[support[slot], feature]
        error += abs(vector[feature] - scale * reconstruction)
    if error < best.error[index]:
        best.error[index] = error
        for slot in range(best.atoms.shape[1]):
            best.atoms[index, slot] = support[slot] if slot < size else -1
            best.weights[index, slot] = scale * weights[slot] if slot < size else 0


@kernel
def _search_supports(
    problem: Problem,
    vector: Array,
    atoms: Array,
    forced: Array,
    free: Array,
    levels: int | np.intp,
    best: Incumbent,
    index: int,
) -> None:
    """Enumerate, depth first, every support of the `forced` atoms and up to `levels` of the `free` ones.

    Incremental Gram-Schmidt gives the Euclidean distance from `vector` to each support's span. That is a
    lower bound on the support's error, and it prunes most supports in a few multiplications.
    """
    pool, forced_count, feature_count = np.append(forced, free), len(forced), len(vector)
    max_depth = min(forced_count + int(levels), len(pool))
    if max_depth == 0:
        return
    # [depth]: each atom of the pool and, last, the vector, minus its projection on `depth` support atoms.
    residual = np.empty((max_depth, len(pool) + 1, feature_count))
    for feature in range(feature_count):
        residual[0, -1, feature] = vector[feature]
        for slot, atom in enumerate(pool):
            residual[0, slot, feature] = atoms[atom, feature]
    cursor, support = np.zeros(max_depth, np.intp), np.empty(max_depth, np.intp)
    active_set, system = np.empty(max_depth, np.intp), np.empty((max_depth + 1, max_depth + 1))
    depth = 0
    while depth >= 0 and best.error[index] > best.tolerance[index]:
        slot = cursor[depth]
        if slot == (depth + 1 if depth < forced_count else len(pool)):
            depth -= 1
            continue
        cursor[depth] += 1
        support[depth], size = pool[slot], depth + 1
        atom_norm = dot = vector_norm = original_norm = 0.0  # the norms are squared
        for feature in range(feature_count):
            atom_norm += residual[depth, slot, feature] ** 2
            dot += residual[depth, slot, feature] * residual[depth, -1, feature]
            vector_norm += residual[depth, -1, feature] ** 2
            original_norm += residual[0, slot, feature] ** 2
        # An atom inside the span adds no direction, though it may still reduce the sum of the weights.
        inverse = 1 / atom_norm if atom_norm > _EPSILON**2 * original_norm else 0.0
        if size >= forced_count and vector_norm * (1 - _EPSILON) - dot**2 * inverse < best.error[index] ** 2:
            error = _find_best_vertex(problem.alpha, vector, atoms, support, size, active_set, system)
            if error < best.error[index]:
                _update_incumbent(problem.alpha, vector, atoms, support[:size], system[-1], best, index)
        if size < max_depth:
            for other in range(slot + 1, len(pool) + 1):
                coefficient = 0.0
                for feature in range(feature_count):
                    coefficient += residual[depth, slot, feature] * residual[depth, other, feature] * inverse
                for feature in range(feature_count):
                    projection = coefficient * residual[depth, slot, feature]
                    residual[depth + 1, other, feature] = residual[depth, other, feature] - projection
            depth += 1
            cursor[depth] = slot + 1
    if depth >= 0:  # stopped at a code that is exact within the tolerance
        best.lower_bound[index] = 0


@kernel
def _find_best_vertex(
    alpha: float, vector: Array, atoms: Array, support: Array, size: int, active_set: Array, system: Array
) -> float:
    """The minimum error at a vertex: `size` positive weights that match features, or sum to `alpha`, exactly.

    Those weights are stored in the last row of `system`; `active_set` is a work buffer. This is the hot loop,
    so it calls nothing: passing arrays to a kernel costs more than solving one of these systems.
    """
    feature_count, min_error = len(vector), np.inf
    for row in range(size):
        active_set[row] = row
    while True:
        for row in range(size):
            is_sum_constraint = active_set[row] == feature_count
            system[row, size] = alpha if is_sum_constraint else vector[active_set[row]]
            for slot in range(size):
                system[row, slot] = 1.0 if is_sum_constraint else atoms[support[slot], active_set[row]]
        for pivot in range(size - 1):  # Gaussian elimination; a singular system gives NaN or infinity
            for row in range(pivot + 1, size):
                if abs(system[row, pivot]) > abs(system[pivot, pivot]):
                    for slot in range(pivot, size + 1):
                        system[pivot, slot], system[row, slot] = system[row, slot], system[pivot, slot]
                factor = system[row, pivot] / system[pivot, pivot] if system[row, pivot] else 0.0
                for slot in range(pivot + 1, size + 1):
                    system[row, slot] -= factor * system[pivot, slot]
        total = 0.0
        for row in range(size - 1, -1, -1):
            for slot in range(row + 1, size):
                system[row, size] -= system[row, slot] * system[slot, size]
            system[row, size] /= system[row, row]
            total += system[row, size] if system[row, size] > 0 else np.inf
        if total <= alpha * _ALPHA_SLACK:
            error = 0.0
            for feature in range(feature_count):
                residual = vector[feature]
                for slot in range(size):
                    residual -= system[slot, size] * atoms[support[slot], feature]
                error += abs(residual)
            if error < min_error:
                min_error = error
                for slot in range(size):
                    system[-1, slot] = system[slot, size]
        row = size - 1  # advance to the next active set in lexicographic order
        while row >= 0 and active_set[row] == feature_count - (size - 1 - row):
            row -= 1
        if row < 0:
            return min_error
        active_set[row] += 1
        for next_row in range(row + 1, size):
            active_set[next_row] = active_set[next_row - 1] + 1
