"""The base classes of sign models, transfer models and negative-link finders."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sgl.graph import Pairs, SignedGraph
from sgl.models.registry import get_model_name
from sgl.utils import Array, InsufficientDataError, KeywordDataclass, SglError


class UnfittedError(SglError, NotFittedError):
    """A model was used before `fit`."""


class _RegisteredName:
    def __get__(self, instance: object, owner: type) -> str:
        return get_model_name(owner)


class Estimator(KeywordDataclass, BaseEstimator, ABC):
    """A scikit-learn estimator for pairs of nodes. Its annotated attributes are its parameters.

    Its `name` is that of its config in conf/model.

    Args:
        seed: The seed of every random choice.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """

    name = _RegisteredName()
    _fitted_attribute: ClassVar[str]
    """The attribute that `fit` sets last, and only if it succeeds."""

    seed: int = 0
    device: Any = "auto"

    @abstractmethod
    def predict_proba(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """[n, 2]: the scores of the negative and of the positive sign."""

    def predict(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """Return the sign of each pair, -1 or +1. The arguments and errors are those of `predict_proba`."""
        return np.where(self._is_negative(self.predict_proba(*args, **kwargs)), -1, 1)

    def _is_negative(self, probabilities: np.ndarray) -> np.ndarray:
        return threshold_signs(probabilities[:, 1]) < 0

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def _reset_fitted(self) -> None:
        """Call first in `fit`, so that a failed refit does not leave a partly replaced model usable."""
        self.__dict__.pop(self._fitted_attribute, None)

    def _validate_fitted(self, arguments: str) -> None:
        if not self.__sklearn_is_fitted__():
            raise UnfittedError(f"this {type(self).__name__} is not fitted: call fit({arguments}) first")


class SignClassifier(Estimator):
    """An estimator whose scores are log-odds."""

    classes_: ClassVar[np.ndarray] = np.array([-1, 1])

    @abstractmethod
    def decision_function(self, pairs: Any, graph: SignedGraph | None = None) -> np.ndarray:
        """Return the log-odds that each pair is positive. Arguments and errors are as for `predict_proba`."""

    def predict_proba(self, pairs: Any, graph: SignedGraph | None = None) -> np.ndarray:
        """Predict the sign probabilities. A pair whose sign the graph holds is scored without that sign.

        Args:
            pairs: n x 2 in the user's ids. An unseen node counts as one with no edges.
            graph: Another or a newer graph to compute the features from, with no refit.

        Returns:
            [n, 2]: P(negative) and P(positive).

        Raises:
            SglError: If the model is not fitted, `pairs` is not n x 2, or the model cannot use `graph`.
        """
        return expit(np.outer(self.decision_function(pairs, graph), self.classes_))

    def predict_table(self, pairs: Any, graph: SignedGraph | None = None) -> pd.DataFrame:
        """`predict_proba` as a DataFrame of `source`, `target`, `p_positive` and `sign`, in input order."""
        pairs = Pairs.from_any(pairs)
        return build_prediction_frame(pairs.to_frame(), self.decision_function(pairs, graph))


def build_prediction_frame(pairs: pd.DataFrame, logits: np.ndarray) -> pd.DataFrame:
    """`pairs` with the columns `p_positive` and `sign`."""
    p_positive = expit(logits)
    return pairs.assign(p_positive=p_positive, sign=threshold_signs(p_positive))


def compute_prior_logit(sign: Array) -> float:
    return np.log(int((sign > 0).sum()) / int((sign < 0).sum()))


def threshold_signs(p_positive: np.ndarray) -> np.ndarray:
    return np.where(p_positive >= 0.5, 1, -1)


def validate_both_signs(sign: Array, purpose: str) -> None:
    """Raise `InsufficientDataError`, whose message includes `purpose`, unless `sign` has both classes."""
    if len(sign) == 0:
        raise InsufficientDataError(f"there are no signed edges {purpose}")
    if sign.min() == sign.max():
        label = "positive" if sign[0] > 0 else "negative"
        raise InsufficientDataError(f"all {len(sign):,} signs {purpose} are {label}: both classes are needed")


def validate_direction(fitted_directed: bool, directed: bool) -> None:
    if directed and not fitted_directed:
        raise SglError("the model was fitted on an undirected graph: read this one with directed=false too")
