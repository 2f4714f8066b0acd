"""Sums over each node's list. `starts` and `entries` are as in `EdgeLists`; other tensors are float32."""

from torch import Tensor

from sgl.backends.dispatch import get_backend
from sgl.utils import get_device


def sum_neighbors(starts: Tensor, entries: Tensor, table: Tensor, weights: Tensor | None = None) -> Tensor:
    """[nodes, is_negative, columns]: the sums of `weights * table[entries >> 1]`. Columns come in fours."""
    assert table.shape[1] % 4 == 0
    out = table.new_empty(len(starts) - 1, 2, table.shape[1])
    get_backend(get_device(table), "node_sums").fill_neighbor_sums(starts, entries, table, weights, out)
    return out


def sum_residuals(
    starts: Tensor, entries: Tensor, own_bias: Tensor, neighbor_bias: Tensor
) -> tuple[Tensor, Tensor]:
    """Evaluate the model logit P(positive) = `own_bias[node] + neighbor_bias[neighbor]` on every entry.

    Returns:
        Each entry's label minus P; and [2, nodes], the sums of those residuals and of P (1 - P).
    """
    residuals, out = own_bias.new_empty(len(entries)), own_bias.new_empty(2, len(own_bias))
    odds = ((-bias).exp_() for bias in (own_bias, neighbor_bias))  # so that no entry needs an exponential
    get_backend(get_device(out), "node_sums").fill_residual_sums(starts, entries, *odds, residuals, out)
    return residuals, out
