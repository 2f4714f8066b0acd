"""The LP relaxation that ignores k, for many search nodes at once, on OR-Tools' GLOP."""

import math
from typing import Any

import numpy as np
import scipy.sparse

# The blocks are tiny and mostly well scaled, so presolve and scaling would only add a third to the time.
_GLOP_PARAMETERS = (
    "use_preprocessing:false use_dual_simplex:true "
    "primal_feasibility_tolerance:1e-10 dual_feasibility_tolerance:1e-10"
)


def solve_relaxations(
    vectors: np.ndarray, atoms: np.ndarray, allowed: np.ndarray, alpha: float, time_limit: float = math.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [nodes, candidates] and duals [nodes, features] of min |f - D z|, z >= 0, sum(z) <= alpha.

    With an excess e >= max(0, D z - f), the error is sum(f - D z) + 2 sum(e). So z = 0 is a feasible start
    wherever f >= 0. The nodes are the blocks of one LP, which is built and solved outside the interpreter.

    Args:
        vectors: [nodes, features].
        atoms: [nodes, candidates, features].
        allowed: [nodes, candidates]: the atoms that each node may use.
        time_limit: Seconds. On a timeout or a GLOP failure the result is zeros: valid, but a trivial bound.
    """
    from ortools.linear_solver.python import model_builder_helper as ortools

    node_count, candidate_count, feature_count = atoms.shape
    # Weights and dual values are scale-invariant, but GLOP's tolerances are not.
    scale = np.abs(vectors).max(axis=1, keepdims=True)
    node, candidate = np.nonzero(allowed)
    scaled_atoms = atoms[node, candidate] / scale[node]
    weight_count, excess_count = len(node), node_count * feature_count
    rows = np.arange(node_count * (feature_count + 1)).reshape(node_count, -1)  # a node's last row is alpha's
    values = np.append(np.column_stack([scaled_atoms, np.ones(weight_count)]), np.full(excess_count, -1.0))
    column_offsets = np.repeat([0, feature_count + 1, 1], [1, weight_count, excess_count]).cumsum()
    matrix = scipy.sparse.csc_matrix((values, np.append(rows[node], rows[:, :-1]), column_offsets)).tocsr()
    cost = np.append(-scaled_atoms.sum(axis=1), np.full(excess_count, 2.0))
    variable_bounds = np.zeros_like(cost), np.full_like(cost, np.inf)
    limits = np.column_stack([vectors / scale, np.full(node_count, alpha)]).ravel()

    model: Any = ortools.ModelBuilderHelper()  # its stubs mistake an array's type for its shape
    model.fill_model_from_sparse_data(*variable_bounds, cost, np.full_like(limits, -np.inf), limits, matrix)
    solver = ortools.ModelSolverHelper("glop")
    if time_limit < math.inf:
        solver.set_time_limit_in_seconds(max(time_limit, 1e-3))
    weights = np.zeros((node_count, candidate_count))
    for scaling in ("false", "true"):
        solver.set_solver_specific_parameters(f"{_GLOP_PARAMETERS} use_scaling:{scaling}")
        solver.solve(model)
        if solver.status() == ortools.SolveStatus.OPTIMAL:
            weights[node, candidate] = solver.variable_values()[:weight_count]
            return weights, np.clip(1 + solver.dual_values()[rows[:, :-1]], -1, 1)
    return weights, np.zeros((node_count, feature_count))
