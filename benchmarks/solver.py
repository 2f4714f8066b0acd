"""The reconstruction solver compared with one MILP for each vector, on SCIP and HiGHS through OR-Tools.

All solvers get the same vectors, candidates and threads, and must reach the same optimum. The vectors are
those of real edges whose root relaxation uses more than k atoms. sgl's time is that of a whole `solve` call,
on the atoms that are a candidate of some vector. A baseline has its default settings, and its time excludes
building its models. A baseline whose optimum differs is excluded from the ratio.
CP-SAT is not a baseline, because it would round the weights; GLOP and PDLP would ignore k.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
from ortools.linear_solver.python import model_builder

from benchmarks.common import Table, load_graph, measure_once, run_benchmark
from sgl.transfer.features import PaperFeatures
from sgl.transfer.relaxation import solve_relaxations
from sgl.transfer.solver import ALPHA, CANDIDATES, Dictionary, solve
from sgl.utils import get_thread_count, validate_choice

# By default, each solver would stop at a small positive gap, and HiGHS would print its log.
_BACKEND_PARAMETERS = {"SCIP": "limits/gap=0", "HIGHS": "output_flag=false\nmip_rel_gap=0"}


def build_milp(vector: np.ndarray, atoms: np.ndarray, k: int, alpha: float) -> model_builder.Model:
    """One vector's problem, with a binary variable for each atom."""
    model = model_builder.Model()
    weights = [model.new_num_var(0, alpha, None) for _ in atoms]
    indicators = [model.new_bool_var() for _ in atoms]
    excesses, deficits = ([model.new_num_var(0, np.inf, None) for _ in vector] for _ in range(2))
    for weight, indicator in zip(weights, indicators, strict=True):
        model.add(weight <= alpha * indicator)
    model.add(sum(weights) <= alpha)
    model.add(sum(indicators) <= k)
    rows = zip(vector.tolist(), atoms.T.tolist(), excesses, deficits, strict=True)
    for value, coefficients, excess, deficit in rows:
        model.add(model_builder.LinearExpr.weighted_sum(weights, coefficients) - excess + deficit == value)
    model.minimize(sum(excesses + deficits))
    return model


def solve_milp(backend: str, model: model_builder.Model) -> float:
    """The optimum, or NaN if the solver proves none."""
    solver = model_builder.Solver(backend)
    solver.set_solver_specific_parameters(_BACKEND_PARAMETERS[backend])
    return solver.objective_value if solver.solve(model) == model_builder.SolveStatus.OPTIMAL else np.nan


def solve_milps(backend: str, models: list[model_builder.Model]) -> np.ndarray:
    with ThreadPoolExecutor(get_thread_count()) as pool:  # a solve releases the GIL
        return np.array(list(pool.map(partial(solve_milp, backend), models)))


def sample_hard_vectors(
    vectors: np.ndarray, atoms: np.ndarray, dictionary: Dictionary, k: int, count: int
) -> np.ndarray:
    """A seeded sample of `count` distinct vectors whose relaxation uses more than `k` atoms."""
    sample = []
    for vector in np.random.default_rng(0).permutation(np.unique(vectors[vectors.any(axis=1)], axis=0)):
        candidates = atoms[dictionary.find_candidates(vector[None])]
        allowed = np.ones(candidates.shape[:2], np.bool_)
        weights, _ = solve_relaxations(vector[None], candidates, allowed, ALPHA)
        if np.count_nonzero(weights > 1e-9) > k:
            sample.append(vector)
        if len(sample) == count:
            break
    return np.array(sample)


def compare_solvers(
    vectors: np.ndarray, atoms: np.ndarray, k: int, options: SimpleNamespace
) -> dict[str, object]:
    """The table row for `k`: each solver's time and memory, and the fraction that each stage closes."""
    dictionary = Dictionary(atoms, CANDIDATES)
    hard_vectors = sample_hard_vectors(vectors, atoms, dictionary, k, options.columns)
    candidate_rows, count = dictionary.find_candidates(hard_vectors), len(hard_vectors)
    # Atoms that are no vector's candidate do not affect the result, so indexing them is not timed.
    workload = partial(solve, hard_vectors, atoms[np.unique(candidate_rows)], k=k)
    measured = run_benchmark({"sgl": workload}, options.repeats)["sgl"]
    row: dict[str, object] = {
        "k": k,
        "sgl, ms a vector (MB)": f"{1e3 * measured.seconds / count:.2f} ({1e3 * measured.gigabytes:.0f})",
    }
    problems = zip(hard_vectors, atoms[candidate_rows], strict=True)
    models = [build_milp(vector, candidates, k, ALPHA) for vector, candidates in problems]
    baseline_seconds = []
    for backend in options.baselines:
        solve_milp(backend, models[0])  # loads the solver
        baseline = measure_once(partial(solve_milps, backend, models))
        gap = np.abs(baseline.result - measured.result.upper).max()
        if gap < 1e-5:
            baseline_seconds.append(baseline.seconds)
        milliseconds, megabytes = 1e3 * baseline.seconds / count, 1e3 * baseline.gigabytes
        row[backend] = f"{milliseconds:.0f} ({megabytes:.0f}), within {gap:.0e}"
    assert baseline_seconds, "no baseline reached sgl's optima"
    sample = np.random.default_rng(0).permutation(vectors)[: options.sample]
    fractions = solve(sample, atoms, k=k).compute_stage_fractions()
    stages = (f"{stage} {fraction:.0%}" for stage, fraction in fractions.items() if fraction)
    return row | {
        "ratio to the fastest": f"{min(baseline_seconds) / measured.seconds:.0f}",
        "closed by each stage": ", ".join(stages),
    }


def run(options: SimpleNamespace, table: Table) -> None:
    for backend in options.baselines:
        validate_choice("solver.baselines", backend, tuple(_BACKEND_PARAMETERS))
    atoms, vectors = (
        PaperFeatures(graph, options.setting, "cpu")(graph.source, graph.target)
        for graph in map(load_graph, (options.source, options.target))
    )
    for k in options.k:
        table.add(compare_solvers(vectors, atoms, k, options))
