"""The base class of the transfer models."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sgl.backends import resolve_device
from sgl.graph import SignedGraph
from sgl.models import SignClassifier, validate_both_signs
from sgl.transfer.features import BLIND, CONTEXT, SETTINGS
from sgl.transfer.unsigned import UnsignedFeatures
from sgl.utils import SglError, validate_choice, validate_integer

LOW_SIMILARITY, HIGH_SIMILARITY = 0.75, 0.9
"""Networks from different sites score near the first; two from one site exceed the second."""
MIN_SIGNED_FRACTION = 0.01


class TransferModel(SignClassifier):
    """Trains on the signs of source networks, and scores pairs of a target network in its own ids.

    Args:
        setting: "blind" reads no sign of the target. "context" uses them as evidence about other pairs, but
            never as labels. "auto" is context if at least 1% of the edges have signs, of both classes.

    Attributes:
        setting_: "blind" or "context".
        target_: The target, with its signs hidden if the setting is blind.
        likeness_: The similarity of each source's unsigned structure to the target's, from 0 to 1.
    """

    _fitted_attribute = "target_"

    setting: str = "auto"

    @abstractmethod
    def _fit(self, sources: list[SignedGraph], target: SignedGraph) -> None:
        """Train on validated graphs. `setting_`, `device_` and `likeness_` are already set."""

    @abstractmethod
    def _compute_logits(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The log-odds of a positive sign, for pairs of the target's node indices."""

    def fit(self, source: SignedGraph | Sequence[SignedGraph], target: SignedGraph) -> Self:
        """Train on the signs of `source`, to score pairs of `target`.

        Args:
            source: One graph or several, each with both signs.
            target: A graph with any number of signs. It need share no node with a source.

        Returns:
            This model.

        Raises:
            SglError: An option or a graph is invalid, or `setting` is "context" and `target` has no signs.
        """
        self._reset_fitted()
        sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        if not sources or not all(isinstance(graph, SignedGraph) for graph in (*sources, target)):
            raise SglError("fit takes a SignedGraph or a list of them as source, and a SignedGraph as target")
        if target.num_edges == 0:
            raise SglError("the target has no edges")
        validate_integer("seed", self.seed, minimum=0)
        validate_choice("setting", self.setting, ("auto", *SETTINGS))
        if any(graph is target for graph in sources):
            raise SglError("a source is the target itself, so its signs would be trained on, not transferred")
        if self.setting == CONTEXT and not target.sign.any():
            raise SglError("setting=context needs some signs in the target, and it has none")
        for index, graph in enumerate(sources):
            # Directional features do not transfer to an undirected target. A pair keeps its later sign.
            if graph.directed and not target.directed:
                sources[index] = SignedGraph.from_rows(graph.edges, graph.sign, graph.time, None, False)
            location = f"in source {index + 1}" if len(sources) > 1 else "in the source"
            validate_both_signs(sources[index].sign[sources[index].sign != 0], location)

        edge_count = sum(graph.num_edges for graph in (*sources, target))
        self.device_, self.setting_ = resolve_device(self.device, edge_count), self.setting
        if self.setting == "auto":
            # Very few signs, or one class alone (such as flagged links), are a misleading sample.
            counts = [np.count_nonzero(target.sign == sign) for sign in (-1, 1)]
            has_context = min(counts) > 0 and sum(counts) >= MIN_SIGNED_FRACTION * target.num_edges
            self.setting_ = CONTEXT if has_context else BLIND
        if self.setting_ == BLIND:
            target = target.hide_signs(np.arange(target.num_edges))
        compute_similarity = UnsignedFeatures(target, self.device_).compute_similarity
        self.likeness_ = [compute_similarity(UnsignedFeatures(graph, self.device_)) for graph in sources]
        self._fit(sources, target)
        self.target_ = target
        return self

    def decision_function(self, pairs: Any, graph: SignedGraph | None = None) -> np.ndarray:
        """The log-odds that each of `pairs`, in the target's ids, is positive. `graph` must be None."""
        self._validate_fitted("source, target")
        if graph is not None:
            raise SglError("a transfer model scores only the target that it was fitted on: omit graph")
        return self._compute_logits(*self.target_.locate_pairs(pairs))
