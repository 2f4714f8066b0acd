import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from sgl.utils import solve_logistic, to_device, to_numpy
from tests.conftest import parametrize_backends


@parametrize_backends()
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("prior", "penalty"), [((1, 0), (20, 20)), ((0, 2), (1, 0))])
@pytest.mark.parametrize("has_soft_labels", [False, True])
def test_the_result_minimizes_the_penalized_log_loss(backend_device, seed, prior, penalty, has_soft_labels):
    rng = np.random.default_rng(seed)
    scores = rng.standard_cauchy(300)  # outliers make undamped Newton steps diverge
    labels = expit(-3 * scores + 1)
    labels = labels if has_soft_labels else 1.0 * (rng.random(300) < labels)

    def compute_objective(parameters):
        logits = parameters[0] * scores + parameters[1]
        likelihood = labels @ log_expit(logits) + (1 - labels) @ log_expit(-logits)
        return np.dot(penalty, (parameters - prior) ** 2) / 2 - likelihood

    expected = minimize(compute_objective, np.zeros(2), method="Nelder-Mead", tol=1e-10).x
    inputs, labels = to_device(scores[:, None], backend_device), to_device(labels, backend_device)
    np.testing.assert_allclose(to_numpy(solve_logistic(inputs, labels, prior, penalty)), expected, atol=1e-5)


@pytest.mark.parametrize("penalty", [1e-12, 1])
def test_separable_rows_and_equal_columns_give_finite_weights(penalty):
    inputs = np.repeat(np.linspace(-1, 1, 100_000)[:, None], 2, axis=1)
    solution = solve_logistic(inputs, inputs[:, 0] > 0.2, [0, 0, 0], [penalty, penalty, 0])
    assert np.mean((inputs @ solution[:2] + solution[2] > 0) == (inputs[:, 0] > 0.2)) > 0.999
