"""The path sums of `sgl.backends.paths` on a GPU."""

import numpy as np
import torch

from sgl.backends.cuda import runtime
from sgl.backends.paths import MAX_ENDPOINT_DEGREE, MAX_MIDDLE_DEGREE, PathLists

_MACROS = f"-DMAX_ENDPOINT_DEGREE={MAX_ENDPOINT_DEGREE}", f"-DMAX_MIDDLE_DEGREE={MAX_MIDDLE_DEGREE}"
SOURCE = runtime.KernelSource("sum_paths.cu", _MACROS)
_BLOCKS_PER_MULTIPROCESSOR = 8  # as many as can be resident
_MAX_SCRATCH_FRACTION = 1 / 8  # of the free memory


def sum_paths(lists: PathLists, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    pair_count, node_count, device = len(source), len(lists.middle_weights), source.device
    out = lists.residuals.new_empty(pair_count, 4, 3)
    if pair_count:
        sources, rows = source.sort(stable=True)
        is_first = sources != torch.nn.functional.pad(sources, (1, 0), value=-1)[:-1]
        starts = torch.nonzero_static(is_first, size=pair_count + 1, fill_value=pair_count)[:, 0]
        max_rows = int(runtime.get_free_bytes(device) * _MAX_SCRATCH_FRACTION) // (8 * node_count)
        max_blocks = runtime.get_multiprocessor_count(device) * _BLOCKS_PER_MULTIPROCESSOR
        scores = rows.new_empty(max(1, min(pair_count, max_blocks, max_rows)), node_count)
        groups = (column.int() for column in (sources, starts, rows, target[rows]))
        arguments = [*groups, *lists, out, scores, np.int64(pair_count), np.int64(node_count)]
        runtime.launch_kernel(SOURCE, "sum_paths", len(scores), arguments)
    return out
