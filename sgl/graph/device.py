"""The GPU's counterparts of this package's Numba loops. Each sorts where the CPU scatters or hashes."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from sgl.graph.adjacency import DEGREE_INCREMENTS, MIRRORED_RELATION, get_source_relations
from sgl.graph.columns import EdgeTable
from sgl.utils import count_by_key, create_range, get_constant, get_device, to_numpy

_PADDING_KEY = 2**62  # follows every `node << 32 | neighbor << 4`


class DeviceAdjacency:
    """`Adjacency` and `EdgeLookup` on a GPU. Lists are sorted and adjacent, and `starts` is int64.

    The arrays have room for two entries per edge, so that building them needs no synchronization. They
    take 56 bytes per edge, and `rows` another 16.
    """

    def __init__(self, edges: EdgeTable, node_count: int) -> None:
        self._edge_count, self._directed, device = len(edges.source), edges.directed, get_device(edges.source)
        directions = (edges.source, edges.target), (edges.target, edges.source)
        keys, self._order = torch.cat([_pack_keys(*endpoints) for endpoints in directions]).sort()
        self._entry_indices = (keys != pad(keys, (1, 0), value=-1)[:-1]).cumsum(0).sub_(1)
        self._keys = keys.new_full((len(keys) + 1,), _PADDING_KEY).scatter_(0, self._entry_indices, keys)
        del keys
        forward = get_source_relations(edges.directed)
        by_sign = get_constant((tuple(forward), tuple(MIRRORED_RELATION[forward])), "int32", device)
        relations = by_sign[:, edges.sign.int() + 1].flatten()[self._order]
        # The two directions of a link use different bits, so their sum is its relation.
        relations = count_by_key(self._entry_indices, len(self._keys), relations) & 15
        self.entries = self._keys.int() | relations  # the low 32 bits, which kernels read as unsigned
        self.starts = torch.searchsorted(self._keys, create_range(relations, node_count + 2, "int64") << 32)
        self.sizes = self.starts.diff()
        increments = get_constant(tuple(map(tuple, DEGREE_INCREMENTS.T)), "int32", device)
        totals = (pad(row[relations].cumsum(0, dtype=torch.int32), (1, 0)) for row in increments)
        self.degrees = torch.stack([total[self.starts].diff() for total in totals], dim=1)

    @cached_property
    def relation_counts(self) -> np.ndarray:
        sorted_relations = (self.entries & 15).to(torch.uint8).sort().values  # atomic adds would collide
        counts = torch.searchsorted(sorted_relations, create_range(self._keys, 17, "uint8")).diff()
        return to_numpy(counts).reshape(4, 4)

    @property
    def has_repeats(self) -> bool:
        """Repeats share an entry, and the sum of their relations is meaningless, so keys are compared."""
        positions = 2 * self._entry_indices + (self._order >= self._edge_count) * self._directed
        return bool((count_by_key(positions, 2 * len(self._keys)) > 1).any())

    @cached_property
    def rows(self) -> Tensor:
        rows = self.entries.new_full((len(self.entries), 2), -1)
        is_incoming = self._order >= self._edge_count
        edges = (self._order - is_incoming * self._edge_count).int()
        rows.view(-1).scatter_(0, 2 * self._entry_indices + is_incoming, edges)
        return rows if self._directed else rows.amax(1, keepdim=True).repeat(1, 2)

    def find_rows(self, source: Tensor, target: Tensor) -> Tensor:
        keys = _pack_keys(source, target)
        indices = torch.searchsorted(self._keys, keys)
        return torch.where(self._keys[indices] == keys, self.rows[indices, 0], -1)


def _pack_keys(nodes: Tensor, neighbors: Tensor) -> Tensor:
    return nodes.long() << 32 | neighbors.long() << 4


def subtract_degrees(edges: EdgeTable, is_hidden: Tensor, degrees: Tensor) -> Tensor:
    """`degrees` [nodes, 4] without the edges that `is_hidden` marks."""
    degrees, weights, column = degrees.clone(), (is_hidden & (edges.sign != 0)).int(), edges.sign < 0
    for source, target in edges.list_directions(edges.source, edges.target):
        indices = torch.cat([4 * source + column, 4 * target + 2 + column])
        degrees.view(-1).index_add_(0, indices, weights.repeat(2), alpha=-1)
    return degrees


def select_entries(starts: Tensor, is_selected: Tensor) -> tuple[Tensor, Tensor]:
    """The starts of the filtered lists, and their entries' indices, padded with zeros to the old size."""
    indices = torch.nonzero_static(is_selected, size=len(is_selected), fill_value=0)[:, 0]
    return pad(is_selected.cumsum(0, dtype=torch.int32), (1, 0))[starts], indices


def index_ids(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct ids in order of first appearance, and both columns as int32 indices into them."""
    ids = torch.stack([source, target], dim=1).flatten()
    sorted_ids, order = ids.sort(stable=True)
    distinct, codes, counts = torch.unique_consecutive(sorted_ids, return_inverse=True, return_counts=True)
    by_appearance = order[counts.cumsum(0) - counts].argsort()
    indices = torch.empty_like(ids).scatter_(0, order, by_appearance.argsort()[codes]).int()
    return distinct[by_appearance], indices[0::2].contiguous(), indices[1::2].contiguous()


def select_latest_rows(edges: EdgeTable, time: Tensor | None, is_neutral: Tensor) -> Tensor:
    """Mark each pair's latest rating or, if it has none or that one is neutral, its first unknown row."""
    rows, is_rated = create_range(edges.sign, len(edges.sign), "int64"), edges.sign != 0
    time_rank = rows if time is None else time.nan_to_num(-torch.inf).argsort(stable=True).argsort()
    distinct, pairs = edges.compute_pair_keys(edges.source, edges.target).unique(return_inverse=True)

    def find_highest(mask: Tensor, ranks: Tensor) -> Tensor:
        highest = torch.zeros_like(distinct).scatter_reduce_(0, pairs, (ranks + 1) * mask, "amax")
        return highest[pairs] == ranks + 1

    is_latest = find_highest(is_rated, time_rank) & ~is_neutral
    has_rating = count_by_key(pairs, len(distinct), is_latest.int())[pairs] > 0
    return is_latest | (find_highest(~is_rated, len(rows) - rows) & ~has_rating)
