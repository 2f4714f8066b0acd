"""The structural network: a few small multilayer perceptrons, evaluated as one batched product."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import silu

from sgl.backends import get_chunk_size
from sgl.nn.threads import limit_threads
from sgl.utils import get_device, map_in_order

_MAX_Z_SCORE = 6.0  # an input far outside the training distribution must not dominate the output
_CPU_BLOCK_ROWS = 2**15
_CACHED_ROWS = 2**10  # on a CPU, the activations of this many rows fit in cache


class Ensemble(torch.nn.Module):
    """Maps rows of inputs to log-odds. Each member learns a residual to the linear score `inputs @ skip`.

    Args:
        inputs: The number of input columns.
        hidden: The widths of each member's hidden layers.
        members: The number of multilayer perceptrons.

    Attributes:
        mean, spread: The mean and standard deviation that standardize the inputs. A NaN becomes the mean.
        calibration: The slope and intercept that are applied last.
    """

    mean: Tensor
    spread: Tensor
    skip: Tensor
    calibration: Tensor

    def __init__(self, inputs: int, hidden: Sequence[int] = (64, 32), members: int = 3) -> None:
        super().__init__()
        shapes = list(pairwise([inputs, *hidden, 1]))
        weights = [(2 * torch.rand(members, m, n, dtype=torch.float32) - 1) / m**0.5 for m, n in shapes]
        weights[-1].zero_()
        self.weights = torch.nn.ParameterList(weights)
        self.biases = torch.nn.ParameterList(weights[0].new_zeros(members, 1, n) for _, n in shapes)
        buffers = {"mean": [0] * inputs, "spread": [1] * inputs, "skip": [0] * inputs, "calibration": [1, 0]}
        for name, values in buffers.items():
            self.register_buffer(name, weights[0].new_tensor(values))

    @property
    def members(self) -> int:
        return len(self.weights[0])

    def standardize(self, inputs: Tensor) -> Tensor:
        return ((inputs - self.mean) / self.spread).clamp(-_MAX_Z_SCORE, _MAX_Z_SCORE).nan_to_num()

    def standardize_in_place(self, inputs: Tensor) -> Tensor:
        """Overwrite `inputs`, which hold no NaN, with `standardize(inputs)`. Returns their linear scores."""

        def standardize_block(block: Tensor) -> Tensor:
            linear_scores = block @ self.skip
            block.sub_(self.mean).div_(self.spread).clamp_(-_MAX_Z_SCORE, _MAX_Z_SCORE)
            return linear_scores

        return self._map_blocks(standardize_block, inputs)

    def compute_residuals(self, standardized: Tensor, members: slice = slice(None)) -> Tensor:
        """[members, rows], from the same [rows, inputs] for all members or [members, rows, inputs]."""
        values = standardized.expand(len(self.weights[0][members]), -1, -1)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if members != slice(None):
                weight, bias = weight[members], bias[members]
            values = torch.baddbmm(bias, silu(values) if depth else values, weight)
        return values[..., 0]

    def forward(self, inputs: Tensor, member: int | None = None) -> Tensor:
        """Score rows of inputs.

        Args:
            inputs: [rows, inputs], not standardized.
            member: The index of the one member to use. By default, the members' residuals are averaged.

        Returns:
            [rows]: the calibrated log-odds.
        """
        members = slice(None) if member is None else slice(member, member + 1)
        residual = self.compute_residuals(self.standardize(inputs), members).mean(0)
        return self.calibration[0] * (residual + inputs.nan_to_num() @ self.skip) + self.calibration[1]

    def score(self, inputs: Tensor, member: int | None = None) -> Tensor:
        """`forward` in parallel blocks of rows, without gradients."""
        return self._map_blocks(lambda block: self(block, member), inputs)

    def score_residuals(self, standardized: Tensor, member: int, rows: Tensor | None = None) -> Tensor:
        """One member's `compute_residuals` of `standardized` or of its `rows`, without gradients."""

        def score_block(block: Tensor) -> Tensor:
            block = block if rows is None else standardized.index_select(0, block)
            return self.compute_residuals(block, slice(member, member + 1))[0]

        return self._map_blocks(score_block, standardized if rows is None else rows)

    def _map_blocks(self, function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
        @torch.no_grad()
        def map_chunks(block: Tensor) -> Tensor:
            return (
                function(block)
                if block.is_cuda
                else torch.cat(list(map(function, block.split(_CACHED_ROWS))))
            )

        row_bytes = 12 * self.members * max(max(weight.shape[1:]) for weight in self.weights)
        blocks = rows.split(get_chunk_size(get_device(rows), row_bytes, _CPU_BLOCK_ROWS))
        with limit_threads(1):
            return torch.cat(list(map_in_order(map_chunks, blocks, 1 if rows.is_cuda else 64)))
