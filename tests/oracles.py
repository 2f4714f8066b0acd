"""Reference counts, computed from their definition without sgl's lookup tables."""

from itertools import product

import numpy as np


def generate_random_edges(seed, node_count=14, density=0.3, directed=True):
    """{(u, v): sign} for a fraction `density` of all pairs, including reciprocal edges and unknown signs."""
    rng = np.random.default_rng(seed)
    pairs = [(u, v) for u in range(node_count) for v in range(node_count) if (u != v if directed else u < v)]
    indices = rng.permutation(len(pairs))[: int(density * len(pairs))]
    return {pairs[index]: int(rng.choice([1, 1, -1, -1, 0])) for index in indices}


def count_by_brute_force(edges, u, v, directed=True):
    """The 26 counts of (u, v) in `edges`, {(source, target): sign}, excluding the edge u->v."""
    edges = dict(edges)
    if not directed:
        edges |= {(target, source): sign for (source, target), sign in edges.items()}
        edges.pop((v, u), None)
    edges.pop((u, v), None)
    counts = [
        sum(pair[endpoint] == node and edge_sign == sign for pair, edge_sign in edges.items())
        for node, endpoint, sign in product((u, v), (0, 1), (1, -1))
    ]

    def count_edges(node, neighbor):
        return ((node, neighbor) in edges) + ((neighbor, node) in edges)

    nodes = {node for pair in edges for node in pair}
    common = [w for w in nodes if count_edges(u, w) and count_edges(v, w)]
    counts += [len(common), sum(count_edges(u, w) + count_edges(v, w) for w in common)]
    for u_direction, v_direction, u_sign, v_sign in product("fb", "fb", (1, -1), (1, -1)):
        u_signs = [edges.get((u, w) if u_direction == "f" else (w, u)) for w in common]
        v_signs = [edges.get((w, v) if v_direction == "f" else (v, w)) for w in common]
        counts.append(list(zip(u_signs, v_signs, strict=True)).count((u_sign, v_sign)))
    return counts
