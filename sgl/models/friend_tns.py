"""The similarity baseline of the deep belief network paper."""

from typing import Any, ClassVar

import numpy as np

from sgl.features import PathSimilarity
from sgl.graph import GraphView, SignedGraph
from sgl.models.base import SignModel
from sgl.models.cache import FeatureExtractor
from sgl.models.estimator import validate_both_signs
from sgl.models.regression import fit_monotonic_calibration

_CALIBRATION_ROWS = 20_000


class FriendTNSPredictor(SignModel):
    """FriendTNS±: P(positive) rises with the similarity. Its path search always runs on the CPU.

    Labels only calibrate the similarity, and never change its ranking.
    """

    _weight_shapes: ClassVar = {"slope": 1, "intercept": 1}
    _uses_gpu = False
    _cpu_chunk_size = 2**21  # the pairs of a hub share work, and each needs only a few bytes

    def _fit(self, graph: SignedGraph) -> None:
        scores, edges = [], []
        for view, rows in self._split_edges(graph, _CALIBRATION_ROWS):
            edges.append(rows)
            scores.append(PathSimilarity(view)(graph.source[rows], graph.target[rows]))
        score, sign = np.concatenate(scores), graph.sign[np.concatenate(edges)]
        validate_both_signs(sign, "to learn from")
        self.slope_, self.intercept_ = fit_monotonic_calibration(score, sign)
        self._set_validation(sign, self._compute_logits(score))  # their ranking was not trained

    def _build_extractor(self, view: GraphView) -> FeatureExtractor:
        return PathSimilarity(view)

    def _compute_logits(self, inputs: Any) -> np.ndarray:
        return inputs * self.slope_ + self.intercept_
