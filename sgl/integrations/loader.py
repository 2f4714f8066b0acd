"""Out-of-fold batches for a custom training loop."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from sgl.backends import report_out_of_memory, resolve_data_device
from sgl.features import count_splits
from sgl.graph import SignedGraph, split_by_fold, validate_graph
from sgl.graph.splits import validate_signed
from sgl.utils import cast_array, validate_integer


class Batch(NamedTuple):
    features: torch.Tensor  # [rows, 26]: the counts, from the graph without the row's fold
    label: torch.Tensor  # 1.0 for a positive edge, 0.0 for a negative one
    edge: torch.Tensor  # the row index in `graph.edges`


class OutOfFoldLoader:
    """An iterable of `Batch(features, label, edge)` over all signed edges, reshuffled in each epoch.

    Args:
        graph: The training graph. Its counts are computed once. An undirected edge has a row per direction.
        batch_size: The number of rows in a batch.
        seed: The seed of the folds and of the shuffling.
        device: The device that computes the counts and holds the batches.

    Raises:
        SglError: If no edge has a sign, or an argument is invalid.
    """

    @report_out_of_memory()
    def __init__(
        self, graph: SignedGraph, batch_size: int = 1024, seed: int = 0, device: Any = "auto"
    ) -> None:
        validate_integer("batch_size", batch_size)
        device = resolve_data_device(device, validate_graph(graph))
        validate_signed((index := graph.get_index(device)).sign)
        counts, edges = count_splits(split_by_fold(index, seed))
        columns = counts, cast_array(index.sign[edges] > 0, "float32"), cast_array(edges, "int64")
        self.rows = Batch(*(torch.as_tensor(column, device=device) for column in columns))
        self.batch_size = batch_size
        self._rng = torch.Generator(device).manual_seed(int(seed))

    def __len__(self) -> int:
        return -(-len(self.rows.label) // self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = torch.randperm(len(self.rows.label), generator=self._rng, device=self._rng.device)
        for indices in order.split(self.batch_size):
            yield Batch(*(column[indices] for column in self.rows))
