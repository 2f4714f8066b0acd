"""The immutable signed graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sgl.graph import cleaning
from sgl.graph.adjacency import Adjacency
from sgl.graph.bipartite import resolve_bipartite
from sgl.graph.cleaning import RowCounts, convert_to_numbers
from sgl.graph.columns import EdgeTable, HostColumn, export_host_state, get_stored
from sgl.graph.ids import BipartiteIds, Endpoints, NodeIds, index_nodes, normalize_endpoints
from sgl.graph.index import MAX_ROWS, GraphIndex
from sgl.graph.pairs import Pairs
from sgl.utils import (
    Array,
    SglError,
    cast_array,
    create_full,
    find_nonzero,
    get_device,
    get_namespace,
    is_on_gpu,
    to_device,
    to_numpy,
    validate_choice,
)

_COLUMNS = "source", "target", "sign", "time", "strength"


@dataclass(frozen=True, eq=False, repr=False)
class SignedGraph(EdgeTable):
    """Edges in input order, one for each pair, with no self-loops. Build one with `from_edges`.

    A graph is immutable and caches its indexes, so do not write to its arrays. One that was built from CUDA
    tensors stays on that GPU: each of its arrays is copied to the host only if you read it.

    Attributes:
        nodes: The node ids: `nodes.values[index]` is the id of a node index.
        source, target: The node indices of each edge, as int32. `edges` has the ids.
        sign: +1, -1, or 0 for unknown, as int8.
        directed: False if each edge applies in both directions.
        time: The time of each edge as float64, or NaN if it has none. None if no edge has a time.
        strength: The magnitude of each rating as float32. None if the input had only one magnitude.
        row_counts: The numbers of input rows that were read and dropped.
        blank_rows: The input rows with an unknown sign, including repeats.
    """

    nodes: NodeIds
    source: HostColumn[np.ndarray] = HostColumn()
    target: HostColumn[np.ndarray] = HostColumn()
    sign: HostColumn[np.ndarray] = HostColumn()
    directed: bool = True
    time: HostColumn[np.ndarray | None] = HostColumn(is_optional=True)
    strength: HostColumn[np.ndarray | None] = HostColumn(is_optional=True)
    row_counts: RowCounts | None = None
    blank_rows: Pairs | None = None

    __getstate__ = export_host_state

    @classmethod
    def from_edges(
        cls,
        source: Any,
        target: Any,
        sign: Any = None,
        *,
        time: Any = None,
        directed: bool | None = None,
        bipartite: bool | None = None,
        zero: str | None = None,
        positive: Sequence[float] | None = None,
        negative: Sequence[float] | None = None,
    ) -> SignedGraph:
        """Build a graph from columns: lists, arrays, tensors or Series.

        Args:
            source, target: The node ids of each row, as integers or text.
            sign: The sign or rating of each row. 0 and NaN are unknown, as is every sign by default.
            time: The time of each row, as numbers or dates.
            directed: Required only if most edges have an identical mirror.
            bipartite: True if source 7 and target 7 are two nodes, such as a user and an item.
            zero: The meaning of 0: "negative", "neutral" (the row is dropped) or "unknown".
            positive, negative: The values that mean each sign, for scales such as 1 to 5.

        Returns:
            The graph, without self-loops. A repeated pair keeps its latest rating, by `time` and then by
            position. If that rating is neutral, the pair has no signed edge.

        Raises:
            SglError: If a column is invalid, no edge remains, or the input is ambiguous without an option.
        """
        source, target = normalize_endpoints(source, target)
        pairs = Pairs(*index_nodes(source, target, resolve_bipartite(bipartite, source, target)))
        if sign is None:
            values = create_full(get_stored(pairs, "source")[0], len(pairs), np.nan, "float32")
        else:
            values = convert_to_numbers("sign", sign, len(pairs), pairs.device)
        time = None if time is None else convert_to_numbers("time", time, len(pairs), pairs.device)
        if positive is not None or negative is not None:
            signs = cleaning.convert_listed_signs(values, positive, negative, zero)
            return cls.from_rows(pairs, signs, time, None, directed)
        zero = zero or ("negative" if sign is not None and cleaning.is_boolean(sign) else None)
        signs = cleaning.convert_to_signs(values, zero, "unknown")
        return cls.from_rows(pairs, signs, time, values, directed)

    @classmethod
    def from_rows(
        cls,
        pairs: Pairs,
        sign: Array,
        time: Array | None,
        rating: Array | None,
        directed: bool | None,
        columns: Mapping[str, str] | None = None,
        has_retractions: bool = True,
    ) -> SignedGraph:
        """Build a graph from indexed `pairs` and converted signs with `clean_rows`, as every reader does."""
        validate_choice("directed", directed, (None, True, False))
        if len(pairs) > MAX_ROWS:
            raise SglError(f"{len(pairs):,} rows exceed the limit of {MAX_ROWS:,}")
        device, (source, target) = pairs.device, get_stored(pairs, "source", "target")
        sign, time = (None if column is None else to_device(column, device) for column in (sign, time))
        if time is not None:
            time = None if get_namespace(time).isnan(time).all() else cast_array(time, "float64", copy=True)
        strength = None if rating is None else _compute_strengths(rating, sign)
        rows = cls(pairs.nodes, source, target, sign, directed in (None, True), time, strength)
        cleaned = cleaning.clean_rows(rows, has_retractions)
        if cleaned.graph.num_edges == 0:
            raise SglError(cleaning.ALL_ROWS_DROPPED_MESSAGE if len(pairs) else "the graph has no edges")
        if directed is None:
            cleaning.reject_mirrored_graph(cleaned.graph.get_index().adjacency.relation_counts)
        row_counts = RowCounts(**cleaned.count_rows(), columns=columns or {})
        blank_rows = pairs[find_nonzero((sign == 0) & cleaned.is_not_loop)]
        return cleaned.graph.attach_row_counts(row_counts, blank_rows)

    def attach_row_counts(self, row_counts: RowCounts, blank_rows: Pairs | None) -> SignedGraph:
        """Return a shallow copy of the graph that has these `row_counts` and `blank_rows`."""
        graph = object.__new__(type(self))  # unlike `replace`, this keeps the indexes
        vars(graph).update(vars(self), row_counts=row_counts, blank_rows=blank_rows)
        return graph

    @property
    def device(self) -> str:
        """Where the edges are stored: "cpu", or the "cuda:N" of the tensors that the graph was built from."""
        return get_device(get_stored(self, "source")[0])

    def get_index(self, device: str | None = None) -> GraphIndex:
        """The graph's one index on a resolved `device`, by default its own. It lives as long as the graph."""
        device = device or self.device
        if device not in self._indexes:
            names = _COLUMNS[:4]
            stored = [getattr(self, name) for name in names] if device == "cpu" else get_stored(self, *names)
            columns = (None if column is None else to_device(column, device) for column in stored)
            self._indexes[device] = GraphIndex(self.num_nodes, self.directed, *columns)
        return self._indexes[device]

    @cached_property
    def _indexes(self) -> dict[str, GraphIndex]:
        return {}

    @property
    def adjacency(self) -> Adjacency:
        return self.get_index("cpu").adjacency

    @property
    def bipartite(self) -> bool:
        """Whether sources and targets are separate nodes: `nodes.sources` and `nodes.targets`."""
        return isinstance(self.nodes, BipartiteIds)

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def num_edges(self) -> int:
        return len(get_stored(self, "source")[0])

    @property
    def edges(self) -> Pairs:
        """Every edge, in order, as an n x 2 collection of node ids."""
        return Pairs(self.nodes, *get_stored(self, "source", "target"))

    def subgraph(self, rows: Array | slice) -> SignedGraph:
        """Select edges.

        Args:
            rows: A Boolean mask, a slice or an array of row indices.

        Returns:
            A graph of the selected edges, with the same nodes and node indices.
        """
        rows = self.edges.convert_rows(rows)
        columns = (None if column is None else column[rows] for column in get_stored(self, *_COLUMNS))
        return SignedGraph(self.nodes, directed=self.directed, **dict(zip(_COLUMNS, columns, strict=True)))

    def hide_signs(self, rows: np.ndarray) -> SignedGraph:
        """Return a graph of the same edges, in which the sign and strength of `rows` are unknown."""
        sign = self.sign.copy()
        sign[to_numpy(rows) if is_on_gpu(rows) else rows] = 0
        strength = None if self.strength is None else self.strength * (sign != 0)
        return SignedGraph(self.nodes, self.source, self.target, sign, self.directed, self.time, strength)

    def locate_pairs(self, pairs: Any, device: str = "cpu") -> Endpoints:
        """Convert pairs of node ids to node indices on `device`. An unknown id gets `num_nodes`."""
        pairs = Pairs.from_any(pairs)
        is_own = pairs.nodes is self.nodes and pairs.has_columns(*get_stored(self, "source", "target"))
        if is_own and device != "cpu":  # the index has them there already
            return self.get_index(device).source, self.get_index(device).target
        return pairs.find_indices(self.nodes, device)

    def find_edges(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the row of the edge between each pair of node indices, or -1."""
        return self.get_index("cpu").find_edges(source, target)

    def get_signs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the sign of the edge between each pair of node indices, or 0 if it is unknown or absent."""
        edges = self.find_edges(source, target)
        return np.where(edges >= 0, self.sign[edges], 0)

    @cached_property
    def degree(self) -> np.ndarray:
        """The number of edges at each node, of any sign and direction, then a zero for the unseen node."""
        length = self.num_nodes + 1
        return np.bincount(self.source, minlength=length) + np.bincount(self.target, minlength=length)

    @cached_property
    def signed_degree(self) -> np.ndarray:
        """`degree`, counting only the edges with a known sign."""
        return self.degree if self.sign.all() else self.subgraph(self.sign != 0).degree

    def format_summary(self) -> str:
        nodes = f"{self.num_nodes:,} nodes"
        if isinstance(self.nodes, BipartiteIds):
            nodes = f"{len(self.nodes.sources):,} + {len(self.nodes.targets):,} nodes (bipartite)"
        negative, unknown, positive = (int((self.get_index().sign == sign).sum()) for sign in (-1, 0, 1))
        edges = f"{self.num_edges:,} {'directed' if self.directed else 'undirected'} edges"
        return f"{nodes}, {edges}: {positive:,} positive, {negative:,} negative, {unknown:,} unknown"

    def __repr__(self) -> str:
        return f"SignedGraph({self.format_summary()})"


def validate_graph(graph: Any) -> SignedGraph:
    if not isinstance(graph, SignedGraph):
        raise SglError(f"expected a SignedGraph, not a {type(graph).__name__}: see read_graph and from_edges")
    return graph


def _compute_strengths(rating: Array, sign: Array) -> Array | None:
    """Return the magnitude of each signed rating, or None if they are all equal."""
    is_signed = abs(sign) == 1
    if not (is_signed & (rating != sign)).any():
        return None  # every rating is -1 or +1, so skip the float64 copy
    magnitude = abs(cast_array(rating, "float64")).clip(max=1e30)
    strength = cast_array(get_namespace(sign).where(is_signed, magnitude, 0), "float32")
    nonzero = strength[strength > 0]
    return strength if len(nonzero) and nonzero.min() != nonzero.max() else None
