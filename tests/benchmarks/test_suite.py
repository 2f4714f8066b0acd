"""The baselines' results equal sgl's. No timing is asserted."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks import counting, counting_gpu
from tests.test_docs import ROOT


def test_scipy_and_torch_triad_counts_equal_sgl(planted_graph):
    u, v, sign = counting.get_edge_arrays(planted_graph)
    expected = counting.count_with_sgl(u, v, sign)[:, -16:]
    products = counting.count_with_sparse_products(u, v, sign)
    np.testing.assert_array_equal(counting.gather_edge_counts(products, u, v), expected)
    np.testing.assert_array_equal(counting_gpu.count_with_torch(u, v, sign, "cpu"), expected)


def test_graphblas_triad_counts_equal_sgl_for_every_method(planted_graph):
    pytest.importorskip("suitesparse_graphblas")
    from benchmarks import graphblas

    u, v, sign = counting.get_edge_arrays(planted_graph)
    expected = counting.count_with_sgl(u, v, sign)[:, -16:]
    for method in graphblas.METHODS:
        products = list(map(graphblas.convert_to_scipy, counting.count_with_graphblas(u, v, sign, method)))
        np.testing.assert_array_equal(counting.gather_edge_counts(products, u, v), expected)


def test_command_runs_the_solver_benchmark(tmp_path):
    pytest.importorskip("hydra")
    options = ["mode=quick", "run=solver", "solver.columns=2", f"hydra.run.dir='{tmp_path}'"]
    subprocess.run([sys.executable, "-m", "benchmarks", *options], cwd=ROOT, check=True)
    assert (tmp_path / "solver.md").read_text().count("within") == 2  # one optimality gap for each baseline
