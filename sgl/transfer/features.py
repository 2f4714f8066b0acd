"""The paper's features of a pair: five that read other edges' signs, or three that read none."""

import numpy as np

from sgl.backends import FEATURE_NAMES
from sgl.features import count_pairs, count_splits
from sgl.graph import SignedGraph, split_by_fold
from sgl.transfer.unsigned import make_all_positive, stack_endpoints
from sgl.utils import to_numpy

BLIND, CONTEXT = SETTINGS = ("blind", "context")

_COLUMNS = {
    BLIND: ("u_out_pos", "v_in_pos", "common_nodes"),  # of a graph whose edges all count as positive
    CONTEXT: ("u_out_pos", "u_out_neg", "v_in_pos", "v_in_neg", "common_nodes"),
}


class PaperFeatures:
    """Log counts, scaled to [0, 1] on the graph's own edges. A pair's own edge is not counted.

    Positive and negative degrees are scaled by the maximum of their sum, so the scale depends on no sign.
    If `factors` gives U and V of `factorize_graphs`, U[source] and V[target] follow the counts.
    """

    def __init__(
        self, graph: SignedGraph, setting: str, device: str, factors: np.ndarray | None = None
    ) -> None:
        self._graph, self._setting, self._device, self._factors = graph, setting, device, factors
        self._context = context = make_all_positive(graph) if setting == BLIND else graph
        self._names = _COLUMNS[setting]
        max_degrees = [np.bincount(nodes).max() - 1 for nodes in stack_endpoints(graph, context.sign != 0)]
        max_common = count_pairs(context, graph.source, graph.target, device, names=["common_nodes"]).max()
        maxima = np.append(np.repeat(max_degrees, len(self._names) // 2), float(max_common))
        self._scale = np.log1p(np.maximum(maxima, 1))

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        counts = count_pairs(self._context, source, target, self._device, names=self._names)
        return self._build_rows(counts, source, target)

    def compute_training_rows(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The features and the sign of each signed edge. Features that read signs are out of fold."""
        graph = self._graph
        if self._setting == BLIND:
            source, target = stack_endpoints(graph, edges := np.flatnonzero(graph.sign))
            return self(source, target), np.resize(graph.sign[edges], len(source))
        splits = split_by_fold(graph.get_index(self._device), seed)
        counts, edges = count_splits(splits)
        counts, rows = to_numpy(counts[:, list(map(FEATURE_NAMES.index, self._names))]), to_numpy(splits.rows)
        source, target = np.concatenate(
            [stack_endpoints(graph, rows[group]) for _, group in splits.groups], axis=1
        )
        return self._build_rows(counts, source, target), graph.sign[to_numpy(edges)]

    def _build_rows(self, counts: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        rows, factors = np.log1p(counts, dtype=np.float64) / self._scale, self._factors
        return rows if factors is None else np.hstack([rows, factors[0, source], factors[1, target]])
