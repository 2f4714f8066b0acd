"""What a model has computed from each graph, so that no later call repeats it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from sgl.graph import SignedGraph
from sgl.utils import Array

FeatureExtractor = Callable[[Array, Array], Any]
"""Returns a model's inputs from one view: a row for each pair of node indices. `num_nodes` is unseen."""


@dataclass
class GraphCache:
    """Each array has a value for each edge of a graph, on the model's device, and is None until needed.

    Nothing here may refer to the graph, which is its weak key.
    """

    folds: Array | None = None
    holdouts: Array | None = None
    """The ensemble member or holdout model that did not train on the edge."""
    known_logits: Array | None = None
    """The prediction without the edge's fold, or NaN."""
    extractors: dict[tuple[int | None, int | None], FeatureExtractor] = field(default_factory=dict)
    """By the fold that is excluded from the graph, and the index of the holdout model."""


class GraphCaches:
    """A `GraphCache` for each live graph."""

    def __init__(self) -> None:
        self._caches: WeakKeyDictionary[SignedGraph, GraphCache] = WeakKeyDictionary()

    def get_cache(self, graph: SignedGraph) -> GraphCache:
        if graph not in self._caches:
            self._caches[graph] = GraphCache()
        return self._caches[graph]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy is empty, because `copy.deepcopy` and process pools cannot copy weak references."""
        return GraphCaches, ()
