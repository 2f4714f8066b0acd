import warnings

import numpy as np
import pytest
from scipy.optimize import minimize

from sgl.models.regression import fit_logistic


@pytest.fixture
def training_data():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 3))
    return inputs, np.where(inputs @ [1, -2, 0] + rng.normal(size=60) > 0.5, 1, -1)


@pytest.mark.parametrize("C", [0.01, 1, 10])
def test_c_is_the_inverse_strength_of_the_penalty(training_data, C):
    inputs, sign = training_data

    def compute_objective(parameters):
        weights, intercept = parameters[:-1], parameters[-1]
        return C * np.logaddexp(0, -sign * (inputs @ weights + intercept)).sum() + weights @ weights / 2

    expected = minimize(compute_objective, np.zeros(4), tol=1e-10).x
    np.testing.assert_allclose(np.append(*fit_logistic(inputs, sign, C)), expected, atol=5e-3)


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_a_deprecated_call_fails_the_tests(category):
    with pytest.raises(category):
        warnings.warn("x", category, stacklevel=1)
