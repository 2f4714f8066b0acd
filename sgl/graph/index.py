"""A graph's index on one device, and views of it that hide a fold or the later edges."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sgl.graph.adjacency import Adjacency
from sgl.graph.columns import EdgeTable
from sgl.graph.lists import EdgeLists
from sgl.graph.lookup import EdgeLookup
from sgl.utils import (
    Array,
    SglError,
    cast_array,
    count_by_key,
    create_full,
    find_nonzero,
    get_device,
    get_namespace,
    group_by_key,
)

MAX_ROWS = 2**31 - 1
ALL_LATER_KEYS = 2**30
"""The `span` of a view that hides every key from its `start` on."""


@dataclass(eq=False, repr=False)
class GraphIndex(EdgeTable):
    """The columns of a graph on one device, and the structures that kernels read, each built on first use.

    Every entry of a list has its edge's row, so a kernel can look up any value of the edge: its fold, its
    time or its weight. Get an index from `SignedGraph.get_index`. `num_nodes` is the unseen node.
    """

    num_nodes: int
    directed: bool
    source: Array
    target: Array
    sign: Array
    time: Array | None
    _lists: dict[bool, tuple[EdgeLists, EdgeLists]] = field(default_factory=dict, init=False)

    @property
    def device(self) -> str:
        return get_device(self.source)

    @property
    def num_edges(self) -> int:
        return len(self.source)

    @cached_property
    def adjacency(self) -> Any:
        """Each node's neighbors in either direction: an `Adjacency`, or its counterpart on a GPU."""
        if self.device == "cpu":
            return Adjacency(self.source, self.target, self.sign, self.num_nodes, self.directed)
        from sgl.graph.device import DeviceAdjacency

        return DeviceAdjacency(self, self.num_nodes)

    @cached_property
    def _lookup(self) -> Any:
        return EdgeLookup(self.source, self.target, self.directed) if self.device == "cpu" else self.adjacency

    def find_edges(self, source: Array, target: Array) -> Array:
        """Return the row of the edge between each pair of node indices, or -1."""
        return self._lookup.find_rows(source, target)

    def find_reverse_edges(self, source: Array, target: Array) -> Array:
        """Return the row of each pair's edge v -> u, or -1. In an undirected graph there is none."""
        return (
            self.find_edges(target, source)
            if self.directed
            else create_full(source, len(source), -1, "int32")
        )

    @cached_property
    def time_order(self) -> tuple[Array, Array]:
        """The rows from the earliest on, and their times. An edge with no time comes first, at -inf."""
        assert self.time is not None
        xp = get_namespace(self.time)
        time = xp.where(xp.isnan(self.time), -np.inf, self.time)
        order = xp.argsort(time, stable=True)
        return cast_array(order, "int32"), time[order]

    @cached_property
    def time_rank(self) -> Array:
        """For each edge, the number of edges that are no later; 0 if it has no time."""
        (order, time), xp = self.time_order, get_namespace(self.source)
        rank = xp.empty_like(order)
        rank[order] = cast_array(xp.searchsorted(time, time, side="right") * (time > -np.inf), "int32")
        return rank

    def get_lists(self, by_time: bool = False) -> tuple[EdgeLists, EdgeLists]:
        """Each node's outgoing and incoming signed edges. An undirected link is both.

        A list starts with its most informative edges, so that a long one can be truncated: the newest if
        `by_time` is set and the graph has times, or else those of the most active sources.
        """
        by_time = by_time and self.time is not None
        if by_time not in self._lists:
            self._lists[by_time] = self._build_lists(by_time)
        return self._lists[by_time]

    def _build_lists(self, by_time: bool) -> tuple[EdgeLists, EdgeLists]:
        if self.num_edges * (1 if self.directed else 2) > MAX_ROWS:
            raise SglError(f"the undirected graph exceeds this model's limit of {MAX_ROWS // 2:,} edges")
        source, target, rows = self.list_directed_edges()
        sign, reverse_rows = self.sign[rows], self.find_reverse_edges(source, target)
        signed = cast_array(find_nonzero(sign), "int32")
        if by_time:
            priority, max_priority = self.time_rank[rows[signed]], self.num_edges
        else:
            priority = count_by_key(source[signed], self.num_nodes)[source[signed]]
            max_priority = self.num_nodes
        order = group_by_key(max_priority - priority, signed, max_priority + 1)[1]

        def build_side(nodes: Array, neighbors: Array) -> EdgeLists:
            starts, indices = group_by_key(nodes[order], order, self.num_nodes + 1)
            indices = cast_array(indices, "int64")  # NumPy would convert them for each column
            return EdgeLists(
                starts, (2 * neighbors + (sign < 0))[indices], rows[indices], reverse_rows[indices]
            )

        return build_side(source, target), build_side(target, source)


@dataclass(frozen=True, eq=False, repr=False)
class GraphView:
    """The graph of `index` without the edges whose key is from `start` to `start + span - 1`.

    With each edge's fold as its key and a `span` of 1, it hides a fold. With each edge's time step and
    `ALL_LATER_KEYS`, it is the history before a step. These are kernel arguments, so no index is rebuilt.

    Attributes:
        keys: An int8 or int32 for each edge, from -1 on; None to hide nothing.
    """

    index: GraphIndex
    keys: Array | None = None
    start: int = 0
    span: int = 1

    @cached_property
    def is_visible(self) -> Array:
        """A Boolean for each edge."""
        if self.keys is None:
            return create_full(self.index.sign, self.index.num_edges, True, "bool")
        return self.keys != self.start if self.span == 1 else self.keys < self.start

    @cached_property
    def _masked(self) -> tuple[Array, Array]:
        adjacency = self.index.adjacency
        if self.keys is None:
            return adjacency.entries, adjacency.degrees
        if self.index.device == "cpu":
            return adjacency.hide_edges(self.keys, self.start, self.span)
        from sgl.graph.device import subtract_degrees

        return adjacency.entries, subtract_degrees(self.index, ~self.is_visible, adjacency.degrees)

    @property
    def entries(self) -> Array:
        """The adjacency's entries. The CPU clears hidden edges in one pass; a GPU's kernels test the keys."""
        return self._masked[0]

    @property
    def degrees(self) -> Array:
        """[node]: the positive and negative out-degree, then the positive and negative in-degree."""
        return self._masked[1]

    def get_lists(self, by_time: bool = False) -> list[EdgeLists]:
        """`GraphIndex.get_lists` of the visible edges. Their `reverse_rows` may be hidden ones."""
        sides = self.index.get_lists(by_time)
        return [side if self.keys is None else side.select_edges(self.is_visible) for side in sides]
