"""The baseline: logistic regression on the logarithms of the 26 counts."""

import math
from typing import Any, ClassVar

from sgl.backends import FEATURE_NAMES
from sgl.models.counting import CountModel
from sgl.models.regression import fit_logistic
from sgl.utils import Array, cast_array, get_namespace, to_device, validate_number


class LogisticPredictor(CountModel):
    """A regression with 27 weights, solved by Newton's method on `device`.

    Args:
        C: The inverse strength of the L2 penalty.
    """

    _weight_shapes: ClassVar = {"coef": len(FEATURE_NAMES), "intercept": 1}

    C: float = 1.0

    def _fit_counts(self, counts: Array, sign: Array) -> None:
        validate_number("C", self.C, 0, math.inf)
        self.coef_, self.intercept_ = fit_logistic(_compute_logarithms(counts), sign, self.C)

    def _compute_logits(self, inputs: Any) -> Array:
        weights = to_device(self.coef_, self.device_)
        return cast_array(_compute_logarithms(inputs), "float64") @ weights + float(self.intercept_[0])


def _compute_logarithms(counts: Array) -> Array:
    return get_namespace(counts).log1p(cast_array(counts, "float32"))
