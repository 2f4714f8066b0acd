"""PyG's `SignedGCN.forward` on the lists of a graph's index, in blocks of nodes.

PyG's layers allocate dozens of tensors with a row for each node. On a large graph, faulting their pages in
takes as long as the arithmetic. Here a layer allocates one, and its temporaries stay in the CPU's cache.
"""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from sgl.graph import GraphView

_CPU_BLOCK_ROWS = 2**12


class _Lists(NamedTuple):
    """Node n's neighbors are `neighbors[starts[n]:starts[n + 1]]`, each with a weight."""

    starts: Tensor
    neighbors: Tensor
    weights: Tensor | None = None

    def sum_values(self, values: Tensor, rows: slice) -> Tensor:
        """The weighted sums of the neighbors' `values`, for the nodes `rows`: on a GPU, all of them."""
        starts, entries = self.starts[rows.start : rows.stop + 1], slice(None)
        if not values.is_cuda:
            starts, entries = starts - starts[0], slice(int(starts[0]), int(starts[-1]))
        weights = None if self.weights is None else self.weights[entries]
        return embedding_bag(
            self.neighbors[entries],
            values,
            starts,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )


class _SignedEdges(NamedTuple):
    """The edges of one sign. `scale` turns the sum over a node's `incoming` edges into their mean."""

    outgoing: _Lists
    incoming: _Lists
    scale: Tensor

    def compute_mean(self, values: Tensor, rows: slice) -> Tensor:
        return self.incoming.sum_values(values, rows).mul_(self.scale[rows, None])


class Messages(NamedTuple):
    """One view's positive and negative edges, and each node's input to the first layer."""

    edges: list[_SignedEdges]
    inputs: Tensor  # the means of the log signed degrees over each sign's in-neighbors, then the node's own


def build_messages(views: Sequence[GraphView]) -> list[Messages]:
    padded = [
        [torch.as_tensor(array, device=view.index.device) for array in side.select_edges(is_selected)[:2]]
        for view in views
        for is_selected in (view.is_visible & (view.index.sign == sign) for sign in (1, -1))
        for side in view.index.get_lists()
    ]
    sizes = torch.stack([starts[-1] for starts, _ in padded]).tolist()  # one synchronization for all
    lists = [
        _Lists(starts, entries[:size] >> 1) for (starts, entries), size in zip(padded, sizes, strict=True)
    ]
    messages = []
    for sides in batched(lists, 4):
        degrees, edges = torch.stack([side.starts.diff() for side in sides], dim=1).float().log1p(), []
        for outgoing, incoming in batched(sides, 2):
            scale = 1 / incoming.starts.diff().clamp(min=1).float()
            edges.append(_SignedEdges(outgoing._replace(weights=scale[outgoing.neighbors]), incoming, scale))
        means = [signed.compute_mean(degrees, slice(0, len(degrees))) for signed in edges]
        messages.append(Messages(edges, torch.cat([*means, degrees], dim=1)))
    return messages


def embed_nodes(network: Any, messages: Messages) -> Tensor:
    """The result of the `SignedGCN` `network` on the nodes' log signed degrees."""
    values = messages.inputs
    for layer in (network.conv1, *network.convs):
        # The columns of each matrix give the positive half of the output, then the negative half.
        own = layer.lin_pos_r, layer.lin_neg_r
        neighbor = layer.lin_pos_l.weight.T, layer.lin_neg_l.weight.T
        own_weights, bias = [linear.weight.T for linear in own], torch.cat([linear.bias for linear in own])
        if layer.first_aggr:
            weight = torch.cat([torch.block_diag(*neighbor), torch.cat(own_weights, dim=1)])
            values = _Convolution.apply(values, weight[None], bias, [])
        else:
            half = layer.in_channels
            positive = torch.block_diag(*(matrix[:half] for matrix in neighbor))
            negative = torch.block_diag(*(matrix[half:] for matrix in neighbor)).roll(
                half, 0
            )  # swaps the halves
            weights = torch.stack([torch.block_diag(*own_weights), positive, negative])
            values = _Convolution.apply(values, weights, bias, messages.edges)
    return values


class _Convolution(torch.autograd.Function):
    """relu(bias + sum of term[k] @ weights[k]). The terms are `values`, then their mean over each sign."""

    @staticmethod
    def forward(
        context: Any, values: Tensor, weights: Tensor, bias: Tensor, edges: list[_SignedEdges]
    ) -> Tensor:
        inputs, out = values.detach(), _allocate_rows(values, len(bias))
        for rows in _list_blocks(values):
            block = torch.addmm(bias, inputs[rows], weights[0], out=out[rows])
            for signed, weight in zip(edges, weights[1:], strict=True):
                block.addmm_(signed.compute_mean(inputs, rows), weight)
            block.relu_()
        context.edges = edges
        context.save_for_backward(values, weights, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        values, weights, out = context.saved_tensors
        errors, weight_gradients = _allocate_rows(out, out.shape[1]), torch.zeros_like(weights)
        value_gradients = _allocate_rows(values, values.shape[1]) if context.needs_input_grad[0] else None
        for rows in _list_blocks(values):
            torch.mul(gradient[rows], out[rows].sign(), out=errors[rows])
        for rows in _list_blocks(values):
            terms = [errors[rows], *(signed.outgoing.sum_values(errors, rows) for signed in context.edges)]
            for index, term in enumerate(terms):
                weight_gradients[index].addmm_(values[rows].T, term)
                if value_gradients is not None:
                    value_gradients[rows].addmm_(term, weights[index].T, beta=min(index, 1))
        return value_gradients, weight_gradients, errors.sum(0), None


def _list_blocks(values: Tensor) -> list[slice]:
    size = len(values) if values.is_cuda else _CPU_BLOCK_ROWS
    return [slice(start, start + size) for start in range(0, len(values), size)]


def _allocate_rows(like: Tensor, width: int) -> Tensor:
    """NumPy requests huge pages, and torch does not."""
    shape = len(like), width
    return like.new_empty(shape) if like.is_cuda else torch.from_numpy(np.empty(shape, np.float32))
