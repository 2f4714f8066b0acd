"""A synthetic signed network of any size."""

import numpy as np

from sgl.graph import NodeIds, RowCounts, SignedGraph
from sgl.graph.index import MAX_ROWS
from sgl.utils import kernel, validate_integer

_MEAN_LINKS_PER_NODE, _MAX_LINKS_PER_NODE = 8, 2000
_TRIAD_CLOSURE_PROBABILITY = 0.5  # that a link goes to a neighbor of the previously linked node
_UNIFORM_ATTACHMENT_PROBABILITY = 0.1  # that any other link ignores degree
_RECIPROCITY_PROBABILITY = 0.3


def generate_graph(edges: int = 50_000, seed: int = 0) -> SignedGraph:
    """Generate a growing network with heavy-tailed degrees, triangles, reciprocity and planted signs.

    Args:
        edges: The number of edges.
        seed: The random seed.

    Returns:
        A directed graph in which about a fifth of the edges are negative. A sign depends on a bias of the
        source, a bias of the target and their two factions. The two directions of a link tend to agree.

    Raises:
        SglError: If `edges` or `seed` is not an integer in its range.
    """
    validate_integer("edges", edges, maximum=MAX_ROWS)
    validate_integer("seed", seed, minimum=0)
    source, target, sign, node_count = _grow_graph(edges, np.random.default_rng(seed))
    return SignedGraph(NodeIds(np.arange(node_count)), source, target, sign, row_counts=RowCounts(edges))


@kernel
def _grow_graph(edge_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Each new node links only to older nodes, and at most once to each, so no pair repeats."""
    source, target = np.empty(edge_count, np.int32), np.empty(edge_count, np.int32)
    sign = np.empty(edge_count, np.int8)
    # Each new node adds an edge, so there are at most edge_count + 1. Untouched pages use no memory.
    first_row = np.zeros(edge_count + 3, np.int32)
    latent = np.empty((edge_count + 2, 3), np.float32)  # source bias, target bias, faction
    last_linked_by = np.zeros(edge_count + 2, np.int32)
    row = node = 0
    while row < edge_count:
        first_row[node] = row
        latent[node, 0], latent[node, 1] = 1.4 * rng.standard_normal(), 1.4 * rng.standard_normal()
        latent[node, 2] = rng.random() < 0.3
        link_count = min(1 + int(rng.pareto(2.0) * _MEAN_LINKS_PER_NODE), _MAX_LINKS_PER_NODE, node)
        neighbor = 0
        for _ in range(link_count):
            row_count = first_row[neighbor + 1] - first_row[neighbor]
            if row > first_row[node] and row_count > 0 and rng.random() < _TRIAD_CLOSURE_PROBABILITY:
                edge = first_row[neighbor] + int(rng.random() * row_count)
                neighbor = min(source[edge], target[edge])
            elif node == 1 or rng.random() < _UNIFORM_ATTACHMENT_PROBABILITY:
                neighbor = int(rng.random() * node)
            else:  # an endpoint of a random edge is a node sampled in proportion to its degree
                edge = int(rng.random() * first_row[node])
                neighbor = source[edge] if rng.random() < 0.5 else target[edge]
            if last_linked_by[neighbor] == node:
                continue
            last_linked_by[neighbor] = node
            pair_bias = -4.6 + 3.5 * (latent[node, 2] != latent[neighbor, 2]) + rng.standard_normal()
            u, v = (node, neighbor) if rng.random() < 0.7 else (neighbor, node)
            for _ in range(min(1 + (rng.random() < _RECIPROCITY_PROBABILITY), edge_count - row)):
                is_negative = pair_bias + latent[u, 0] + latent[v, 1] + 0.7 * rng.standard_normal() > -0.8
                source[row], target[row], sign[row] = u, v, -1 if is_negative else 1
                u, v, row = v, u, row + 1
        node += 1
    return source, target, sign, node
