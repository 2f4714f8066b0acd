"""The sums of `sgl.backends.node_sums` on a GPU."""

import numpy as np
from torch import Tensor

from sgl.backends.cuda import runtime

SOURCE = runtime.KernelSource("node_sums.cu")


def fill_neighbor_sums(
    starts: Tensor, entries: Tensor, table: Tensor, weights: Tensor | None, out: Tensor
) -> None:
    sizes = np.int64(len(out)), np.int64(table.shape[1])
    _launch_by_node("sum_neighbors", [starts, entries, table, weights, *sizes, out])


def fill_residual_sums(
    starts: Tensor, entries: Tensor, own_odds: Tensor, neighbor_odds: Tensor, residuals: Tensor, out: Tensor
) -> None:
    _launch_by_node(
        "sum_residuals", [starts, entries, own_odds, neighbor_odds, np.int64(len(own_odds)), residuals, out]
    )


def _launch_by_node(name: str, arguments: list) -> None:
    starts = arguments[0]
    block_count = runtime.count_blocks((len(starts) - 1) * runtime.WARP_SIZE, starts.device)
    runtime.launch_kernel(SOURCE, name, block_count, arguments)
