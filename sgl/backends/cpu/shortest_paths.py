"""Breadth-first search from both endpoints of each pair, for the largest product among its shortest paths.

Nodes are numbered by descending degree, and each list is in ascending order. Side 0 of the search starts at
u, and side 1 at the endpoint with more neighbors, the hub v. Pairs are in order of hub, and share what
depends on it alone: its first level, and as side 2, the nodes that this level reaches by a link to a higher
degree. A path of three hops is then found from the lower degree of its middle link, so no long list is
scanned for it.

`state` has, by side and node: whether it is visited; the queue; and the lowest and the highest product that
reach it, because factors may be negative.
"""

from typing import Any

import numpy as np

from sgl.utils import kernel

Arrays = tuple[np.ndarray, ...]
Integer = Any  # a Python or a NumPy integer

_CHUNK_SIZE = 4096  # workers take interleaved chunks of this many pairs
_SEARCH_COST = 16  # of a binary search, in scanned entries


@kernel
def sort_neighbors(adjacency: Arrays, nodes: np.ndarray, ranks: np.ndarray, lists: Arrays) -> None:
    """Fill `lists` with the links that are not hidden, with `nodes[i]` renumbered to i."""
    (starts, sizes, entries), (out_starts, out_sizes, out, _) = adjacency, lists
    for rank, node in enumerate(nodes):
        for index in range(starts[node], starts[node] + sizes[node]):
            if entries[index] & 15:
                neighbor = ranks[entries[index] >> 4]
                out[out_starts[neighbor] + out_sizes[neighbor]] = rank  # links are symmetric
                out_sizes[neighbor] += 1


@kernel
def search_pairs(
    worker: int,
    worker_count: int,
    pairs: Arrays,
    lists: Arrays,
    state: Arrays,
    needs_products: bool,
    out: np.ndarray,
) -> None:
    """Write each pair's product and hop count. With `needs_products`, a pair with an edge must be linked."""
    (order, others, hubs, linked), (_, sizes, _, status), (is_visited, queues, products) = pairs, lists, state
    heads, tails, volumes = np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(2, np.int64)
    # Each distinct literal argument would compile its callee again.
    zero, one, two, none = np.int64(0), np.int64(1), np.int64(2), np.int64(-1)
    hub, hub_tail, hub_volume, upward_tail = none, zero, zero, none
    for chunk_start in range(worker * _CHUNK_SIZE, len(order), worker_count * _CHUNK_SIZE):
        for row in order[chunk_start : chunk_start + _CHUNK_SIZE]:
            u, v = np.int64(others[row]), np.int64(hubs[row])
            if linked[row] or u == v:
                out[0, row] = _compute_link_similarity(status, u, v) if linked[row] else 0.0
                out[1, row] = 1.0 if linked[row] else np.inf
                continue
            if v != hub:
                _clear_marks(state, one, zero, hub_tail)
                _clear_marks(state, two, zero, upward_tail)
                queues[1, 0], is_visited[1, v], products[1, v, 0], products[1, v, 1] = v, 1, 1.0, 1.0
                hub_tail, hub_volume = _expand_level(lists, state, one, one, zero, one, none, none)
                hub, upward_tail = v, none
            own_edge_mark, is_visited[1, u] = is_visited[1, u], 0  # the pair's own edge must not be followed
            queues[0, 0], is_visited[0, u], products[0, u, 0], products[0, u, 1] = u, 1, 1.0, 1.0
            heads[0] = 0
            tails[0] = 1
            volumes[0] = sizes[u]
            heads[1] = 1
            tails[1] = hub_tail
            volumes[1] = hub_volume
            best, hops, side = -np.inf, 1, zero
            while heads[0] < tails[0] and heads[1] < tails[1]:
                hops += 1
                if hops == 3 and needs_products:
                    if upward_tail < 0:
                        upward_tail = _expand_level(lists, state, one, two, one, hub_tail, none, none)[0]
                    best = _join_upward(lists, state, tails[0])
                else:
                    best = _join_frontiers(lists, state, side, heads, tails, u, v, needs_products)
                if best > -np.inf:
                    break
                level_stop = tails[side]
                tails[side], volumes[side] = _expand_level(
                    lists, state, side, side, heads[side], level_stop, u, v
                )
                heads[side], side = level_stop, np.int64(volumes[1] < volumes[0])
            out[0, row], out[1, row] = (0.0, np.inf) if best == -np.inf else (best, float(hops))
            _clear_marks(state, zero, zero, tails[0])
            _clear_marks(state, one, hub_tail, tails[1])
            is_visited[1, u] = own_edge_mark


