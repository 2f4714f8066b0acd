"""Logistic regressions on either device. Each returns its weights and its intercept as NumPy arrays."""

import numpy as np

from sgl.models.estimator import compute_prior_logit
from sgl.utils import Array, cast_array, get_namespace, solve_logistic, to_numpy

_MIN_SLOPE = 1e-3  # log-odds for each standard deviation

LinearWeights = tuple[np.ndarray, np.ndarray]


def fit_logistic(inputs: Array, sign: Array, C: float) -> LinearWeights:
    """Minimize `C * sum(log loss) + |weights|^2 / 2`."""
    width = inputs.shape[1]
    solution = to_numpy(solve_logistic(inputs, sign > 0, [0] * (width + 1), [1 / C] * width + [0]))
    return solution[:-1], solution[-1:]


def fit_standardized_logistic(inputs: Array, sign: Array, C: float) -> LinearWeights:
    """`fit_logistic` on standardized inputs. The result applies to the original inputs."""
    standardized, mean, std = _standardize_columns(inputs)
    weights, intercept = fit_logistic(standardized, sign, C)
    return weights / std, intercept - mean @ (weights / std)


def fit_monotonic_calibration(scores: Array, sign: Array, min_std: float = 0) -> LinearWeights:
    """Platt scaling with a positive slope, so that labels cannot reverse a method's ranking."""
    standardized, mean, std = _standardize_columns(scores[:, None], min_std)
    slope, intercept = fit_logistic(standardized, sign, C=1)
    if slope < _MIN_SLOPE:
        slope, intercept = np.array([_MIN_SLOPE]), np.array([compute_prior_logit(sign)])
    return slope / std, intercept - mean * slope / std


def _standardize_columns(inputs: Array, min_std: float = 0) -> tuple[Array, np.ndarray, np.ndarray]:
    """A standardized float64 copy of `inputs`, and each column's mean and standard deviation."""
    xp, values = get_namespace(inputs), cast_array(inputs, "float64", copy=True)
    values -= (mean := values.mean(0))
    std = xp.sqrt(xp.einsum("ij,ij->j", values, values) / len(values))
    values /= (std := xp.where(std > 1e-6, std, 1).clip(min=min_std))  # rounding noise is not a signal
    return values, to_numpy(mean), to_numpy(std)
