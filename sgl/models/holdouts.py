"""Weights for scoring a pair that a model trained on: three refits, each without a third of the edges."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from sgl.graph import Pairs
from sgl.utils import Array, InsufficientDataError, create_full

if TYPE_CHECKING:
    from sgl.models.base import SignModel

HOLDOUT_COUNT = 3


def assign_holdouts(source_hashes: np.ndarray, target_hashes: np.ndarray) -> np.ndarray:
    """Each pair's holdout index. It depends only on `hash_ids` of the ids, so Dask workers need no graph."""
    # Without a second hash, the index would be a sum of node labels, and holdouts would differ in triangles.
    return (pd.util.hash_array(source_hashes + target_hashes) % HOLDOUT_COUNT).astype(np.int8)


def assign_edge_holdouts(edges: Pairs) -> np.ndarray:
    return assign_holdouts(*map(edges.nodes.compute_hashes, (edges.source, edges.target)))


class Holdout(NamedTuple):
    """A model fitted without one holdout's edges, or the prior log-odds if the other edges cannot fit one."""

    model: "SignModel | None"
    prior_logit: float = 0.0

    def compute_logits(self, inputs: Any) -> Array:
        if self.model:
            return self.model._compute_logits(inputs)
        return create_full(inputs, len(inputs), self.prior_logit, "float64")


def get_holdout(parent: "SignModel", index: int) -> Holdout:
    """The holdout model `index` of `parent`, which is fitted on first use."""
    if index not in parent._holdouts:
        # The edges are removed from the graph, so their signs reach neither the labels nor the features.
        graph, model = parent.graph_, clone(parent).set_params(device=parent.device_)
        graph = graph.subgraph((assign_edge_holdouts(graph.edges) != index) | (graph.sign == 0))
        try:
            model._fit_weights(graph)
            parent._holdouts[index] = Holdout(model)
        except InsufficientDataError:
            positive_count, negative_count = (np.count_nonzero(graph.sign == sign) for sign in (1, -1))
            parent._holdouts[index] = Holdout(None, np.log((positive_count + 1) / (negative_count + 1)))
    return parent._holdouts[index]
