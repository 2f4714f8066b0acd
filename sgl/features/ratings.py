"""The signed edges of a view, by rater and by ratee, as tensors on either device."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from sgl.backends import sum_neighbors
from sgl.graph import EdgeLists, GraphView
from sgl.utils import to_device


class Ratings:
    """An undirected link counts as a rating in each direction. Edges of unknown sign are not ratings.

    Attributes:
        sides: Each node's outgoing and incoming edges, as in `GraphIndex.get_lists`.
        codes: For each edge, 0 if it is hidden, 1 if positive, 2 if negative and 3 if its sign is unknown.
            A last 0 serves the row -1, which stands for no edge.
    """

    def __init__(self, view: GraphView, by_time: bool) -> None:
        self.index, self.device, self.node_count = view.index, view.index.device, view.index.num_nodes + 1
        self.sides = [EdgeLists(*map(self.to_tensor, side)) for side in view.get_lists(by_time)]
        self.rating_count = self.sides[0].starts[-1]
        sign, is_visible = self.to_tensor(self.index.sign), self.to_tensor(view.is_visible)
        self.codes = pad((3 - sign.abs() - sign.clamp(min=0)) * is_visible, (0, 1))

    def to_tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def gather_rows(self, edge_values: Tensor, rows: Tensor) -> Tensor:
        """`edge_values[rows]`, where -1 is the last. On the CPU, NumPy's indexing is faster than torch's."""
        values, indices = (to_device(tensor, self.device) for tensor in (edge_values, rows))
        return self.to_tensor(values[indices] if rows.is_cuda else values.take(indices, axis=0, mode="wrap"))

    def sum_by_key(
        self, side: EdgeLists, keys: Tensor, table: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        """[nodes, is_negative, columns]: the sums of `weights * table[keys]`, with a key for each entry."""
        return sum_neighbors(side.starts, (side.entries & 1).add_(keys, alpha=2), table, weights)

    @cached_property
    def time_rank(self) -> Tensor:
        """For each edge, how many ratings are no later than it; 0 for an edge that has no time."""
        order, rank = map(self.to_tensor, (self.index.time_order[0], self.index.time_rank))
        codes = self.gather_rows(self.codes, order)
        totals = pad(((codes == 1) | (codes == 2)).cumsum(0), (1, 0))
        return self.gather_rows(totals, rank) * (1 if self.index.directed else 2)
