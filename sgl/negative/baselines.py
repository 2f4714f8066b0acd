"""The paper's four baselines. Each scores a pair 1 or 0."""

import numpy as np
import pandas as pd

from sgl.features import count_pairs
from sgl.negative.base import Finder
from sgl.negative.samples import compute_evidence


class RandomFinder(Finder):
    """Flags pairs at random, at the rate at which unlinked pairs have a negative interaction."""

    def _fit(self) -> None:
        has_negative = self.forum_.negative_counts[~self.forum_.linked] > 0
        self._negative_rate = has_negative.sum() / max(len(has_negative), 1)

    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        salt = np.random.default_rng(self.seed).integers(2**63)
        keys = self.forum_.interaction_graph.compute_pair_keys(source, target)
        return pd.util.hash_array(keys ^ salt) / 2**64 < self._negative_rate


class ShortestPathFinder(Finder):
    """Flags unlinked pairs at most two positive links apart."""

    def _fit(self) -> None:
        """There is nothing to fit."""

    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        common_nodes = count_pairs(self.forum_.links, source, target, self.device_, names=["common_nodes"])
        return (common_nodes[:, 0] > 0) | self.forum_.has_reverse_link(source, target)


class NegativeInteractionFinder(Finder):
    """Flags unlinked pairs with a negative interaction."""

    def _fit(self) -> None:
        self._flagged = self.forum_.negative_counts > 0

    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.forum_.get_pair_values(self._flagged[:, None], source, target)[:, 0]


class BalancedInteractionFinder(NegativeInteractionFinder):
    """Flags unlinked pairs with a negative interaction that pass the balance test."""

    balance: str = "majority"

    def _fit(self) -> None:
        self._flagged = compute_evidence(self.forum_, self.balance, self.device_).is_balanced
