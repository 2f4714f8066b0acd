"""The paper's three feature groups."""

import numpy as np
import pandas as pd

from sgl.backends import FEATURE_NAMES, TRIAD_NAMES
from sgl.features import PathSimilarity, count_pairs
from sgl.graph import GraphView, SignedGraph
from sgl.negative.forum import Forum
from sgl.negative.samples import add_negative_edges

FEATURE_GROUPS = ("F1", "F2", "F3")
_MAX_HOPS = 6  # also the value for pairs with no path


class PaperFeatures:
    """Computes the features of pairs of node indices, excluding each pair's own link or sample.

    Args:
        is_sample, weights: For each interaction pair, whether it is a negative sample, and its reliability.
        own_sentiment: Include the pair's own opinions, as the paper does. They determine its training label.
    """

    def __init__(
        self, forum: Forum, is_sample: np.ndarray, weights: np.ndarray, own_sentiment: bool, device: str
    ) -> None:
        self._forum, self._own_sentiment, self._device = forum, own_sentiment, device
        polarity, links = forum.polarity, forum.links
        columns = polarity > 0, polarity < 0, polarity.clip(0), -polarity.clip(max=0)
        self._opinions = np.stack([forum.sum_by_pair(column) for column in columns], axis=1)
        self._paths = PathSimilarity(GraphView(links.get_index("cpu")))
        triangles = self._count_pairs(links, links.source, links.target)["common_nodes"].to_numpy()
        triangles = triangles / (1 + forum.has_reverse_link(links.source, links.target))
        endpoints = np.append(links.source, links.target)
        self._node_triangles = np.bincount(endpoints, np.tile(triangles, 2), links.num_nodes + 1) / 2
        self._signed_graph = add_negative_edges(forum, is_sample)
        self._sample_weights = (weights * is_sample)[:, None]
        self._edge_weights = np.append(np.ones(np.sum(self._signed_graph.sign > 0)), weights[is_sample])

    def __call__(self, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        """Return each group as [pairs, features], with counts on a logarithmic scale."""
        forum = self._forum
        positive = self._count_pairs(forum.links, source, target)
        signed = self._count_pairs(self._signed_graph, source, target)
        is_only_link = forum.has_link(source, target) & ~forum.has_reverse_link(source, target)
        own_triangles = positive["common_nodes"].to_numpy() * is_only_link
        user_columns = [
            positive[["u_out_pos", "u_in_pos", "v_out_pos", "v_in_pos"]],
            *(self._node_triangles[nodes] - own_triangles for nodes in (source, target)),
            *(forum.content_counts[nodes] for nodes in (source, target)),
            *forum.sum_by_endpoint(self._opinions[:, :2], source, target, self._own_sentiment),
        ]
        hops = np.minimum(self._paths.count_hops(source, target), _MAX_HOPS)
        pair_columns = [_compute_jaccard(positive, "pos", "pp"), hops]
        for endpoints in [(target, source)] + [(source, target)] * self._own_sentiment:
            opinions = forum.get_pair_values(self._opinions, *endpoints)
            pair_columns += [np.log1p(opinions[:, :2]), opinions[:, 2:] / np.maximum(opinions[:, :2], 1)]
        degrees = forum.sum_by_endpoint(self._sample_weights, source, target)
        triads = self._count_pairs(self._signed_graph, source, target, self._edge_weights)[list(TRIAD_NAMES)]
        sign_columns = [*map(np.log1p, degrees), np.log1p(triads), _compute_jaccard(signed, "neg", "nn")]
        f1, f2, f3 = map(np.column_stack, (user_columns, pair_columns, sign_columns))
        return {"F1": np.log1p(f1), "F2": f2, "F3": f3}

    def _count_pairs(
        self, graph: SignedGraph, source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None
    ) -> pd.DataFrame:
        counts = count_pairs(graph, source, target, self._device, weights=weights)
        return pd.DataFrame(counts, columns=FEATURE_NAMES, copy=False)


def _compute_jaccard(counts: pd.DataFrame, sign: str, triad_signs: str) -> np.ndarray:
    """Return [pairs, 2]: the Jaccard similarity of the endpoints' out-neighbors and in-neighbors."""
    columns = []
    for direction, triad in (("out", "fb"), ("in", "bf")):
        intersection = counts[f"{triad}_{triad_signs}"]
        union = counts[f"u_{direction}_{sign}"] + counts[f"v_{direction}_{sign}"] - intersection
        columns.append(intersection / np.maximum(union, 1))
    return np.column_stack(columns)
