"""Balanced, connected subgraphs, sampled as in the deep belief network paper."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order

from sgl.graph.signed_graph import SignedGraph
from sgl.graph.splits import sample_balanced_rows
from sgl.utils import SglError

_MAX_ATTEMPTS = 100


def sample_connected_subgraph(graph: SignedGraph, min_edges: int, seed: int) -> SignedGraph:
    """Sample a connected subgraph of at least `min_edges` edges, half of them negative.

    Edges of the majority sign are dropped at random until the graph is balanced. The sample then grows
    breadth first from a random node until it has enough edges of each sign, and the surplus is dropped.
    """
    balanced, rng = graph.subgraph(sample_balanced_rows(graph.sign, seed)), np.random.default_rng(seed)
    source, target, sign_masks = balanced.source, balanced.target, (balanced.sign < 0, balanced.sign > 0)
    matrix = scipy.sparse.csr_array((np.ones(len(source)), (source, target)), (graph.num_nodes,) * 2)
    for root in rng.permutation(source)[:_MAX_ATTEMPTS]:
        order, predecessors = breadth_first_order(matrix, root, directed=False)
        node_rank = np.full(graph.num_nodes, len(order))
        node_rank[order] = np.arange(len(order))
        edge_rank = np.maximum(node_rank[source], node_rank[target])  # when both endpoints have been visited
        parents, children = predecessors[order[1:]], order[1:]
        forward, backward = balanced.find_edges(parents, children), balanced.find_edges(children, parents)
        is_tree_edge = np.isin(np.arange(len(source)), np.where(forward >= 0, forward, backward))

        # [sign, visited nodes]: the available edges, and those required to keep the sample connected.
        masks = [*sign_masks, *(mask & is_tree_edge for mask in sign_masks)]
        counts = [np.bincount(edge_rank[mask], minlength=len(order) + 1)[:-1] for mask in masks]
        available, required = np.split(np.cumsum(counts, axis=1), 2)
        edges_per_sign = available.min(axis=0)
        is_feasible = (2 * edges_per_sign >= min_edges) & (required.max(axis=0) <= edges_per_sign)
        if is_feasible.any():
            max_rank = is_feasible.argmax()
            candidates = np.lexsort((rng.random(len(source)), ~is_tree_edge))
            candidates = candidates[edge_rank[candidates] <= max_rank]
            selected = [candidates[mask[candidates]][: edges_per_sign[max_rank]] for mask in sign_masks]
            return balanced.subgraph(np.sort(np.concatenate(selected)))
    raise SglError(f"found no balanced, connected subgraph of {min_edges:,} edges: set task.scopes=[full]")
