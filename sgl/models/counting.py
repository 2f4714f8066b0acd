"""Models whose only inputs are the 26 counts."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from sgl.backends import FEATURE_NAMES, resolve_device
from sgl.features import COUNT_BLOCKS, FeatureBlock, count_on_device, count_splits
from sgl.graph import Arrays, GraphView, SignedGraph, assign_folds, require
from sgl.models.base import SignModel
from sgl.models.cache import FeatureExtractor
from sgl.models.estimator import validate_both_signs
from sgl.models.holdouts import get_holdout
from sgl.utils import Array, cast_array, find_nonzero, get_namespace, to_device, to_numpy

_TYPICAL_SAMPLE_SIZE = 50_000


class CountModel(SignModel):
    """Known pairs are still counted out of fold: in plain counts, their signs show as an off-by-one."""

    _weight_shapes: ClassVar = {"typical": len(FEATURE_NAMES)}

    @abstractmethod
    def _fit_counts(self, counts: Array, sign: Array) -> None:
        """Train on `counts` [rows, 26] and their `sign`, -1 or +1, which are arrays of `device_`."""

    def fit_counts(self, counts: np.ndarray, sign: np.ndarray) -> Self:
        """Train on rows of counts alone, such as a training table's, for use with `score_counts`."""
        self.device_ = resolve_device(self.device, len(counts))
        self._fit_rows(to_device(counts, self.device_), to_device(sign, self.device_))
        return self

    def _fit_rows(self, counts: Array, sign: Array) -> None:
        validate_both_signs(sign, "to learn from")
        xp, sample = get_namespace(counts), counts[:: 1 + len(counts) // _TYPICAL_SAMPLE_SIZE]
        self.typical_ = to_numpy(xp.expm1(xp.log1p(cast_array(sample, "float32")).mean(0)))
        self._fit_counts(counts, sign)

    def score_counts(self, counts: Any, holdouts: np.ndarray | None = None) -> np.ndarray:
        """The log-odds of a positive sign for each row of `counts`.

        Args:
            holdouts: For each row, the index of the holdout model that scores it, or -1 for the main weights.
        """
        with self._limit_threads():
            counts = to_device(counts, self.device_)
            logits = to_numpy(self._compute_logits(counts))
            for index in [] if holdouts is None else np.unique(holdouts[holdouts >= 0]).tolist():
                rows = to_device(holdouts == index, self.device_)
                logits[holdouts == index] = to_numpy(get_holdout(self, index).compute_logits(counts[rows]))
        return logits

    def _build_extractor(self, view: GraphView) -> FeatureExtractor:
        return partial(count_on_device, view)

    def _fit(self, graph: SignedGraph) -> None:
        splits = self._split_edges(graph)
        counts, edges = count_splits(splits)
        sign, is_validation = splits.index.sign[edges], assign_folds(splits.index, self.seed)[edges] == 0
        training, validation = find_nonzero(~is_validation), find_nonzero(is_validation)
        if abs(sign[training].sum()) == len(training):  # one class: a tiny graph needs every row for training
            training, validation = slice(None), slice(0)
        self._fit_rows(counts[training], sign[training])
        self._set_validation(sign[validation], self._compute_logits(counts[validation]))

    def _set_weights(self, weights: Arrays) -> None:
        super()._set_weights(weights)
        require((self.typical_ >= 0).all(), "a typical count is negative")

    def _get_explanation_schema(self) -> tuple[list[FeatureBlock], np.ndarray]:
        return COUNT_BLOCKS, self.typical_
