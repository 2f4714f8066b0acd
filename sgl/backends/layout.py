"""The definition of the counts, as lookup tables. The kernels of both back ends only add up table rows."""

from itertools import product

import numpy as np

from sgl.graph.adjacency import ABSENT, DEGREE_INCREMENTS, IN, MIRRORED_RELATION, NEGATIVE, OUT, POSITIVE

_SIGN_LETTERS = {"p": POSITIVE, "n": NEGATIVE}

DEGREE_NAMES = tuple(map("_".join, product("uv", ("out", "in"), ("pos", "neg"))))
TRIAD_NAMES = tuple(f"{a}{b}_{s}{t}" for a, b, s, t in product("fb", "fb", "pn", "pn"))
SHARED_NAMES = ("common_nodes", "common_edges", *TRIAD_NAMES)
FEATURE_NAMES = DEGREE_NAMES + SHARED_NAMES
"""The names of the 26 counts, in column order: 8 degrees, 2 counts of common neighbors, and 16 triads."""


def build_own_edge_degrees(directed: bool) -> np.ndarray:
    """[u's relation to v, 8]: the contribution of the edge u->v to the degrees, which kernels subtract."""
    own = OUT if directed else np.arange(16)
    return np.concatenate([DEGREE_INCREMENTS[own], DEGREE_INCREMENTS[MIRRORED_RELATION[own]]], axis=1)


def _build_shared_increments() -> np.ndarray:
    u, v = np.divmod(np.arange(256), 16)
    is_common = (u != ABSENT) & (v != ABSENT)
    edge_count = sum(direction[relation] != ABSENT for direction in (OUT, IN) for relation in (u, v))
    first_edge, second_edge = {"f": OUT[u], "b": IN[u]}, {"f": IN[v], "b": OUT[v]}
    triads = [
        (first_edge[a] == _SIGN_LETTERS[s]) & (second_edge[b] == _SIGN_LETTERS[t])
        for a, b, _, s, t in map(tuple, TRIAD_NAMES)
    ]
    return np.stack([is_common, is_common * edge_count, *triads], axis=1)


SHARED_INCREMENTS = _build_shared_increments()
"""[u's relation to w << 4 | v's relation to w, 18]: the contribution of w to the SHARED_NAMES counts."""

_SWAPPED = SHARED_INCREMENTS.reshape(16, 16, -1).transpose(1, 0, 2).reshape(256, -1)
REVERSED_COLUMNS = (_SWAPPED.T[:, None] == SHARED_INCREMENTS.T).all(axis=2).argmax(axis=1).astype(np.uint8)
"""Shared count i of (v, u) is shared count REVERSED_COLUMNS[i] of (u, v)."""

# With edge weights, triad t multiplies edge t // 8 of u's entry by edge 1 - t // 4 % 2 of v's entry, where
# edge 0 of an entry is the outgoing one and edge 1 the incoming one.
