"""The forward and backward passes of a stack of SiLU perceptrons, written out.

For layers this small, autograd's bookkeeping costs about as much as the arithmetic.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


class FlatParameters:
    """Copies of tensors as views of one buffer, so that one operation updates or saves them all."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.flat = torch.cat([tensor.detach().flatten() for tensor in tensors])
        blocks = self.flat.split([tensor.numel() for tensor in tensors])
        self.views = [block.view(tensor.shape) for block, tensor in zip(blocks, tensors, strict=True)]


class PerceptronStack:
    """Trainable copies of an `Ensemble`'s `weights` and `biases`, in that order, and their gradients."""

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> None:
        self.parameters, self.gradients = (FlatParameters([*weights, *biases]) for _ in range(2))
        self.flat_weights = self.parameters.flat[: sum(weight.numel() for weight in weights)]
        self._depth, self._one = len(weights), weights[0].new_ones(())

    def compute_gradients(self, inputs: Tensor, offsets: Tensor, labels: Tensor, row_weights: Tensor) -> None:
        """Differentiate `sum(row_weights * log loss)` of the logits `network(inputs) + offsets`.

        `inputs` is [members, rows, columns], and the other arguments are [members, rows, 1].
        """
        weights, biases = self.parameters.views[: self._depth], self.parameters.views[self._depth :]
        activations, slopes = [inputs], []
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            values = torch.baddbmm(bias, activations[-1], weight)
            gates = values.sigmoid()
            activations.append(values.mul_(gates))
            slopes.append(torch.lerp(values, self._one, gates, out=gates))  # SiLU's derivative
        logits = torch.baddbmm(biases[-1], activations[-1], weights[-1]).add_(offsets)
        errors = logits.sigmoid_().sub_(labels).mul_(row_weights)
        for depth in reversed(range(len(weights))):
            torch.bmm(activations[depth].mT, errors, out=self.gradients.views[depth])
            torch.sum(errors, 1, keepdim=True, out=self.gradients.views[self._depth + depth])
            if depth:
                multiply = torch.mul if errors.shape[2] == 1 else torch.bmm
                errors = multiply(errors, weights[depth].mT).mul_(slopes[depth - 1])
