"""Shortest paths that ignore edge direction: their length, and FriendTNS±'s product along them."""

import numpy as np

from sgl.backends.cpu.shortest_paths import search_pairs, sort_neighbors
from sgl.graph import GraphView
from sgl.utils import run_parallel


class PathSimilarity:
    """Scores pairs of node indices in one view on the CPU. The sign of a pair's own edge is never used."""

    def __init__(self, view: GraphView) -> None:
        self._view, adjacency = view, view.index.adjacency
        nodes = np.argsort(-adjacency.sizes.astype(np.int64), kind="stable")
        self._ranks, sizes = np.empty(len(nodes), np.uint32), adjacency.sizes[nodes]
        self._ranks[nodes] = np.arange(len(nodes))
        status = (view.degrees @ np.array([-1.0, 1, 1, -1]))[nodes]
        starts = sizes.cumsum(dtype=np.uint32) - sizes
        self._lists = starts, np.zeros_like(sizes), np.empty_like(adjacency.entries), status
        sort_neighbors((adjacency.starts, adjacency.sizes, view.entries), nodes, self._ranks, self._lists)

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        # An edge lowers its source's status by as much as it raises its target's, so its own sign cancels.
        linked = self._has_edge(source, target) | self._has_edge(target, source)
        return self._search_paths(source, target, linked, needs_products=True)[0]

    def count_hops(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The length of each pair's shortest path other than its own edge; infinite if there is none."""
        linked = self._has_edge(target, source) & self._view.index.directed
        return self._search_paths(source, target, linked, needs_products=False)[1]

    def _has_edge(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        rows = self._view.index.find_edges(source, target)
        has_edge = rows >= 0
        has_edge[has_edge] = self._view.is_visible[rows[has_edge]]
        return has_edge

    def _search_paths(
        self, source: np.ndarray, target: np.ndarray, linked: np.ndarray, needs_products: bool
    ) -> np.ndarray:
        """[2, pairs]: similarities and hop counts. A `linked` pair is one hop apart, and is not searched."""
        source, target, node_count = self._ranks[source], self._ranks[target], len(self._ranks)
        others, hubs = np.maximum(source, target), np.minimum(source, target)
        out, pairs = np.empty((2, len(source))), (np.argsort(hubs), others, hubs, linked)

        def run_worker(worker: int, worker_count: int) -> None:
            shape = 3, node_count
            state = np.zeros(shape, np.int8), np.empty(shape, np.uint32), np.empty((*shape, 2))
            search_pairs(worker, worker_count, pairs, self._lists, state, needs_products, out)

        run_parallel(run_worker, 16 * len(source))
        return out
