"""SABT-NLP: an SVM or Naive Bayes classifier, trained on the pairs with reliable negative evidence."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from sgl.negative.base import Finder
from sgl.negative.features import FEATURE_GROUPS, PaperFeatures
from sgl.negative.samples import compute_evidence
from sgl.negative.svm import compute_balance_penalty, solve_svm
from sgl.utils import SglError, validate_choice, validate_number

_MAX_CLASS_ROWS = 100_000
_MIN_CHUNK_SIZE, _MAX_CHUNK_COUNT = 2**19, 8  # each chunk costs a pass over the interaction pairs


class _SampleFinder(Finder):
    """Selects the negative samples and computes their features. `SABTFinder` documents the options."""

    features: Sequence[str] = FEATURE_GROUPS
    own_sentiment: bool = False
    balance: str = "majority"
    weight: str | float = "full"
    contrast: str = "links"

    @abstractmethod
    def _fit_classifier(self, others: np.ndarray, samples: np.ndarray, reliability: np.ndarray) -> None:
        """Fit to the standardized features of the contrast class (`others`) and the negative `samples`."""

    @abstractmethod
    def _score_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return a score in [0, 1] for each row of standardized features."""

    def _fit(self) -> None:
        validate_choice("contrast", self.contrast, ("links", "unlinked"))
        validate_choice("own_sentiment", self.own_sentiment, (True, False))
        groups = set(self.features) if isinstance(self.features, list | tuple) else None
        if not groups or not groups <= set(FEATURE_GROUPS):
            raise SglError(f"features={self.features} must list one or more of F1, F2 and F3")
        if not isinstance(self.weight, str):
            validate_number("weight", self.weight, 0, math.inf)
        forum, pairs, rng = self.forum_, self.forum_.interaction_graph.edges, np.random.default_rng(self.seed)
        evidence = compute_evidence(forum, self.balance, self.device_)
        is_sample, reliability = evidence.is_sample, evidence.compute_reliability(self.weight)
        self._compute_groups = PaperFeatures(forum, is_sample, reliability, self.own_sentiment, self.device_)
        others = forum.links.edges if self.contrast == "links" else pairs[~forum.linked & ~is_sample]
        prefix = f"model={self.name} has only one class to train on"
        if len(others) == 0:
            raise SglError(f"{prefix}: every unlinked pair is a negative sample")
        if not is_sample.any():
            raise SglError(f"{prefix}: no unlinked pair passes the intensity and balance tests")
        others = others[rng.permutation(len(others))[:_MAX_CLASS_ROWS]]
        sample_rows = rng.permutation(np.flatnonzero(is_sample))[:_MAX_CLASS_ROWS]
        inputs = [self._compute_features(rows.source, rows.target) for rows in (others, pairs[sample_rows])]
        self.scaler_ = StandardScaler().fit(np.vstack(inputs))
        other_inputs, sample_inputs = map(self.scaler_.transform, inputs)
        self._fit_classifier(other_inputs, sample_inputs, reliability[sample_rows])

    def _compute_features(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        groups = self._compute_groups(source, target)
        return np.hstack([groups[name] for name in self.features], dtype=np.float64)

    def _iterate_inputs(
        self, source: np.ndarray, target: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield chunks of row indices and their standardized features. Each target is in one chunk."""
        chunks = target % min(1 + len(target) // _MIN_CHUNK_SIZE, _MAX_CHUNK_COUNT)
        for chunk in np.flatnonzero(np.bincount(chunks)):
            rows = np.flatnonzero(chunks == chunk)
            yield rows, self.scaler_.transform(self._compute_features(source[rows], target[rows]), copy=False)

    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        scores = np.empty(len(source))
        for rows, inputs in self._iterate_inputs(source, target):
            scores[rows] = self._score_inputs(inputs)
        return scores


class SABTFinder(_SampleFinder):
    """SABT-NLP (Yuan et al., 2021). The score is the sigmoid of the SVM margin: a ranking, not a probability.

    Args:
        features: One or more of "F1" (user features), "F2" (pair features) and "F3" (sign features).
        own_sentiment: Include a pair's own opinions in its features, as the paper does.
        balance: A sample has no more unbalanced triads than balanced ones ("majority"), or none ("strict").
        weight: A sample's reliability: "full", "count" to omit its intensity, or a constant.
        contrast: The other class: the positive "links", or the "unlinked" pairs that are not samples.
        Cp, Cn: The cost of a margin error on the other class, and on a negative sample of reliability 1.
        Cb: The weight of the balance term.
        lexicon, scorer, neutral, seed, device: See `Finder`.
    """

    Cp: float = 1.0
    Cn: float = 0.25
    Cb: float = 0.01

    def _fit_classifier(self, others: np.ndarray, samples: np.ndarray, reliability: np.ndarray) -> None:
        for name in ("Cp", "Cn") if self.Cb == 0 else ("Cp", "Cn", "Cb"):
            validate_number(name, getattr(self, name), 0, math.inf)
        penalty = np.zeros((others.shape[1],) * 2)
        if self.Cb:
            source, target = self.forum_.candidates.source, self.forum_.candidates.target
            for rows, inputs in self._iterate_inputs(
                source, target
            ):  # the term joins only pairs of one target
                penalty += self.Cb * compute_balance_penalty(
                    self.forum_.links, source[rows], target[rows], inputs
                )
        labels = np.repeat([-1.0, 1.0], [len(others), len(samples)])
        # Links far outnumber samples and would dominate, so their total cost is Cp x the total reliability.
        other_costs = np.full(len(others), self.Cp * reliability.sum() / len(others))
        costs = np.append(other_costs, self.Cn * reliability)
        self.coef_, self.intercept_ = solve_svm(np.vstack([others, samples]), labels, costs, penalty)
        self.threshold_ = float(expit((others.mean(0) + samples.mean(0)) @ self.coef_ / 2 + self.intercept_))

    def _score_inputs(self, inputs: np.ndarray) -> np.ndarray:
        return expit(inputs @ self.coef_ + self.intercept_)


class NaiveBayesFinder(_SampleFinder):
    """Gaussian Naive Bayes on the samples and features of `SABTFinder`."""

    def _fit_classifier(self, others: np.ndarray, samples: np.ndarray, reliability: np.ndarray) -> None:
        labels = np.repeat([0, 1], [len(others), len(samples)])
        # The variance floor keeps a feature that is constant in one class from dominating.
        self._classifier = GaussianNB(var_smoothing=1e-2).fit(np.vstack([others, samples]), labels)

    def _score_inputs(self, inputs: np.ndarray) -> np.ndarray:
        joint = self._classifier.predict_joint_log_proba(inputs)
        logits = np.nan_to_num(joint[:, 1] - joint[:, 0])
        return expit(np.arcsinh(logits))  # the raw logits are extreme, and would saturate to ties
