"""Sign prediction from unsigned structure: a fixed prior score, plus ensembles trained on the sources."""

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import expit

from sgl.graph import SignedGraph, assign_folds
from sgl.models import fit_standardized_logistic
from sgl.nn import Ensemble, TrainingSet, fork_seeded_rng, train_ensemble
from sgl.transfer.unsigned import RankedFeatures, stack_endpoints
from sgl.utils import iterate_chunks

PRIOR_WEIGHTS = {
    # Positive links are reciprocated, and join nodes whose links are reciprocated.
    "reciprocated": 3,
    "unreciprocated": -1,
    "reciprocated@u_in": 1,
    "reciprocated@v_out": 1,
    "reciprocated@v_in@u_out": 1,
    "reciprocated@u_in@v_in": 1,
    # They point to nodes of higher status, whose in-neighbors have low in-degree.
    "status": 1,
    "u_in@v_in": -1,
    "common@u_in": -1,
    # They are more embedded than v's other in-edges, and v's in-neighbors are linked to each other.
    "common": 1,
    "common@v_in": -1,
    "bf@v_in": 1,
}
"""The weights of ranked features in the prior score. docs/transfer.md describes how they were selected."""

_HIDDEN_WIDTHS, _MEMBER_COUNT = (32,), 3
_MAX_SAMPLED_EDGES = 150_000
_MAX_EFFECTIVE_SIZE = 30_000  # more rows would fit patterns specific to the source, so training is capped
_MAX_SLOPE = 1.0  # log-odds per standard deviation of the prior score: a steeper slope does not transfer
_SHRINKAGE = 0.25  # toward that slope, so that an uninformative source cannot reverse the prior score
_CHUNK_SIZE = 2**16


class BlindScorer:
    """Computes the log-odds of pairs of the target's node indices, and reads none of its signs.

    Args:
        weights: The weight of each source. They sum to 1.
        trust: The weight of the sources' ensembles in the log-odds. The prior score has the remainder.
        positive_fraction: The mean of P(positive) over the target's edges, which sets the intercept.
    """

    def __init__(
        self,
        sources: list[SignedGraph],
        target: SignedGraph,
        weights: np.ndarray,
        trust: float,
        positive_fraction: float,
        seed: int,
        device: str,
    ) -> None:
        self._features, self._device = RankedFeatures(target, device), device
        self._prior = np.array([PRIOR_WEIGHTS.get(name, 0) for name in self._features.names], np.float32)
        self._ensembles, slope = [], 0.0
        for source, weight in zip(sources, weights, strict=True):
            edges = _sample_edges(np.flatnonzero(source.sign), seed)
            inputs = RankedFeatures(source, device)(*stack_endpoints(source, edges))
            edges = np.resize(edges, len(inputs))  # an undirected edge has two rows
            # The source determines whether the prior score holds in such a network, and with which sign.
            score = inputs @ self._prior
            fitted = fit_standardized_logistic(score[:, None], source.sign[edges], C=1)[0][0] * score.std()
            slope += weight * np.clip(fitted + _SHRINKAGE * (_MAX_SLOPE - fitted), -_MAX_SLOPE, _MAX_SLOPE)
            self._ensembles.append((trust * weight, self._fit_ensemble(source, edges, inputs, seed)))

        endpoints = stack_endpoints(target, _sample_edges(np.arange(target.num_edges), seed))
        std = (self._features(*endpoints) @ self._prior).std()
        self._prior *= (1 - trust) * slope / std if std > 1e-6 else 0
        self._intercept = 0.0
        logits = self(*endpoints)
        self._intercept = brentq(lambda shift: expit(logits + shift).mean() - positive_fraction, -1e3, 1e3)

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        logits = np.full(len(source), self._intercept)
        for rows in iterate_chunks(len(source), _CHUNK_SIZE, "Predicting"):
            inputs = self._features(source[rows], target[rows])
            logits[rows] += inputs @ self._prior
            device_inputs = torch.as_tensor(inputs, device=self._device)
            for weight, ensemble in self._ensembles:
                logits[rows] += weight * ensemble.score(device_inputs).cpu().numpy()
        return logits

    def _fit_ensemble(self, graph: SignedGraph, edges: np.ndarray, inputs: np.ndarray, seed: int) -> Ensemble:
        with fork_seeded_rng(seed):
            ensemble = Ensemble(inputs.shape[1], _HIDDEN_WIDTHS, _MEMBER_COUNT).to(self._device)
        holdout_member = assign_folds(graph, seed)[edges] % _MEMBER_COUNT
        arrays = inputs, (graph.sign[edges] > 0).astype(np.float32), holdout_member
        features, labels, holdouts = (torch.as_tensor(array, device=self._device) for array in arrays)
        effective_size = min(len(np.unique(edges)), _MAX_EFFECTIVE_SIZE)
        train_ensemble(ensemble, TrainingSet(features, labels, holdouts, effective_size), seed)
        return ensemble.requires_grad_(False)


def _sample_edges(edges: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(edges)[:_MAX_SAMPLED_EDGES]