@kernel
def _compute_link_similarity(status: np.ndarray, u: Integer, v: Integer) -> float:
    denominator = status[u] + status[v] - 1
    return 1 / denominator if denominator else 0.0


@kernel
def _clear_marks(state: Arrays, side: Integer, start: Integer, stop: Integer) -> None:
    for index in range(start, stop):
        state[0][side, state[1][side, index]] = 0


@kernel
def _expand_level(
    lists: Arrays,
    state: Arrays,
    side: Integer,
    new_side: Integer,
    head: Integer,
    level_stop: Integer,
    u: Integer,
    v: Integer,
) -> tuple[Integer, Integer]:
    """Queue a frontier's new neighbors on `new_side`. Returns the queue's length and their total degree."""
    (starts, sizes, neighbors, status), (is_visited, queues, products) = lists, state
    first = level_stop if new_side == side else 0
    tail, volume = first, 0
    for parent in queues[side, head:level_stop]:
        if side == 1 and parent == u:
            continue
        for node in neighbors[starts[parent] : starts[parent] + sizes[parent]]:
            if new_side == 2 and node > parent:
                break
            if is_visited[new_side, node] == 1 or (side == 0 and node == v):
                continue
            if is_visited[new_side, node] == 0:  # 2 marks the new level until it is complete
                is_visited[new_side, node], queues[new_side, tail] = 2, node
                products[new_side, node, 0], products[new_side, node, 1] = np.inf, -np.inf
                tail, volume = tail + 1, volume + sizes[node]
            factor = _compute_link_similarity(status, parent, node)
            a, b = products[side, parent, 0] * factor, products[side, parent, 1] * factor
            products[new_side, node, 0] = min(a, b, products[new_side, node, 0])
            products[new_side, node, 1] = max(a, b, products[new_side, node, 1])
    for node in queues[new_side, first:tail]:
        is_visited[new_side, node] = 1
    return tail, volume


@kernel
def _compute_best_product(
    products: np.ndarray, side: Integer, node: Integer, other_side: Integer, other: Integer, factor: float
) -> float:
    a, b = products[side, node, 0] * factor, products[side, node, 1] * factor
    low, high = products[other_side, other, 0], products[other_side, other, 1]
    return max(a * low, a * high, b * low, b * high)


@kernel
def _join_upward(lists: Arrays, state: Arrays, tail: Integer) -> float:
    """`_join_frontiers` for the first level of each side."""
    (starts, sizes, neighbors, status), (is_visited, queues, products) = lists, state
    best, zero, one, two = -np.inf, np.int64(0), np.int64(1), np.int64(2)
    for parent in queues[0, 1:tail]:
        if is_visited[2, parent]:
            best = max(best, _compute_best_product(products, zero, parent, two, parent, 1.0))
        for node in neighbors[starts[parent] : starts[parent] + sizes[parent]]:
            if node > parent:
                break
            if is_visited[1, node]:
                factor = _compute_link_similarity(status, parent, node)
                best = max(best, _compute_best_product(products, zero, parent, one, node, factor))
    return best


@kernel
def _join_frontiers(
    lists: Arrays,
    state: Arrays,
    side: Integer,
    heads: np.ndarray,
    tails: np.ndarray,
    u: Integer,
    v: Integer,
    needs_products: bool,
) -> float:
    """The highest product over the links between the two frontiers, or -inf if there is none."""
    (starts, sizes, neighbors, status), (is_visited, queues, products) = lists, state
    opposite, best = 1 - side, -np.inf
    frontier = queues[opposite, heads[opposite] : tails[opposite]]
    for parent in queues[side, heads[side] : tails[side]]:
        if side == 1 and parent == u:
            continue
        own = neighbors[starts[parent] : starts[parent] + sizes[parent]]
        is_searched = len(own) > _SEARCH_COST * len(frontier)  # so that a hub's list is not scanned
        for node in frontier if is_searched else own:
            if not is_visited[opposite, node] or (side == 0 and node == v):
                continue
            if is_searched and own[min(np.searchsorted(own, node), len(own) - 1)] != node:
                continue
            if not needs_products:
                return 0.0
            factor = _compute_link_similarity(status, parent, node)
            best = max(best, _compute_best_product(products, side, parent, opposite, node, factor))
    return best
