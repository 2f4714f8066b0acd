"""Unsigned features of a pair, and their ranks within its own network."""

from dataclasses import replace

import numpy as np

from sgl.features import count_pairs
from sgl.graph import SignedGraph

# The two degrees that bound each triad's count.
_TRIAD_DEGREES = {
    "ff": ("u_out", "v_in"),
    "fb": ("u_out", "v_out"),
    "bf": ("u_in", "v_in"),
    "bb": ("u_in", "v_out"),
}
_COUNT_COLUMNS = {
    **{degree: f"{degree}_pos" for degree in ("u_out", "u_in", "v_out", "v_in")},
    "common": "common_nodes",
    **{triad: f"{triad}_pp" for triad in _TRIAD_DEGREES},
}
# A node's edges in one direction: the node's position in the pair, and its position in those edges.
_EDGE_SETS = {"u_out": (0, 0), "v_in": (1, 1), "u_in": (0, 1), "v_out": (1, 0)}
# "a@edges" is the mean rank of feature a over that edge set. A name may refer to an earlier one.
_MEAN_FEATURES = (
    *(f"{name}@{edges}" for name in ("reciprocated", "common", *_TRIAD_DEGREES) for edges in _EDGE_SETS),
    *(f"{name}@u_out" for name in ("v_in", "v_out", "reciprocated@v_in", "reciprocated@v_out")),
    *(f"{name}@v_in" for name in ("u_in", "u_out", "reciprocated@u_in", "reciprocated@u_out")),
)
_PSEUDOCOUNT = 2  # each mean is smoothed with this many edges of median rank
_QUANTILE_COUNT = 1024
_SIMILARITY_FEATURES = ("reciprocated", "common", "ff", "bf", "u_out", "u_in", "v_out", "v_in")


def make_all_positive(graph: SignedGraph) -> SignedGraph:
    """A copy of `graph` whose edges are all positive, so that its positive counts are unsigned counts."""
    return replace(graph, sign=np.ones_like(graph.sign), strength=None, time=None)


def stack_endpoints(graph: SignedGraph, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """[2, pairs]: the endpoints of the edges `rows`, followed in an undirected graph by their reverses."""
    return np.hstack(graph.list_directions(graph.source[rows], graph.target[rows]))


class UnsignedFeatures:
    """The unsigned features of a graph's pairs by name, and their quantiles over its edges."""

    def __init__(self, graph: SignedGraph, device: str) -> None:
        self._graph, self._device = make_all_positive(graph), device
        edge_values = self(*stack_endpoints(graph))
        self.quantiles = {name: _compute_quantiles(values) for name, values in edge_values.items()}

    def __call__(self, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        graph = self._graph
        counts = count_pairs(graph, source, target, self._device, names=list(_COUNT_COLUMNS.values()))
        values = dict(zip(_COUNT_COLUMNS, counts.T, strict=True))
        for triad, (first, second) in _TRIAD_DEGREES.items():
            values[triad] = values[triad] / np.sqrt((values[first] + 1) * (values[second] + 1))
        values["status"] = (values["v_out"] + values["v_in"] + 1) / (values["u_out"] + values["u_in"] + 1)
        # An undirected edge is its own reverse, so reciprocity carries no information.
        values["reciprocated"] = np.float32(graph.directed) * (graph.find_edges(target, source) >= 0)
        return values

    def compute_similarity(self, other: "UnsignedFeatures") -> float:
        """From 0 to 1: one minus the mean Kolmogorov-Smirnov distance of eight unsigned features."""
        distances = []
        for name in _SIMILARITY_FEATURES:
            tables = self.quantiles[name], other.quantiles[name]
            cdf, other_cdf = (np.searchsorted(table, np.concatenate(tables), "right") for table in tables)
            distances.append(np.abs(cdf - other_cdf).max() / _QUANTILE_COUNT)
        return float(1 - np.mean(distances))


class RankedFeatures:
    """A pair's unsigned features and its endpoints' means, each as a rank from -1/2 to 1/2 among edges."""

    def __init__(self, graph: SignedGraph, device: str) -> None:
        self._unsigned, endpoints = UnsignedFeatures(graph, device), stack_endpoints(graph)
        quantiles, edge_values = self._unsigned.quantiles, self._unsigned(*endpoints)
        edge_ranks = {name: _compute_ranks(edge_values[name], quantiles[name]) for name in quantiles}
        node_count = graph.num_nodes + 1  # the last is the unseen node
        self._node_ranks: dict[str, tuple[int, np.ndarray]] = {}

        def add_node_feature(name: str, position: int, values: np.ndarray) -> None:
            # Rounded, so that the order of summation cannot break a tie.
            values = values.round(5).astype(np.float32)
            ranks = _compute_ranks(values, _compute_quantiles(values[endpoints[position]]))
            self._node_ranks[name] = position, ranks

        unreciprocated_counts = np.bincount(endpoints[0], 1 - edge_values["reciprocated"], node_count)
        add_node_feature("unreciprocated", 0, unreciprocated_counts)
        for name in _MEAN_FEATURES:
            feature, _, edge_set = name.rpartition("@")
            position, edge_position = _EDGE_SETS[edge_set]
            ranks = edge_ranks[feature] if feature in edge_ranks else self._get_node_ranks(feature, endpoints)
            sums = np.bincount(endpoints[edge_position], ranks, node_count)
            degrees = np.bincount(endpoints[edge_position], minlength=node_count)
            add_node_feature(name, position, sums / (degrees + _PSEUDOCOUNT))
        self.names = [*quantiles, *self._node_ranks]

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """[pairs, names], float32."""
        values, endpoints = self._unsigned(source, target), np.stack([source, target])
        columns = [_compute_ranks(values[name], table) for name, table in self._unsigned.quantiles.items()]
        columns += [self._get_node_ranks(name, endpoints) for name in self._node_ranks]
        return np.stack(columns, axis=1)

    def _get_node_ranks(self, name: str, endpoints: np.ndarray) -> np.ndarray:
        position, ranks = self._node_ranks[name]
        return ranks[endpoints[position]]


def _compute_quantiles(values: np.ndarray) -> np.ndarray:
    indices = (np.arange(_QUANTILE_COUNT) + 0.5) * (len(values) / _QUANTILE_COUNT)
    return np.sort(values)[indices.astype(np.intp)]


def _compute_ranks(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The rank of each of `values` among `quantiles`, from -1/2 to 1/2. Ties get their mean rank."""
    distinct, counts = np.unique(quantiles, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / _QUANTILE_COUNT - 0.5
    return np.interp(values, distinct, ranks).astype(np.float32)
