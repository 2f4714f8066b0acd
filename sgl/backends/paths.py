"""Sums over three-hop paths u -> x <- w -> v: the edges into v from nodes that share an out-neighbor with u.

For each source u, every w first gets a 64-bit score: four 16-bit sums of the weights of the x between them,
one for each pair of signs on u -> x and w -> x. Integer sums do not depend on order, so both back ends agree.
Each pair (u, v) then adds up the weighted scores of v's in-neighbors three times: over the positive edges w
-> v, over the negative ones, and over all of them, multiplied by each edge's residual. Far more scores are
written than read, so only those that a source's pairs read are reset for it; the others may wrap around.
"""

from typing import NamedTuple

import torch

from sgl.backends.dispatch import get_backend
from sgl.utils import get_device

# Only a prefix of a long list is read, so that hubs take bounded time.
# Numba's cache does not detect a change to these limits: delete cpu/__pycache__ after one.
MAX_ENDPOINT_DEGREE = 1024  # of u's out-edges, and of v's in-edges
MAX_MIDDLE_DEGREE = 256  # of each x's in-edges
MAX_WEIGHT = 0xFFFF // MAX_ENDPOINT_DEGREE


class PathLists(NamedTuple):
    """Each node's out-edges and in-edges. An entry is int32: `neighbor << 1 | is_negative`."""

    out_starts: torch.Tensor
    out_entries: torch.Tensor
    in_starts: torch.Tensor
    in_entries: torch.Tensor
    middle_weights: torch.Tensor  # [nodes], int32: each node's weight as x, up to MAX_WEIGHT
    rater_weights: torch.Tensor  # [nodes], float32: each node's weight as w
    residuals: torch.Tensor  # float32, for each in-edge


def sum_paths(lists: PathLists, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """[pairs, 4, 3]: the three sums for each pair of signs on a path's first two edges."""
    return get_backend(get_device(source), "paths").sum_paths(lists, source, target)
