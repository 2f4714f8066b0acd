"""The default transfer model."""

from dataclasses import replace
from numbers import Real

import numpy as np
from scipy.special import logit

from sgl.graph import Pairs, SignedGraph
from sgl.models import SignPredictor
from sgl.transfer.base import HIGH_SIMILARITY, LOW_SIMILARITY, TransferModel
from sgl.transfer.blind import BlindScorer
from sgl.transfer.features import BLIND
from sgl.utils import SglError, validate_number

_MIN_TRUST, _MAX_TRUST = 0.1, 0.9  # at LOW_SIMILARITY and at HIGH_SIMILARITY
_MIN_TRAINING_SIGNS = 2000
_BLIND_DECAY = 8  # an exponent: the blind score's weight is 2/3 with 5% of the signs known, and 1/6 with 20%
_PSEUDOCOUNT = 20  # the target's positive fraction is smoothed with this many signs at the sources' fraction


class TransferPredictor(TransferModel):
    """Scores unsigned features, ranked within each network. With context, it adds the structural model.

    Args:
        trust: From 0 to 1, the weight in the blind log-odds of what is learned from the sources. A fixed
            prior score has the remainder. The default is derived from `likeness_`.
        negative_share: The expected fraction of negative edges in the target. It shifts the probabilities
            and keeps their order. The default is that of the sources or, with context, of the target's signs.

    Attributes:
        trust_: The value of `trust` that was used.
    """

    trust: float | None = None
    negative_share: float | None = None

    def _fit(self, sources: list[SignedGraph], target: SignedGraph) -> None:
        if self.trust is not None and not (isinstance(self.trust, Real) and 0 <= self.trust <= 1):
            raise SglError(f"trust={self.trust} must be a number from 0 to 1")
        if self.negative_share is not None:
            validate_number("negative_share", self.negative_share, 0, 1)
        lacks_direction = [target.directed and not graph.directed for graph in sources]
        if self.setting_ != BLIND and any(lacks_direction):
            raise SglError(
                f"source {lacks_direction.index(True) + 1} is undirected and the target is not: "
                "set directed=false for the target, or setting=blind"
            )
        trusts = np.interp(self.likeness_, (LOW_SIMILARITY, HIGH_SIMILARITY), (_MIN_TRUST, _MAX_TRUST))
        trusts[lacks_direction] = _MIN_TRUST
        self.trust_ = float(trusts.max() if self.trust is None else self.trust)
        weights = trusts / trusts.sum()
        # Each prior is a fraction of positive signs.
        priors = np.array([np.mean(graph.sign[graph.sign != 0] > 0) for graph in sources])
        self._weights, self._source_priors = weights, priors
        self._prior = weights @ priors if self.negative_share is None else 1 - self.negative_share
        self._blind = BlindScorer(sources, target, weights, self.trust_, self._prior, self.seed, self.device_)
        self._signed_fraction = np.count_nonzero(target.sign) / target.num_edges
        self._structural_models = []
        for graph in [] if self.setting_ == BLIND else sources:
            model = SignPredictor(seed=self.seed, device=self.device_).fit(self._subsample_signs(graph))
            # No pair of the target was trained on, even if the source has the same ids.
            model.graph_ = target.hide_signs(np.arange(target.num_edges))
            self._structural_models.append(model)

    def _subsample_signs(self, source: SignedGraph) -> SignedGraph:
        """Reduce `source` to the target's signed fraction, so that evidence is as sparse in training.

        Times are dropped: their meaning differs between sites, and the target may have none.
        """
        signed = np.random.default_rng(self.seed).permutation(np.flatnonzero(source.sign))
        kept_fraction = max(self._signed_fraction * source.num_edges, _MIN_TRAINING_SIGNS) / len(signed)
        rows_by_sign = (signed[source.sign[signed] == sign] for sign in (-1, 1))
        hidden = np.concatenate([rows[int(np.ceil(kept_fraction * len(rows))) :] for rows in rows_by_sign])
        return replace(source.hide_signs(hidden), time=None)

    def _compute_logits(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        blind_logits = self.target_.average_directions(self._blind, source, target)
        if self.setting_ == BLIND:
            return blind_logits
        pairs = Pairs(self.target_.nodes, source, target)
        logits = np.array([model.decision_function(pairs, self.target_) for model in self._structural_models])
        # Each term has its own prior subtracted, so that the target's prior is counted once.
        evidence = self._weights @ (logits - logit(self._source_priors)[:, None])
        evidence += (1 - self._signed_fraction) ** _BLIND_DECAY * (blind_logits - logit(self._prior))
        return evidence + logit(self._estimate_target_prior(source, target))

    def _estimate_target_prior(self, source: np.ndarray, target: np.ndarray) -> np.ndarray | float:
        """For each pair, the smoothed positive fraction of the target's other signs."""
        sign = self.target_.sign
        if self.negative_share is not None or sign.min() * sign.max() >= 0:  # one class is a biased sample
            return self._prior
        pair_sign = self.target_.get_signs(source, target).astype(np.int64)
        positive_count = np.count_nonzero(sign > 0) - np.maximum(pair_sign, 0)
        signed_count = np.count_nonzero(sign) - np.abs(pair_sign)
        return (positive_count + _PSEUDOCOUNT * self._prior) / (signed_count + _PSEUDOCOUNT)
