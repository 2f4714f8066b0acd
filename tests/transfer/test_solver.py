"""The solver, compared with a MILP and with exhaustive search over supports using SciPy's LP."""

import threading
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

import sgl
from sgl.transfer import solver
from sgl.transfer.features import PaperFeatures
from sgl.transfer.solver import Dictionary, solve

pytest.importorskip("ortools")

_MILP_SCALE = 1000  # of the objective, since HiGHS stops at an absolute gap of 1e-6


def build_block_diagonal(blocks):
    return scipy.sparse.block_diag([scipy.sparse.coo_array(np.asarray(block)) for block in blocks])


def solve_exhaustively(vector, atoms, k, alpha):
    """Each support is a block of one LP, so each block reaches its own optimum."""
    size, identity = min(k, len(atoms)), np.eye(len(vector))
    supports = [atoms[list(rows)] for rows in combinations(range(len(atoms)), size)]
    costs = np.append(np.zeros(size), np.ones(2 * len(vector)))
    result = linprog(
        np.tile(costs, len(supports)),
        A_ub=build_block_diagonal([[1 - costs]] * len(supports)),
        b_ub=np.full(len(supports), alpha),
        A_eq=build_block_diagonal([np.hstack([support.T, identity, -identity]) for support in supports]),
        b_eq=np.tile(vector, len(supports)),
    )
    return (result.x.reshape(len(supports), -1) @ costs).min()


def solve_milp(vector, atoms, k, alpha):
    """SciPy's MILP, over the weights, a binary for each atom, and the errors in each direction."""
    atom_count, feature_count = atoms.shape
    weights, binaries, excess, deficit = np.split(
        np.eye(2 * (atom_count + feature_count)), np.cumsum([atom_count, atom_count, feature_count])
    )
    constraints = [
        LinearConstraint(atoms.T @ weights - excess + deficit, vector, vector),
        LinearConstraint(weights - alpha * binaries, ub=0),
        LinearConstraint(weights.sum(axis=0), ub=alpha),
        LinearConstraint(binaries.sum(axis=0), ub=k),
    ]
    is_binary = binaries.any(axis=0)
    result = milp(
        _MILP_SCALE * (excess + deficit).sum(axis=0),
        integrality=is_binary,
        bounds=Bounds(0, np.where(is_binary, 1, np.inf)),
        constraints=constraints,
        options={"mip_rel_gap": 0},
    )
    assert result.success
    return result.fun / _MILP_SCALE


def generate_instance(distribution, seed, feature_count=5, atom_count=10, vector_count=6):
    """Vectors and atoms, with a zero row in each, a repeated atom, and a vector that equals an atom."""
    rng, shape = np.random.default_rng(seed), (atom_count + vector_count, feature_count)
    rows = {
        "uniform": rng.random(shape),
        "signed": rng.normal(size=shape),
        "ties": rng.integers(0, 3, shape) / 2,
        "low_rank": rng.random((shape[0], 2)) @ rng.random((2, feature_count)),
    }[distribution]
    rows[0], rows[1], rows[-1], rows[-2] = 0, rows[2], 0, rows[3]
    rows[-3] = rng.random(feature_count)
    return rows[atom_count:], rows[:atom_count]


def assert_feasible(codes, vectors, atoms, k, alpha):
    code = codes.code.toarray()
    assert code.min() >= 0 and code.sum(axis=1).max() <= alpha * (1 + 1e-12)
    assert np.count_nonzero(code, axis=1).max() <= k
    np.testing.assert_allclose(np.abs(vectors - code @ atoms).sum(axis=1), codes.upper, atol=1e-12)


