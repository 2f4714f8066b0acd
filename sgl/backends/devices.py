"""Choosing a device, and staying within a GPU's memory."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sgl.backends import probe
from sgl.graph import SignedGraph
from sgl.utils import SglError

MIN_GPU_EDGES = 100_000
"""Below this, "auto" selects the CPU. It is an estimate of where a job outlasts a GPU's start-up."""
_CHUNK_MEMORY_FRACTION = 1 / 4
_MIN_CHUNK_ROWS, _MAX_CHUNK_ROWS = 2**10, 2**24


def resolve_device(device: object, edge_count: int = MIN_GPU_EDGES) -> str:
    """Resolve "auto", "cpu", "cuda", "cuda:N" or a torch.device to a usable "cpu" or "cuda:N".

    `edge_count` is the size of the job.
    """
    name = str(device)
    if name == "cpu":
        return name
    if name == "auto":
        return (
            "cpu" if edge_count < MIN_GPU_EDGES or probe.diagnose_device("cuda") else resolve_device("cuda")
        )
    if not re.fullmatch(r"cuda(:(0|[1-9][0-9]?))?", name):
        raise SglError(f"device={name} is not one of: auto, cpu, cuda, cuda:N")
    if reason := probe.diagnose_device(name):
        raise SglError(f"device={name} is unusable: {reason}")
    if name == "cuda":  # cached tensors must stay on one GPU if the current device changes
        import torch

        return f"cuda:{torch.cuda.current_device()}"
    return name


def resolve_data_device(device: object, graph: SignedGraph, is_size_aware: bool = False) -> str:
    """`resolve_device`, except that "auto" selects the GPU that holds `graph`, if one does and is usable.

    Unless `is_size_aware` is set, the choice does not depend on the graph's size, as suits returned tensors.
    """
    if device == "auto" and graph.device != "cpu" and not probe.diagnose_device(graph.device):
        return graph.device
    return resolve_device(device, graph.num_edges if is_size_aware else MIN_GPU_EDGES)


def get_chunk_size(device: str, row_bytes: int, cpu_rows: int) -> int:
    """The number of rows to process at once: `cpu_rows`, or as many as suit a GPU's free memory."""
    if device == "cpu":
        return cpu_rows
    from sgl.backends.cuda import runtime

    row_count = int(runtime.get_free_bytes(device) * _CHUNK_MEMORY_FRACTION) // row_bytes
    return min(max(row_count, _MIN_CHUNK_ROWS), _MAX_CHUNK_ROWS)


@contextmanager
def report_out_of_memory() -> Iterator[None]:
    """Within the block or the decorated function, turn torch's out-of-memory error into SglError."""
    try:
        yield
    except RuntimeError as error:
        if "torch" not in sys.modules or not isinstance(error, sys.modules["torch"].OutOfMemoryError):
            raise
        raise SglError("the GPU ran out of memory: free some of it, or set device=cpu") from None