def assert_optimal(codes, expected):
    assert set(codes.status) == {"optimal"}
    np.testing.assert_allclose(codes.upper, expected, atol=1e-6, rtol=0)
    np.testing.assert_allclose(codes.lower, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
@pytest.mark.parametrize("distribution", ["uniform", "signed", "ties", "low_rank"])
def test_optimum_matches_exhaustive_search_and_milp(distribution, k, monkeypatch):
    for seed, alpha in enumerate((0.4, 1, 2.5)):
        vectors, atoms = generate_instance(distribution, seed, feature_count=4 + seed)
        expected = [solve_exhaustively(vector, atoms, k, alpha) for vector in vectors]
        for max_vertices in (3000, 8, 1):  # enumerate all, in presolve only, or nothing
            monkeypatch.setattr(solver, "_MAX_VERTICES", max_vertices)
            codes = solve(vectors, atoms, k=k, alpha=alpha, candidates="all")
            assert_feasible(codes, vectors, atoms, k, alpha)
            assert_optimal(codes, expected)
        assert_optimal(codes, [solve_milp(vector, atoms, k, alpha) for vector in vectors])


@pytest.mark.parametrize("k", [1, 2, 3, 4])
@pytest.mark.parametrize("setting", ["blind", "context"])
def test_optimum_on_real_feature_vectors(load_public_dataset, setting, k):
    graphs = load_public_dataset("bitcoin_otc"), load_public_dataset("wiki_elec")
    atoms, vectors = (PaperFeatures(graph, setting, "cpu")(graph.source, graph.target) for graph in graphs)
    vectors = np.vstack([np.random.default_rng(k).permutation(vectors)[:5], 0 * atoms[0], atoms[9]])
    for candidates, oracle in ((10, solve_exhaustively), (32, solve_milp)):
        candidate_atoms = atoms[Dictionary(atoms, candidates).find_candidates(vectors)]
        codes = solve(vectors, atoms, k=k, candidates=candidates)
        assert_feasible(codes, vectors, atoms, k, 1)
        assert_optimal(
            codes, [oracle(*problem, k, 1) for problem in zip(vectors, candidate_atoms, strict=True)]
        )


@pytest.mark.parametrize(("k", "atom_count"), [(3, 70), (4, 40)])
def test_deep_trees_agree_with_a_milp(k, atom_count):
    vectors, atoms = generate_instance("uniform", 0, feature_count=6, atom_count=atom_count, vector_count=5)
    codes = solve(vectors, atoms, k=k, candidates="all")
    assert "branching" in codes.stage
    assert_optimal(codes, [solve_milp(vector, atoms, k, 1) for vector in vectors])


def test_candidates_are_the_nearest_distinct_atoms():
    vectors, atoms = generate_instance("uniform", 3, atom_count=30)
    distinct = np.unique(atoms[atoms.any(axis=1)], axis=0)
    nearest = [distinct[np.abs(distinct - vector).sum(axis=1).argsort()[:4]] for vector in vectors]
    expected = [solve_exhaustively(*problem, 2, 1) for problem in zip(vectors, nearest, strict=True)]
    assert_optimal(solve(vectors, atoms, candidates=4), expected)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_optimum_is_scale_invariant(scale):
    vectors, atoms = generate_instance("uniform", 1, atom_count=40, vector_count=30)
    codes = solve(vectors * scale, atoms * scale, k=3)
    assert set(codes.status) == {"optimal"}
    np.testing.assert_allclose(codes.upper / scale, solve(vectors, atoms, k=3).upper, atol=1e-7)


@pytest.mark.parametrize("limit", [{"node_limit": 1}, {"node_limit": 3}, {"time_limit": 1e-9}])
def test_limit_gives_valid_bounds_and_its_status(limit):
    vectors, atoms = generate_instance("uniform", 2, feature_count=6, atom_count=60, vector_count=12)
    optimum = solve(vectors, atoms, k=4, candidates="all").upper
    codes = solve(vectors, atoms, k=4, candidates="all", **limit)
    assert_feasible(codes, vectors, atoms, 4, 1)
    assert (codes.lower <= optimum + 1e-9).all() and (optimum <= codes.upper + 1e-7).all()
    is_open = codes.upper - codes.lower > 1e-7
    assert (codes.upper > optimum + 1e-4).any()
    assert list(codes.status) == [next(iter(limit)) if gap else "optimal" for gap in is_open]
    assert list(codes.stage == "open") == list(is_open)
    assert codes.nodes.max() == limit.get("node_limit", 0)


def test_lp_solver_failure_keeps_bounds_valid(monkeypatch):
    vectors, atoms = generate_instance("uniform", 4)
    optimum = solve(vectors, atoms).upper
    monkeypatch.setattr(
        "sgl.transfer.relaxation._GLOP_PARAMETERS", "max_number_of_iterations:0 use_preprocessing:false"
    )
    assert_optimal(solve(vectors, atoms), optimum)
    monkeypatch.setattr(solver, "_MAX_VERTICES", 1)  # every leaf is then an LP, as with many features
    codes = solve(vectors, atoms)
    assert set(codes.status[optimum > 0]) == {"imprecise"} and (codes.lower <= optimum).all()


def test_stage_reports_what_closed_each_vector():
    atoms = np.eye(3)
    vectors = [[0.5, 0.25, 0], [2, 0, 0], [0.3, 0.2, 0.1], [2, 0, 0]]
    codes = solve(vectors, atoms)
    assert list(codes.stage) == ["presolve", "root", "enumeration", "repeat"]
    assert list(codes.nodes) == [0, 1, 1, 0] and codes.compute_stage_fractions()["root"] == 0.25
    assert_optimal(codes, [0, 1, 0.1, 1])


@pytest.mark.parametrize(("thread_count", "batch_size"), [(1, 1), (2, 25), (3, 7), (8, 2)])
def test_results_do_not_depend_on_thread_count_or_batch_size(thread_count, batch_size, monkeypatch):
    vectors, atoms = generate_instance("uniform", 5, atom_count=50, vector_count=200)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    expected = solve(vectors, atoms)

    presolve, barrier = solver.presolve, threading.Barrier(thread_count, timeout=60)
    thread_ids, batch_sizes = set(), []

    def record_batch(problem, batch, *arguments):
        batch_sizes.append(len(batch))
        if threading.get_ident() not in thread_ids:
            thread_ids.add(threading.get_ident())
            barrier.wait()  # so that the pool cannot reuse an idle thread instead of starting another
        presolve(problem, batch, *arguments)

    monkeypatch.setattr(solver, "presolve", record_batch)
    monkeypatch.setattr(solver, "_BATCH_ATOMS", batch_size * solver.CANDIDATES)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", thread_count)
    codes = solve(vectors, atoms)
    assert len(thread_ids) == thread_count
    assert max(batch_sizes) == batch_size and sum(batch_sizes) == len(vectors)
    assert_feasible(codes, vectors, atoms, solver.K, solver.ALPHA)
    assert_optimal(codes, expected.upper)
    np.testing.assert_allclose(codes.upper, expected.upper, atol=1e-7)


def test_empty_vectors_or_atoms():
    assert solve(np.empty((0, 2)), np.eye(2)).code.shape == (0, 2)
    for atoms in (np.zeros((3, 2)), np.empty((0, 2))):
        assert_optimal(solve([[1, 2]], atoms), [3])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"k": 0}, "k=0"),
        ({"alpha": -1}, "alpha=-1"),
        ({"candidates": "some"}, "an integer, or all"),
        ({"time_limit": 0}, "time_limit=0"),
        ({"node_limit": 1.5}, "node_limit=1.5"),
        ({"vectors": [[np.nan, 1]]}, "finite"),
        ({"vectors": [1, 2]}, "shape"),
        ({"atoms": [["a", "b"]]}, "numbers"),
        ({"atoms": np.eye(3)}, "2 features"),
    ],
)
def test_invalid_input_raises(overrides, message):
    with pytest.raises(sgl.SglError, match=message):
        solve(**{"vectors": [[1, 2]], "atoms": np.eye(2)} | overrides)
